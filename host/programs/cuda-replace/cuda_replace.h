/*
 * The C interface of RAZZULLIX/cuda_replace at commit b63389c, served by Fallway on any backend.
 *
 * Calls block, and keep no pointer of the caller's. Those on one handle take turns. A pattern
 * length of 0 or less changes nothing. `new_size`, `count` and `last` may be NULL.
 */
#ifndef FALLWAY_PROGRAMS_CUDA_REPLACE_CUDA_REPLACE_H
#define FALLWAY_PROGRAMS_CUDA_REPLACE_CUDA_REPLACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Positive codes are those of the CUDA runtime, whichever backend runs. */
enum {
    CUDA_REPLACE_OK = 0,
    CUDA_REPLACE_NULL_ARGUMENT = -1,
    CUDA_REPLACE_NO_HANDLE = -2,
    CUDA_REPLACE_CLOSING = -3,
    CUDA_REPLACE_INVALID_VALUE = 1,
    CUDA_REPLACE_NO_MEMORY = 2,
    CUDA_REPLACE_FAILED = 999
};

#pragma GCC visibility push(default)

const char *cuda_replace_version(void);

/* An output is NULL if it is empty, and is otherwise for cuda_free_host. */
int cuda_replace_unified(const uint8_t *input, size_t size, const uint8_t *pattern,
                         int pattern_size, const uint8_t *replacement, int replacement_size,
                         uint8_t **output, size_t *output_size);
void cuda_free_host(void *output);

int cuda_replace_open(void **handle, const uint8_t *input, size_t size);
int cuda_replace_reset(void *handle, const uint8_t *input, size_t size);
int cuda_replace_result(void *handle, uint8_t **output, size_t *output_size);
void cuda_replace_close(void *handle);

int cuda_replace_apply(void *handle, const uint8_t *pattern, int pattern_size,
                       const uint8_t *replacement, int replacement_size, size_t *new_size);

/* Each pair sees the output of those before it. A NULL array of sizes is all zeros. */
int cuda_replace_apply_batch(void *handle, const uint8_t **patterns, const int *pattern_sizes,
                             const uint8_t **replacements, const int *replacement_sizes, int count,
                             size_t *new_size);

/* As if a match had begun at offset `seed`, which may be negative. *last is where this call's last
 * match began, before rewriting, or -1. */
int cuda_replace_apply_seeded(void *handle, const uint8_t *pattern, int pattern_size,
                              const uint8_t *replacement, int replacement_size, long long seed,
                              long long *last, size_t *new_size);

/* Of the latest pattern applied: the matches that began before `limit`, and the last or -1. */
int cuda_replace_query_prefix(void *handle, size_t limit, int *count, int *last);

/* Only checks the handle: no index would change a result or save time. */
int cuda_replace_build_index(void *handle, size_t chunk_size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
