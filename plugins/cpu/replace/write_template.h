/*
 * Writes a chunk's output, which alternates between pieces of text and replacements.
 *
 * Most pieces are short, and copying exactly their bytes would take a mispredicted branch each.
 * So they are gathered in a window that stays in the first-level cache, where a piece is copied
 * as a whole vector and the next piece overwrites the excess. The window is flushed in whole
 * cache lines. For a large output those bypass the cache, so the memory that they overwrite is
 * never read.
 *
 * The file that includes this defines:
 *
 *   WRITE_CHUNK                  the name of the kernel
 *   vector, VECTOR_SIZE          a vector type and its bytes, which divide a cache line
 *   load_vector, store_vector    unaligned loads and stores
 *   stream_vector(to, value)     an aligned store that bypasses the cache
 *   stream_fence()               makes those stores visible to other threads
 */
#include "cpu/replace/chunk.h"

#define WINDOW_SIZE 2048
/* A piece of at least this size goes straight to the output. */
#define LONG_PIECE 512
/* Matches count as dense if there are fewer bytes of output than this for each. */
#define DENSE_OUTPUT 5
/* A copy may read and write this many bytes past its end. */
#define BURST (4 * VECTOR_SIZE)
#define LINE_VECTORS (CACHE_LINE / VECTOR_SIZE)

typedef struct chunk_writer {
    uint8_t *output;
    const uint8_t *ahead; /* Text to prefetch while the output is being written. */
    const uint8_t *ahead_end;
    bool bypasses_cache;
    _Alignas(CACHE_LINE) uint8_t window[WINDOW_SIZE + 2 * (LONG_PIECE + BURST)];
} chunk_writer;

static size_t to_line_start(const uint8_t *address)
{
    return -(uintptr_t)address % CACHE_LINE;
}

/* Writes as much of `data` as ends on a cache line of the output, and returns its size. */
static size_t write_lines(chunk_writer *self, const uint8_t *data, size_t size)
{
    uint8_t *const output = self->output;
    size_t written = to_line_start(output);
    if (written > size)
        return 0;
    if (written > 0)
        memcpy(output, data, written);
    const uint8_t *ahead = self->ahead;
    const uint8_t *const ahead_end = self->ahead_end;
    const bool bypasses_cache = self->bypasses_cache;
    for (; written + CACHE_LINE <= size; written += CACHE_LINE) {
        vector line[LINE_VECTORS];
        for (size_t i = 0; i < LINE_VECTORS; i++)
            line[i] = load_vector(data + written + i * VECTOR_SIZE);
        for (size_t i = 0; i < LINE_VECTORS; i++) {
            if (bypasses_cache)
                stream_vector(output + written + i * VECTOR_SIZE, line[i]);
            else
                store_vector(output + written + i * VECTOR_SIZE, line[i]);
        }
        if (ahead < ahead_end) {
            __builtin_prefetch(ahead, 0, 2); /* into the second-level cache */
            ahead += CACHE_LINE;
        }
    }
    self->ahead = ahead;
    self->output += written;
    return written;
}

/* The functions below take `cursor`, the end of the bytes in the window, and return its new
 * value. */

static uint8_t *flush_window(chunk_writer *self, const uint8_t *cursor)
{
    const size_t size = cursor - self->window;
    const size_t written = write_lines(self, self->window, size);
    vector rest[LINE_VECTORS];
    for (size_t i = 0; i < LINE_VECTORS; i++)
        rest[i] = load_vector(self->window + written + i * VECTOR_SIZE);
    for (size_t i = 0; i < LINE_VECTORS; i++)
        store_vector(self->window + i * VECTOR_SIZE, rest[i]);
    return self->window + (size - written);
}

static uint8_t *append_exact(chunk_writer *self, uint8_t *cursor, const uint8_t *data, size_t size)
{
    if (size >= LONG_PIECE) {
        size_t written = to_line_start(self->output + (cursor - self->window));
        memcpy(cursor, data, written);
        cursor = flush_window(self, cursor + written);
        written += write_lines(self, data + written, size - written);
        data += written;
        size -= written;
    }
    return (uint8_t *)memcpy(cursor, data, size) + size;
}

static inline void copy_width(uint8_t *target, const uint8_t *source, size_t width)
{
    if (width == VECTOR_SIZE)
        store_vector(target, load_vector(source));
    else
        memcpy(target, source, width);
}

/* Copies at least `width` bytes, whatever `size` is. BURST bytes after the piece must be
 * readable. */
