/* The numbers that define zstd (RFC 8878), for C and for kernels. */
#ifndef FALLWAY_SUPPORT_ZSTD_FORMAT_H
#define FALLWAY_SUPPORT_ZSTD_FORMAT_H

#define ZSTD_FRAME_MAGIC 0xfd2fb528u

enum {
    ZSTD_MAGIC_SIZE = 4,
    ZSTD_CHECKSUM_SIZE = 4, /* the low half of the plain bytes' XXH64 */
    ZSTD_MAX_WINDOW_LOG = 31,

    /* Bits of the byte after the magic number. */
    ZSTD_HAS_CHECKSUM = 0x04,
    ZSTD_RESERVED_FLAG = 0x08,
    ZSTD_IS_SINGLE_SEGMENT = 0x20,
};

enum {
    ZSTD_BLOCK_HEADER_SIZE = 3,
    ZSTD_MAX_BLOCK_SIZE = 1 << 17, /* plain or compressed, unless the window is smaller */

    /* The types of a block, and of the literals in a compressed one. */
    ZSTD_STORED = 0,
    ZSTD_RUN = 1,
    ZSTD_COMPRESSED = 2,
    ZSTD_TREELESS = 3, /* literals in the Huffman code that came last; no block has this type */
};

enum {
    ZSTD_LITERAL_STREAMS = 4, /* or 1 */
    ZSTD_JUMP_TABLE_SIZE = 6,
    ZSTD_FEWEST_SPLIT_LITERALS = 6,
    ZSTD_LITERAL_SYMBOLS = 256,
    ZSTD_MAX_CODE_BITS = 11,
    ZSTD_MAX_WEIGHT_LOG = 6,
    ZSTD_DIRECT_WEIGHTS = 128, /* from this on, a tree's first byte counts 4-bit weights */
};

/* The three fields of a sequence, in the order of their tables. */
enum {
    ZSTD_LITERAL_LENGTH = 0,
    ZSTD_OFFSET = 1,
    ZSTD_MATCH_LENGTH = 2,
    ZSTD_FIELDS = 3,

    ZSTD_LITERAL_LENGTH_SYMBOLS = 36,
    ZSTD_OFFSET_SYMBOLS = 32,
    ZSTD_MATCH_LENGTH_SYMBOLS = 53,
    ZSTD_MIN_MATCH = 3,
    ZSTD_RECENT_OFFSETS = 3,
    ZSTD_LONG_SEQUENCE_COUNT = 0x7f00,
};

/* How a block gives the table of a field. Its size is a power of two, whose log is given. */
enum {
    ZSTD_TABLE_PREDEFINED = 0,
    ZSTD_TABLE_ONE_SYMBOL = 1,
    ZSTD_TABLE_DESCRIBED = 2,
    ZSTD_TABLE_REPEATED = 3,

    ZSTD_MIN_TABLE_LOG = 5,
    ZSTD_MAX_LENGTH_LOG = 9,
    ZSTD_MAX_OFFSET_LOG = 8,
    ZSTD_PREDEFINED_LENGTH_LOG = 6,
    ZSTD_PREDEFINED_OFFSET_LOG = 5,
};

// clang-format off
#define ZSTD_FIRST_OFFSETS 1, 4, 8

/* For each field and symbol, the predefined share of the table. -1 is less than one state. */
#define ZSTD_PREDEFINED_SHARES                                                                   \
    {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1,   \
     1, 1, -1, -1, -1, -1},                                                                      \
    {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}, \
    {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,   \
     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}

/* For each symbol, its extra bits. Its lengths follow on from those of the symbol before. */
#define ZSTD_LITERAL_LENGTH_BITS                                                                 \
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10,   \
    11, 12, 13, 14, 15, 16
#define ZSTD_MATCH_LENGTH_BITS                                                                   \
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,    \
    0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
// clang-format on

#endif
