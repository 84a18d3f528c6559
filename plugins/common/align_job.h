/* An align job's spans, as the bundled plugins read them. */
#ifndef FALLWAY_COMMON_ALIGN_JOB_H
#define FALLWAY_COMMON_ALIGN_JOB_H

#include <fallway/plugin/align.h>

#include "common/job.h"

#define ALL_ALIGN_VARIANTS                                                              \
    (FWY_VARIANT_BIT(FWY_ALIGN_SEARCH) | FWY_VARIANT_BIT(FWY_ALIGN_PAIRS) |             \
     FWY_VARIANT_BIT(FWY_ALIGN_PATHS) | FWY_VARIANT_BIT(FWY_ALIGN_VITERBI) |            \
     FWY_VARIANT_BIT(FWY_ALIGN_INFIX_SEARCH) | FWY_VARIANT_BIT(FWY_ALIGN_INFIX_PAIRS) | \
     FWY_VARIANT_BIT(FWY_ALIGN_INFIX_PATHS))

/* A span divided by starts. */
typedef struct item_list {
    const fwy_span *span;
    const uint64_t *starts;
    uint64_t origin; /* the start that the span's first byte would have */
    uint32_t count;
} item_list;

typedef struct sequence {
    const uint8_t *letters;
    uint32_t length;
} sequence;

typedef struct profile {
    const fwy_align_node *nodes;
    uint32_t length;
} profile;

static inline item_list list_of(const fwy_span *span, const fwy_span *starts)
{
    const uint64_t *const values = fwy_span_data(starts);
    const uint32_t count = (uint32_t)(starts->length / sizeof *values - 1);
    return (item_list){span, values, values[count] - span->length, count};
}

/* The queries of a search, or the sequences of all pairs. */
static inline item_list job_sequences(const fwy_job *job)
{
    return list_of(&job->inputs[FWY_ALIGN_IN_LETTERS], &job->inputs[FWY_ALIGN_IN_STARTS]);
}

static inline item_list job_targets(const fwy_job *job)
{
    return list_of(&job->inputs[FWY_ALIGN_IN_TARGETS], &job->inputs[FWY_ALIGN_IN_TARGET_STARTS]);
}

static inline item_list job_profiles(const fwy_job *job)
{
    return list_of(&job->inputs[FWY_ALIGN_IN_MODEL], &job->inputs[FWY_ALIGN_IN_STARTS]);
}

static inline const fwy_align_scoring *job_scoring(const fwy_job *job)
{
    return fwy_span_data(&job->inputs[FWY_ALIGN_IN_MODEL]);
}

static inline void *job_results(const fwy_job *job)
{
    return fwy_span_data(&job->outputs[FWY_ALIGN_OUT_RESULTS]);
}

/* Within the span. `index` may be the count. */
static inline uint32_t item_offset(const item_list *list, uint64_t index)
{
    return (uint32_t)(list->starts[index] - list->origin);
}

static inline uint32_t item_size(const item_list *list, uint64_t index)
{
    return (uint32_t)(list->starts[index + 1] - list->starts[index]);
}

static inline sequence sequence_at(const item_list *list, uint64_t index)
{
    const uint8_t *const data = fwy_span_data(list->span);
    return (sequence){data + item_offset(list, index), item_size(list, index)};
}

static inline profile profile_at(const item_list *list, uint64_t index)
{
    const fwy_align_node *const nodes = fwy_span_data(list->span);
    return (profile){nodes + item_offset(list, index) / sizeof *nodes,
                     (uint32_t)(item_size(list, index) / sizeof *nodes)};
}

/* In all of a job's matrices. */
static inline uint64_t job_cells(const fwy_job *job)
{
    const item_list sequences = job_sequences(job);
    if (fwy_align_layout(job->variant) == FWY_ALIGN_SEARCH || job->variant == FWY_ALIGN_VITERBI) {
        const item_list targets = job_targets(job);
        const uint64_t unit = job->variant == FWY_ALIGN_VITERBI ? sizeof(fwy_align_node) : 1;
        return (sequences.starts[sequences.count] - sequences.starts[0]) / unit *
               (targets.starts[targets.count] - targets.starts[0]);
    }
    uint64_t cells = 0;
    for (uint32_t index = 0; index < sequences.count; index += 2)
        cells += (uint64_t)item_size(&sequences, index) * item_size(&sequences, index + 1);
    return cells;
}

/* Says that the whole job is done. */
static inline void job_complete(const fwy_job *job, uint64_t run_count, fwy_job_result *result)
{
    result->consumed = job->inputs[FWY_ALIGN_IN_LETTERS].length;
    result->produced[FWY_ALIGN_OUT_RESULTS] = job->outputs[FWY_ALIGN_OUT_RESULTS].length;
    result->produced[FWY_ALIGN_OUT_RUNS] = run_count * sizeof(uint32_t);
}

#endif
