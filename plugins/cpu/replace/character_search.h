/*
 * Listing a chunk's occurrences by characters. algorithms/replace/characters.h has the meaning.
 *
 * The text is first folded into a *window*, with bitmaps of where a match may begin and end. Most
 * words of a text begin no pattern, so a filter hashes the first word at each possible beginning,
 * and the few that pass are compared with the patterns of that hash. Where that would be slow, as
 * when matches may begin anywhere or many patterns share a first word, the automaton runs over the
 * whole chunk instead, which keeps the time linear. It is not built until then.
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
#define LONGEST_KEY 31 /* so that its bits can be counted in a byte */

typedef struct character_search {
    character_tables *tables;
    uint32_t flags;
    byte_set ascii_words;
    /* A character of two or three bytes is *plain* if it does not fold and, when words matter, is a
     * word character. For each first byte from FIRST_LEAD, bit n says that all characters whose
     * second byte is 0x80 + 16 n to 0x8f + 16 n are plain. Kernels take those many at a time. */
    uint8_t plain_rows[PLAIN_LEADS];

    /* The filter. A key is the text up to the first possible end that is at least `shortest_key`
     * bytes on. A hash of its start finds a bit in `keys`, which is small enough to stay in the
     * fastest cache. With its end too, it finds a bucket of rules. */
    byte_set first_bytes;
    uint32_t shortest_key;
    uint32_t key_bits;
    uint32_t bucket_bits;
    uint32_t *first_rules; /* by bucket; NO_RULE if it is empty */
    uint32_t *next_rules;  /* by rule: the next in its bucket, in the table's order */
    uint64_t keys[];
} character_search;

/* The signatures are those of a cpu_derivation. */
void *character_search_build(const void *rules, build_progress *progress);
void character_search_destroy(void *search);

#define FILTER_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* Of a key's length and its first 8 bytes, with zeros after a shorter one. */
static inline uint64_t filter_hash(uint64_t head, uint64_t length)
{
    return (head + length) * FILTER_MULTIPLIER;
}

static inline uint32_t filter_bucket(const character_search *self, uint64_t hash,
                                     const uint8_t *key, uint64_t length)
{
    const uint64_t tail = length > sizeof tail ? load_u64(key + length - sizeof tail) : 0;
    return (hash ^ tail) * FILTER_MULTIPLIER >> (64 - self->bucket_bits);
}

/* A chunk with the text round it. The arrays have room for two blocks more than `size` needs. */
typedef struct character_window {
    const uint8_t *text;
    uint32_t size;
    uint32_t lead; /* The bytes before the chunk. */
    uint8_t *folded;
    uint16_t *symbols;
    uint32_t *list;    /* For each phase's own use. */
    uint32_t *origins; /* Once padding is removed: the offset that each byte had, or its padding. */
    finding *findings; /* One for each occurrence, where the automaton's will not do. */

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

    /* Lists the possible beginnings whose keys have a bit, and puts their buckets in `buckets`.
     * Returns their number, or UINT32_MAX if there are too many beginnings for it to pay. */
    uint32_t (*filter)(const character_search *search, const character_window *window,
                       uint32_t *buckets);

    void (*make_symbols)(const character_window *window);
} character_kernels;

#endif
