/* From a caller's options to what a backend is given. */
#ifndef FALLWAY_OPS_ALIGN_SCORING_H
#define FALLWAY_OPS_ALIGN_SCORING_H

#include "dispatch/call.h"
#include "ops/align/matrix.h"

/* Reads the caller's struct, after which its has_ flags say whether values are given. */
fwy_status scoring_read_options(const fwy_align_options *theirs, fwy_align_options *ours);

static inline bool finds_all_sites(const fwy_align_options *options)
{
    return options->flags & FWY_ALIGN_ALL_SITES;
}

/* For queries and targets that differ in this, when the options name no matrix. */
fwy_status scoring_fail_on_alphabets(bool are_queries_nucleotides);

/* `are_nucleotides` chooses the matrix if the options name none. */
fwy_status scoring_prepare(call *call, const fwy_align_options *options, bool are_nucleotides,
                           fwy_matrix *rules);

/* The variant that has the spans of `layout` and takes this scoring. */
static inline uint32_t scoring_variant(const fwy_align_scoring *scoring, fwy_align_variant layout)
{
    return layout + (scoring->kind == FWY_ALIGN_KIND_INFIX ? FWY_ALIGN_INFIX_SEARCH : 0);
}

/* Refuses sequences of these lengths, or longer, if their scores might not fit 32 bits. */
fwy_status scoring_check_range(const fwy_align_scoring *scoring, uint64_t query_length,
                               uint64_t target_length);

#endif
