/* Lays steps of bits out as DEFLATE, GDeflate or crush v2 does: for the host's writers, and for the
 * conformance suite, which makes the tiles that no writer would. */
#ifndef FALLWAY_SUPPORT_PACKER_H
#define FALLWAY_SUPPORT_PACKER_H

#include "support/huffman.h"

typedef enum layout {
    LAYOUT_DEFLATE,
    LAYOUT_GDEFLATE,
    LAYOUT_CRUSH_V2,
} layout;

/* At most 31 bits, in the order in which they are read. */
typedef struct step {
    uint32_t bits;
    uint32_t count;
} step;

static inline step join_steps(step first, step second)
{
    return (step){first.bits | second.bits << first.count, first.count + second.count};
}

typedef struct packer_lane {
    uint64_t bits;
    uint32_t count;
    size_t slot;      /* the word that these bits will fill */
    size_t next_slot; /* and the one after, once `count` is not 0 */
    step distance;    /* GDeflate: owed to this lane's next visit */
} packer_lane;

typedef struct packer {
    layout layout;
    uint8_t *data;
    size_t capacity; /* in words, of which those beyond are counted and dropped */
    size_t words;
    unsigned turn; /* the lane whose step is next in a block's body */
    packer_lane lanes[LANES];
} packer;

static inline void packer_open(packer *self, layout layout, uint8_t *data, size_t capacity)
{
    *self = (packer){.layout = layout, .data = data, .capacity = capacity / WORD_SIZE};
    self->words = layout == LAYOUT_GDEFLATE ? LANES : 0;
    for (size_t lane = 0; lane < LANES; lane++)
        self->lanes[lane].slot = lane;
    memset(data, 0, capacity);
}

static inline void packer_store(packer *self, const packer_lane *lane)
{
    if (lane->slot < self->capacity)
        store_u32(self->data + lane->slot * WORD_SIZE, (uint32_t)lane->bits);
}

/* Called when a lane's word gets its first bit, which is when a GDeflate reader takes the next. */
static inline void packer_begin_word(packer *self, packer_lane *lane)
{
    if (self->layout == LAYOUT_GDEFLATE) {
        lane->next_slot = self->words++;
    } else {
        lane->next_slot = lane->slot + (self->layout == LAYOUT_DEFLATE ? 1 : LANES);
        self->words = max_u64(self->words, lane->slot + 1);
    }
}

static inline void packer_put(packer *self, size_t lane_number, step next)
{
    packer_lane *const lane =
        &self->lanes[self->layout == LAYOUT_DEFLATE ? 0 : lane_number % LANES];
    if (lane->count == 0 && next.count != 0)
        packer_begin_word(self, lane);
    lane->bits |= (uint64_t)next.bits << lane->count;
    lane->count += next.count;
    if (lane->count >= WORD_BITS) {
        packer_store(self, lane);
        lane->slot = lane->next_slot;
        lane->bits >>= WORD_BITS;
        lane->count -= WORD_BITS;
        if (lane->count != 0)
            packer_begin_word(self, lane);
    }
}

/* Visits the lane whose turn it is for the distance that it owes. False if it owes none. */
static inline bool packer_put_owed(packer *self)
{
    step *const owed = &self->lanes[self->turn % LANES].distance;
    if (owed->count == 0)
        return false;
    packer_put(self, self->turn, *owed);
    owed->count = 0;
    return true;
}

/* `distance` has no bits unless `first` is a length. */
static inline void packer_put_token(packer *self, step first, step distance)
{
    while (packer_put_owed(self))
        self->turn++;
    packer_put(self, self->turn, first);
    if (self->layout == LAYOUT_GDEFLATE)
        self->lanes[self->turn % LANES].distance = distance;
    else
        packer_put(self, self->turn, distance);
    self->turn++;
}

static inline void packer_end_body(packer *self, step end_symbol)
{
    packer_put_token(self, end_symbol, (step){0});
    for (unsigned visit = 1; visit < LANES; visit++, self->turn++)
        packer_put_owed(self);
    self->turn = 0;
}

