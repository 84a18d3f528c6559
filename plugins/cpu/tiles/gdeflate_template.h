/*
 * The scalar part of a GDeflate decoder: the lanes' bit buffers, block headers, code lengths and
 * stored blocks. It defines decode_blocks.
 *
 * The file that includes this defines VECTOR_SIZE before it, and after it the two functions that
 * are declared below.
 */
#include "cpu/tiles/driver.h"
#include "support/huffman.h"

typedef struct gdeflate_reader {
    /* Each lane's buffer is high:low, and `low` is always full. */
    _Alignas(VECTOR_SIZE) uint32_t low[LANES];
    uint32_t high[LANES];
    uint32_t high_bits[LANES];
    uint32_t held[LANES]; /* The token of each lane's latest step, or 0. */

    const uint8_t *next;
    const uint8_t *end;
    bool is_in_tail;
    uint8_t tail[2 * ROW_SIZE]; /* A copy of the tile's last words, with room to read past them. */

    bool is_ending; /* The end symbol has been read, and only distances remain. */
    bool is_bad;
    bool has_fixed_codes;
    huffman codes;
} gdeflate_reader;

/* Drops `count` bits from every lane and refills the lanes that run low, from a readable row. */
static inline void consume_row(gdeflate_reader *self, unsigned count);

/* Decodes the symbols of a block with self->codes. Returns false if they are damaged. */
static bool decode_body(gdeflate_reader *self, cpu_tile *output);

/* Makes a row of words readable at `next`. Returns false if more has been read than the tile
 * holds. */
static inline bool ensure_row_readable(gdeflate_reader *self)
{
    if (self->end - self->next < ROW_SIZE && !self->is_in_tail) {
        const size_t left = (size_t)(self->end - self->next);
        memset(self->tail, 0, sizeof self->tail);
        memcpy(self->tail, self->next, left);
        self->next = self->tail;
        self->end = self->tail + left;
        self->is_in_tail = true;
    }
    return self->next <= self->end;
}

/* Takes `count` bits from one lane, refills it if it runs low, and returns the bits. */
static uint32_t consume_one(gdeflate_reader *self, unsigned lane, unsigned count)
{
    const uint32_t taken = low_bits(self->low[lane], count);
    uint64_t bits = ((uint64_t)self->high[lane] << WORD_BITS | self->low[lane]) >> count;
    unsigned left = WORD_BITS + self->high_bits[lane] - count;
    if (left < WORD_BITS) {
        if (ensure_row_readable(self)) {
            bits |= (uint64_t)load_u32(self->next) << left;
            self->next += WORD_SIZE;
        }
        left += WORD_BITS;
    }
    self->low[lane] = (uint32_t)bits;
    self->high[lane] = (uint32_t)(bits >> WORD_BITS);
    self->high_bits[lane] = left - WORD_BITS;
    return taken;
}

static bool decode_stored(gdeflate_reader *self, cpu_tile *output)
{
    size_t left = consume_one(self, 0, STORED_LENGTH_BITS);
    if (left > output->plain_size - output->produced)
        return false;
    uint8_t *target = output->plain + output->produced;
    output->produced += (uint32_t)left;
    for (; left >= LANES && ensure_row_readable(self); left -= LANES, target += LANES) {
        uint8_t row[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            row[lane] = (uint8_t)self->low[lane];
        memcpy(target, row, LANES);
        consume_row(self, 8);
    }
    for (unsigned lane = 0; lane < left % LANES; lane++)
        target[lane] = (uint8_t)consume_one(self, lane, 8);
    return true;
}

static bool read_dynamic_codes(gdeflate_reader *self)
{
    static const uint8_t order[] = {PRECODE_ORDER};
    length_list list = {.counts = code_counts_of(consume_one(self, 0, CODE_COUNTS_BITS))};
    for (unsigned lane = 0; lane < list.counts.precode; lane++)
        list.lengths[order[lane]] = (uint8_t)consume_one(self, lane, PRECODE_LENGTH_BITS);
    if (!huffman_build(&self->codes, ALPHABET_PRECODE, list.lengths, PRECODE_SYMBOLS))
        return false;
    for (unsigned lane = 0; !length_list_is_full(&list); lane = (lane + 1) % LANES) {
        const uint32_t entry = huffman_find(&self->codes, true, self->low[lane]);
        if (!length_list_add(&list, entry, consume_one(self, lane, entry_bits(entry))))
            return false;
    }
    return huffman_build_listed(&self->codes, ALPHABET_GDEFLATE_LITLEN, &list);
}

static bool read_codes(gdeflate_reader *self, unsigned type)
{
    const bool had_fixed_codes = self->has_fixed_codes;
    self->has_fixed_codes = type == BLOCK_FIXED;
    if (type != BLOCK_FIXED)
        return type == BLOCK_DYNAMIC && read_dynamic_codes(self);
    if (!had_fixed_codes)
        huffman_build_fixed(&self->codes, ALPHABET_GDEFLATE_LITLEN, LITLEN_SYMBOLS,
                            DISTANCE_SYMBOLS);
    return true;
}

static bool decode_blocks(cpu_tile *self)
{
    if (self->packed_size < ROW_SIZE)
        return false;

    gdeflate_reader lanes;
    memset(&lanes, 0, offsetof(gdeflate_reader, codes));
    memcpy(lanes.low, self->packed, ROW_SIZE);
    lanes.next = self->packed + ROW_SIZE;
    lanes.end = self->packed + self->packed_size;

    for (bool is_final = false; !is_final;) {
        const unsigned header = consume_one(&lanes, 0, BLOCK_HEADER_BITS);
        const unsigned type = header >> 1;
        is_final = header & 1;
        const bool is_good = type == BLOCK_STORED
                                 ? decode_stored(&lanes, self)
                                 : read_codes(&lanes, type) && decode_body(&lanes, self);
        if (!is_good || lanes.next > lanes.end)
            return false;
    }
    return lanes.next == lanes.end;
}
