/* How often unrelated sequences reach a score. */
#ifndef FALLWAY_PIPELINES_SEARCH_SIGNIFICANCE_H
#define FALLWAY_PIPELINES_SEARCH_SIGNIFICANCE_H

#include "ops/align/alphabet.h"
#include "ops/align/text.h"
#include "pipelines/search/tables.h"

typedef struct letter_counts {
    uint32_t of_code[FWY_ALIGN_CODES];
} letter_counts;

void count_letters(text letters, letter_counts *counts);

/* The lambda of a pair with these compositions, as a share of the usual one: from 0 to 1. */
double composition_factor(const score_statistics *statistics, const fwy_align_scoring *scoring,
                          const letter_counts *query, const letter_counts *target);

typedef struct sequence_pair {
    uint32_t query_length;
    uint32_t target_length;
    double composition_factor;
} sequence_pair;

/* A *rate* is the logarithm of the number of chance alignments with at least that score, for each
 * letter of the target. It falls as the score rises. An E-value is this rate over a whole database.
 */
double chance_rate(const score_statistics *statistics, sequence_pair pair, int32_t score);

double bit_score(const score_statistics *statistics, sequence_pair pair, int32_t score);

/* The lowest score whose rate is at most `rate`, or INT32_MAX if there is none. */
int32_t least_score(const score_statistics *statistics, sequence_pair pair, double rate);

/* A score below this has more than that rate, whatever the target. */
int32_t least_score_of_query(const score_statistics *statistics, uint32_t query_length,
                             double rate);

#endif
