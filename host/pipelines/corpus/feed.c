#include "pipelines/corpus/feed.h"

#include "support/util.h"

#define MOST_FILES_IN_SHARE 256

void feed_open(corpus_feed *self, const corpus_job *job)
{
    *self = (corpus_feed){job, PTHREAD_MUTEX_INITIALIZER, .next_input = job->start.input};
    monitor_init(&self->lending);
}

void feed_close(corpus_feed *self)
{
    source_close(&self->source);
    monitor_destroy(&self->lending);
    pthread_mutex_destroy(&self->dealing);
}

static void lend(corpus_feed *self, feed_share *share)
{
    monitor_lock(&self->lending);
    self->borrowers++;
    monitor_unlock(&self->lending);
    share->is_borrowing = true;
}

void feed_release(corpus_feed *self, feed_share *share)
{
    if (!share->is_borrowing)
        return;
    share->is_borrowing = false;
    monitor_lock(&self->lending);
    if (--self->borrowers == 0)
        monitor_notify(&self->lending);
    monitor_unlock(&self->lending);
}

static void await_borrowers(corpus_feed *self)
{
    monitor_lock(&self->lending);
    while (self->borrowers > 0)
        monitor_wait(&self->lending);
    monitor_unlock(&self->lending);
}

static void deal_files(corpus_feed *self, feed_share *share)
{
    const input_list *const inputs = &self->job->inputs;
    const corpus_input *const first = &inputs->files[self->next_input];
    const corpus_input *const end =
        first + min_u64(inputs->count - self->next_input, MOST_FILES_IN_SHARE);
    const corpus_input *last = first;
    while (last + 1 < end && !input_is_large(last) && !input_is_large(last + 1) &&
           last[1].start + last[1].size - first->start <= RANGE_SIZE)
        last++;
    share->input = self->next_input;
    share->file_count = (size_t)(last + 1 - first);
    share->position = last->start + last->size;
    self->next_input += share->file_count;
}

static uint64_t stored_size_read(const record_source *source)
{
    return source->input ? source_position(source) - source->input->start : 0;
}

/* Leaves the range empty, and the source closed, at the end of the file. */
static fwy_status deal_range(corpus_feed *self, feed_share *share, const fwy_call *call)
{
    record_source *const source = &self->source;
    share->input = self->next_input - 1;
    for (;;) {
        TRY(source_take(source, &share->range));
        if (!range_is_empty(&share->range))
            break;
        await_borrowers(self);
        if (source->has_ended) {
            self->plain_size += source->plain_size;
            self->stored_size += stored_size_read(source);
            source_close(source);
            return FWY_OK;
        }
        TRY(source_refill(source, call));
    }
    share->position = source_position(source);
    lend(self, share);
    return FWY_OK;
}

static fwy_status deal(corpus_feed *self, feed_share *share, const fwy_call *call)
{
    const input_list *const inputs = &self->job->inputs;
    while (!share->is_borrowing && share->file_count == 0 && !self->has_ended) {
        if (self->source.input)
            TRY(deal_range(self, share, call));
        else if (self->next_input == inputs->count)
            self->has_ended = true;
        else if (job_has_lines(self->job) && input_is_large(&inputs->files[self->next_input]))
            TRY(source_open(&self->source, self->job, self->next_input++));
        else
            deal_files(self, share);
    }
    return FWY_OK;
}

/* What is left is taken to be compressed as much as what has been read. */
static uint64_t estimate_job_size(const corpus_feed *self)
{
    const uint64_t total = self->job->inputs.total_size;
    const uint64_t plain = self->plain_size + self->source.plain_size;
    const uint64_t stored = self->stored_size + stored_size_read(&self->source);
    const double ratio = plain > stored && stored > 0 ? (double)plain / (double)stored : 1;
    return max_u64((uint64_t)(ratio * (double)total), plain);
}

fwy_status feed_deal(corpus_feed *self, feed_share *share, bool *has_ended, const fwy_call *call)
{
    share->file_count = 0;
    pthread_mutex_lock(&self->dealing);
    const fwy_status status = deal(self, share, call);
    *has_ended = self->has_ended;
    share->number = self->has_ended ? self->dealt : self->dealt++;
    share->job_size = status == FWY_OK ? estimate_job_size(self) : 0;
    self->has_ended |= status != FWY_OK;
    pthread_mutex_unlock(&self->dealing);
    return status;
}
