/* The AVX-512 kernels. The driver.h of each operation in cpu/ says what they do. */
#ifndef FALLWAY_AVX512_KERNELS_H
#define FALLWAY_AVX512_KERNELS_H

#include "cpu/kernel_table.h"

/* Puts them in place of a narrower table's. Its other kernels stay, since they wait for memory or
 * for scalar steps, and not for vectors. These need AVX-512 BW, VL, VBMI and VBMI2. */
void avx512_widen_table(cpu_kernel_table *table, bool is_for_intel);

void avx512_transpose_targets(const target_bundle *bundle, const fwy_align_scoring *scoring,
                              uint32_t column_count, void *memory);
void avx512_sweep_local_8(const bundle_sweep *self, int8_t *best);
void avx512_sweep_local_8_with_masks(const bundle_sweep *self, int8_t *best);
void avx512_sweep_local_16(const bundle_sweep *self, int16_t *best);
void avx512_sweep_to_ends_16(const bundle_sweep *self, const int16_t *from, const int16_t *to,
                             int16_t *best);
bool avx512_locate_ends_8(const bundle_sweep *self, uint32_t count, int8_t *best,
                          end_region *regions);

#endif
