/* A handle is two resident buffers that change places with every pattern. So the text before the
 * latest rewriting is still there, and questions about its matches are answered by searching it. */
#include "cuda_replace.h"

#include <fallway.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct replace_handle {
    atomic_uint references; /* the handle's own, and one for each call that is in or waiting */
    pthread_mutex_t lock;
    bool is_closing;
    fwy_engine *engine;
    fwy_buffer *contents;
    fwy_buffer *previous;
    fwy_rules *latest_rule; /* what turned `previous` into `contents`, or NULL */
    uint64_t latest_start;
} replace_handle;

static int code_of(fwy_status status)
{
    switch (status) {
    case FWY_OK:
        return CUDA_REPLACE_OK;
    case FWY_BAD_ARGUMENT:
        return CUDA_REPLACE_INVALID_VALUE;
    case FWY_NO_MEMORY:
        return CUDA_REPLACE_NO_MEMORY;
    default:
        return CUDA_REPLACE_FAILED;
    }
}

/* This interface has no place for an engine, so the process shares one. */
static fwy_status shared_engine(fwy_engine **engine)
{
    static fwy_engine *_Atomic shared;
    *engine = atomic_load(&shared);
    if (*engine)
        return FWY_OK;
    fwy_engine *opened;
    const fwy_status status = fwy_engine_open(NULL, &opened);
    if (status == FWY_OK && atomic_compare_exchange_strong(&shared, engine, opened))
        *engine = opened;
    else
        fwy_engine_close(opened);
    return status;
}

/* A pattern length of 0 or less gives a list with no rules. */
static fwy_status open_rule(const uint8_t *pattern, int pattern_size, const uint8_t *replacement,
                            int replacement_size, fwy_rules **rules)
{
    const fwy_rule rule = {pattern, (size_t)pattern_size, replacement, (size_t)replacement_size};
    return fwy_rules_open_list(&rule, pattern_size > 0, NULL, rules);
}

/* Puts `input`, rewritten if there are `rules`, in new memory of `capacity` bytes. */
static fwy_status hand_over(fwy_engine *engine, const fwy_rules *rules, fwy_input input,
                            size_t capacity, uint8_t **output, size_t *output_size)
{
    if (capacity == 0)
        return FWY_OK;
    uint8_t *const memory = malloc(capacity);
    fwy_buffer *buffer = NULL;
    fwy_status status = memory ? fwy_buffer_open_memory(memory, capacity, &buffer) : FWY_NO_MEMORY;
    if (status == FWY_OK)
        status = rules ? fwy_replace(engine, rules, input, NULL, buffer, NULL)
                       : fwy_buffer_assign(buffer, input, NULL);
    *output_size = status == FWY_OK ? fwy_buffer_size(buffer) : 0;
    fwy_buffer_close(buffer);
    if (*output_size > 0)
        *output = memory;
    else
        free(memory);
    return status;
}

const char *cuda_replace_version(void)
{
    return "cuda_replace on Fallway " FALLWAY_VERSION;
}

int cuda_replace_unified(const uint8_t *input, size_t size, const uint8_t *pattern,
                         int pattern_size, const uint8_t *replacement, int replacement_size,
                         uint8_t **output, size_t *output_size)
{
    if (!output || !output_size)
        return CUDA_REPLACE_NULL_ARGUMENT;
    *output = NULL;
    *output_size = 0;
    const fwy_input text = fwy_from_memory(input, size);
    fwy_engine *engine;
    fwy_rules *rules = NULL;
    fwy_matches matches = {0};
    fwy_status status = shared_engine(&engine);
    if (status == FWY_OK)
        status = open_rule(pattern, pattern_size, replacement, replacement_size, &rules);
    if (status == FWY_OK && replacement_size > pattern_size) {
        const fwy_replace_options options = {sizeof options, .matches = &matches};
        status = fwy_replace_find(engine, rules, text, size, &options, NULL);
    }
    const size_t gain = matches.count * ((size_t)replacement_size - (size_t)pattern_size);
    if (status == FWY_OK)
        status = hand_over(engine, rules, text, size + gain, output, output_size);
    fwy_rules_close(rules);
    return code_of(status);
}

void cuda_free_host(void *output)
{
    free(output);
}