static inline uint8_t *append_overcopying(chunk_writer *self, uint8_t *cursor, const uint8_t *data,
                                          size_t size, size_t width)
{
    copy_width(cursor, data, width);
    if (__builtin_expect(size <= width, 1))
        return cursor + size;
    if (size >= LONG_PIECE)
        return append_exact(self, cursor, data, size);
    for (size_t done = width; done < size; done += BURST)
        for (size_t i = done; i < done + BURST; i += VECTOR_SIZE)
            store_vector(cursor + i, load_vector(data + i));
    return cursor + size;
}

static inline uint8_t *flush_if_full(chunk_writer *self, uint8_t *cursor)
{
    return __builtin_expect(cursor >= self->window + WINDOW_SIZE, 0) ? flush_window(self, cursor)
                                                                     : cursor;
}

/* Appends the chunk from offset `at`, where `next` is the first match that is left. */
static uint8_t *append_rest(chunk_writer *self, uint8_t *cursor, const replace_chunk *source,
                            size_t at, const uint32_t *next)
{
    const uint8_t *const table = (const uint8_t *)source->table;
    for (; next < source->offsets + source->count; next++) {
        const finding found = chunk_finding(source, *next);
        cursor = append_exact(self, cursor, source->text + at, *next - at);
        cursor =
            append_exact(self, cursor, table + found.replacement_offset, found.replacement_length);
        cursor = flush_if_full(self, cursor);
        at = *next + found.pattern_length;
    }
    return append_exact(self, cursor, source->text + at, source->end - at);
}

/* Appends the whole chunk. A piece of up to `width` bytes takes a single store. The loop reads one
 * match ahead and overcopies, so it stops before the last match and any near the input's end. */
static inline __attribute__((always_inline)) uint8_t *
append_matches(chunk_writer *self, const replace_chunk *source, bool is_set, size_t width)
{
    const uint8_t *const text = source->text;
    const uint8_t *const table = (const uint8_t *)source->table;
    const finding *const findings = source->findings;
    const uint32_t *const steps = source->steps;
    /* Only this much can be read past the last replacement in the table. */
    const size_t replacement_width = min_u64(width, FWY_REPLACE_PADDING);
    const uint32_t *next = source->offsets;
    const uint32_t *stop = next + source->count - 1;
    while (stop > next && source->available - stop[-1] <= BURST)
        stop--;
    uint8_t *cursor = self->window;
    size_t at = source->begin;
    size_t next_offset = *next;
    finding next_found = chunk_finding(source, next_offset);
    uint8_t sole_replacement[VECTOR_SIZE]; /* A copy, so that it can stay in a register. */
    copy_width(sole_replacement, table + next_found.replacement_offset, replacement_width);
    while (next < stop) {
        const size_t offset = next_offset;
        const finding found = next_found;
        /* The next match is loaded before this one's stores. A processor that does not speculate
         * past stores would otherwise make it wait for them. */
        next_offset = *++next;
        if (is_set)
            next_found = findings[STEP_STATE(steps[next_offset])];
        cursor = append_overcopying(self, cursor, text + at, offset - at, width);
        const uint8_t *const replacement = table + found.replacement_offset;
        copy_width(cursor, is_set ? replacement : sole_replacement, replacement_width);
        cursor = __builtin_expect(found.replacement_length <= replacement_width, 1)
                     ? cursor + found.replacement_length
                     : append_exact(self, cursor, replacement, found.replacement_length);
        cursor = flush_if_full(self, cursor);
        at = offset + found.pattern_length;
    }
    return append_rest(self, cursor, source, at, next);
}

/* Dense matches use narrower copies, because a wide store is slow when it straddles two vectors
 * and each store here would add only a few bytes. */
static uint8_t *append_chunk(chunk_writer *self, const replace_chunk *source)
{
    if (source->count == 0)
        return append_exact(self, self->window, source->text + source->begin, source->output_size);
    if (source->findings)
        return append_matches(self, source, true, VECTOR_SIZE);
    const bool is_dense = source->output_size < (uint64_t)source->count * DENSE_OUTPUT;
    return is_dense ? append_matches(self, source, false, sizeof(uint64_t))
                    : append_matches(self, source, false, VECTOR_SIZE);
}

void WRITE_CHUNK(const replace_chunk *self, uint8_t *output, chunk_write_options options)
{
    chunk_writer out;
    out.output = output;
    out.bypasses_cache = options.bypasses_cache;
    out.ahead = self->text + self->size;
    out.ahead_end =
        out.ahead + (options.fetches_next ? min_u64(self->size, self->available - self->size) : 0);
    const uint8_t *cursor = append_chunk(&out, self);
    cursor = flush_window(&out, cursor);
    memcpy(out.output, out.window, cursor - out.window);
    if (options.bypasses_cache)
        stream_fence();
}
