/* What a piece of device code was compiled for, and so where it runs. */
#ifndef FALLWAY_CUDA_TARGET_H
#define FALLWAY_CUDA_TARGET_H

#include <stdbool.h>
#include <stdint.h>

/* CUDA writes version 12.4 as 12040. */
#define CUDA_MAJOR(version) ((version) / 1000)
#define CUDA_MINOR(version) ((version) % 1000 / 10)

typedef struct cuda_target {
    uint32_t architecture;
    bool is_ptx; /* which the driver compiles, rather than machine code */
    int compiler_version;
} cuda_target;

/* NVIDIA's name for a target is this and then the architecture. */
static inline const char *cuda_target_prefix(cuda_target target)
{
    return target.is_ptx ? "compute_" : "sm_";
}

/* PTX runs on every later device, and machine code on those of its own major architecture. */
static inline bool cuda_target_suits_device(cuda_target target, uint32_t architecture)
{
    return target.architecture <= architecture &&
           (target.is_ptx || target.architecture / 10 == architecture / 10);
}

/* The oldest that loads it. A driver reads no PTX from a compiler newer than itself, but runs
 * machine code from any of its own major version. */
static inline int cuda_target_oldest_driver(cuda_target target)
{
    return target.is_ptx ? target.compiler_version : CUDA_MAJOR(target.compiler_version) * 1000;
}

#endif
