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

/* A piece that is not one token is put off. Short ones are sorted a block of cells at a time. */
#define BLOCK_CELLS 512
#define SHORT_GROUP 128

/* A piece of over SHORT_PIECE bytes is a long one. Up to this size, a group merges it in local
 * memory. */
#define MEDIUM_PIECE 1024u
#define MEDIUM_GROUP 32

#define LONG_GROUP 32

/* A BPE piece of this size is merged in windows, and one between the two sizes gets a thread. */
#define HUGE_PIECE 4096u
#define WINDOW_SIZE 2048u
#define LONGEST_STRIDE 1280u

#define PLACING_GROUP 256

typedef struct round_text {
    u64 origin; /* of the ends */
    u32 length;
    u32 end_count;
    u32 is_last;
    u32 cell_bits;       /* a cell has 2 to this power of bytes */
    u32 longest_stretch; /* that a thread takes; the host splits a longer one */
    u32 reserved;
} round_text;

/* It starts as zeros. */
typedef struct round_summary {
    u64 id_count;
    u32 consumed;
    u32 stretches;
    u32 long_pieces;
    u32 long_blocks;
    u32 pieces_merged;
    u32 huge_pieces;
    u32 lacks_doubles;
    u32 reserved;
} round_summary;

typedef struct long_piece {
    u32 start;
    u32 size; /* 0 once it is merged */
    u32 first_block;
} long_piece;

/* Where the first window of a pass starts, and how far apart the others are. */
typedef struct window_origin {
    u32 anchor;
    u32 anchor_id;
    u32 stride;
} window_origin;

typedef struct huge_piece {
    u32 start;
    u32 size;

    /* The host plans each pass. */
    window_origin origin;
    u32 first_window;
    u32 kept; /* at first, all of its windows */

    window_origin next; /* if it keeps any */
} huge_piece;

typedef struct window_space {
    merge_workspace blocks[WINDOW_SIZE / MERGE_BLOCK];
    u32 ids[WINDOW_SIZE];
    u32 anchor; /* a place in the piece */
    u32 anchor_id;
} window_space;

/* Text within one document that the host is to take. */
typedef struct host_stretch {
    u32 start;
    u32 size;
    u32 id_count; /* that the host has written to its slots */
} host_stretch;

/* The host has split a BPE stretch into these. */
#define ITEM_IS_ID (1u << 31)
#define ITEM_IS_WHOLE (1u << 30)

typedef struct stretch_item {
    u32 start;
    u32 value; /* an added token's id, or the size of a run less 1 */
} stretch_item;

#endif
