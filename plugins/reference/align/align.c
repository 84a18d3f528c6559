/* Runs each variant of align as a plain loop over its pairs. */
#include "reference/align/align.h"

#include "reference/operations.h"

static fwy_job_status search(cell_progress *progress)
{
    const item_list queries = job_sequences(progress->job);
    const item_list targets = job_targets(progress->job);
    int32_t *score = job_results(progress->job);
    fwy_job_status status = FWY_JOB_OK;
    for (uint32_t q = 0; q < queries.count; q++)
        for (uint32_t t = 0; t < targets.count && status == FWY_JOB_OK; t++)
            status =
                pair_score(progress, sequence_at(&queries, q), sequence_at(&targets, t), score++);
    return status;
}

static fwy_job_status score_pairs(cell_progress *progress)
{
    const item_list sequences = job_sequences(progress->job);
    int32_t *score = job_results(progress->job);
    fwy_job_status status = FWY_JOB_OK;
    for (uint32_t k = 0; k < sequences.count && status == FWY_JOB_OK; k += 2)
        status = pair_score(progress, sequence_at(&sequences, k), sequence_at(&sequences, k + 1),
                            score++);
    return status;
}

static fwy_job_status trace_pairs(cell_progress *progress, uint64_t *run_count)
{
    const item_list sequences = job_sequences(progress->job);
    fwy_align_path *path = job_results(progress->job);
    uint32_t *const runs = fwy_span_data(&progress->job->outputs[FWY_ALIGN_OUT_RUNS]);
    for (uint32_t k = 0; k < sequences.count; k += 2, path++) {
        const fwy_job_status status =
            pair_path(progress, sequence_at(&sequences, k), sequence_at(&sequences, k + 1), path,
                      runs + *run_count);
        if (status != FWY_JOB_OK)
            return status;
        *run_count += path->run_count;
    }
    return FWY_JOB_OK;
}

static fwy_job_status search_profiles(cell_progress *progress)
{
    const item_list profiles = job_profiles(progress->job);
    const item_list targets = job_targets(progress->job);
    const fwy_align_flanks *const flanks =
        fwy_span_data(&progress->job->inputs[FWY_ALIGN_IN_FLANKS]);
    float *score = job_results(progress->job);
    fwy_job_status status = FWY_JOB_OK;
    for (uint32_t p = 0; p < profiles.count; p++)
        for (uint32_t t = 0; t < targets.count && status == FWY_JOB_OK; t++)
            status = viterbi_score(progress, profile_at(&profiles, p), sequence_at(&targets, t),
                                   flanks[t], score++);
    return status;
}

static fwy_job_status run_variant(cell_progress *progress, uint64_t *run_count)
{
    switch (fwy_align_layout(progress->job->variant)) {
    case FWY_ALIGN_SEARCH:
        return search(progress);
    case FWY_ALIGN_PAIRS:
        return score_pairs(progress);
    case FWY_ALIGN_PATHS:
        progress->total *= 2; /* The traceback computes the matrix again. */
        return trace_pairs(progress, run_count);
    default:
        return search_profiles(progress);
    }
}

static fwy_job_status run(cpu_backend *self, const fwy_job *job, fwy_job_result *result)
{
    cell_progress progress = {.host = self->host, .job = job, .total = job_cells(job)};
    uint64_t run_count = 0;
    const fwy_job_status status = run_variant(&progress, &run_count);
    if (status == FWY_JOB_NO_MEMORY)
        return job_fail(&result->reason, status, "out of memory");
    job_complete(job, run_count, result);
    return status;
}

const cpu_operation reference_align = {.run = run, .variants = ALL_ALIGN_VARIANTS};
