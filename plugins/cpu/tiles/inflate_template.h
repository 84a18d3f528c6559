/*
 * The inner loop of DEFLATE, for bytes and for 16-bit symbols.
 *
 * Its speed is that of the chain from one table lookup to the next, and of the one branch that
 * cannot be predicted, between a literal and a match. So the next token's entry is looked up before
 * a match is copied, the bit buffer is topped up without a branch and beside that lookup, and a
 * usual match is one vector whatever its length. Margins at the ends of the input and the output
 * take the place of checks. Anything unusual ends the loop before its token, for the cursor to do.
 *
 * The file that includes this defines vector, VECTOR_SIZE, load_vector, store_vector and splat_8.
 */
#include "algorithms/tiles/inflate_cursor.h"

#define INFLATE_INLINE static inline __attribute__((always_inline))
#define UNUSUAL(condition) __builtin_expect((condition) != 0, 0)

/* One turn takes up to three entries of literals, or two and a match. */
#define INPUT_MARGIN 32
#define OUTPUT_MARGIN (6 + MAX_MATCH + 2 * VECTOR_SIZE)

/* All of it lives in registers. */
typedef struct token_loop {
    const inflate_tables *tables;
    size_t width; /* of an output element: a constant */
    const uint8_t *next;
    uint64_t bits;
    uint32_t count; /* only its low six bits count, so a whole entry can be subtracted from it */
    uint32_t entry; /* for the next token */
    uint8_t *target;
    const uint8_t *oldest; /* that a match may copy */
} token_loop;

/* Afterwards all 64 bits are the stream's, though only 56 or more are counted. */
INFLATE_INLINE void top_up(token_loop *self)
{
    self->bits |= load_u64(self->next) << (self->count & 63);
    self->next += ~self->count >> 3 & 7;
    self->count |= 56;
}

INFLATE_INLINE void drop(token_loop *self, uint32_t entry)
{
    self->bits >>= entry & 63;
    self->count -= entry;
}

INFLATE_INLINE void look_ahead(token_loop *self)
{
    self->entry = self->tables->litlen[lowest_bits(self->bits, LITLEN_TABLE_BITS)];
}

/* Writes two literals, and keeps as many as the entry has. Returns whether another comes next. */
INFLATE_INLINE bool take_literals(token_loop *self)
{
    const uint32_t entry = self->entry;
    drop(self, entry);
    look_ahead(self);
    if (self->width == 1)
        store_u16(self->target, (uint16_t)(entry >> 16));
    else
        store_u32(self->target, (entry >> 16 & 0xff) | (entry >> 24 << 16));
    self->target += self->width + (entry & ENTRY_IS_PAIR) / (ENTRY_IS_PAIR / self->width);
    return self->entry & ENTRY_IS_LITERAL;
}

/* A match that is longer than a vector or overlaps itself. Sizes are in bytes. */
INFLATE_INLINE void copy_long_match(uint8_t *target, size_t size, size_t distance)
{
    const uint8_t *const end = target + size;
    if (distance == 1) {
        const vector run = splat_8(target[-1]);
        do
            store_vector(target, run);
        while ((target += VECTOR_SIZE) < end);
        return;
    }
    /* Only `distance` bytes of a copy are right, but the next can reach twice as far. */
    for (; distance < VECTOR_SIZE && target < end; distance *= 2) {
        store_vector(target, load_vector(target - distance));
        target += distance;
    }
    for (; target < end; target += VECTOR_SIZE)
        store_vector(target, load_vector(target - distance));
}

/* Returns false, with the position as it was, if the distance is invalid or is in the window. */
INFLATE_INLINE bool take_match(token_loop *self)
{
    const size_t size = entry_value(self->entry, self->bits) * self->width;
    drop(self, self->entry);
    const uint32_t *const table = self->tables->distance;
    uint32_t entry = table[lowest_bits(self->bits, DISTANCE_TABLE_BITS)];
    if (UNUSUAL(entry & (ENTRY_IS_SUBTABLE | ENTRY_IS_STOP))) {
        if (entry & ENTRY_IS_SUBTABLE)
            entry = follow_subtable(table, DISTANCE_TABLE_BITS, entry, self->bits);
        if (entry & ENTRY_IS_STOP) {
            self->count += self->entry;
            return false;
        }
    }
    const size_t distance = entry_value(entry, self->bits) * self->width;
    if (UNUSUAL(distance > (size_t)(self->target - self->oldest))) {
        self->count += self->entry;
        return false;
    }
    /* A match takes 48 bits at most, which leaves enough for the next lookup. */
    drop(self, entry);
    look_ahead(self);
    top_up(self);

    if (UNUSUAL(size > min_u64(distance, VECTOR_SIZE)))
        copy_long_match(self->target, size, distance);
    else
        store_vector(self->target, load_vector(self->target - distance));
    self->target += size;
    return true;
}

/* Some literals, a match, or both. Returns whether to go on. */
INFLATE_INLINE bool take_turn(token_loop *self)
{
    if (self->entry & ENTRY_IS_LITERAL) {
        /* NOLINTNEXTLINE(misc-redundant-expression): each call moves on */
        if (take_literals(self) && take_literals(self)) {
            take_literals(self);
            top_up(self);
            return true;
        }
        top_up(self);
    }
    if (UNUSUAL(self->entry & (ENTRY_IS_SUBTABLE | ENTRY_IS_STOP))) {
        if (self->entry & ENTRY_IS_STOP)
            return false;
        self->entry =
            follow_subtable(self->tables->litlen, LITLEN_TABLE_BITS, self->entry, self->bits);
        return true;
    }
    return take_match(self);
}

INFLATE_INLINE void decode_usual_tokens(inflate_cursor *self, uint64_t stop_bit, size_t width)
{
    const uint64_t position = self->place.bit - self->first_bit;
    const uint64_t input_end = min_u64((stop_bit - self->first_bit) / 8, self->packed.size);
    if (position / 8 + INPUT_MARGIN >= input_end || self->produced + OUTPUT_MARGIN >= self->room)
        return;
    const uint8_t *const input_limit = self->packed.data + input_end - INPUT_MARGIN;
    uint8_t *const output = self->output;
    const uint8_t *const output_limit = output + (self->room - OUTPUT_MARGIN) * width;
    /* Symbols have their window before them. Bytes have it elsewhere. */
    const bool is_window_apart = width == 1 && self->member_start < 0;
    token_loop loop = {.tables = &self->tables,
                       .width = width,
                       .next = self->packed.data + position / 8,
                       .target = output + self->produced * width,
                       .oldest = output + (is_window_apart ? 0 : self->member_start * (int)width)};
    top_up(&loop);
    drop(&loop, position % 8);
    top_up(&loop);
    look_ahead(&loop);
    while (take_turn(&loop) && loop.next < input_limit && loop.target < output_limit)
        continue;

    const uint64_t loaded = 8 * (uint64_t)(loop.next - self->packed.data);
    self->place.bit = self->first_bit + loaded - (loop.count & 63);
    self->produced = (uint64_t)(loop.target - output) / width;
}
