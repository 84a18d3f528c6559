/* What the GPU driver and its kernels agree on. A round is one pass of the kernels over a part of
 * the text; places are counted from its start. */
#ifndef FALLWAY_GPU_TOKENIZE_ROUND_H
#define FALLWAY_GPU_TOKENIZE_ROUND_H

/* A thread starts at the first cut in its cell, if there is one. A short round has smaller cells,
 * so that it too has enough threads to fill the device. */
#define SMALLEST_CELL_SIZE 8
#define CELL_SIZE 64
#define NO_CUT 0xffu

/* Greedy text with no cut in a whole span is bridged. A span is longer than any token. Its cells
 * always have the full size. */
#define SPAN_CELLS 64
#define SPAN_SIZE (SPAN_CELLS * CELL_SIZE)

/* Ids are packed a tile at a time, by a thread for each word of marks. */
#define MARK_BITS 32u
#define TILE_GROUP 256
#define TILE_SIZE (TILE_GROUP * MARK_BITS)

/* A BPE piece of over SHORT_PIECE bytes is put off as a long piece. Up to this size, a group merges
 * it in local memory. */
#define MEDIUM_PIECE 1024u
#define MEDIUM_GROUP 32

#define LONG_GROUP 32
#define MERGES_PER_LAUNCH 4096

/* A piece of this size gets a group, and one between the two sizes gets a thread. */
#define HUGE_PIECE (32u << 10)
#define WINDOW_GROUP 128

/* One thread reads an unbroken stretch, so a longer one would take too long. In the split
 * variants it may have to encode it too. */
#define MAX_UNBROKEN(variant) \
    (((variant) >= VARIANT_SPLIT_WORDPIECE ? 2u << 20 : 32u << 20) + CELL_SIZE)

typedef struct round_text {
    u64 origin; /* of the ends */
    u32 length;
    u32 end_count;
    u32 is_last;
    u32 cell_bits; /* a cell has 2 to this power of bytes */
} round_text;

/* It starts as zeros. */
typedef struct round_summary {
    u64 id_count;
    u32 consumed;
    u32 is_too_long;
    u32 long_pieces;
    u32 long_blocks;
    u32 pieces_merged;
    u32 huge_pieces;
    u32 huge_settled; /* merged, or added to the long pieces */
    u32 lacks_doubles;
} round_summary;

typedef struct long_piece {
    u32 start;
    u32 size; /* 0 once it is merged */
    u32 first_block;
} long_piece;

typedef struct huge_piece {
    long_piece piece;
    u32 width; /* the most windows in the next pass; 0 once it is settled */
    u32 stride;
    u32 anchor; /* where the next pass starts */
    u32 anchor_id;
    u32 id_count; /* before the anchor */
} huge_piece;

#endif
