/* The align driver, and the kernels that it needs. */
#ifndef FALLWAY_CPU_ALIGN_DRIVER_H
#define FALLWAY_CPU_ALIGN_DRIVER_H

#include "common/cpu_backend.h"
#include "cpu/align/bundle_sweep.h"
#include "cpu/align/tile.h"
#include "cpu/align/viterbi.h"

typedef struct align_kernels {
    /* The bytes in a vector, for bundles and for the other kernels: powers of two from 16 to
     * ALIGN_MAX_VECTOR_SIZE. Every lane count follows from them. */
    uint32_t vector_size;
    uint32_t pair_vector_size;
    /* sweep_local_8 has biases for this many rows, as well as for the columns of a step. */
    uint32_t biased_rows;
    /* A bundle takes about as long as this many copies of its longest target take as pairs. */
    uint32_t bundle_cost;
    /* Fewer targets than this are faster as pairs than in a 16-bit sweep. */
    uint32_t fewest_targets_16;
    /* score_viterbi takes the nodes of a profile in groups of this many. */
    uint32_t viterbi_node_step;

    /* Writes a vector of codes for each column of a bundle that is not refilled. `columns` has room
     * for the next multiple of vector_size columns. */
    void (*transpose_targets)(const target_bundle *bundle, const fwy_align_scoring *scoring,
                              uint32_t column_count, void *columns);

    /* bundle_kernels_template.h can make the next four. Each fills `best` with a vector that holds
     * the best H of each lane, which for a local alignment is offset as sweep->range says. */
    void (*sweep_local_8)(const bundle_sweep *sweep, int8_t *best);
    void (*sweep_local_16)(const bundle_sweep *sweep, int16_t *best);
    /* A lane's path may end in the last row between its columns `from` and `to`, and if it is
     * semiglobal, in the last column too. */
    void (*sweep_to_ends_16)(const bundle_sweep *sweep, const int16_t *from, const int16_t *to,
                             int16_t *best);
    /* This also sets the `ends` of `count` regions. It gives up, and returns false, once fewer than
     * bundle_cost lanes have not overflowed. */
    bool (*locate_ends_8)(const bundle_sweep *sweep, uint32_t count, int8_t *best,
                          end_region *regions);

    /* Returns a box that holds the local path that ends in `region`, whose score is above 0. */
    matrix_box (*find_start)(align_thread *thread, sequence query, sequence target,
                             const end_region *region);

    /* These compute a tile's columns and its bottom edge, and are made from tile_template.h.
     * `profile` has room for a column of scores for each code. */
    void (*sweep_tile_16)(matrix_tile *tile, void *profile);
    void (*sweep_tile_32)(matrix_tile *tile, void *profile);

    /* Scores `count` targets, of which the first is the longest. Empty targets follow them, to fill
     * the lanes of a vector of floats. */
    void (*score_viterbi)(align_thread *thread, viterbi_model nodes, const sequence *targets,
                          const fwy_align_flanks *flanks, size_t count, float *scores);
} align_kernels;

fwy_job_status align_run(cpu_backend *backend, const align_kernels *kernels, const fwy_job *job,
                         fwy_job_result *result);

#endif
