/* The windows that may hold a query's hits, chosen as their scores arrive. */
#ifndef FALLWAY_PIPELINES_SEARCH_CANDIDATES_H
#define FALLWAY_PIPELINES_SEARCH_CANDIDATES_H

#include "pipelines/search/plan.h"
#include "pipelines/search/significance.h"

/* A copy of a window, which outlives its part of the database. */
typedef struct kept_window {
    uint64_t references;
    uint32_t target_length; /* in the file */
    uint32_t frame;
    uint32_t begin;
    uint32_t length;
    char text[]; /* its letters, then the target's id and description, each ended by NUL */
} kept_window;

typedef struct search_candidate {
    double rate;
    sequence_pair pair;
    uint64_t target; /* its place in the file */
    uint32_t place;  /* of the window, in its part */
    uint32_t query_frame;
    int32_t score;
    kept_window *window; /* NULL until it is needed */
} search_candidate;

/* A part of the database. */
typedef struct database_part {
    window_set windows;
    uint64_t first_target;
    kept_window **kept; /* by place; each has a reference */
} database_part;

/* `self` is zero but for its first target. Close it whatever the outcome. */
fwy_status part_open(database_part *self, const call *call, const search_plan *plan,
                     const fwy_sequences *targets);
void part_close(database_part *self);

/* Queries that scan a part together. */
typedef struct query_batch {
    const search_plan *plan;
    uint32_t first;
    uint32_t count;
    letter_list rows;  /* the frames of each query in turn */
    bytes *candidates; /* for each of these queries, from all parts so far, best first */
    double most_rate;  /* of a hit */
} query_batch;

/* Adds this part's candidates to the batch's, and drops those that can no longer give a hit. */
fwy_status candidates_update(call *call, query_batch *batch, database_part *part);

/* No hit of the query that will be reported has a higher rate. */
double candidates_most_rate(const query_batch *batch, uint32_t query);

/* An empty list for each query. */
fwy_status candidates_open(uint32_t query_count, bytes **lists);
void candidates_close(uint32_t query_count, bytes *lists);

/* Empties one list. */
void candidates_free(bytes *candidates);

#endif
