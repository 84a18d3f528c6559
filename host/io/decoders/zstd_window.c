#include "io/decoders/zstd_window.h"

#include <stdlib.h>

bool window_begin(zstd_window *self, uint64_t window_size, size_t kept_size)
{
    const size_t capacity =
        max_u64(window_size, kept_size) + 2 * (size_t)(ZSTD_MAX_BLOCK_SIZE + COPY_STRIDE);
    if (capacity != self->capacity) {
        free(self->ring);
        self->ring = malloc(capacity);
    }
    *self = (zstd_window){self->ring, self->ring ? capacity : 0, .window_size = window_size,
                          .recent = {ZSTD_FIRST_OFFSETS}};
    return self->ring;
}

void window_clear(zstd_window *self)
{
    free(self->ring);
}

/* The two are at least a stride apart. */
static inline void copy_in_strides(uint8_t *target, const uint8_t *source, size_t size)
{
    memcpy(target, source, COPY_STRIDE);
    if (__builtin_expect(size > COPY_STRIDE, 0)) {
        for (size_t done = COPY_STRIDE; done < size; done += COPY_STRIDE)
            memcpy(target + done, source + done, COPY_STRIDE);
    }
}

/* For a match that is less than a stride away, or whose source runs on from the lap before. */
static void copy_with_care(const zstd_window *self, size_t at, size_t distance, size_t length)
{
    if (distance > at) {
        const size_t older = distance - at;
        memcpy(self->ring + at, self->ring + self->lap_size - older, min_u64(older, length));
        if (older >= length)
            return;
        at += older;
        length -= older;
    }
    /* Once the pattern fills a stride, a multiple of the distance serves as well. */
    uint8_t *target = self->ring + at;
    const uint8_t *const source = target - distance;
    const uint8_t *const end = target + length;
    for (; target - source < COPY_STRIDE && target < end; target += target - source)
        memmove(target, source, COPY_STRIDE);
    if (target < end)
        copy_in_strides(target, source, (size_t)(end - target));
}

/* With no branch, since a match is about as likely to lie in the lap before. */
static inline size_t source_of(size_t at, size_t distance, size_t lap_size)
{
    return at - distance + (lap_size & -(size_t)(distance > at));
}

const uint8_t *window_append(zstd_window *self, const listed_block *block)
{
    if (self->position + block->plain_size + COPY_STRIDE > self->capacity) {
        self->lap_size = self->position;
        self->position = 0;
    }
    uint8_t *const ring = self->ring;
    const size_t lap_size = self->lap_size;
    const size_t capacity = self->capacity;
    const size_t start = self->position;
    const uint64_t sure_reach = min_u64(self->plain_size, self->window_size);
    const uint8_t *literals = block->literals;
    const listed_sequence *const end = block->sequences + block->sections.sequence_count;

    size_t at = start;
    size_t ahead = start;
    for (size_t index = 0; index < SEQUENCE_LOOKAHEAD; index++)
        ahead += block->sequences[index].literal_count + block->sequences[index].match_length;
    for (const listed_sequence *next = block->sequences; next < end; next++) {
        const listed_sequence *const later = next + SEQUENCE_LOOKAHEAD;
        ahead += later->literal_count;
        __builtin_prefetch(ring + min_u64(source_of(ahead, later->distance, lap_size), capacity));
        ahead += later->match_length;

        const size_t count = next->literal_count;
        const size_t length = next->match_length;
        size_t distance = next->distance;
        copy_in_strides(ring + at, literals, count);
        literals += count;
        at += count;
        if (__builtin_expect(distance - 1 >= sure_reach, 0)) {
            distance = true_distance(next->distance, self->recent);
            if (distance - 1 >= min_u64(self->plain_size + (at - start), self->window_size))
                return NULL;
        }
        if (__builtin_expect(distance < COPY_STRIDE || distance - at < length, 0))
            copy_with_care(self, at, distance, length);
        else
            copy_in_strides(ring + at, ring + source_of(at, distance, lap_size), length);
        at += length;
    }
    memcpy(ring + at, literals, start + block->plain_size - at);

    uint32_t recent[ZSTD_RECENT_OFFSETS];
    for (size_t index = 0; index < ZSTD_RECENT_OFFSETS; index++)
        recent[index] = true_distance(block->recent[index], self->recent);
    memcpy(self->recent, recent, sizeof recent);
    self->position += block->plain_size;
    self->plain_size += block->plain_size;
    return ring + start;
}
