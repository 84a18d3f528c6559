/* A large copy as a parallel loop, for the host and the plugins alike. */
#ifndef FALLWAY_SUPPORT_BULK_COPY_H
#define FALLWAY_SUPPORT_BULK_COPY_H

#include "support/util.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Short steps let a thread that wakes late still do its share. */
#define BULK_COPY_STEP (64 * KIB)
/* Less than this is copied sooner than another thread wakes. */
#define BULK_COPY_SHARED (512 * KIB)
/* Less than this may well stay in the caches until it is used. */
#define BULK_COPY_UNCACHED (4 * MIB)
#define BULK_COPY_LINE 64

typedef struct bulk_copy {
    uint8_t *target;
    const uint8_t *source;
    uint64_t size;
} bulk_copy;

/* Ordinary stores first read the lines that they overwrite. memcpy avoids that only when one call
 * is far larger than a step. */
static inline void copy_uncached(uint8_t *target, const uint8_t *source, uint64_t size)
{
    uint64_t done = 0;
#ifdef __SSE2__
    done = min_u64(size, -(uintptr_t)target % BULK_COPY_LINE);
    memcpy(target, source, done);
    for (const uint64_t end = size - (size - done) % BULK_COPY_LINE; done < end;
         done += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(target + done),
                         _mm_loadu_si128((const __m128i *)(source + done)));
    _mm_sfence();
#endif
    memcpy(target + done, source + done, size - done);
}

static inline uint64_t bulk_copy_steps(const bulk_copy *copy)
{
    return copy->size < BULK_COPY_SHARED ? copy->size > 0 : divide_up(copy->size, BULK_COPY_STEP);
}

/* The body of a parallel loop over a bulk_copy. */
static inline void bulk_copy_step(void *context, uint64_t index, uint32_t thread)
{
    (void)thread;
    const bulk_copy *const copy = context;
    const uint64_t start = index * BULK_COPY_STEP;
    const uint64_t size =
        copy->size < BULK_COPY_SHARED ? copy->size : min_u64(BULK_COPY_STEP, copy->size - start);
    if (copy->size >= BULK_COPY_UNCACHED)
        copy_uncached(copy->target + start, copy->source + start, size);
    else
        memcpy(copy->target + start, copy->source + start, size);
}

#endif
