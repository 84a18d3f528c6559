/* The standard tables of a search. */
#ifndef FALLWAY_PIPELINES_SEARCH_TABLES_H
#define FALLWAY_PIPELINES_SEARCH_TABLES_H

#include <stddef.h>
#include <stdint.h>

/* The local scores of unrelated sequences of the usual composition, under one way of scoring. */
typedef struct score_statistics {
    const char *matrix; /* NULL for nucleotides, which have the next two */
    int32_t match;
    int32_t mismatch;
    int32_t gap_existence; /* as BLAST counts it */
    int32_t gap_extend;

    double ungapped_lambda;
    double lambda;
    double k;

    /* The letters that an alignment takes of each sequence, as lines in its score. */
    double length_slope;
    double length_intercept;
    double variance_slope;
    double variance_intercept;
    double covariance_slope;
    double covariance_intercept;
} score_statistics;

/* Those of one matrix follow each other, and the first has its usual gap costs. */
extern const score_statistics all_score_statistics[];
extern const size_t score_statistics_count;

typedef struct genetic_code {
    uint32_t number;
    const char *amino_acids; /* as codon_table_fill takes them */
} genetic_code;

extern const genetic_code genetic_codes[];
extern const size_t genetic_code_count;

#endif
