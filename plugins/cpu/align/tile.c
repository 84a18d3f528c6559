/* Prepares a tile's memory, runs the striped kernel over it, and reads the results out of its
 * last column. */
#include "cpu/align/tile.h"

#include "cpu/align/driver.h"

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
    const align_kernels *const kernels = self->context->kernels;
    part->vector_size = kernels->pair_vector_size;
    const size_t lanes = part->vector_size / (part->is_wide ? sizeof(int32_t) : sizeof(int16_t));
    part->stripes = (uint32_t)divide_up(part->rows, lanes);
    const size_t columns = part->is_kept ? part->columns + 1 : 1;
    part->cells = align_thread_scratch(self, SCRATCH_COLUMNS,
                                       columns * COLUMN_SIZE(part->stripes) * part->vector_size);
    void *const profile = align_thread_scratch(self, SCRATCH_PROFILE,
                                               part->vector_size * FWY_ALIGN_CODES * part->stripes);
    if (!part->cells || !profile)
        return false;

    const int32_t next_corner = tile_top(part, part->columns).h;
    (part->is_wide ? kernels->sweep_tile_32 : kernels->sweep_tile_16)(part, profile);
    finish_last_column(part, next_corner);
    /* A column of a few rows costs as much as one that fills its vector. */
    return align_thread_advance(self, max_u64(part->rows, lanes) * part->columns);
}
