/* What a kernel is given to sweep a query across a bundle's columns, and what it finds. */
#ifndef FALLWAY_CPU_ALIGN_BUNDLE_SWEEP_H
#define FALLWAY_CPU_ALIGN_BUNDLE_SWEEP_H

#include "cpu/align/bundle_layout.h"

typedef struct bundle_sweep {
    const struct align_kernels *kernels;
    align_thread *thread;
    const fwy_align_scoring *scoring;
    score_range range;     /* Only for local scores. */
    const void *columns;   /* A vector of the targets' codes for each column. */
    uint32_t first_column; /* If this is not 0, a local sweep continues from `rows`. */
    uint32_t column_count;
    uint64_t restarted_lanes; /* A bit for each lane that then starts from the border instead. */
    uint32_t half;            /* Which half of the bundle a 16-bit sweep takes. */
    void *rows; /* For each row, a vector of H and then one of E, from the latest column. */
    const uint16_t *offsets; /* For each row, the byte offset of its letter in a step's profile. */
    uint32_t row_count;
    uint32_t query_codes; /* A bit for each code that occurs in the query. */
    uint64_t step_cells;  /* The progress that one step makes. */
} bundle_sweep;

/* A rectangle of a matrix. The ranges count from 0 and exclude their ends. */
typedef struct matrix_box {
    uint32_t query_begin;
    uint32_t query_end;
    uint32_t target_begin;
    uint32_t target_end;
} matrix_box;

/* A local score and, if it is above 0, a small rectangle that holds the cell where its path
 * ends. */
typedef struct end_region {
    int32_t score;
    matrix_box ends; /* It may reach past the end of the target. */
} end_region;

#endif
