/*
 * WordPiece and BPE, with a memo of the words that a thread has already seen.
 *
 * Text repeats its words, so most segments need only a look-up in a hash table whose entries
 * hold both the text and its ids. Segments go through three loops in batches: one finds their
 * bounds, one hashes them and prefetches their lines of the memo, and one copies out their ids.
 * The cache misses of a batch thus overlap, and a mispredicted branch in one loop does not hold
 * up the others.
 *
 * The file that includes this defines the parameters of segments_template.h, and:
 *
 *   ENCODE_WORDS                      the name of the kernel
 *   memo_key                          a 16-byte vector with the operators &, | and ^
 *   key_load(bytes)
 *   key_hash(key)                     32 bits, of which the highest are used
 *   key_is_clear(key, mask)           whether the two have no set bit in common
 *   key_last_byte(key), key_with_last_byte(key, value)
 *   count_trailing_zeros(bits)        of 64 bits, which may all be 0
 *   keep_low_bits(bits, count)        for a count of up to 64
 *   find_opening(openings, text, at, end, length)
 *       returns the first offset from `at` whose two bytes pass the filter in packed_trie.openings.
 *       It may stop sooner, or pass `end`, and reads nothing from `length` on.
 */
#include <stdlib.h>

#include "cpu/tokenize/encoder.h"
#include "cpu/tokenize/segments_template.h"

typedef chunk_encoder sink;

#include "algorithms/tokenize/added.h"
#include "algorithms/tokenize/bpe.h"
#include "algorithms/tokenize/split.h"
#include "algorithms/tokenize/wordpiece.h"

#define BATCH 512
#define WORK_BETWEEN_CHECKS (64 * 1024)

/* ---- Without the memo ----------------------------------------------------------------------- */

static u32 merge_long(chunk_encoder *self, const u8 *text, u32 size)
{
    const model *const m = &self->shared->model;
    merge_workspace *const workspace = malloc(merge_blocks(size) * sizeof *workspace);
    if (!workspace) {
        self->shared->status = FWY_JOB_NO_MEMORY;
        return 0;
    }
    const long_merge merge = long_merge_in(workspace, self->cursor, size);
    long_merge_begin(m, &merge, text);
    while (!long_merge_run(m, &merge, WORK_BETWEEN_CHECKS) && tokenize_continues(self->shared))
        continue;
    free(workspace);
    return long_merge_end(m, &merge);
}

static void encode_without_memo(chunk_encoder *self, u32 split, u32 at, u32 end)
{
    const model *const m = &self->shared->model;
    const u8 *const text = self->shared->text;
    if (self->shared->job->variant == VARIANT_WORDPIECE) {
        encode_wordpiece(m, text, at, end, self);
        return;
    }
    for (u32 pieces = 1; at < end; pieces++) {
        if (pieces % WORK_BETWEEN_CHECKS == 0 && !tokenize_continues(self->shared))
            return;
        const u32 size = piece_end(m, split, text, at, end) - at;
        const u32 count = encode_piece(m, text + at, size, self->cursor);
        self->cursor += count != NEEDS_LONG_MERGE ? count : merge_long(self, text + at, size);
        at += size;
    }
}

/* ---- The memo ------------------------------------------------------------------------------- */

#define KEY_SIZE 16
#define MEMO_IDS 4
#define MEMO_BITS 16
#define COUNT_SHIFT 5

/* On less text than this, faulting in the memo's pages costs more than the memo saves. */
#define MEMO_THRESHOLD (32 * KIB)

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

_Static_assert(sizeof(memo_line) << MEMO_BITS == MEMO_SIZE, "the lines fill the memo");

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

static inline memo_line *memo_line_for(memo_line *memo, memo_key key)
{
    return &memo[key_hash(key) >> (32 - MEMO_BITS)];
}

static inline bool memo_entry_matches(const memo_entry *entry, memo_key key)
{
    static const u64 all_but_count[] = {UINT64_MAX, UINT64_MAX >> (8 - COUNT_SHIFT)};
    return key_is_clear(entry->key ^ key, key_load(all_but_count));
}

static inline u32 *copy_ids(u32 *cursor, const memo_entry *entry)
{
    memcpy(cursor, entry->ids, sizeof entry->ids);
    return cursor + (((const u8 *)&entry->key)[KEY_SIZE - 1] >> COUNT_SHIFT);
}

/* Stores the ids if they and the segment fit an entry. MEMO_IDS elements of `ids` must be
 * readable. */
static void memo_store(memo_line *line, memo_key key, const u32 *ids, u32 count)
{
    const u32 size = key_last_byte(key);
    if (size >= KEY_SIZE || count > MEMO_IDS || memo_entry_matches(&line->ways[0], key))
        return;
    line->ways[1] = line->ways[0];
    line->ways[0].key = key_with_last_byte(key, size | count << COUNT_SHIFT);
    memcpy(line->ways[0].ids, ids, sizeof line->ways[0].ids);
}

