/* What the driver of islands.cl and its kernels agree on. */
#ifndef FALLWAY_GPU_TOKENIZE_ISLANDS_H
#define FALLWAY_GPU_TOKENIZE_ISLANDS_H

/* Kernels cannot include the ABI, so these repeat it; islands.c checks that they agree. */
#define MAX_ISLAND (1u << 16)
#define ISLAND_MARGIN (MAX_TOKEN_SIZE + 8)
#define ANCHOR_CODES 0x10000u
#define MAY_ANCHOR 1u
#define LEANS_BACK 2u
#define MAY_OPEN_TOKEN 4u
#define STARTS_DOCUMENT 1u
#define ENDS_DOCUMENT 2u
#define HEAD_SIZE_SHIFT 2

/* A thread takes the text that one word of a bitmap stands for. */
#define WORD_BITS 32u
#define WORD_GROUP 256

/* The bitmaps lie one after another, each with `words` words. The first and last are always 0. */
#define MAP_EDGES 0  /* the places where documents start or end */
#define MAP_LOOSE 1  /* the bytes that are in no anchor */
#define MAP_SPACES 2 /* each U+0020, if one between anchors is no island */
#define MAP_FIRSTS 3 /* in a survey: the first island with each key */
#define MAP_COUNT 4

typedef struct island_plan {
    u64 origin; /* of the ends */
    u32 length;
    u32 end_count;
    u32 is_continued;
    u32 keeps_space;
    u32 words;
    u32 slot_count;
    u32 room; /* for a survey's keys */

    /* The trie of the vocabulary: a slot, its size, and where its arrays start, in words. */
    u32 root;
    u32 trie_size;
    u32 base;
    u32 check;
    u32 values;
} island_plan;

/* It starts as zeros. */
typedef struct island_summary {
    u64 output_size;
    u32 stop;
    u32 keys_size;
    u32 has_overflowed;
    u32 reserved;
} island_summary;

#endif
