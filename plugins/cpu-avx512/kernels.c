/* The table of AVX-512 kernels. */
#include "cpu-avx512/vector.h"

void avx512_widen_table(cpu_kernel_table *table, bool is_for_intel)
{
    table->plugin.api = "AVX-512";
    table->plugin.cpu_features = "avx2 bmi1 bmi2 popcnt avx512bw avx512vl avx512vbmi avx512vbmi2";

    align_kernels *const align = &table->align;
    align->vector_size = VECTOR_SIZE;
    align->biased_rows = BLOCK_ROWS + 1;
    align->bundle_cost = BUNDLE_COST;
    align->fewest_targets_16 = BUNDLE_COST;
    align->transpose_targets = avx512_transpose_targets;
    align->sweep_local_8 = is_for_intel ? avx512_sweep_local_8_with_masks : avx512_sweep_local_8;
    align->sweep_local_16 = avx512_sweep_local_16;
    align->sweep_to_ends_16 = avx512_sweep_to_ends_16;
    align->locate_ends_8 = avx512_locate_ends_8;
}
