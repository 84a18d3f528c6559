/*
 * A memo of the ids of the segments that a thread has already seen.
 *
 * A short segment and its ids fit one entry of a hash table. Longer ones, such as most Russian
 * words, are kept end to end in records, with a second table to find them. The common ones come
 * first and so lie together in the cache.
 *
 * The file that includes this defines:
 *
 *   memo_key                          a 16-byte vector with the operators &, | and ^
 *   key_load(bytes)
 *   key_hash(key)                     32 bits, of which the highest are used
 *   key_is_clear(key, mask)           whether the two have no set bit in common
 *   key_last_byte(key), key_with_last_byte(key, value)
 */
#include "cpu/tokenize/encoder.h"

#define KEY_SIZE 16
#define MEMO_IDS 4
#define MEMO_BITS 16
#define COUNT_SHIFT 5

/* A key is the segment padded with zeros, with its size in the last byte. In a stored entry,
 * that byte also holds the number of ids, above the size. A segment that is too long for a key
 * gets one that is never stored. */
typedef struct memo_entry {
    memo_key key;
    u32 ids[MEMO_IDS];
} memo_entry;

/* The memo is two-way set associative, and the more recently used entry comes first. */
typedef struct memo_line {
    memo_entry ways[2];
} memo_line;

#define LONG_MEMO_BITS 17
#define LONGEST_REMEMBERED 400
#define RECORD_WORDS (5 * MIB / sizeof(u32) - 64)

/* A record is a word that has a label and, above that, the number of ids; then the ids;
 * then the segment. Records are never removed, until all are. */
typedef struct long_slot {
    u32 hash;
    u32 record; /* 0 if the slot is empty */
} long_slot;

typedef struct word_memo {
    memo_line lines[1 << MEMO_BITS];
    long_slot slots[1 << LONG_MEMO_BITS];
    u32 records[RECORD_WORDS];
    u32 last_word; /* the latest to be used */
} word_memo;

_Static_assert(sizeof(word_memo) <= MEMO_SIZE, "the memo fits its memory");

#define MASK_BYTE(size, i) ((i) < (size) && (i) < KEY_SIZE - 1 ? 0xff : 0)
#define MASK_4(size, i) \
    MASK_BYTE(size, i), MASK_BYTE(size, (i) + 1), MASK_BYTE(size, (i) + 2), MASK_BYTE(size, (i) + 3)
#define KEY_SHAPE(size)                                                        \
    {                                                                          \
        {MASK_4(size, 0), MASK_4(size, 4), MASK_4(size, 8), MASK_4(size, 12)}, \
        {                                                                      \
            [KEY_SIZE - 1] = (size)                                            \
        }                                                                      \
    }
#define KEY_SHAPES_4(size) \
    KEY_SHAPE(size), KEY_SHAPE((size) + 1), KEY_SHAPE((size) + 2), KEY_SHAPE((size) + 3)

/* For each size of segment, the mask that keeps its bytes, and the size in its place in a key. */
static const struct key_shape {
    _Alignas(KEY_SIZE) u8 mask[KEY_SIZE];
    u8 size[KEY_SIZE];
} key_shapes[] = {KEY_SHAPES_4(0), KEY_SHAPES_4(4), KEY_SHAPES_4(8), KEY_SHAPES_4(12),
                  KEY_SHAPE(KEY_SIZE)};

static inline memo_key make_key(const u8 *text, u32 size)
{
    const struct key_shape *const shape = &key_shapes[size < KEY_SIZE ? size : KEY_SIZE];
    return (key_load(text) & key_load(shape->mask)) | key_load(shape->size);
}

static inline memo_line *memo_line_for(word_memo *memo, memo_key key)
{
    return &memo->lines[key_hash(key) >> (32 - MEMO_BITS)];
}

static inline bool memo_entry_matches(const memo_entry *entry, memo_key key)
{
    static const u64 all_but_count[] = {UINT64_MAX, UINT64_MAX >> (8 - COUNT_SHIFT)};
    return key_is_clear(entry->key ^ key, key_load(all_but_count));
}

/* It takes no branch. */
static inline bool memo_line_has(const memo_line *line, memo_key key)
{
    return (int)memo_entry_matches(&line->ways[0], key) |
           (int)memo_entry_matches(&line->ways[1], key);
}

static inline u32 *copy_ids(u32 *cursor, const memo_entry *entry)
{
    memcpy(cursor, entry->ids, sizeof entry->ids);
    return cursor + (((const u8 *)&entry->key)[KEY_SIZE - 1] >> COUNT_SHIFT);
}

static inline bool fits_entry(u32 size, u32 count)
{
    return size < KEY_SIZE && count <= MEMO_IDS;
}

/* MEMO_IDS elements of `ids` must be readable. */
static inline void memo_store(memo_line *line, memo_key key, const u32 *ids, u32 count)
{
    line->ways[1] = line->ways[0];
    line->ways[0].key = key_with_last_byte(key, key_last_byte(key) | count << COUNT_SHIFT);
    memcpy(line->ways[0].ids, ids, sizeof line->ways[0].ids);
}

