/* Making DEFLATE streams of every shape, and decoding them with zlib and with the library. */
#ifndef FALLWAY_TESTS_GZIP_STREAMS_H
#define FALLWAY_TESTS_GZIP_STREAMS_H

#include "base/bytes.h"
#include "ops/tiles/gzip_stream.h"

typedef enum plain_kind {
    PLAIN_TEXT,
    PLAIN_READS, /* FASTQ */
    PLAIN_NOISE,
    PLAIN_RUNS,
    PLAIN_GZIP, /* text that is compressed already, so stored blocks hold true-looking headers */
    PLAIN_MIXED,
    PLAIN_KINDS
} plain_kind;

/* Each of these appends. */
void make_plain(bytes *plain, plain_kind kind, size_t size, uint64_t seed);

typedef struct packing {
    fwy_inflate_wrapper wrapper;
    int level;
    int strategy;       /* zlib's */
    size_t flush_size;  /* optional: an empty stored block follows each this many plain bytes */
    size_t member_size; /* optional */
} packing;

void pack_with_zlib(bytes *packed, const bytes *plain, packing how);
void pack_with_libdeflate(bytes *packed, const bytes *plain, int level);
/* Level 0 writes one block, however long. */
void pack_with_isal(bytes *packed, const bytes *plain, int level);

/* Whether it is all members and padding, as zlib judges. It gives up past `most` plain bytes. */
bool unpack_with_zlib(bytes *plain, fwy_input packed, fwy_inflate_wrapper wrapper, size_t most);

typedef struct feeding {
    fwy_inflate_wrapper wrapper;
    size_t input_size; /* optional: this much more input comes at a time */
    size_t most_plain; /* optional */
} feeding;

/* Replaces the contents of `output`. */
fwy_status unpack(fwy_engine *engine, fwy_input packed, feeding how, fwy_buffer *output);

#endif
