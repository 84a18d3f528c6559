/* The reference's tile decoders: one bit, one symbol and one byte at a time. */
#ifndef FALLWAY_REFERENCE_TILES_DECODER_H
#define FALLWAY_REFERENCE_TILES_DECODER_H

#include <fallway/plugin/tiles.h>

#include "support/tile_format.h"

/* One tile being decoded. The first fault decides the verdict. Every function here is safe to
 * call after a fault, so callers need to check for one only in their loops. */
typedef struct bitwise_decoder {
    const uint8_t *packed;
    uint32_t packed_size;
    uint8_t *plain;
    uint32_t plain_size;
    uint32_t produced;
    fwy_tile_verdict verdict;

    fwy_tiles_variant variant;
    unsigned lane;           /* The lane being read. DEFLATE has only lane 0. */
    uint64_t buffers[LANES]; /* Each lane's bits that are loaded but not yet read. */
    unsigned counts[LANES];
    uint32_t cursor;      /* But for crush, the next byte to load. */
    uint32_t rows[LANES]; /* For crush v2, the next row that each lane loads. */
} bitwise_decoder;

static inline bool is_undamaged(const bitwise_decoder *self)
{
    return self->verdict == FWY_VERDICT_GOOD;
}

static inline void reject(bitwise_decoder *self, fwy_tile_verdict verdict)
{
    if (is_undamaged(self))
        self->verdict = verdict;
}

/* A canonical Huffman code. */
typedef struct canonical_huffman {
    uint16_t counts[MAX_CODE_LENGTH + 1]; /* The number of codewords of each length. */
    uint16_t symbols[LITLEN_SYMBOLS];     /* Sorted by codeword length, and then by value. */
} canonical_huffman;

void build_code(canonical_huffman *code, const uint8_t *lengths, unsigned count);

/* Builds RFC 1951's fixed codes, with only the first `litlen_count` literal/length symbols. */
void build_fixed_codes(canonical_huffman *litlen, canonical_huffman *distance,
                       unsigned litlen_count);

/* Starts a step, which is one visit to a lane. In GDeflate it first refills the previous step's
 * lane, if that has run low. */
void begin_step(bitwise_decoder *self, unsigned lane);
void load_word(bitwise_decoder *self, unsigned lane);

unsigned read_bits(bitwise_decoder *self, unsigned count);
unsigned read_symbol(bitwise_decoder *self, const canonical_huffman *code);

/* The first reads the extra bits of a length whose symbol has been read. The second reads a
 * whole distance. */
unsigned read_length(bitwise_decoder *self, unsigned symbol);
unsigned read_distance(bitwise_decoder *self, const canonical_huffman *code);

/* Sets aside the next `length` plain bytes, and returns where they start. */
uint32_t reserve(bitwise_decoder *self, unsigned length);
void put_literal(bitwise_decoder *self, unsigned byte);
void fill_match(bitwise_decoder *self, uint32_t start, unsigned length, unsigned distance);

/* Decodes tokens up to the end symbol, where each distance directly follows its length and token
 * t is in lane t % `lanes`. */
void decode_tokens(bitwise_decoder *self, const canonical_huffman *litlen,
                   const canonical_huffman *distance, unsigned lanes);

void decode_crush_v1(bitwise_decoder *self, unsigned streams);
void decode_crush_v2(bitwise_decoder *self);

/* Decodes a DEFLATE or GDeflate tile. */
void decode_blocks(bitwise_decoder *self);

/* For formats that are read by the byte, from the cursor. A number is little-endian. */
uint64_t read_number(bitwise_decoder *self, unsigned size);
void copy_literals(bitwise_decoder *self, uint64_t count);
void copy_match(bitwise_decoder *self, unsigned length, unsigned distance);

void decode_lz4(bitwise_decoder *self);
void decode_snappy(bitwise_decoder *self);
void decode_zstd(bitwise_decoder *self);

#endif