/* ---- Runs ----------------------------------------------------------------------------------- */

/* A run of BPE is not split as a segment is, so its key has a mark where a segment's has a zero. */
#define LONGEST_RUN_KEY (KEY_SIZE - 2)

static inline memo_key make_run_key(const u8 *text, u32 size, bool is_whole)
{
    static const u8 marks[2][KEY_SIZE] = {{[LONGEST_RUN_KEY] = 1}, {[LONGEST_RUN_KEY] = 2}};
    return make_key(text, size) | key_load(marks[is_whole]);
}

static inline const memo_entry *memo_find(const memo_line *line, memo_key key)
{
    const memo_entry *const entry = &line->ways[!memo_entry_matches(&line->ways[0], key)];
    return memo_entry_matches(entry, key) ? entry : NULL;
}

/* The entry's other ids are NO_TOKEN, so that all can be copied to a run's slots. */
static inline void memo_store_padded(memo_line *line, memo_key key, const u32 *ids, u32 count)
{
    memo_store(line, key, ids, count);
    for (u32 i = 0; i < MEMO_IDS; i++)
        line->ways[0].ids[i] |= -(u32)(i >= count);
}

/* ---- Long segments -------------------------------------------------------------------------- */

#define RECORD_COUNT_SHIFT 16
#define LONGEST_RECORD (1 + LONGEST_REMEMBERED + LONGEST_REMEMBERED / sizeof(u32))

/* A label is the text's size, and this if the text is a run of BPE and so was not split. */
#define LABEL_IS_RUN 0x8000u

static inline u32 hash_segment(const u8 *text, u32 size)
{
    u32 hash = key_hash(make_key(text, size)) + size;
    for (u32 end = size <= LONGEST_REMEMBERED ? size : 0; end >= KEY_SIZE; end -= KEY_SIZE)
        hash = hash * UINT32_C(0x9e3779b1) ^ key_hash(key_load(text + end - KEY_SIZE));
    return hash;
}

static inline long_slot *long_slot_for(word_memo *memo, u32 hash)
{
    return &memo->slots[hash >> (32 - LONG_MEMO_BITS)];
}

/* The record that may be the one for a hash, which it prefetches. Record 0 matches nothing. */
static inline const u32 *likely_record(word_memo *memo, u32 hash)
{
    const long_slot slot = *long_slot_for(memo, hash);
    const u32 *const record = &memo->records[slot.hash == hash ? slot.record : 0];
    __builtin_prefetch(record);
    __builtin_prefetch(record + 3 * MEMO_IDS);
    return record;
}

static inline u32 record_id_count(const u32 *record)
{
    return record[0] >> RECORD_COUNT_SHIFT;
}

static inline bool record_matches(const u32 *record, const u8 *text, u32 size, u32 kind)
{
    const u8 *const kept = (const u8 *)(record + 1 + record_id_count(record));
    if (size > LONGEST_REMEMBERED || (u16)record[0] != (size | kind))
        return false;
    memo_key differences = make_key(kept, size) ^ make_key(text, size);
    for (u32 end = size; end >= KEY_SIZE; end -= KEY_SIZE)
        differences |= key_load(kept + end - KEY_SIZE) ^ key_load(text + end - KEY_SIZE);
    return key_is_clear(differences, differences);
}

/* It may write up to MEMO_IDS * 2 more. */
static inline u32 *copy_record_ids(u32 *cursor, const u32 *record)
{
    const u32 count = record_id_count(record);
    for (u32 i = 0; i < count; i += 2 * MEMO_IDS)
        memcpy(cursor + i, record + 1 + i, 2 * MEMO_IDS * sizeof *cursor);
    return cursor + count;
}

static inline bool has_room_for_record(const word_memo *memo)
{
    return memo->last_word + 2 * LONGEST_RECORD < RECORD_WORDS;
}

/* Any record that was found before may be gone. */
static inline void forget_records_if_full(word_memo *memo)
{
    if (has_room_for_record(memo))
        return;
    memset(memo->slots, 0, sizeof memo->slots);
    memo->last_word = 0;
}

static void store_record(word_memo *memo, u32 hash, const u8 *text, u32 size, u32 kind,
                         const u32 *ids, u32 count)
{
    if (size > LONGEST_REMEMBERED || !has_room_for_record(memo))
        return;
    u32 *const record = &memo->records[memo->last_word + 1];
    *long_slot_for(memo, hash) = (long_slot){hash, memo->last_word + 1};
    record[0] = size | kind | count << RECORD_COUNT_SHIFT;
    memcpy(record + 1, ids, count * sizeof *ids);
    memcpy(record + 1 + count, text, size);
    memo->last_word += 1 + count + (u32)divide_up(size, sizeof *record);
}
