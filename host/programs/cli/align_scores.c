#include "programs/cli/align_scores.h"

static bool is_small_integer(double number)
{
    return number >= INT8_MIN && number <= INT8_MAX && number == (int)number;
}

fwy_status check_score_arguments(const cli *frame, const score_arguments *scores)
{
    const int from_standard_input = cli_is_standard(scores->matrix) +
                                    cli_is_standard(cli_operand(frame, 0)) +
                                    cli_is_standard(cli_operand(frame, 1));
    if (from_standard_input > 1)
        return cli_fail(
            FWY_BAD_ARGUMENT,
            "only one of the queries, the targets and the matrix can be standard input");
    if (scores->has_match != scores->has_mismatch || (scores->has_match && scores->matrix))
        return cli_fail(FWY_BAD_ARGUMENT, "give --match and --mismatch together, or else --matrix");
    if (!is_small_integer(scores->match) || !is_small_integer(scores->mismatch) ||
        scores->mismatch > 0)
        return cli_fail(FWY_BAD_ARGUMENT,
                        "--match is a whole number up to 127, and --mismatch one from -128 to 0");
    return FWY_OK;
}
