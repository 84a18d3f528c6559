#include "ops/tiles/encoder.h"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zstd.h>

#include "support/packer.h"

struct tile_encoder {
    struct libdeflate_compressor *compressor;
    step crush_litlen[CRUSH_V2_SYMBOLS];

    /* libdeflate's stream, with room to load a word at its end. It is trusted. */
    uint8_t deflated[ENCODER_ROOM + sizeof(uint64_t)];
    size_t position; /* in bits */
    huffman codes;
    packer lanes;
};

tile_encoder *encoder_open(int level)
{
    tile_encoder *const self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->compressor = libdeflate_alloc_compressor(level);
    if (!self->compressor) {
        free(self);
        return NULL;
    }
    uint8_t lengths[CRUSH_V2_SYMBOLS];
    for (unsigned symbol = 0; symbol < CRUSH_V2_SYMBOLS; symbol++)
        lengths[symbol] = (uint8_t)fixed_code_length(symbol);
    assign_codewords(lengths, CRUSH_V2_SYMBOLS, self->crush_litlen);
    return self;
}

void encoder_close(tile_encoder *self)
{
    if (self)
        libdeflate_free_compressor(self->compressor);
    free(self);
}

/* ---- Reading the DEFLATE stream ------------------------------------------------------------- */

static uint64_t peek(const tile_encoder *self)
{
    return load_u64(self->deflated + self->position / 8) >> self->position % 8;
}

static step take(tile_encoder *self, unsigned count)
{
    const step taken = {low_bits(peek(self), count), count};
    self->position += count;
    return taken;
}

/* A codeword with its extra bits, and what they mean. */
typedef struct deflate_symbol {
    step spelling;
    uint32_t entry;
    uint32_t value;
} deflate_symbol;

static deflate_symbol take_item(tile_encoder *self, bool is_distance)
{
    const uint32_t entry = huffman_find(&self->codes, is_distance, peek(self));
    const step spelling = take(self, entry_bits(entry));
    return (deflate_symbol){spelling, entry, entry_value(entry, spelling.bits)};
}

static const uint8_t *take_stored(tile_encoder *self, uint16_t *size)
{
    const uint8_t *const fields = self->deflated + divide_up(self->position, 8);
    const uint8_t *const bytes = fields + 2 * sizeof *size;
    *size = load_u16(fields);
    self->position = (size_t)(bytes + *size - self->deflated) * 8;
    return bytes;
}

/* Copies a field of a block's header to the output, and returns its value. GDeflate has the same
 * headers as DEFLATE, and crush v2 has none. */
static uint32_t pass_on(tile_encoder *self, size_t lane, step next)
{
    if (self->lanes.layout == LAYOUT_GDEFLATE)
        packer_put(&self->lanes, lane, next);
    return next.bits;
}

static void take_dynamic_codes(tile_encoder *self)
{
    static const uint8_t order[] = {PRECODE_ORDER};
    length_list list = {.counts = code_counts_of(pass_on(self, 0, take(self, CODE_COUNTS_BITS)))};
    for (size_t lane = 0; lane < list.counts.precode; lane++)
        list.lengths[order[lane]] = (uint8_t)pass_on(self, lane, take(self, PRECODE_LENGTH_BITS));
    huffman_build(&self->codes, ALPHABET_PRECODE, list.lengths, PRECODE_SYMBOLS);
    for (size_t lane = 0; !length_list_is_full(&list); lane++) {
        const deflate_symbol next = take_item(self, true);
        length_list_add(&list, next.entry, pass_on(self, lane, next.spelling));
    }
    huffman_build_listed(&self->codes, ALPHABET_LITLEN, &list);
}

/* ---- GDeflate: the same codewords, in other places ------------------------------------------ */

/* DEFLATE cuts a long match into pieces. Takes those that follow, and returns the whole length. */
static uint32_t take_rest_of_match(tile_encoder *self, uint32_t distance)
{
    for (uint32_t length = MAX_MATCH;;) {
        const size_t before = self->position;
        const deflate_symbol next = take_item(self, false);
        if (!(next.entry & ENTRY_LENGTH) || take_item(self, true).value != distance) {
            self->position = before;
            return length;
        }
        length += next.value;
    }
}

