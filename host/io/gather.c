/*
 * Joins many pieces of text into one buffer of UTF-8, on all threads.
 *
 * The pieces, end to end, are cut into stretches of equal work, so that one huge piece and millions
 * of tiny ones are shared out alike. A first pass finds each stretch's size, and a second writes
 * it.
 */
#include <stdlib.h>

#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "support/util.h"

/* In characters. Starting a piece costs about as much as PIECE_COST of them. */
#define STRETCH_WORK (128 * KIB)
#define PIECE_COST 32

/* Stretches between two looks at whether the call is cancelled. */
#define ROUND_PER_THREAD 64

/* Characters are encoded this many at a time, in loops that the compiler vectorises. */
#define BLOCK 16

#define NO_PIECE SIZE_MAX

#define INLINE static inline __attribute__((always_inline))

/* It ends where the next begins. */
typedef struct gather_stretch {
    size_t piece;
    uint64_t character; /* within that piece */
    uint64_t size;
    uint64_t offset;  /* in the output */
    size_t bad_piece; /* the first that UTF-8 cannot hold */
} gather_stretch;

typedef struct gathering {
    call_frame common;
    size_t count;
    uint64_t *offsets;
    gather_stretch *stretches;
    uint8_t *text;
} gathering;

/* ---- Encoding. `width` is a constant wherever these are inlined. ---------------------------- */

INLINE uint32_t character_at(const uint8_t *data, uint64_t index, uint32_t width)
{
    uint16_t narrow;
    if (width != 2)
        return width == 1 ? data[index] : load_u32(data + 4 * index);
    memcpy(&narrow, data + 2 * index, sizeof narrow);
    return narrow;
}

