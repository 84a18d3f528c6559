/* Linked round gpu_open_input, this turns the CUDA plugin into one that can be made to trap. */
#include "trap.h"

#include <stdlib.h>
#include <unistd.h>

#include "gpu/gpu.h"

extern const gpu_source gpu_source_trap;

gpu_bulk_span *__real_gpu_open_input(gpu_job *gpu, const fwy_span *span);
gpu_bulk_span *__wrap_gpu_open_input(gpu_job *gpu, const fwy_span *span);

gpu_bulk_span *__wrap_gpu_open_input(gpu_job *gpu, const fwy_span *span)
{
    const char *const trigger = getenv(TRAP_VARIABLE);
    if (trigger && unlink(trigger) == 0)
        gpu_launch(gpu, gpu_find_kernel(gpu, &(gpu_program){&gpu_source_trap}, "trap"),
                   (gpu_grid){1, 32}, NULL, 0);
    return __real_gpu_open_input(gpu, span);
}