static void release(replace_handle *self)
{
    if (atomic_fetch_sub(&self->references, 1) > 1)
        return;
    fwy_buffer_close(self->contents);
    fwy_buffer_close(self->previous);
    fwy_rules_close(self->latest_rule);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static int leave(replace_handle *self, int code)
{
    pthread_mutex_unlock(&self->lock);
    release(self);
    return code;
}

/* After CUDA_REPLACE_OK the caller has the handle to itself, until it leaves. */
static int enter(replace_handle *self)
{
    if (!self)
        return CUDA_REPLACE_NULL_ARGUMENT;
    atomic_fetch_add(&self->references, 1);
    pthread_mutex_lock(&self->lock);
    return self->is_closing ? leave(self, CUDA_REPLACE_CLOSING) : CUDA_REPLACE_OK;
}

#define ENTER(self)                       \
    do {                                  \
        const int entered_ = enter(self); \
        if (entered_ != CUDA_REPLACE_OK)  \
            return entered_;              \
    } while (0)

int cuda_replace_open(void **handle, const uint8_t *input, size_t size)
{
    if (!handle)
        return CUDA_REPLACE_NULL_ARGUMENT;
    *handle = NULL;
    replace_handle *const self = malloc(sizeof *self);
    if (!self)
        return CUDA_REPLACE_NO_HANDLE;
    *self = (replace_handle){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    fwy_status status = shared_engine(&self->engine);
    if (status == FWY_OK)
        status = fwy_buffer_open_resident(self->engine, &self->contents);
    if (status == FWY_OK)
        status = fwy_buffer_open_resident(self->engine, &self->previous);
    if (status == FWY_OK)
        status = fwy_buffer_assign(self->contents, fwy_from_memory(input, size), NULL);
    if (status == FWY_OK)
        *handle = self;
    else
        release(self);
    return code_of(status);
}

void cuda_replace_close(void *handle)
{
    replace_handle *const self = handle;
    if (enter(self) != CUDA_REPLACE_OK)
        return;
    self->is_closing = true;
    atomic_fetch_sub(&self->references, 1);
    leave(self, CUDA_REPLACE_OK);
}

int cuda_replace_reset(void *handle, const uint8_t *input, size_t size)
{
    replace_handle *const self = handle;
    ENTER(self);
    return leave(self,
                 code_of(fwy_buffer_assign(self->contents, fwy_from_memory(input, size), NULL)));
}

int cuda_replace_result(void *handle, uint8_t **output, size_t *output_size)
{
    replace_handle *const self = handle;
    if (!output || !output_size)
        return CUDA_REPLACE_NULL_ARGUMENT;
    *output = NULL;
    *output_size = 0;
    ENTER(self);
    return leave(self, code_of(hand_over(self->engine, NULL, fwy_from_buffer(self->contents),
                                         fwy_buffer_size(self->contents), output, output_size)));
}

static fwy_status apply(replace_handle *self, const uint8_t *pattern, int pattern_size,
                        const uint8_t *replacement, int replacement_size,
                        const fwy_replace_options *options)
{
    if (pattern_size <= 0)
        return FWY_OK;
    fwy_rules *rule;
    fwy_status status = open_rule(pattern, pattern_size, replacement, replacement_size, &rule);
    if (status != FWY_OK)
        return status;
    fwy_rules_close(self->latest_rule);
    self->latest_rule = rule;
    self->latest_start = options ? options->start : 0;
    fwy_buffer *const target = self->previous;
    status =
        fwy_replace(self->engine, rule, fwy_from_buffer(self->contents), options, target, NULL);
    if (status == FWY_OK) {
        self->previous = self->contents;
        self->contents = target;
    }
    return status;
}

static int leave_with_size(replace_handle *self, fwy_status status, size_t *new_size)
{
    if (status == FWY_OK && new_size)
        *new_size = fwy_buffer_size(self->contents);
    return leave(self, code_of(status));
}

int cuda_replace_apply(void *handle, const uint8_t *pattern, int pattern_size,
                       const uint8_t *replacement, int replacement_size, size_t *new_size)
{
    return cuda_replace_apply_batch(handle, &pattern, &pattern_size, &replacement,
                                    &replacement_size, 1, new_size);
}

int cuda_replace_apply_batch(void *handle, const uint8_t **patterns, const int *pattern_sizes,
                             const uint8_t **replacements, const int *replacement_sizes, int count,
                             size_t *new_size)
{
    replace_handle *const self = handle;
    ENTER(self);
    fwy_status status = FWY_OK;
    for (int i = 0; pattern_sizes && i < count && status == FWY_OK; i++)
        status = apply(self, patterns ? patterns[i] : NULL, pattern_sizes[i],
                       replacements ? replacements[i] : NULL,
                       replacement_sizes ? replacement_sizes[i] : 0, NULL);
    return leave_with_size(self, status, new_size);
}

int cuda_replace_apply_seeded(void *handle, const uint8_t *pattern, int pattern_size,
                              const uint8_t *replacement, int replacement_size, long long seed,
                              long long *last, size_t *new_size)
{
    replace_handle *const self = handle;
    ENTER(self);
    fwy_matches matches = {0};
    const fwy_replace_options options = {
        .struct_size = sizeof options,
        .start = seed > -(long long)pattern_size ? (uint64_t)seed + (uint64_t)pattern_size : 0,
        .matches = &matches,
    };
    const fwy_status status =
        apply(self, pattern, pattern_size, replacement, replacement_size, &options);
    if (status == FWY_OK && last)
        *last = matches.count > 0 ? (long long)matches.last : -1;
    return leave_with_size(self, status, new_size);
}

int cuda_replace_query_prefix(void *handle, size_t limit, int *count, int *last)
{
    replace_handle *const self = handle;
    ENTER(self);
    fwy_matches matches = {0};
    const fwy_replace_options options = {sizeof options, self->latest_start, &matches};
    fwy_status status = FWY_OK;
    if (self->latest_rule)
        status = fwy_replace_find(self->engine, self->latest_rule, fwy_from_buffer(self->previous),
                                  limit, &options, NULL);
    if (status == FWY_OK && matches.count > 0 && matches.last >= INT_MAX)
        status = FWY_BAD_ARGUMENT;
    if (status == FWY_OK && count)
        *count = (int)matches.count;
    if (status == FWY_OK && last)
        *last = matches.count > 0 ? (int)matches.last : -1;
    return leave(self, code_of(status));
}

int cuda_replace_build_index(void *handle, size_t chunk_size)
{
    (void)chunk_size;
    ENTER(handle);
    return leave(handle, CUDA_REPLACE_OK);
}
