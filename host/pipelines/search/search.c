/*
 * A search reads its database once, a part at a time, and all the queries scan each part.
 *
 * An E-value needs the size of the whole database, which is known only at the end. But the letters
 * so far give a lower bound, so each query keeps the windows that pass by that bound, and drops
 * more of them as it rises. Those that are left at the end are traced and reported.
 */
#include <math.h>

#include "base/options.h"
#include "dispatch/frame.h"
#include "ops/align/scan.h"
#include "pipelines/search/read_ahead.h"
#include "pipelines/search/report.h"

typedef struct search_run {
    call *call;
    fwy_buffer *output;
    search_plan plan;
    query_batch batch;
    bytes *candidates; /* for each query */
    fwy_search_summary summary;
} search_run;

static void search_run_close(search_run *self)
{
    if (self->candidates)
        candidates_close(self->plan.queries->count, self->candidates);
    letter_list_free(&self->batch.rows);
}

static fwy_status take_batch(search_run *self, const fwy_sequences *windows)
{
    query_batch *const batch = &self->batch;
    batch->first += batch->count;
    batch->candidates = self->candidates + batch->first;
    letter_list_clear(&batch->rows);
    for (batch->count = 0; batch->first + batch->count < self->plan.queries->count &&
                           scan_has_room(windows, batch->rows.count, batch->rows.letters.size);
         batch->count++)
        TRY(plan_add_frames(&self->plan, batch->first + batch->count, &batch->rows));
    return FWY_OK;
}

/* The cells of all the scans, if `share` of the database is in the parts up to this one. */
static uint64_t cells_to_come(const search_run *self, const database_part *part, double share)
{
    const search_plan *const plan = &self->plan;
    const double rows =
        (double)sequences_letter_count(plan->queries) * (plan->has_nucleotide_queries ? 2 : 1);
    const double here = (double)sequences_letter_count(part->windows.sequences);
    const double growth = here / (double)max_u64(sequences_letter_count(part->windows.targets), 1);
    const double later = (double)self->summary.database_letters * (1 / share - 1) * growth;
    return (uint64_t)fmin(rows * (here + later), (double)INT64_MAX);
}

static fwy_status scan_part(search_run *self, database_part *part, double share, bool is_last)
{
    const fwy_search_options *const options = &self->plan.options;
    const double log_space =
        plan_log_space(&self->plan, options->database_letters ? options->database_letters
                                                              : self->summary.database_letters);
    const uint64_t cells = cells_to_come(self, part, share);
    const uint64_t whole_work = max_u64(self->call->expected_work, cells);
    progress_expect(self->call->progress, cells);

    query_batch *const batch = &self->batch;
    *batch = (query_batch){&self->plan, .rows = batch->rows,
                           .most_rate = log(options->evalue) - log_space};
    while (batch->first + batch->count < self->plan.queries->count) {
        TRY(take_batch(self, part->windows.sequences));
        self->call->expected_work = whole_work;
        TRY(candidates_update(self->call, batch, part));
        if (!is_last)
            continue;
        /* A few tracebacks are not worth loading a GPU's kernels for. */
        self->call->expected_work = 0;
        TRY(report_hits(self->call, batch, log_space, self->output, &self->summary.hit_count));
        for (uint32_t query = 0; query < batch->count; query++)
            candidates_free(&batch->candidates[query]);
    }
    return FWY_OK;
}

/* `share` is about how much of the database has been read, with this part. */
static fwy_status search_part(search_run *self, const fwy_sequences *targets, double share,
                              bool is_last)
{
    SCOPED(part_close) database_part part = {.first_target = self->summary.target_count};
    TRY(part.first_target == 0 ? plan_complete(&self->plan, targets)
                               : plan_check_part(&self->plan, targets));
    self->summary.target_count += targets->count;
    self->summary.database_letters += sequences_letter_count(targets);
    if (targets->count == 0 || self->plan.queries->count == 0)
        return FWY_OK;
    TRY(part_open(&part, self->call, &self->plan, targets));
    return scan_part(self, &part, share, is_last);
}

static fwy_status search_file(search_run *self, const char *path)
{
    const fwy_search_options *const options = &self->plan.options;
    SCOPED(read_ahead_close)
    read_ahead file = {self->call, path, options->reader_flags, options->part_size};
    TRY(read_ahead_open(&file));
    for (parsed_part part = {0}; !part.is_last;) {
        TRY(read_ahead_next(&file, &part));
        SCOPED_HANDLE(fwy_sequences) targets = part.targets;
        /* The frame must not run the search again on what is left of a pipe. */
        self->call->has_delivered |= !part.can_be_read_again;
        TRY(search_part(self, targets, part.share, part.is_last));
    }
    return FWY_OK;
}

static fwy_status write_summary(const search_run *self)
{
    const search_plan *const plan = &self->plan;
    fwy_search_summary summary = self->summary;
    summary.query_alphabet = FWY_ALPHABET_PROTEIN + plan->has_nucleotide_queries;
    summary.database_alphabet = FWY_ALPHABET_PROTEIN + plan->has_nucleotide_targets;
    summary.matrix = plan->statistics->matrix;
    summary.match = plan->statistics->match;
    summary.mismatch = plan->statistics->mismatch;
    summary.gap_existence = plan->statistics->gap_existence;
    summary.gap_extend = plan->statistics->gap_extend;
    return plan->options.summary ? RESULT_WRITE(plan->options.summary, &summary) : FWY_OK;
}

typedef struct database_frame {
    call_frame common; /* what is prepared is the database, if it is not a file */
    const fwy_sequences *queries;
    const char *path;
} database_frame;

static fwy_status search(call *call, const call_frame *common)
{
    const database_frame *const given = (const database_frame *)common;
    const fwy_sequences *const database = common->prepared;
    REQUIRE(given->queries && (database || given->path));
    SCOPED(search_run_close) search_run self = {call, common->output};
    TRY(plan_begin(&self.plan, given->queries, common->options));
    TRY(candidates_open(given->queries->count, &self.candidates));
    TRY(database ? search_part(&self, database, 1, true) : search_file(&self, given->path));
    return write_summary(&self);
}

fwy_status fwy_search(fwy_engine *engine, const fwy_sequences *queries,
                      const fwy_sequences *database, const fwy_search_options *options,
                      fwy_buffer *output, const fwy_call *call)
{
    const database_frame given = {{search, engine, database, {0}, options, output, call}, queries};
    return frame_run(&given.common, sizeof given);
}

fwy_status fwy_search_file(fwy_engine *engine, const fwy_sequences *queries, const char *database,
                           const fwy_search_options *options, fwy_buffer *output,
                           const fwy_call *call)
{
    const database_frame given = {
        {search, engine, NULL, {0}, options, output, call}, queries, database};
    return frame_run(&given.common, sizeof given);
}
