/* A rectangle of one pair's matrix, computed from its top and left edges. */
#ifndef FALLWAY_CPU_ALIGN_TILE_H
#define FALLWAY_CPU_ALIGN_TILE_H

#include "cpu-avx2/align/letters.h"
#include "cpu/align/context.h"

#define TILE_ROWS 2048

/* What crosses an edge: H, and the gap at right angles to it. That is E of the same cell down a
 * side, and F of the cell below along the top or bottom. */
typedef struct edge_cell {
    int32_t h;
    int32_t gap;
} edge_cell;

/* Counted from 1 in the whole matrix. */
typedef struct end_cell {
    int32_t score;
    uint32_t i;
    uint32_t j;
} end_cell;

static inline end_cell better_end(end_cell a, end_cell b)
{
    if (a.score != b.score)
        return a.score > b.score ? a : b;
    return a.j < b.j || (a.j == b.j && a.i < b.i) ? a : b;
}

typedef struct matrix_tile {
    const fwy_align_scoring *scoring;
    sequence query; /* both whole */
    sequence target;
    uint32_t first_row; /* counted from 0 */
    uint32_t first_column;
    uint32_t rows;
    uint32_t columns;
    bool is_wide; /* 32 bits, rather than 16 */
    bool is_kept; /* every column can be read afterwards */

    /* NULL for the matrix's own border. A side begins one cell early, at the corner. An edge may be
     * written where its opposite was read, and the bottom only if there are TILE_ROWS rows. */
    const edge_cell *top;
    const edge_cell *left;
    edge_cell *bottom;
    edge_cell *right;

    /* The best end cell, updated. A local one's `i` is only the last row of its tile. */
    end_cell end;

    /* Set by tile_compute. */
    vector *cells;
    uint32_t stripes; /* vectors in a column */
} matrix_tile;

/* Returns whether the job goes on. */
bool tile_compute(align_thread *self, matrix_tile *part);

/* Of a kept tile, counted from 1 within it. H can be read in row 0 and column 0 too. */
int32_t tile_h(const matrix_tile *self, uint32_t i, uint32_t j);
int32_t tile_e(const matrix_tile *self, uint32_t i, uint32_t j);

#endif
