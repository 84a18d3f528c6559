#include "dispatch/run.h"

#include "dispatch/dispatch.h"
#include "dispatch/engine.h"
#include "dispatch/recheck.h"
#include "support/util.h"

/* When nothing is copied, a slice's size only bounds what a failure costs. */
#define DIRECT_SLICE GIB

/* Copied slices are large enough to fill a GPU's own pipeline, and small enough for ours. */
#define STAGED_SLICE (64 * MIB)

/* Output for a sink should still be in cache when it is handed over. */
#define SINK_SLICE_PER_THREAD (2 * MIB)
#define LARGEST_SINK_SLICE (32 * MIB)

/* A backend that has no memory even for this is passed over. */
#define SMALLEST_SLICE (64 * KIB)

/* Input, output and the backend's own scratch must fit in max_vram together. */
#define SLICES_PER_DEVICE 4

static uint64_t first_limit(const run *self)
{
    const settings *const configured = &self->call->engine->settings;
    const bool has_device = self->session->description.device.total_memory > 0;
    uint64_t limit = DIRECT_SLICE;
    /* An input that is staged whole, such as a search's queries, need not keep slices small. */
    const bool stages_input = staging_copies_input(self) && self->source->size > STAGED_SLICE / 8;
    if (stages_input || staging_copies_output(self))
        limit = has_device
                    ? STAGED_SLICE
                    : min_u64(SINK_SLICE_PER_THREAD * configured->threads, LARGEST_SINK_SLICE);

    const uint64_t max_vram = self->session->backend->settings->max_vram;
    if (has_device && max_vram > 0)
        limit = min_u64(limit, max_u64(max_vram / SLICES_PER_DEVICE, SMALLEST_SLICE));
    return configured->slice_size > 0 && !self->is_copy ? min_u64(limit, configured->slice_size)
                                                        : limit;
}

/* Returns whether a smaller slice is worth a try. */
static bool shrink_limit(run *self, const slice *too_large)
{
    uint64_t size = max_u64(too_large->input_length, too_large->room);
    for (uint32_t i = 1; i < too_large->input_count; i++)
        size = max_u64(size, too_large->inputs[i].size);
    for (uint32_t i = 1; i < too_large->output_count; i++)
        size = max_u64(size, too_large->output_sizes[i]);
    size = min_u64(size, self->limit);
    self->limit = max_u64(size / 2, SMALLEST_SLICE);
    return size > SMALLEST_SLICE;
}

fwy_status run_slice(run *self, slice *next, fwy_job_status *answer)
{
    exchange asked;
    exchange_init(&asked, self->is_copy ? REQUEST_COPY : REQUEST_JOB);
    request *const job = &asked.request;
    job->slot = self->is_copy ? 0 : (fwy_slot)self->task->operation->id;
    job->variant = self->task->variant;
    job->is_last = next->is_last;
    job->flags = self->call->is_tuning ? FWY_JOB_TUNE : 0;
    job->params_size = next->params_size;
    memcpy(job->params, next->params, next->params_size);
    memcpy(job->state, next->state, sizeof job->state);
    job->input_count = (uint32_t)max_u64(next->input_count, 1);
    job->output_count = (uint32_t)max_u64(next->output_count, 1);
    TRY(staging_prepare(self, next, &asked));

    session_post(self->session, self->call->progress, &asked);
    const fwy_status overlap = staging_overlap(self, next);
    session_await(self->session, self->call->progress, &asked);
    next->result = asked.reply.result;
    *answer = asked.reply.status;
    self->time_aside += asked.reply.time_preparing;
    TRY(overlap);
    return self->call->progress->is_cancelled ? progress_check(self->call->progress) : FWY_OK;
}

static const char *find_fault(run *self, const slice *answered)
{
    const fwy_job_result *const result = &answered->result;
    if (result->consumed > answered->input_length)
        return "it claims more input than it was given";
    for (uint32_t i = 0; i < FWY_JOB_MAX_OUTPUTS; i++)
        if (result->produced[i] > (i == 0 ? answered->room : answered->output_sizes[i]))
            return "it claims more output than the buffer holds";
    if (!staging_guards_hold(self, answered))
        return "it wrote past the end of its output";
    self->call->answering = self->session->backend;
    return self->task->class->check(self->task, self->call, answered);
}

static fwy_status take_answer(run *self, const slice *answered, const recheck *sample)
{
    const char *const fault = find_fault(self, answered);
    if (fault) {
        /* A check that was cut short proves nothing. */
        TRY(progress_check(self->call->progress));
        return fallback_set(self->fallback, FWY_OUTCOME_FAILED, "%s", fault);
    }
    if (sample)
        TRY(recheck_compare(self, sample, answered));
    if (!self->call->only && !self->is_copy && !(sample && recheck_covers(sample, answered)))
        call_root(self->call)->relied_on |= record_of(self->session->backend)->bit;
    TRY(staging_check_fit(self, answered));
    TRY(self->task->class->commit(self->task, answered));
    self->bytes_in += answered->result.consumed;
    self->bytes_out += answered->result.produced[0];
    return staging_accept(self, answered);
}

static fwy_status advance(run *self, uint64_t limit, const recheck *sample)
{
    slice next = {0};
    TRY(self->task->class->cut(self->task, limit, &next));
    progress *const shown = self->call->parent ? &(progress){0} : self->call->progress;
    shown->step_done = self->task->done;
    shown->part =
        min_u64(next.work, self->task->work - min_u64(self->task->work, self->task->done));

    fwy_job_status answer;
    TRY(run_slice(self, &next, &answer));
    shown->part = 0;
    if (answer == FWY_JOB_OK)
        return take_answer(self, &next, sample);
    if (answer == FWY_JOB_NO_MEMORY && shrink_limit(self, &next))
        return FWY_OK;
    if (answer == FWY_JOB_BAD_INPUT && !self->is_copy)
        return recheck_complaint(self, &next);
    return fallback_for_status(self->fallback, answer, &next.result.reason);
}

static fwy_status advance_with_recheck(run *self)
{
    const uint64_t start = clock_now();
    recheck sample;
    uint64_t limit;
    fwy_status status = recheck_sample(self, &sample, &limit);
    const uint64_t work_start = clock_now();
    self->time_aside += work_start - start;
    const uint64_t time_aside = self->time_aside;

    if (status == FWY_OK)
        status = advance(self, limit, sample.is_taken ? &sample : NULL);
    recheck_credit(self, clock_now() - work_start - (self->time_aside - time_aside));
    if (sample.is_taken)
        recheck_end(&sample);
    return status;
}

static void count_transfers(const run *self)
{
    backend_counters *const counters = &record_of(self->session->backend)->counters;
    if (!self->session->description.has_resident || self->call->only)
        return;
    counters->bytes_uploaded += self->reads_device ? 0 : self->bytes_in;
    counters->bytes_downloaded += self->writes_device ? 0 : self->bytes_out;
}

fwy_status run_task(run *self)
{
    self->limit = first_limit(self);
    const bool is_rechecked = recheck_applies(self);
    fwy_status status = FWY_OK;
    while (status == FWY_OK && !self->task->finished) {
        status = progress_check(self->call->progress);
        if (status == FWY_OK)
            status = is_rechecked ? advance_with_recheck(self) : advance(self, self->limit, NULL);
    }
    count_transfers(self);
    return staging_end(self, status);
}