/* Segment i runs from bounds[i] to bounds[i + 1]. KEY_SIZE bytes can be read at its start. */
typedef struct segment_batch {
    u32 split;
    u32 count;
    u32 bounds[BATCH + WINDOW + 1];
    memo_key keys[BATCH + WINDOW];
    memo_line *lines[BATCH + WINDOW];
} segment_batch;

/* ---- Merging new pieces together ------------------------------------------------------------ */

/* Each BPE merge looks up tables that are too large for the cache. So the new pieces of a batch
 * take turns, one merge each, and each prefetches what its next turn needs. */
#define MOST_PENDING_MERGES 64

typedef struct pending_merge {
    word_entry key;
    u32 place;
    u32 segment;
    short_merge merge;
    u32 ids[KEY_SIZE];
    u32 pair_ranks[KEY_SIZE];
} pending_merge;

static void prefetch_pair(const model *m, u32 left, u32 right)
{
    __builtin_prefetch(
        &TABLE(m, merge_bucket, merges)[hash_pair(left, right) & m->layout.merge_mask]);
}

/* Makes one merge and returns true, or stores the finished ids in the memo and returns false. */
static inline bool advance_merge(const model *m, const segment_batch *segments, pending_merge *self)
{
    short_merge *const merge = &self->merge;
    if (short_merge_join(m, merge)) {
        prefetch_pair(m, merge->ids[merge->left], merge->ids[merge->middle]);
        prefetch_pair(m, merge->ids[merge->middle], merge->ids[merge->right]);
        return true;
    }
    u32 ids[KEY_SIZE] = {0};
    const u32 count = short_merge_end(merge, ids);
    memo_store(segments->lines[self->segment], segments->keys[self->segment], ids, count);
    return false;
}

/* Collects the segments that the memo lacks and that are a single short piece, and returns their
 * number. */
static u32 collect_misses(const tokenize_shared *shared, const segment_batch *segments,
                          pending_merge *pending)
{
    const model *const m = &shared->model;
    u32 missing[BATCH + WINDOW];
    u32 missing_count = 0;
    for (u32 i = 0; i < segments->count; i++) {
        missing[missing_count] = i;
        missing_count += !(memo_entry_matches(&segments->lines[i]->ways[0], segments->keys[i]) |
                           memo_entry_matches(&segments->lines[i]->ways[1], segments->keys[i]));
    }
    u32 count = 0;
    for (u32 i = 0; i < missing_count && count < MOST_PENDING_MERGES; i++) {
        const u32 start = segments->bounds[missing[i]];
        const u32 end = segments->bounds[missing[i] + 1];
        if (end - start >= KEY_SIZE ||
            piece_end(m, segments->split, shared->text, start, end) < end)
            continue;
        pending_merge *const next = &pending[count++];
        next->segment = missing[i];
        next->place = hash_word(shared->text + start, end - start, &next->key);
        __builtin_prefetch(&TABLE(m, word_entry, words)[next->place & m->layout.word_mask]);
    }
    return count;
}

static void merge_misses(const tokenize_shared *shared, const segment_batch *segments)
{
    const model m = shared->model;
    pending_merge pending[MOST_PENDING_MERGES];
    pending_merge *merging[MOST_PENDING_MERGES];
    u32 count = 0;
    const u32 miss_count = collect_misses(shared, segments, pending);
    for (pending_merge *next = pending; next < pending + miss_count; next++) {
        const u32 *const bounds = &segments->bounds[next->segment];
        const u8 *const text = shared->text + bounds[0];
        const u32 whole[MEMO_IDS] = {find_word(&m, text, next->key, next->place)};
        if (whole[0] != NO_TOKEN) {
            memo_store(segments->lines[next->segment], segments->keys[next->segment], whole, 1);
            continue;
        }
        next->merge = (short_merge){next->ids, next->pair_ranks};
        short_merge_begin(&m, &next->merge, text, bounds[1] - bounds[0]);
        merging[count] = next;
        count += advance_merge(&m, segments, next);
    }
    while (count > 0) {
        for (u32 i = 0; i < count; i++)
            short_merge_rank_neighbours(&m, &merging[i]->merge);
        u32 left = 0;
        for (u32 i = 0; i < count; i++) {
            merging[left] = merging[i];
            left += advance_merge(&m, segments, merging[i]);
        }
        count = left;
    }
}

/* ---- Batches -------------------------------------------------------------------------------- */

static void encode_after_miss(chunk_encoder *self, const segment_batch *segments, u32 index)
{
    memo_line *const line = segments->lines[index];
    const memo_entry older = line->ways[1];
    if (memo_entry_matches(&older, segments->keys[index])) {
        self->cursor = copy_ids(self->cursor, &older);
        *line = (memo_line){{older, line->ways[0]}};
        return;
    }
    const u32 *const ids = self->cursor;
    encode_without_memo(self, segments->split, segments->bounds[index],
                        segments->bounds[index + 1]);
    memo_store(line, segments->keys[index], ids, (u32)(self->cursor - ids));
}

