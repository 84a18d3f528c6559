/* Every program that the GPU plugins may build, for the tests that compile them with no GPU. */
#ifndef FALLWAY_TESTS_GPU_PROGRAMS_H
#define FALLWAY_TESTS_GPU_PROGRAMS_H

#include "gpu/gpu.h"
#include "gpu/programs.h"
#include "support/util.h"

/* NULL after the last. */
static inline const gpu_program *program_at(size_t index)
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
