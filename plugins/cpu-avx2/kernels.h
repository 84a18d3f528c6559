/* The AVX2 kernels and their sizes. The driver.h of each operation in cpu/ says what they do. */
#ifndef FALLWAY_AVX2_KERNELS_H
#define FALLWAY_AVX2_KERNELS_H

#include "cpu/kernel_table.h"

enum {
    VECTOR_SIZE = 32,
    LANES_16 = VECTOR_SIZE / 2,
    LANES_32 = VECTOR_SIZE / 4,

    /* The greedy tokenizer needs this many walks in flight to hide the latency of its loads. */
    GREEDY_STRIPS = 8 * LANES_32,
    /* A bundle takes about as long as this many copies of its longest target take as pairs. */
    BUNDLE_COST = 9,
    /* Viterbi transposes the emissions of this many nodes at once. */
    VITERBI_NODE_STEP = 4,
};

/* Its kernels need AVX2, BMI1, BMI2 and POPCNT. */
extern const cpu_kernel_table avx2_kernels;

bool avx2_find_literal(const literal_pattern *literal, replace_chunk *self);
void avx2_list_occurrences(replace_chunk *self);
extern const character_kernels avx2_character_kernels;
uint32_t avx2_compact_list(uint32_t *list, uint32_t count, const uint8_t *bitmap);
void avx2_write_chunk(const replace_chunk *self, uint8_t *output, chunk_write_options options);
uint32_t avx2_rewrite_sequence(const automaton *tables, const replace_chunk *chunk,
                               sequence_scratch *scratch);

void avx2_walk_strips(const model *m, const u8 *text, const u32 *cuts, u32 **cursors);
void avx2_encode_words(chunk_encoder *self, u32 start, u32 end);

extern const struct inflate_kernels avx2_inflate_kernels;
bool avx2_decode_gdeflate(cpu_tile *self);
bool avx2_decode_crush_v1(cpu_tile *self, unsigned streams, uint8_t *scratch);
bool avx2_decode_crush_v2(cpu_tile *self);

void avx2_transpose_targets(const target_bundle *bundle, const fwy_align_scoring *scoring,
                            uint32_t column_count, void *memory);
void avx2_sweep_local_8(const bundle_sweep *self, int8_t *best);
void avx2_sweep_local_16(const bundle_sweep *self, int16_t *best);
void avx2_sweep_to_ends_16(const bundle_sweep *self, const int16_t *from, const int16_t *to,
                           int16_t *best);
bool avx2_locate_ends_8(const bundle_sweep *self, uint32_t count, int8_t *best,
                        end_region *regions);
matrix_box avx2_find_start(align_thread *self, sequence query, sequence target,
                           const end_region *region);
void avx2_sweep_tile_16(matrix_tile *self, void *profile);
void avx2_sweep_tile_32(matrix_tile *self, void *profile);
void avx2_score_viterbi(align_thread *thread, viterbi_model nodes, const sequence *targets,
                        const fwy_align_flanks *flanks, size_t count, float *scores);

#endif