/* What follows a stored block's header. */
static inline void packer_put_stored(packer *self, const uint8_t *bytes, uint16_t size)
{
    if (self->layout == LAYOUT_DEFLATE)
        packer_put(self, 0, (step){0, -self->lanes[0].count % 8});
    packer_put(self, 0, (step){size, STORED_LENGTH_BITS});
    if (self->layout == LAYOUT_DEFLATE)
        packer_put(self, 0, (step){(uint16_t)~size, STORED_LENGTH_BITS});
    for (size_t index = 0; index < size; index++)
        packer_put(self, index, (step){bytes[index], 8});
}

/* Returns the tile's size. If that is beyond the capacity, the tile is not whole. */
static inline size_t packer_close(packer *self)
{
    for (size_t lane = 0; lane < LANES; lane++) {
        if (self->lanes[lane].count != 0)
            packer_store(self, &self->lanes[lane]);
    }
    if (self->layout == LAYOUT_DEFLATE)
        return self->lanes[0].slot * WORD_SIZE + divide_up(self->lanes[0].count, 8);
    return round_up(self->words * WORD_SIZE, self->layout == LAYOUT_CRUSH_V2 ? ROW_SIZE : 1);
}

#define CRUSH_V1_ROOM(plain_size) (CRUSH_V1_MATCH_SIZE * (plain_size) + ROW_SIZE + LANES)

/* A crush v1 tile of 32 sub-streams, for trials: literals, and a match wherever a byte repeats. */
static inline size_t pack_crush_v1(const uint8_t *plain, size_t size, uint8_t *packed)
{
    uint8_t *next = packed + ROW_SIZE;
    for (size_t stream = 0; stream < LANES; stream++) {
        store_u32(packed + stream * WORD_SIZE, (uint32_t)(next - packed - ROW_SIZE));
        for (size_t at = stream; at < size; at += LANES) {
            const uint8_t literal[] = {CRUSH_V1_LITERAL, plain[at]};
            const uint8_t match[] = {CRUSH_V1_MATCH, 1, 0, 1, 0};
            next = at >= LANES && plain[at] == plain[at - LANES]
                       ? mempcpy(next, match, sizeof match)
                       : mempcpy(next, literal, sizeof literal);
        }
        *next++ = CRUSH_V1_END;
    }
    return (size_t)(next - packed);
}

/* ---- Codes ---------------------------------------------------------------------------------- */

/* The canonical codewords of symbols with these lengths. */
static inline void assign_codewords(const uint8_t *lengths, unsigned symbols, step *codewords)
{
    uint32_t next = 0;
    for (unsigned length = 1; length <= MAX_CODE_LENGTH; length++, next *= 2) {
        for (unsigned symbol = 0; symbol < symbols; symbol++) {
            if (lengths[symbol] == length)
                codewords[symbol] = (step){reverse_codeword(next++, length), length};
        }
    }
}

static inline unsigned top_bit(uint32_t value)
{
    return WORD_BITS - 1 - (unsigned)__builtin_clz(value);
}

/* Up to MAX_MATCH, which this spells as symbol 284, as crush does. */
static inline unsigned length_symbol(uint32_t length)
{
    const uint32_t value = length - MIN_MATCH;
    const unsigned extra_bits = top_bit(value | 4) - 2;
    return FIRST_LENGTH_SYMBOL + 4 * extra_bits + (value >> extra_bits);
}

static inline unsigned distance_symbol(uint32_t distance)
{
    const uint32_t value = distance - 1;
    const unsigned extra_bits = top_bit(value | 2) - 1;
    return 2 * extra_bits + (value >> extra_bits);
}

/* A codeword, and the extra bits that make it stand for `value`. */
static inline step spell_value(step codeword, symbol_range range, uint32_t value)
{
    return join_steps(codeword, (step){value - range.base, range.extra_bits});
}

#endif
