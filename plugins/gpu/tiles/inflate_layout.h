/* What the driver and the kernels of FWY_TILES_STREAM pass between them. inflate.c explains it.
 * Bits count from the start of the job's input. */
#ifndef FALLWAY_GPU_TILES_INFLATE_LAYOUT_H
#define FALLWAY_GPU_TILES_INFLATE_LAYOUT_H

/* A symbol is 16 bits: a byte, or a marker for one of the 32 KiB before some place, the oldest
 * first. A wave's array of them begins with its own window. */
enum {
    LEAST_MARKER = 256,
    MARKER_COUNT = 32768,
};

/* `codes` is the number of a set of code lengths, in a table of them. */
enum {
    CODE_SET_SIZE = 320,
    FIXED_CODES = 0,
    OPENING_CODES = 1,     /* those in force where the wave starts */
    FIRST_FOUND_CODES = 2, /* one set for each found_header, and then those that the host read */
    NO_CODES = 0x7fffffff, /* a stored block */
};

enum {
    SEARCH_THREADS = 256, /* each tests the bits of one word */
    CONFIRM_THREADS = 64,
    RESOLVE_THREADS = 256,
    FINISH_THREADS = 256, /* for checksums */
    CUDA_LINK_THREADS = 1024,
    OPENCL_LINK_THREADS = 256,
};

enum {
    ROUND_BITS = 9216,  /* what a team measures at once */
    RUN_UP_SIZE = 1536, /* in bits: nearly always enough to fall into step with the true tokens */
};

/* Either count may pass the room that there is for its list. */
typedef struct search_counts {
    unsigned likely;
    unsigned found;
} search_counts;

/* Bits that are a valid header of a dynamic block, whether or not a block starts there. */
typedef struct found_header {
    unsigned bit;
    unsigned body_bit;
    unsigned codes;
} found_header;

/* A guess that the tokens which start from `bit` up to `limit` have these codes. */
typedef struct token_probe {
    unsigned bit;
    unsigned limit;
    unsigned codes;
    unsigned run_up; /* 0 if a token is known to start at `bit` */
} token_probe;

enum {
    PROBE_IS_INVALID = 1 << 0,
    PROBE_ENDS_BLOCK = 1 << 1,
    PROBE_HAS_CROSSED = 1 << 2, /* from one fixed block to another, which is not final */
};

typedef struct probe_result {
    unsigned bit; /* of its first token */
    unsigned end_bit;
    unsigned plain_size;
    unsigned reach; /* how far before its first byte its matches go */
    unsigned flags;
} probe_result;

/* Tokens that are known to be valid, or bytes of a stored block. */
typedef struct token_run {
    unsigned bit;
    unsigned end_bit;
    unsigned plain_size;
    unsigned codes;
} token_run;

/* Runs that one team decodes. A last entry marks the end of the last tile. */
typedef struct run_tile {
    unsigned first_run;
    unsigned start; /* among the wave's symbols */
} run_tile;

/* Bytes of the output that get one checksum. */
typedef struct summed_piece {
    unsigned start;
    unsigned size;
} summed_piece;

#endif