/* Appends the batch's ids, and leaves it empty and starting where it ended. */
static void encode_batch(chunk_encoder *self, segment_batch *segments)
{
    const u8 *const text = self->shared->text;
    memo_line *const memo = self->memo;
    const u32 count = segments->count;
    const u32 *const bounds = segments->bounds;
    for (size_t i = 0; i < count; i++) {
        const memo_key key = make_key(text + bounds[i], bounds[i + 1] - bounds[i]);
        segments->keys[i] = key;
        __builtin_prefetch(segments->lines[i] = memo_line_for(memo, key));
    }
    if (self->shared->job->variant == VARIANT_BPE)
        merge_misses(self->shared, segments);

    u32 *cursor = self->cursor;
    for (u32 i = 0; i < count; i++) {
        const memo_entry *const newer = &segments->lines[i]->ways[0];
        if (__builtin_expect(memo_entry_matches(newer, segments->keys[i]), true)) {
            cursor = copy_ids(cursor, newer);
        } else {
            self->cursor = cursor;
            encode_after_miss(self, segments, i);
            cursor = self->cursor;
        }
    }
    self->cursor = cursor;
    segments->bounds[0] = bounds[count];
    segments->count = 0;
}

/* ---- Stretches ------------------------------------------------------------------------------ */

/* Lists the cuts eight at a time, even past the last, so that the end of the loop can be
 * predicted. */
static inline u32 append_bounds(u32 *bounds, u32 at, u64 cuts)
{
    const u32 count = (u32)__builtin_popcountll(cuts);
    for (u32 i = 0; i < count || i < WINDOW / 4; i += 8)
#pragma GCC unroll 8
        for (u32 j = 0; j < 8; j++, cuts &= cuts - 1)
            bounds[i + j] = at + count_trailing_zeros(cuts);
    return count;
}

/* Returns the offset that it reached. It stops where a window would pass the end of the job's
 * text. */
static u32 encode_with_memo(chunk_encoder *self, const model *m, u32 start, u32 end)
{
    const u8 *const text = self->shared->text;
    const bool is_bpe = self->shared->job->variant == VARIANT_BPE;
    const u32 inner_split = m->layout.split == SPLIT_CL100K ? SPLIT_LLAMA3 : m->layout.split;
    segment_batch segments;
    segments.split = inner_split;
    segments.count = 0;
    segments.bounds[0] = start;
    u64 wanted = WINDOW_CUTS | 1 << 1;
    for (u32 at = start; at + 2 < end && at + WINDOW + KEY_SIZE <= self->shared->length;
         at += WINDOW_STEP) {
        const text_window w = load_window(text + at);
        const u64 cuts = (is_bpe ? bpe_cuts(w, m->layout.split) : wordpiece_cuts(w)) & wanted;
        segments.count += append_bounds(segments.bounds + segments.count + 1, at,
                                        keep_low_bits(cuts, (u32)min_u64(end - at - 1, WINDOW)));
        wanted = WINDOW_CUTS;
        if (segments.count >= BATCH)
            encode_batch(self, &segments);
    }
    const bool may_end_in_space = text[end - 1] <= ' ' || text[end - 1] > INT8_MAX;
    if (segments.bounds[segments.count] + KEY_SIZE <= self->shared->length &&
        (inner_split == m->layout.split || !may_end_in_space))
        segments.bounds[++segments.count] = end;
    encode_batch(self, &segments);
    return segments.bounds[0];
}

FUNCTION void encode_stretch(const model *m, const u8 *text, u32 start, u32 end, sink *out)
{
    (void)text;
    if (out->memo && start < end)
        start = encode_with_memo(out, m, start, end);
    if (start < end)
        encode_without_memo(out, m->layout.split, start, end);
}

FUNCTION u32 skip_plain_text(sink *out, u32 root, const u8 *text, u32 at, u32 end)
{
    const model *const m = &out->shared->model;
    const u8 *const openings =
        TABLE(m, u8, openings) + (root == m->layout.late_root) * OPENING_SIZE;
    return find_opening(openings, text, at, end, out->shared->length);
}

void ENCODE_WORDS(chunk_encoder *self, u32 start, u32 end)
{
    /* If the memo cannot be allocated, encoding is only slower. */
    self->bytes_seen += end - start;
    if (!self->memo && self->bytes_seen >= MEMO_THRESHOLD) {
        self->memo = table_memory(MEMO_SIZE);
        self->bytes_seen = 0;
    }
    encode_with_added(&self->shared->model, self->shared->text, start, end, self);
}
