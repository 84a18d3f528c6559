/* The output loop of replace, with non-temporal AVX2 stores. */
#include "cpu-avx2/vector.h"

static inline void stream_vector(void *target, vector value)
{
    _mm256_stream_si256(target, value);
}

static inline void stream_fence(void)
{
    _mm_sfence();
}

#define WRITE_CHUNK avx2_write_chunk
#include "cpu/replace/write_template.h"
