/* What the parts of the stand-in libcuda share. */
#ifndef FALLWAY_TESTS_STAND_IN_LIBCUDA_H
#define FALLWAY_TESTS_STAND_IN_LIBCUDA_H

#include <stdio.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "fault.h"

#define MOST_DEVICES 2

#define INSIST(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s: not so: %s\n", __func__, #condition), abort()))

/* Opens a call that uses the context. */
#define BEGIN(needs_memory)                             \
    do {                                                \
        INSIST(context_depth > 0);                      \
        const CUresult fault = fault_now(needs_memory); \
        if (fault != CUDA_SUCCESS)                      \
            return fault;                               \
    } while (0)

typedef enum region_kind {
    REGION_NONE,
    REGION_READ_ONLY,
    REGION_PINNED,
    REGION_DEVICE
} region_kind;

extern _Thread_local int context_depth;

CUresult fault_now(bool needs_memory);

/* Each of these must be freed or removed before the context goes. */
void *make_object(size_t size);
CUresult free_object(void *object);
void *add_region(region_kind kind, void *data, size_t size);
void *remove_region(void *data);

region_kind kind_of(const void *data, size_t size);

static inline void *pointer_to(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
