/* What kind of search it is, and how it is scored. */
#ifndef FALLWAY_PIPELINES_SEARCH_PLAN_H
#define FALLWAY_PIPELINES_SEARCH_PLAN_H

#include "ops/align/letter_list.h"
#include "ops/align/matrix.h"
#include "ops/align/windows.h"
#include "pipelines/search/tables.h"

typedef struct search_plan {
    fwy_search_options options; /* with its defaults filled in */
    const fwy_sequences *queries;

    bool has_nucleotide_queries;
    bool has_nucleotide_targets;
    uint32_t query_frames; /* 1 for a protein, 2 strands, or 6 translations */
    fwy_matrix rules;
    const score_statistics *statistics;
    codon_table codons; /* if either side is translated */
    uint32_t reach;     /* of any frame of any query, in a nucleotide target */
} search_plan;

static inline bool plan_translates(const search_plan *self)
{
    return self->has_nucleotide_queries != self->has_nucleotide_targets;
}

/* Checks what it can before the database is read. */
fwy_status plan_begin(search_plan *self, const fwy_sequences *queries,
                      const fwy_search_options *options);

/* Settles the rest, from the first part of the database. */
fwy_status plan_complete(search_plan *self, const fwy_sequences *targets);

/* Refuses a later part that is clearly of the other alphabet. */
fwy_status plan_check_part(const search_plan *self, const fwy_sequences *targets);

/* Adds each frame of the query. */
fwy_status plan_add_frames(const search_plan *self, uint32_t query, letter_list *rows);

/* The logarithm of what turns a rate into an E-value, for a database of this many letters. */
double plan_log_space(const search_plan *self, uint64_t database_letters);

#endif
