/* The entropy codes of zstd, as RFC 8878 section 4 describes them. */
#ifndef FALLWAY_REFERENCE_TILES_ZSTD_CODES_H
#define FALLWAY_REFERENCE_TILES_ZSTD_CODES_H

#include "reference/tiles/decoder.h"
#include "support/zstd_format.h"

/* A stream that is read from its end. Once it is used up it gives zeros, and `left` is negative. */
typedef struct backward_stream {
    const uint8_t *data;
    int64_t left; /* in bits */
} backward_stream;

/* Takes the tile's bytes from its cursor up to `end`. */
backward_stream open_stream(bitwise_decoder *self, uint32_t end);
uint32_t take_bits(backward_stream *stream, unsigned count);
/* It must be used up exactly. */
void close_stream(bitwise_decoder *self, const backward_stream *stream);

typedef struct fse_state {
    uint8_t symbol;
    uint8_t bits; /* these are read and added to `base`, to find the next state */
    uint16_t base;
} fse_state;

typedef struct fse_table {
    bool exists;
    unsigned log;
    fse_state states[1 << ZSTD_MAX_LENGTH_LOG];
} fse_table;

void build_fse(fse_table *table, const int16_t *shares, unsigned symbols, unsigned log);
/* Reads a table's description from the tile's cursor, and no further than `end`. */
void read_fse(bitwise_decoder *self, uint32_t end, unsigned symbols, unsigned max_log,
              fse_table *table);

fse_state first_state(const fse_table *table, backward_stream *stream);
fse_state next_state(const fse_table *table, fse_state state, backward_stream *stream);

/* Its codewords, read as numbers, rise from the longest to the shortest. */
typedef struct literal_code {
    bool exists;
    uint16_t first[ZSTD_MAX_CODE_BITS + 1]; /* the lowest codeword of each length */
    uint8_t symbols[ZSTD_MAX_CODE_BITS + 1][ZSTD_LITERAL_SYMBOLS]; /* and the literals from it on */
} literal_code;

void read_literal_code(bitwise_decoder *self, literal_code *code);
uint8_t take_literal(const literal_code *code, backward_stream *stream);

#endif
