/* The table of AVX2 kernels. */
#include "cpu-avx2/kernels.h"

#include "cpu-avx2/intrinsics.h"

static void spin_pause(void)
{
    spin_hint();
}

const cpu_kernel_table avx2_kernels = {
    .plugin =
        {
            .name = "cpu-avx2",
            .api = "AVX2",
            .cpu_features = "avx2 bmi1 bmi2 popcnt",
            .operations = CPU_DRIVERS,
        },
    .replace =
        {
            .find_literal = avx2_find_literal,
            .list_occurrences = avx2_list_occurrences,
            .characters = &avx2_character_kernels,
            .compact_list = avx2_compact_list,
            .write_chunk = avx2_write_chunk,
            .rewrite_sequence = avx2_rewrite_sequence,
            .spin_pause = spin_pause,
        },
    .tokenize =
        {
            .strip_count = GREEDY_STRIPS,
            .strip_slack = LANES_32,
            .walk_strips = avx2_walk_strips,
            .encode_words = avx2_encode_words,
            .spin_pause = spin_pause,
        },
    .tiles =
        {
            .crush_v1_row_slack = VECTOR_SIZE,
            .decode_gdeflate = avx2_decode_gdeflate,
            .decode_crush_v1 = avx2_decode_crush_v1,
            .decode_crush_v2 = avx2_decode_crush_v2,
        },
    .inflate = &avx2_inflate_kernels,
    .align =
        {
            .vector_size = VECTOR_SIZE,
            .pair_vector_size = VECTOR_SIZE,
            .biased_rows = 1,
            .bundle_cost = BUNDLE_COST,
            .fewest_targets_16 = 8,
            .viterbi_node_step = VITERBI_NODE_STEP,
            .transpose_targets = avx2_transpose_targets,
            .sweep_local_8 = avx2_sweep_local_8,
            .sweep_local_16 = avx2_sweep_local_16,
            .sweep_to_ends_16 = avx2_sweep_to_ends_16,
            .locate_ends_8 = avx2_locate_ends_8,
            .find_start = avx2_find_start,
            .sweep_tile_16 = avx2_sweep_tile_16,
            .sweep_tile_32 = avx2_sweep_tile_32,
            .score_viterbi = avx2_score_viterbi,
        },
};
