/* Every program that a GPU plugin may ask for, for those who compile them with no GPU. */
#ifndef FALLWAY_GPU_CATALOG_H
#define FALLWAY_GPU_CATALOG_H

#include "gpu/gpu.h"
#include "support/util.h"

/* NULL after the last. */
static inline const gpu_program *gpu_catalog_program(size_t index)
{
    const gpu_operation layer = {.programs = &gpu_prefix_sum_program, .program_count = 1};
    const gpu_operation operations[] = {layer,     gpu_replace, gpu_tokenize, gpu_decompress_tiles,
                                        gpu_align, gpu_excerpts};
    for (size_t slot = 0; slot < COUNT_OF(operations); slot++) {
        if (index < operations[slot].program_count)
            return &operations[slot].programs[index];
        index -= operations[slot].program_count;
    }
    return NULL;
}

#endif
