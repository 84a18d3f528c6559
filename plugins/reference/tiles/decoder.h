/* The reference's tile decoders: one bit, one symbol and one byte at a time. */
#ifndef FALLWAY_REFERENCE_TILES_DECODER_H
#define FALLWAY_REFERENCE_TILES_DECODER_H

#include <fallway/plugin/tiles.h>

#include "common/tiles/format.h"

/* One tile being decoded. The first fault sticks; after it, every function here is harmless. */
typedef struct decoder {
    const uint8_t *packed;
    uint32_t packed_size;
    uint8_t *plain;
    uint32_t plain_size;
    uint32_t produced;
    fwy_tile_verdict verdict;

    fwy_tiles_variant variant;
    unsigned lane;           /* the one being read; DEFLATE has only lane 0 */
    uint64_t buffers[LANES]; /* bits taken from the tile and not yet read */
    unsigned counts[LANES];
    uint32_t cursor;      /* DEFLATE and GDeflate: the next byte to take */
    uint32_t rows[LANES]; /* crush v2: the next row to take from */
} decoder;

static inline bool is_sound(const decoder *self)
{
    return self->verdict == FWY_VERDICT_GOOD;
}

static inline void reject(decoder *self, fwy_tile_verdict verdict)
{
    if (is_sound(self))
        self->verdict = verdict;
}

/* A canonical Huffman code. */
typedef struct code {
    uint16_t counts[MAX_CODE_LENGTH + 1]; /* of each length */
    uint16_t symbols[LITLEN_SYMBOLS];     /* by length, then by value */
} code;

void list_code(code *listed, const uint8_t *lengths, unsigned count);

/* RFC 1951's fixed codes, with only the first `litlen_count` literal/length symbols. */
void list_fixed_codes(code *litlen, code *distance, unsigned litlen_count);

/* Makes `lane` the one to read, for a new step. Under GDeflate, ends the step before. */
void begin_step(decoder *self, unsigned lane);
void take_word(decoder *self, unsigned lane);

unsigned read_bits(decoder *self, unsigned count);
unsigned read_symbol(decoder *self, const code *code);

/* The rest of a length whose symbol has been read, and the whole of a distance. */
unsigned read_length(decoder *self, unsigned symbol);
unsigned read_distance(decoder *self, const code *code);

/* Sets aside the next `length` plain bytes, and returns where they start. */
uint32_t reserve(decoder *self, unsigned length);
void put_literal(decoder *self, unsigned byte);
void fill_match(decoder *self, uint32_t start, unsigned length, unsigned distance);

/* Tokens whose distance follows their length, token t in lane t % `lanes`, up to the end symbol. */
void decode_tokens(decoder *self, const code *litlen, const code *distance, unsigned lanes);

void decode_crush_v1(decoder *self, unsigned streams);
void decode_crush_v2(decoder *self);

/* DEFLATE or GDeflate. */
void decode_blocks(decoder *self);

#endif
