/*
 * Listing a chunk's occurrences by characters. algorithms/replace/characters.h has the meaning.
 *
 * The text is first folded into a *window*, with bitmaps of where a match may begin and end. The
 * automaton takes a step for every byte, though, and most words of a text begin no pattern. So a
 * filter hashes the first word at each possible beginning, and the automaton runs only over the few
 * that pass. Where many pass, it runs over the whole chunk, which keeps the time linear.
 */
#ifndef FALLWAY_CPU_REPLACE_CHARACTER_SEARCH_H
#define FALLWAY_CPU_REPLACE_CHARACTER_SEARCH_H

#include "algorithms/replace/characters.h"
#include "cpu/replace/chunk.h"

#define BITMAP_BLOCK 64 /* The bytes that a word of a bitmap stands for. */

/* Byte b is a member if bit b / 16 % 8 of rows[b / 128][b % 16] is set, which suits a vector's
 * table look-up. */
typedef struct byte_set {
    uint8_t rows[2][16];
} byte_set;

#define FIRST_LEAD 0xc0
#define PLAIN_LEADS 48
#define LONGEST_KEY 56
#define REACH_UNKNOWN UINT8_MAX

typedef struct character_search {
    character_tables *tables;
    uint32_t flags;
    byte_set ascii_words;
    /* A character of two or three bytes is *plain* if it does not fold and, when words matter, is a
     * word character. For each first byte from FIRST_LEAD, bit n says that all characters whose
     * second byte is 0x80 + 16 n to 0x8f + 16 n are plain. Kernels take those many at a time. */
    uint8_t plain_rows[PLAIN_LEADS];

    /* The filter. A key is the text up to the first possible end that is at least `shortest_key`
     * bytes on. `reaches` has, by its hash, the length of the longest pattern with that key. */
    byte_set first_bytes;
    uint32_t shortest_key;
    uint32_t hash_shift;
    uint8_t reaches[];
} character_search;

/* The signatures are those of a cpu_derivation. */
void *character_search_build(const void *rules, build_progress *progress);
void character_search_destroy(void *search);

/* Reads 8 bytes even of a shorter key. */
static inline uint32_t filter_slot(const uint8_t *key, uint64_t length, uint32_t shift)
{
    const uint64_t used = min_u64(length, sizeof(uint64_t));
    const uint64_t unused_bits = 8 * (sizeof(uint64_t) - used);
    const uint64_t head = load_u64(key) << unused_bits;
    const uint64_t tail = load_u64(key + length - used) << unused_bits;
    return (head + (tail >> 29) + length) * UINT64_C(0x9e3779b97f4a7c15) >> shift;
}

/* A chunk with the text round it. The arrays have room for two blocks more than `size` needs. */
typedef struct character_window {
    const uint8_t *text;
    uint32_t size;
    uint32_t lead; /* The bytes before the chunk. */
    uint8_t *folded;
    uint16_t *symbols;
    uint32_t *list; /* For each phase's own use. */

    /* Bitmaps. Reading fills the first two with the bytes of word characters and the bytes that
     * continue a character; the driver then turns them into what they are named for. */
    uint64_t *may_begin;
    uint64_t *may_end; /* Before this byte. */
    uint64_t *padding;
} character_window;

/* At least 57 bits, from number `index` on. */
static inline uint64_t bitmap_from(const uint64_t *bitmap, size_t index)
{
    return load_u64((const uint8_t *)bitmap + index / 8) >> index % 8;
}

/* The blocks that a window's arrays are filled for. The offset after its last byte has a bit. */
static inline size_t window_blocks(const character_window *self)
{
    return self->size / BITMAP_BLOCK + 1;
}

typedef struct character_kernels {
    /* Reads the ASCII and the plain characters, as if zeros followed the text. Other bytes are
     * copied. It lists those that might begin a character, and returns their number. */
    uint32_t (*read_plain)(const character_search *search, const character_window *window);

    /* Lists the possible beginnings that pass the filter, and puts their reaches in `reaches`.
     * Returns their number, or UINT32_MAX if there are too many beginnings for it to pay. */
    uint32_t (*filter)(const character_search *search, const character_window *window,
                       uint32_t *reaches);

    void (*make_symbols)(const character_window *window);
} character_kernels;

#endif