static void move_gdeflate_body(tile_encoder *self)
{
    deflate_symbol first = take_item(self, false);
    for (; !(first.entry & ENTRY_END); first = take_item(self, false)) {
        const deflate_symbol distance =
            first.entry & ENTRY_LENGTH ? take_item(self, true) : (deflate_symbol){0};
        if (first.entry >> ENTRY_VALUE_SHIFT == MAX_MATCH)
            first.spelling = spell_value(first.spelling, length_range(LAST_LENGTH_SYMBOL, true),
                                         take_rest_of_match(self, distance.value));
        packer_put_token(&self->lanes, first.spelling, distance.spelling);
    }
    packer_end_body(&self->lanes, first.spelling);
}

/* ---- crush v2: the same tokens, in one block with its own code ------------------------------ */

static void put_crush_match(tile_encoder *self, uint32_t length, uint32_t distance)
{
    const unsigned first = length_symbol(length);
    const unsigned second = distance_symbol(distance);
    const step codeword = {reverse_codeword(second, FIXED_DISTANCE_BITS), FIXED_DISTANCE_BITS};
    packer_put_token(&self->lanes,
                     spell_value(self->crush_litlen[first], length_range(first, false), length),
                     spell_value(codeword, distance_range(second), distance));
}

static void move_crush_body(tile_encoder *self)
{
    for (deflate_symbol first = take_item(self, false); !(first.entry & ENTRY_END);
         first = take_item(self, false)) {
        if (first.entry & ENTRY_LENGTH)
            put_crush_match(self, first.value, take_item(self, true).value);
        else
            packer_put_token(&self->lanes, self->crush_litlen[first.value], (step){0});
    }
}

/* ---- Both ----------------------------------------------------------------------------------- */

static void move_stored(tile_encoder *self)
{
    uint16_t size;
    const uint8_t *const bytes = take_stored(self, &size);
    if (self->lanes.layout == LAYOUT_GDEFLATE) {
        packer_put_stored(&self->lanes, bytes, size);
        return;
    }
    for (size_t index = 0; index < size; index++)
        packer_put_token(&self->lanes, self->crush_litlen[bytes[index]], (step){0});
}

static void move_blocks(tile_encoder *self)
{
    self->position = 0;
    for (bool is_final = false; !is_final;) {
        const uint32_t header = pass_on(self, 0, take(self, BLOCK_HEADER_BITS));
        is_final = header & 1;
        if (header >> 1 == BLOCK_STORED) {
            move_stored(self);
            continue;
        }
        if (header >> 1 == BLOCK_FIXED)
            huffman_build_fixed(&self->codes, ALPHABET_LITLEN, LITLEN_SYMBOLS, DISTANCE_SYMBOLS);
        else
            take_dynamic_codes(self);
        if (self->lanes.layout == LAYOUT_GDEFLATE)
            move_gdeflate_body(self);
        else
            move_crush_body(self);
    }
}

static size_t encode_by_library(fwy_tile_format format, const char *plain, size_t size,
                                char *packed, size_t room)
{
    if (format == FWY_TILE_FORMAT_LZ4)
        return (size_t)LZ4_compress_default(plain, packed, (int)size, (int)room);
    if (format == FWY_TILE_FORMAT_SNAPPY)
        return snappy_compress(plain, size, packed, &room) == SNAPPY_OK ? room : 0;
    const size_t result = ZSTD_compress(packed, room, plain, size, ZSTD_CLEVEL_DEFAULT);
    return ZSTD_isError(result) ? 0 : result;
}

size_t encode_tile(tile_encoder *self, fwy_tile_format format, const uint8_t *plain, size_t size,
                   uint8_t *packed, size_t room)
{
    if (format >= FWY_TILE_FORMAT_ZSTD)
        return encode_by_library(format, (const char *)plain, size, (char *)packed, room);
    if (format == FWY_TILE_FORMAT_DEFLATE)
        return libdeflate_deflate_compress(self->compressor, plain, size, packed, room);
    /* What does not fit as DEFLATE is not worth laying out in lanes. */
    if (!libdeflate_deflate_compress(self->compressor, plain, size, self->deflated,
                                     min_u64(room, ENCODER_ROOM)))
        return 0;

    const bool is_crush = format == FWY_TILE_FORMAT_CRUSH_V2;
    packer_open(&self->lanes, is_crush ? LAYOUT_CRUSH_V2 : LAYOUT_GDEFLATE, packed, room);
    if (is_crush)
        packer_put(&self->lanes, 0, (step){BLOCK_FIXED << 1 | 1, BLOCK_HEADER_BITS});
    move_blocks(self);
    if (is_crush)
        packer_end_body(&self->lanes, self->crush_litlen[END_SYMBOL]);
    const size_t packed_size = packer_close(&self->lanes);
    return packed_size <= room ? packed_size : 0;
}
