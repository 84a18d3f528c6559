/* A tile is a rectangle of one pair's matrix, which is computed from its top and left edges. H
 * is a cell's best score, E its best with a gap along the row, and F its best with a gap down
 * the column. */
#ifndef FALLWAY_CPU_ALIGN_TILE_H
#define FALLWAY_CPU_ALIGN_TILE_H

#include "cpu/align/context.h"

#define TILE_ROWS 2048

/* What passes from one tile to the next at a cell of their edge: H, and the score of the gap
 * that crosses the edge. Down a side that is E of the same cell, and along the top or bottom it
 * is F of the cell below. */
typedef struct edge_cell {
    int32_t h;
    int32_t gap;
} edge_cell;

/* A cell in which a path may end. Its row and column count from 1 in the whole matrix. */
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
    sequence query; /* Both sequences are whole, and not only the tile's part. */
    sequence target;
    uint32_t first_row; /* This and first_column count from 0. */
    uint32_t first_column;
    uint32_t rows;
    uint32_t columns;
    bool is_wide; /* Whether lanes have 32 bits, and not 16. */
    bool is_kept; /* Whether every column is stored, and not only the latest. */

    /* An edge is NULL at the matrix's own border. A side begins one cell early, at the corner.
     * An edge may share memory with its opposite. Only a tile of TILE_ROWS rows may have a
     * bottom. */
    const edge_cell *top;
    const edge_cell *left;
    edge_cell *bottom;
    edge_cell *right;

    /* The best end cell so far, which the tile updates. For a local alignment, `i` is only the
     * last row of the tile that holds the cell. */
    end_cell end;

    /* tile_compute sets these. */
    void *cells;
    uint32_t vector_size;
    uint32_t stripes; /* The vectors that hold one column of H. */
} matrix_tile;

/* Returns whether the job goes on. */
bool tile_compute(align_thread *self, matrix_tile *part);

/* A stored column is its carry, and then H and E for each stripe. These give their places, in
 * vectors. tile_template.h explains stripes and the carry. */
#define CARRY_AT 0
#define H_AT(stripe) (1 + 2 * (size_t)(stripe))
#define E_AT(stripe) (2 + 2 * (size_t)(stripe))
#define COLUMN_SIZE(stripes) H_AT(stripes)

/* On the border, H - open serves as minus infinity, because extending a gap from it never beats
 * opening one. */
static inline edge_cell border_edge_cell(const fwy_align_scoring *scoring, int32_t h)
{
    return (edge_cell){h, h - scoring->open};
}

static inline edge_cell tile_top(const matrix_tile *self, uint32_t j)
{
    if (self->top)
        return self->top[j - 1];
    return border_edge_cell(self->scoring,
                            fwy_align_top_border(self->scoring, self->first_column + j));
}

static inline int32_t tile_corner(const matrix_tile *self)
{
    return self->left ? self->left[0].h : fwy_align_border(self->scoring, self->first_row);
}

static inline bool tile_is_in_last_band(const matrix_tile *self)
{
    return self->first_row + self->rows == self->query.length;
}

/* Reads one lane of column j if the tile is kept, and otherwise of the latest column. */
static inline int32_t tile_lane(const matrix_tile *self, uint32_t j, size_t place, uint32_t lane)
{
    const size_t index = (self->is_kept ? j * COLUMN_SIZE(self->stripes) : 0) + place;
    const void *const cell = (const uint8_t *)self->cells + index * self->vector_size;
    return self->is_wide ? ((const int32_t *)cell)[lane] : ((const int16_t *)cell)[lane];
}

/* Returns H of a cell, whose row and column count from 1 within the tile. A kept tile also has
 * row 0 and column 0. */
static inline int32_t tile_h(const matrix_tile *self, uint32_t i, uint32_t j)
{
    if (i == 0)
        return j == 0 ? tile_corner(self) : tile_top(self, j).h;
    const uint32_t lane = (i - 1) / self->stripes;
    const uint32_t stripe = (i - 1) % self->stripes;
    const int32_t stored = tile_lane(self, j, H_AT(stripe), lane);
    const int32_t carried =
        tile_lane(self, j, CARRY_AT, lane) - (int32_t)stripe * self->scoring->extend;
    return stored > carried ? stored : carried;
}

static inline int32_t tile_e(const matrix_tile *self, uint32_t i, uint32_t j)
{
    return tile_lane(self, j, E_AT((i - 1) % self->stripes), (i - 1) / self->stripes);
}

static inline void tile_consider_end(matrix_tile *self, uint32_t i, uint32_t j)
{
    self->end = better_end(
        self->end, (end_cell){tile_h(self, i, j), self->first_row + i, self->first_column + j});
}

#endif