INLINE uint32_t utf8_length(uint32_t c)
{
    return 1U + (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
}

/* The bytes of a character, the first in the lowest bits. */
INLINE uint32_t utf8_word(uint32_t c)
{
    const uint32_t two = 0x80c0 | c >> 6 | (c & 0x3f) << 8;
    const uint32_t three = 0x8080e0 | c >> 12 | (c << 2 & 0x3f00) | (c & 0x3f) << 16;
    const uint32_t four =
        0x808080f0 | c >> 18 | (c >> 4 & 0x3f00) | (c << 10 & 0x3f0000) | (c & 0x3f) << 24;
    const uint32_t is_one = -(uint32_t)(c < 0x80);
    const uint32_t is_short = -(uint32_t)(c < 0x800);
    const uint32_t is_basic = -(uint32_t)(c < 0x10000);
    return (c & is_one) | (two & is_short & ~is_one) | (three & is_basic & ~is_short) |
           (four & ~is_basic);
}

/* For at most a stretch of characters, so the sum fits. */
INLINE uint32_t measure(const uint8_t *data, uint64_t length, uint32_t width, bool *is_bad)
{
    uint32_t size = 0;
    uint32_t bad = 0;
    for (uint64_t i = 0; i < length; i++) {
        const uint32_t c = character_at(data, i, width);
        size += utf8_length(c);
        bad |= (uint32_t)((c & ~0x7ffU) == 0xd800) | (uint32_t)(c > 0x10ffff);
    }
    *is_bad = bad;
    return size;
}

INLINE uint8_t *encode_block(uint8_t *restrict out, const uint8_t *restrict data, uint32_t width)
{
    uint32_t all = 0;
#pragma GCC unroll 1
    for (uint32_t i = 0; i < BLOCK; i++)
        all |= character_at(data, i, width);
    if (all < 0x80) {
        for (uint32_t i = 0; i < BLOCK; i++)
            out[i] = (uint8_t)character_at(data, i, width);
        return out + BLOCK;
    }
    uint32_t words[BLOCK];
    uint32_t lengths[BLOCK];
#pragma GCC unroll 1
    for (uint32_t i = 0; i < BLOCK; i++) {
        words[i] = utf8_word(character_at(data, i, width));
        lengths[i] = utf8_length(character_at(data, i, width));
    }
    for (uint32_t i = 0; i < BLOCK; out += lengths[i++])
        memcpy(out, &words[i], sizeof words[i]);
    return out;
}

INLINE uint8_t *encode(uint8_t *out, const uint8_t *data, uint64_t length, uint32_t width)
{
    /* A block may write three bytes too many, which the next three characters then cover. */
    uint64_t i = 0;
    for (; i + BLOCK + 3 <= length; i += BLOCK)
        out = encode_block(out, data + i * width, width);
    for (; i < length; i++) {
        const uint32_t c = character_at(data, i, width);
        uint32_t word = utf8_word(c);
        for (uint32_t left = utf8_length(c); left > 0; left--, word >>= 8)
            *out++ = (uint8_t)word;
    }
    return out;
}

/* ---- Stretches ------------------------------------------------------------------------------ */

/* The part of a piece that lies in a stretch. */
static fwy_piece part_of(const gathering *self, const gather_stretch *stretch, size_t index)
{
    const fwy_piece whole = ((const fwy_piece *)self->common.prepared)[index];
    const uint64_t start = index == stretch->piece ? stretch->character : 0;
    const uint64_t end = index == stretch[1].piece ? stretch[1].character : whole.length;
    const uint8_t *const data = whole.data;
    return (fwy_piece){start > 0 ? data + start * max_u64(whole.width, 1) : data, end - start,
                       whole.width};
}

/* One past the last piece of which the stretch has the start, or any character. */
static size_t end_of(const gather_stretch *stretch)
{
    return stretch[1].piece + (stretch[1].character > 0);
}

static void measure_stretch(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const gathering *const self = context;
    gather_stretch *const stretch = &self->stretches[index];
    uint64_t size = 0;
    for (size_t i = stretch->piece; i < end_of(stretch); i++) {
        const fwy_piece part = part_of(self, stretch, i);
        bool is_bad = false;
        size += part.width == 0   ? part.length
                : part.width == 1 ? measure(part.data, part.length, 1, &is_bad)
                : part.width == 2 ? measure(part.data, part.length, 2, &is_bad)
                                  : measure(part.data, part.length, 4, &is_bad);
        if (is_bad && stretch->bad_piece == NO_PIECE)
            stretch->bad_piece = i;
    }
    stretch->size = size;
}

static void write_stretch(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const gathering *const self = context;
    const gather_stretch *const stretch = &self->stretches[index];
    uint8_t *out = self->text + stretch->offset;
    for (size_t i = stretch->piece; i < end_of(stretch); i++) {
        const fwy_piece part = part_of(self, stretch, i);
        if (self->offsets && (i > stretch->piece || stretch->character == 0))
            self->offsets[i] = (uint64_t)(out - self->text);
        if (part.length == 0)
            continue;
        out = part.width == 0   ? mempcpy(out, part.data, part.length)
              : part.width == 1 ? encode(out, part.data, part.length, 1)
              : part.width == 2 ? encode(out, part.data, part.length, 2)
                                : encode(out, part.data, part.length, 4);
    }
}

static fwy_status add_stretch(bytes *list, size_t piece, uint64_t character)
{
    const gather_stretch added = {piece, character, .bad_piece = NO_PIECE};
    return bytes_append(list, &added, sizeof added);
}

/* The list ends with an empty stretch after the last piece. */
static fwy_status cut_stretches(const fwy_piece *pieces, size_t count, bytes *list)
{
    uint64_t room = 0;
    for (size_t i = 0; i < count; i++) {
        const fwy_piece piece = pieces[i];
        if ((piece.width > 2 && piece.width != 4) || (!piece.data && piece.length > 0))
            return fail(FWY_BAD_ARGUMENT, "piece %zu is NULL, or its width is not 0, 1, 2 or 4", i);
        uint64_t at = 0;
        do {
            if (room == 0) {
                TRY(add_stretch(list, i, at));
                room = STRETCH_WORK;
            }
            const uint64_t taken = min_u64(room, piece.length - at);
            at += taken;
            room -= taken;
        } while (at < piece.length);
        room -= min_u64(room, PIECE_COST);
    }
    return add_stretch(list, count, 0);
}

static fwy_status in_rounds(call *call, gathering rest, size_t stretch_count, fwy_loop_body *body)
{
    const size_t round = (size_t)ROUND_PER_THREAD * call_threads(call);
    for (size_t left = stretch_count; left > 0;) {
        const size_t count = min_u64(left, round);
        call_parallel_for(call, count, body, &rest);
        TRY(progress_check(call->progress));
        rest.stretches += count;
        left -= count;
    }
    return FWY_OK;
}

static fwy_status join_stretches(call *call, gathering *self, size_t stretch_count)
{
    TRY(in_rounds(call, *self, stretch_count, measure_stretch));
    uint64_t size = 0;
    for (gather_stretch *each = self->stretches; each < self->stretches + stretch_count; each++) {
        if (each->bad_piece != NO_PIECE)
            return fail(FWY_BAD_INPUT, "text %zu has a surrogate, or a number that is no character",
                        each->bad_piece);
        each->offset = size;
        size += each->size;
    }
    void *text;
    TRY(fwy_buffer_resize(self->common.output, size, &text));
    self->text = text;
    TRY(in_rounds(call, *self, stretch_count, write_stretch));
    if (self->offsets)
        self->offsets[self->count] = size;
    return FWY_OK;
}

static fwy_status gather(call *call, const call_frame *common)
{
    gathering self = *(const gathering *)common;
    const fwy_piece *const pieces = common->prepared;
    REQUIRE(pieces || self.count == 0);
    bytes list = {0};
    fwy_status status = cut_stretches(pieces, self.count, &list);
    self.stretches = (gather_stretch *)list.data;
    if (status == FWY_OK)
        status = join_stretches(call, &self, list.size / sizeof *self.stretches - 1);
    bytes_free(&list);
    return status;
}

fwy_status fwy_gather(fwy_engine *engine, const fwy_piece *pieces, size_t count, fwy_buffer *text,
                      uint64_t *offsets, const fwy_call *call)
{
    gathering given = {{gather, engine, pieces, .output = text, .user = call}, count};
    given.offsets = offsets;
    return frame_run(&given.common, sizeof given);
}
