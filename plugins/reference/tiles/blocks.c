/* DEFLATE and GDeflate, which have the same blocks and differ in where their bits lie. */
#include "reference/tiles/decoder.h"
#include "support/util.h"

static unsigned read_step(bitwise_decoder *self, unsigned lane, unsigned count)
{
    begin_step(self, lane);
    return read_bits(self, count);
}

static void decode_stored(bitwise_decoder *self)
{
    const bool is_deflate = self->variant == FWY_TILES_DEFLATE;
    if (is_deflate)
        read_bits(self, self->counts[0]);
    const unsigned length = read_step(self, 0, STORED_LENGTH_BITS);
    if (is_deflate && (read_bits(self, STORED_LENGTH_BITS) ^ length) != UINT16_MAX)
        reject(self, FWY_VERDICT_BAD_HEADER);
    for (unsigned index = 0; index < length && is_undamaged(self); index++)
        put_literal(self, read_step(self, index, 8));
}

static void build_complete_code(bitwise_decoder *self, canonical_huffman *code,
                                const uint8_t *lengths, unsigned count)
{
    build_code(code, lengths, count);
    uint32_t space = 0;
    for (unsigned length = 1; length <= MAX_CODE_LENGTH; length++)
        space += (uint32_t)code->counts[length] << (MAX_CODE_LENGTH - length);
    if (space != 1U << MAX_CODE_LENGTH)
        reject(self, FWY_VERDICT_BAD_CODE);
}

static void read_code_lengths(bitwise_decoder *self, const canonical_huffman *precode,
                              uint8_t *lengths, unsigned total)
{
    for (unsigned item = 0, filled = 0; filled < total && is_undamaged(self); item++) {
        begin_step(self, item);
        const unsigned symbol = read_symbol(self, precode);
        const symbol_range range = precode_range(symbol);
        const unsigned run = range.base + read_bits(self, range.extra_bits);
        if (run > total - filled || (symbol == REPEAT_PREVIOUS && filled == 0)) {
            reject(self, FWY_VERDICT_BAD_CODE);
            return;
        }
        unsigned length = symbol < REPEAT_PREVIOUS ? symbol : 0;
        if (symbol == REPEAT_PREVIOUS)
            length = lengths[filled - 1];
        memset(lengths + filled, (int)length, run);
        filled += run;
    }
}

static void read_dynamic_codes(bitwise_decoder *self, canonical_huffman *litlen,
                               canonical_huffman *distance)
{
    static const uint8_t order[] = {PRECODE_ORDER};
    const code_counts counts = code_counts_of(read_step(self, 0, CODE_COUNTS_BITS));
    uint8_t precode_lengths[PRECODE_SYMBOLS] = {0};
    for (unsigned index = 0; index < counts.precode; index++)
        precode_lengths[order[index]] = (uint8_t)read_step(self, index, PRECODE_LENGTH_BITS);
    canonical_huffman precode;
    build_complete_code(self, &precode, precode_lengths, PRECODE_SYMBOLS);

    uint8_t lengths[LITLEN_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    read_code_lengths(self, &precode, lengths, counts.litlen + counts.distance);
    build_complete_code(self, litlen, lengths, counts.litlen);
    build_complete_code(self, distance, lengths + counts.litlen, counts.distance);
}

/* The lanes are visited in turn. A lane that reads a length reserves the match's bytes, and
 * reads the distance on its next visit. After the end symbol, one more round collects the
 * distances that are still due. */
static void decode_gdeflate_body(bitwise_decoder *self, const canonical_huffman *litlen,
                                 const canonical_huffman *distance)
{
    struct {
        uint32_t start;
        unsigned length; /* 0 if the lane has no match pending */
    } pending[LANES] = {0};

    uint32_t visit_count = UINT32_MAX; /* This is known once the end symbol has been read. */
    for (uint32_t visit = 0; visit < visit_count && is_undamaged(self); visit++) {
        const unsigned lane = visit % LANES;
        begin_step(self, lane);
        if (pending[lane].length != 0) {
            fill_match(self, pending[lane].start, pending[lane].length,
                       read_distance(self, distance));
            pending[lane].length = 0;
        } else if (visit_count == UINT32_MAX) {
            const unsigned symbol = read_symbol(self, litlen);
            if (symbol < END_SYMBOL) {
                put_literal(self, symbol);
            } else if (symbol == END_SYMBOL) {
                visit_count = visit + LANES;
            } else {
                pending[lane].length = read_length(self, symbol);
                pending[lane].start = reserve(self, pending[lane].length);
            }
        }
    }
}

static void decode_body(bitwise_decoder *self, const canonical_huffman *litlen,
                        const canonical_huffman *distance)
{
    if (self->variant == FWY_TILES_GDEFLATE)
        decode_gdeflate_body(self, litlen, distance);
    else
        decode_tokens(self, litlen, distance, 1);
}

static void decode_dynamic(bitwise_decoder *self)
{
    canonical_huffman litlen;
    canonical_huffman distance;
    read_dynamic_codes(self, &litlen, &distance);
    decode_body(self, &litlen, &distance);
}

void decode_blocks(bitwise_decoder *self)
{
    for (unsigned lane = 0; lane < LANES && self->variant == FWY_TILES_GDEFLATE; lane++)
        load_word(self, lane);

    /* These are built once, because a tile can hold millions of empty blocks. */
    canonical_huffman fixed_litlen;
    canonical_huffman fixed_distance;
    build_fixed_codes(&fixed_litlen, &fixed_distance, LITLEN_SYMBOLS);
    for (bool is_final = false; !is_final && is_undamaged(self);) {
        const unsigned header = read_step(self, 0, BLOCK_HEADER_BITS);
        const unsigned type = header >> 1;
        is_final = header & 1;
        if (type == BLOCK_STORED)
            decode_stored(self);
        else if (type == BLOCK_FIXED)
            decode_body(self, &fixed_litlen, &fixed_distance);
        else if (type == BLOCK_DYNAMIC)
            decode_dynamic(self);
        else
            reject(self, FWY_VERDICT_BAD_HEADER);
    }
    begin_step(self, 0);
    if (self->cursor != self->packed_size)
        reject(self, FWY_VERDICT_TRAILING);
}
