/* Reads bits, symbols and tokens, for every format that has Huffman codes. */
#include "reference/tiles/decoder.h"

#include "support/util.h"

void build_code(canonical_huffman *code, const uint8_t *lengths, unsigned count)
{
    *code = (canonical_huffman){0};
    for (unsigned symbol = 0; symbol < count; symbol++) {
        if (lengths[symbol] != 0)
            code->counts[lengths[symbol]]++;
    }
    unsigned places[MAX_CODE_LENGTH + 1] = {0};
    unsigned used = 0;
    for (unsigned length = 1; length <= MAX_CODE_LENGTH; length++) {
        places[length] = used;
        used += code->counts[length];
    }
    for (unsigned symbol = 0; symbol < count; symbol++) {
        if (lengths[symbol] != 0)
            code->symbols[places[lengths[symbol]]++] = (uint16_t)symbol;
    }
    if (used == code->counts[1] && used < 2) {
        code->counts[1] = 2;
        code->symbols[1] = code->symbols[0];
    }
}

void build_fixed_codes(canonical_huffman *litlen, canonical_huffman *distance,
                       unsigned litlen_count)
{
    uint8_t lengths[LITLEN_SYMBOLS];
    for (unsigned symbol = 0; symbol < litlen_count; symbol++)
        lengths[symbol] = (uint8_t)fixed_code_length(symbol);
    build_code(litlen, lengths, litlen_count);
    memset(lengths, FIXED_DISTANCE_BITS, DISTANCE_SYMBOLS);
    build_code(distance, lengths, DISTANCE_SYMBOLS);
}

/* Appends `size` bytes of the tile to a lane's buffer. */
static void load_bytes(bitwise_decoder *self, unsigned lane, uint32_t offset, unsigned size)
{
    uint64_t bits = 0;
    if (offset + size <= self->packed_size)
        memcpy(&bits, self->packed + offset, size);
    else
        reject(self, FWY_VERDICT_TRUNCATED);
    self->buffers[lane] |= bits << self->counts[lane];
    self->counts[lane] += 8 * size;
}

void load_word(bitwise_decoder *self, unsigned lane)
{
    load_bytes(self, lane, self->cursor, WORD_SIZE);
    self->cursor += WORD_SIZE;
}

void begin_step(bitwise_decoder *self, unsigned lane)
{
    if (self->variant == FWY_TILES_GDEFLATE && self->counts[self->lane] < WORD_BITS)
        load_word(self, self->lane);
    self->lane = self->variant == FWY_TILES_DEFLATE ? 0 : lane % LANES;
}

static unsigned read_bit(bitwise_decoder *self)
{
    const unsigned lane = self->lane;
    /* A GDeflate lane starts each step with more bits than a step can need. */
    if (self->counts[lane] == 0 && self->variant == FWY_TILES_CRUSH_V2)
        load_bytes(self, lane, self->rows[lane]++ * ROW_SIZE + lane * WORD_SIZE, WORD_SIZE);
    else if (self->counts[lane] == 0)
        load_bytes(self, lane, self->cursor++, 1);
    const unsigned bit = self->buffers[lane] & 1;
    self->buffers[lane] >>= 1;
    self->counts[lane]--;
    return bit;
}

unsigned read_bits(bitwise_decoder *self, unsigned count)
{
    unsigned value = 0;
    for (unsigned place = 0; place < count; place++)
        value |= read_bit(self) << place;
    return value;
}

unsigned read_symbol(bitwise_decoder *self, const canonical_huffman *code)
{
    unsigned rank = 0; /* The bits so far, counted from the first codeword of this length. */
    unsigned shorter = 0;
    for (unsigned length = 1; length <= MAX_CODE_LENGTH; length++) {
        rank = rank << 1 | read_bit(self);
        if (rank < code->counts[length])
            return code->symbols[shorter + rank];
        rank -= code->counts[length];
        shorter += code->counts[length];
    }
    reject(self, FWY_VERDICT_BAD_SYMBOL);
    return END_SYMBOL;
}

unsigned read_length(bitwise_decoder *self, unsigned symbol)
{
    if (symbol > LAST_LENGTH_SYMBOL)
        reject(self, FWY_VERDICT_BAD_SYMBOL);
    const symbol_range range = length_range(symbol, self->variant == FWY_TILES_GDEFLATE);
    return range.base + read_bits(self, range.extra_bits);
}

unsigned read_distance(bitwise_decoder *self, const canonical_huffman *code)
{
    const unsigned symbol = read_symbol(self, code);
    if (symbol > LAST_DISTANCE_SYMBOL && self->variant != FWY_TILES_GDEFLATE)
        reject(self, FWY_VERDICT_BAD_SYMBOL);
    if (!is_undamaged(self))
        return 0;
    const symbol_range range = distance_range(symbol);
    return range.base + read_bits(self, range.extra_bits);
}

uint32_t reserve(bitwise_decoder *self, unsigned length)
{
    const uint32_t start = self->produced;
    if (length > self->plain_size - start)
        reject(self, FWY_VERDICT_TOO_LONG);
    else
        self->produced += length;
    return start;
}

void put_literal(bitwise_decoder *self, unsigned byte)
{
    const uint32_t place = reserve(self, 1);
    if (is_undamaged(self))
        self->plain[place] = (uint8_t)byte;
}

void fill_match(bitwise_decoder *self, uint32_t start, unsigned length, unsigned distance)
{
    if (distance > start)
        reject(self, FWY_VERDICT_BAD_DISTANCE);
    if (!is_undamaged(self))
        return;
    for (uint32_t place = start; place < start + length; place++)
        self->plain[place] = self->plain[place - distance];
}

void decode_tokens(bitwise_decoder *self, const canonical_huffman *litlen,
                   const canonical_huffman *distance, unsigned lanes)
{
    for (unsigned token = 0; is_undamaged(self); token++) {
        begin_step(self, token % lanes);
        const unsigned symbol = read_symbol(self, litlen);
        if (symbol == END_SYMBOL)
            return;
        if (symbol < END_SYMBOL) {
            put_literal(self, symbol);
        } else {
            const unsigned length = read_length(self, symbol);
            const uint32_t start = reserve(self, length);
            fill_match(self, start, length, read_distance(self, distance));
        }
    }
}
