#include "pipelines/search/read_ahead.h"

#include "dispatch/report.h"

/* The first part is small, so that the search, and with it a GPU, starts at once. */
#define FIRST_PART_SIZE (16 * MIB)

static fwy_status read_part(read_ahead *self, parsed_part *part)
{
    sequence_reader *const reader = &self->reader;
    if (!reader->file)
        TRY(sequence_reader_open(reader, &self->reading, self->path, self->flags));
    TRY(sequence_reader_next(reader, self->next_size, &part->targets));
    self->next_size = self->largest_size;
    part->share = sequence_reader_share(reader);
    part->is_last = sequence_reader_is_at_end(reader);
    part->can_be_read_again =
        fwy_reader_stored_size(reader->file) > 0 && strcmp(self->path, "-") != 0;
    return FWY_OK;
}

static void *read_parts(void *context)
{
    read_ahead *const self = context;
    for (bool goes_on = true; goes_on;) {
        parsed_part part = {0};
        const fwy_status status = read_part(self, &part);
        monitor_lock(&self->monitor);
        self->failure = status;
        if (status == FWY_OK)
            self->waiting[self->waiting_count++] = part;
        else
            COPY_TEXT(self->message, fwy_error_message());
        monitor_notify(&self->monitor);
        goes_on = status == FWY_OK && !part.is_last;
        while (goes_on && self->waiting_count == PARTS_AHEAD && !self->is_closing)
            monitor_wait(&self->monitor);
        goes_on &= !self->is_closing;
        monitor_unlock(&self->monitor);
    }
    sequence_reader_close(&self->reader);
    return NULL;
}

fwy_status read_ahead_open(read_ahead *self)
{
    monitor_init(&self->monitor);
    self->next_size = min_u64(FIRST_PART_SIZE, self->largest_size);
    TRY(call_begin(&self->reading, self->caller->engine, NULL));
    if (self->caller->report)
        TRY(fwy_report_open(&self->reading.report));
    self->reading.progress->stop = &self->is_closing;
    self->has_thread = thread_start(&self->thread, "fallway-parse", read_parts, self);
    if (!self->has_thread)
        self->reading.progress = self->caller->progress;
    return FWY_OK;
}

void read_ahead_close(read_ahead *self)
{
    monitor_lock(&self->monitor);
    self->is_closing = true;
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
    if (self->has_thread)
        thread_join(self->thread);
    else
        sequence_reader_close(&self->reader);
    for (size_t index = 0; index < self->waiting_count; index++)
        fwy_sequences_close(self->waiting[index].targets);
    fwy_report_close(self->reading.report);
    monitor_destroy(&self->monitor);
}

/* Leaves *part alone if none comes within a tick. */
static fwy_status take_part(read_ahead *self, parsed_part *part)
{
    fwy_status status = FWY_OK;
    monitor_lock(&self->monitor);
    if (self->waiting_count == 0 && self->failure == FWY_OK)
        monitor_wait_for(&self->monitor, TICK);
    if (self->waiting_count > 0) {
        *part = self->waiting[0];
        memmove(self->waiting, self->waiting + 1, --self->waiting_count * sizeof *part);
        monitor_notify(&self->monitor);
    } else if (self->failure != FWY_OK) {
        status = fail(self->failure, "%s", self->message);
    }
    monitor_unlock(&self->monitor);
    return status;
}

fwy_status read_ahead_next(read_ahead *self, parsed_part *part)
{
    *part = (parsed_part){0};
    while (!part->targets) {
        TRY(progress_check(self->caller->progress));
        TRY(self->has_thread ? take_part(self, part) : read_part(self, part));
    }
    /* A report is for one thread at a time, and the reading is now done with its own. */
    const fwy_report *const decoding = self->reading.report;
    for (size_t index = 0; part->is_last && fwy_report_get(decoding, index); index++)
        report_add(self->caller->report, fwy_report_get(decoding, index));
    return FWY_OK;
}
