#include "ops/align/scoring.h"

#include <inttypes.h>

#include "base/options.h"

#define DEFAULT_GAP_OPEN 11
#define DEFAULT_GAP_EXTEND 1

_Static_assert((int)FWY_ALIGN_LOCAL == FWY_ALIGN_KIND_LOCAL &&
                   (int)FWY_ALIGN_GLOBAL == FWY_ALIGN_KIND_GLOBAL &&
                   (int)FWY_ALIGN_SEMIGLOBAL == FWY_ALIGN_KIND_SEMIGLOBAL &&
                   (int)FWY_ALIGN_INFIX == FWY_ALIGN_KIND_INFIX,
               "a mode is passed on as a kind");

fwy_status scoring_read_options(const fwy_align_options *theirs, fwy_align_options *ours)
{
    TRY(OPTIONS_READ(ours, theirs));
    ours->has_gap_costs |= ours->gap_open != 0 && ours->gap_extend != 0;
    ours->has_min_score |= ours->min_score != 0;
    ours->traceback |= finds_all_sites(ours);
    return options_check_flags(ours->flags, FWY_ALIGN_ALL_SITES);
}

static fwy_status check_options(const fwy_align_options *options)
{
    if ((unsigned)options->mode > FWY_ALIGN_INFIX)
        return fail(FWY_BAD_ARGUMENT, "there is no alignment mode %d", (int)options->mode);
    if (options->gap_open < 0 || options->gap_extend < 0)
        return fail(FWY_BAD_ARGUMENT,
                    "gap costs are subtracted, so give them without a minus sign");
    if (!options->has_gap_costs && (options->gap_open || options->gap_extend))
        return fail(FWY_BAD_ARGUMENT, "give both gap costs; for a cost of 0, set has_gap_costs");
    if (options->gap_open < options->gap_extend)
        return fail(FWY_BAD_ARGUMENT,
                    "the gap open cost (%" PRId32 ") is less than the extend cost (%" PRId32
                    "): a gap of k letters costs open + (k - 1) * extend",
                    options->gap_open, options->gap_extend);
    return FWY_OK;
}

fwy_status scoring_fail_on_alphabets(bool are_queries_nucleotides)
{
    return fail(FWY_BAD_INPUT,
                "the %s look like nucleotides and the %s like protein: translate the one, or name "
                "a matrix, such as BLOSUM62 or NUC.4.4, if they are of one kind",
                are_queries_nucleotides ? "queries" : "targets",
                are_queries_nucleotides ? "targets" : "queries");
}

fwy_status scoring_prepare(call *call, const fwy_align_options *options, bool are_nucleotides,
                           fwy_matrix *rules)
{
    TRY(check_options(options));
    if (options->matrix) {
        *rules = *options->matrix;
    } else {
        TRY(matrix_load(are_nucleotides ? "NUC.4.4" : "BLOSUM62", rules));
        if (are_nucleotides)
            call_log(call, FWY_LOG_WARN,
                     "the sequences look like nucleotides and no matrix is named: using NUC.4.4");
    }
    fwy_align_scoring *const scoring = &rules->scoring;
    scoring->kind = options->mode;
    scoring->open = options->has_gap_costs ? options->gap_open : DEFAULT_GAP_OPEN;
    scoring->extend = options->has_gap_costs ? options->gap_extend : DEFAULT_GAP_EXTEND;
    return FWY_OK;
}

fwy_status scoring_check_range(const fwy_align_scoring *scoring, uint64_t query_length,
                               uint64_t target_length)
{
    if (fwy_align_reach(scoring, query_length, target_length) > INT32_MAX)
        return fail(FWY_BAD_INPUT,
                    "scores could pass 32 bits with sequences of %" PRIu64 " and %" PRIu64
                    " letters: use smaller scores and gap costs, or shorter sequences",
                    query_length, target_length);
    return FWY_OK;
}
