#include "cpu/align/tile.h"

/* The vectors of a column. */
#define CARRY_AT 0
#define H_AT(stripe) (1 + 2 * (size_t)(stripe))
#define E_AT(stripe) (2 + 2 * (size_t)(stripe))
#define COLUMN_SIZE(stripes) H_AT(stripes)

/* H - open serves for minus infinity: extending from it never beats opening. */
static inline edge_cell border_edge_cell(const fwy_align_scoring *scoring, uint32_t k)
{
    const int32_t h = fwy_align_border(scoring, k);
    return (edge_cell){h, h - scoring->open};
}

static inline edge_cell tile_top(const matrix_tile *self, uint32_t j)
{
    return self->top ? self->top[j - 1] : border_edge_cell(self->scoring, self->first_column + j);
}

static int32_t tile_corner(const matrix_tile *self)
{
    return self->left ? self->left[0].h : fwy_align_border(self->scoring, self->first_row);
}

static bool tile_is_in_last_band(const matrix_tile *self)
{
    return self->first_row + self->rows == self->query.length;
}

/* Of column j if the tile is kept, and otherwise of the latest. */
static inline int32_t tile_lane(const matrix_tile *self, uint32_t j, size_t place, uint32_t lane)
{
    const vector *const cell =
        self->cells + (self->is_kept ? j * COLUMN_SIZE(self->stripes) : 0) + place;
    return self->is_wide ? ((const int32_t *)cell)[lane] : ((const int16_t *)cell)[lane];
}

int32_t tile_h(const matrix_tile *self, uint32_t i, uint32_t j)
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

int32_t tile_e(const matrix_tile *self, uint32_t i, uint32_t j)
{
    return tile_lane(self, j, E_AT((i - 1) % self->stripes), (i - 1) / self->stripes);
}

static void tile_consider_end(matrix_tile *self, uint32_t i, uint32_t j)
{
    self->end = better_end(
        self->end, (end_cell){tile_h(self, i, j), self->first_row + i, self->first_column + j});
}

#define NAME(stem) stem##_16
#define LANE int16_t
#define LANE_MIN INT16_MIN
#define ADD _mm256_add_epi16
#define SUB _mm256_sub_epi16
#define MAX _mm256_max_epi16
#define GREATER _mm256_cmpgt_epi16
#define SPLAT(value) _mm256_set1_epi16((int16_t)(value))
#define WIDEN(address) _mm256_cvtepi8_epi16(_mm_loadu_si128(address))
#include "cpu/align/tile_template.h"

#define NAME(stem) stem##_32
#define LANE int32_t
#define LANE_MIN INT32_MIN
#define ADD _mm256_add_epi32
#define SUB _mm256_sub_epi32
#define MAX _mm256_max_epi32
#define GREATER _mm256_cmpgt_epi32
#define SPLAT _mm256_set1_epi32
#define WIDEN(address) _mm256_cvtepi8_epi32(_mm_loadl_epi64(address))
#include "cpu/align/tile_template.h"

static void finish_last_column(matrix_tile *self, int32_t corner)
{
    const uint32_t j = self->columns;
    if (self->right) {
        self->right[0].h = corner;
        for (uint32_t i = 1; i <= self->rows; i++)
            self->right[i] = (edge_cell){tile_h(self, i, j), tile_e(self, i, j)};
    }
    if (self->first_column + j < self->target.length)
        return;
    if (self->scoring->kind == FWY_ALIGN_KIND_GLOBAL && tile_is_in_last_band(self))
        tile_consider_end(self, self->rows, j);
    for (uint32_t i = 1; self->scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL && i <= self->rows; i++)
        tile_consider_end(self, i, j);
}

bool tile_compute(align_thread *self, matrix_tile *part)
{
    const size_t lanes = VECTOR_SIZE / (part->is_wide ? sizeof(int32_t) : sizeof(int16_t));
    part->stripes = (uint32_t)divide_up(part->rows, lanes);
    const size_t columns = part->is_kept ? part->columns + 1 : 1;
    part->cells = align_thread_scratch(self, SCRATCH_COLUMNS,
                                       columns * COLUMN_SIZE(part->stripes) * sizeof(vector));
    vector *const profile = align_thread_scratch(self, SCRATCH_PROFILE,
                                                 sizeof(vector) * FWY_ALIGN_CODES * part->stripes);
    if (!part->cells || !profile)
        return false;

    uint8_t codes[TILE_ROWS + VECTOR_SIZE];
    memset(codes + part->stripes * lanes, NO_LETTER, VECTOR_SIZE);
    const int32_t next_corner = tile_top(part, part->columns).h;
    (part->is_wide ? compute_32 : compute_16)(part, codes, profile);
    finish_last_column(part, next_corner);
    return align_thread_advance(self, (uint64_t)part->rows * part->columns);
}
