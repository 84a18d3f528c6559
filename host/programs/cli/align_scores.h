/* The options by which `align` and `search` are given their scores. */
#ifndef FALLWAY_PROGRAMS_CLI_ALIGN_SCORES_H
#define FALLWAY_PROGRAMS_CLI_ALIGN_SCORES_H

#include "programs/cli/cli.h"

typedef struct score_arguments {
    const char *matrix;
    double match;
    double mismatch;
    bool has_match;
    bool has_mismatch;
} score_arguments;

/* Also sees that only one of the two operands and the matrix is standard input. */
fwy_status check_score_arguments(const cli *frame, const score_arguments *scores);

#endif
