/* Turns one piece into ids. Most pieces are a token, and take one look-up. */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_BPE_H
#define FALLWAY_ALGORITHMS_TOKENIZE_BPE_H

#include "algorithms/tokenize/model.h"

/* A kernel for FWY_TOKENIZE_BPE can leave out the code for other units. */
#if defined(VARIANT) && VARIANT == VARIANT_BPE
#define HAS_PLAIN_BYTES(m) true
#else
#define HAS_PLAIN_BYTES(m) (((m)->layout.flags & FLAG_PLAIN_BYTES) != 0)
#endif

#define RANK_BITS 22
#define NO_RANK ((1u << RANK_BITS) - 1)
#define HASH_FACTOR 0x9e3779b1u
#define OTHER_HASH_FACTOR 0x85ebca6bu

/* ---- Whole pieces --------------------------------------------------------------------------- */

#define WORD_KEY_SIZE 12

/* The first bytes of a token, so that only long ones need a second look. An empty entry is zero. */
typedef struct __attribute__((aligned(16))) word_entry {
    u64 head;
    u32 neck;
    u32 size_and_id;
} word_entry;

/* Sets all of the entry but its id, and returns its hash. */
FUNCTION u32 hash_word(GLOBAL const u8 *text, u32 size, word_entry *key)
{
    u64 head = 0;
    u32 neck = 0;
    u32 hash = size;
    for (u32 i = 0; i < size; i++) {
        if (i < sizeof head)
            head = head << 8 | text[i];
        else if (i < WORD_KEY_SIZE)
            neck = neck << 8 | text[i];
        else
            hash = hash * HASH_FACTOR + text[i];
    }
    key->head = head;
    key->neck = neck;
    key->size_and_id = size << ID_BITS;
    hash = (hash * OTHER_HASH_FACTOR + neck) * HASH_FACTOR + (u32)(head >> 32);
    hash = ((hash ^ hash >> 15) * OTHER_HASH_FACTOR + (u32)head) * HASH_FACTOR;
    return hash ^ hash >> 16;
}

/* `key` and `place` come from hash_word. */
FUNCTION u32 find_word(const model *m, GLOBAL const u8 *text, word_entry key, u32 place)
{
    const u32 size = key.size_and_id >> ID_BITS;
    for (;; place++) {
        const word_entry entry = TABLE(m, word_entry, words)[place & m->layout.word_mask];
        if (entry.size_and_id == 0)
            return NO_TOKEN;
        const u32 id = entry.size_and_id ^ key.size_and_id;
        if (entry.head != key.head || entry.neck != key.neck || id > ID_MASK)
            continue;
        u32 same = WORD_KEY_SIZE;
        while (same < size &&
               text[same] == TABLE(m, u8, token_bytes)[TABLE(m, u32, token_starts)[id] + same])
            same++;
        if (same >= size)
            return id;
    }
}

/* ---- Merging -------------------------------------------------------------------------------- */

/* An entry of `merges` is left, right and rank, from the top down. An empty one has all bits set,
 * so its rank is NO_RANK. Entries lie in twos, and a pair is in the first two with a free place. */
#define NO_MERGE (~(u64)0)

typedef struct __attribute__((aligned(16))) merge_bucket {
    u64 first;
    u64 second;
} merge_bucket;

FUNCTION u64 pair_key(u32 left, u32 right)
{
    return (u64)left << ID_BITS | right;
}

FUNCTION u32 hash_pair(u32 left, u32 right)
{
    const u32 hash = (left * OTHER_HASH_FACTOR + right) * HASH_FACTOR;
    return hash ^ hash >> 15;
}

FUNCTION u32 pair_rank(const model *m, u32 left, u32 right)
{
    const u64 key = pair_key(left, right);
    for (u32 place = hash_pair(left, right);; place++) {
        const merge_bucket bucket = TABLE(m, merge_bucket, merges)[place & m->layout.merge_mask];
        /* Masks, since whether a pair merges is past predicting. */
        const u32 in_first = -(u32)(bucket.first >> RANK_BITS == key);
        const u32 in_second = -(u32)(bucket.second >> RANK_BITS == key);
        const u32 rank = ((u32)bucket.first | ~in_first) & ((u32)bucket.second | ~in_second);
        if (in_first | in_second | (bucket.second == NO_MERGE))
            return rank & NO_RANK;
    }
}

typedef struct tied_merge {
    u32 left;
    u32 right;
    u32 joined;
} tied_merge;

FUNCTION u32 product_of(const model *m, u32 rank, u32 left, u32 right)
{
    if (m->layout.first_product != NO_TOKEN)
        return m->layout.first_product + rank;
    const u32 product = TABLE(m, u32, products)[rank];
    if (product != NO_TOKEN)
        return product;
    GLOBAL const tied_merge *tie = TABLE(m, tied_merge, ties);
    for (u32 count = m->layout.tie_count; count > 1; count -= count / 2)
        if (pair_key(tie[count / 2].left, tie[count / 2].right) <= pair_key(left, right))
            tie += count / 2;
    return tie->joined;
}

/* ---- The tokens that a piece starts as, without FLAG_PLAIN_BYTES ------------------------------
 */

/* Zeroed, it stands at the start of a piece. */
typedef struct unit_reader {
    u32 at;
    u32 fallback_end; /* the bytes up to here become byte tokens */
    bool is_after_unknown;
} unit_reader;

/* Returns NO_TOKEN if the unit from `at` to `end` is no token. */
FUNCTION u32 unit_token(const model *m, GLOBAL const u8 *text, u32 at, u32 end, bool is_last)
{
    const bool is_marked = is_last && m->layout.flags & FLAG_MARKS_LAST;
    const match found =
        longest_match(m, is_marked ? m->layout.suffix_root : m->layout.token_root, text, at, end);
    return found.end == end ? TABLE(m, u32, values)[found.slot] : NO_TOKEN;
}

FUNCTION u32 unit_size(const model *m, GLOBAL const u8 *text, u32 at, u32 size)
{
    return m->layout.flags & FLAG_BYTE_UNITS ? 1 : char_size_at(text, at, size);
}

/* Takes at least one byte, and returns its token or NO_TOKEN. */
FUNCTION u32 read_unit(const model *m, unit_reader *self, GLOBAL const u8 *text, u32 size)
{
    const u32 at = self->at;
    if (at >= self->fallback_end) {
        const u32 end = at + unit_size(m, text, at, size);
        const u32 id = unit_token(m, text, at, end, end == size);
        const bool is_fused = self->is_after_unknown && m->layout.flags & FLAG_FUSES_UNKNOWN;
        self->is_after_unknown = id == NO_TOKEN && !has_fallback(m, text + at, end - at);
        if (id != NO_TOKEN || self->is_after_unknown) {
            self->at = end;
            return id != NO_TOKEN || is_fused ? id : m->layout.unknown_id;
        }
        self->fallback_end = end;
    }
    self->at++;
    return TABLE(m, u32, fallback_ids)[text[at]];
}

/* ---- Short pieces --------------------------------------------------------------------------- */

/* The bits of one word say which of a short piece's bytes still start a token. */
#define SHORT_PIECE 32

/* The arrays, of an element a byte, lie outside it so that a GPU keeps the rest in registers. */
typedef struct short_merge {
    u32 *ids;
    u32 *candidates; /* the rank of the pair that starts here, then the place */
    u32 size;
    u32 starts;

    /* The latest token to be made, and its neighbours. */
    u32 left;
    u32 middle;
    u32 right;
} short_merge;

FUNCTION void short_merge_begin(const model *m, short_merge *self, GLOBAL const u8 *text, u32 size)
{
    u32 count = 0;
    unit_reader units = {0, 0, false};
    while (!HAS_PLAIN_BYTES(m) && units.at < size) {
        const u32 id = read_unit(m, &units, text, size);
        if (id == NO_TOKEN)
            continue;
        if (count > 0)
            self->candidates[count - 1] =
                pair_rank(m, self->ids[count - 1], id) * SHORT_PIECE + count - 1;
        self->ids[count] = id;
        self->candidates[count++] = NO_TOKEN;
    }
    for (u32 i = units.at, last_byte = 0; i < size; i++) {
        const u32 byte = text[i];
        const u32 id = TABLE(m, u32, byte_ids)[byte];
        if (id == NO_TOKEN)
            continue;
        if (count > 0)
            self->candidates[count - 1] =
                TABLE(m, u32, byte_ranks)[last_byte << 8 | byte] * SHORT_PIECE + count - 1;
        self->ids[count] = id;
        self->candidates[count++] = NO_TOKEN;
        last_byte = byte;
    }
    self->size = count;
    self->starts = count > 0 ? ~0u >> (SHORT_PIECE - count) : 0;
}

/* Makes the best merge, or returns false. short_merge_rank_neighbours comes before the next. */
FUNCTION bool short_merge_join(const model *m, short_merge *self)
{
    u32 best = NO_TOKEN;
    for (u32 i = 0; i + 1 < self->size; i++)
        best = self->candidates[i] < best ? self->candidates[i] : best;
    if (best / SHORT_PIECE >= NO_RANK)
        return false;
    const u32 at = best % SHORT_PIECE;
    const u32 before = self->starts & ((1u << at) - 1);
    u32 after = self->starts & ~1u << at;
    const u32 gone = trailing_zeros(after);
    self->candidates[gone] = NO_TOKEN;
    after &= after - 1;
    self->starts = before | 1u << at | after;
    self->ids[at] = product_of(m, best / SHORT_PIECE, self->ids[at], self->ids[gone]);
    self->left = before != 0 ? SHORT_PIECE - 1 - leading_zeros(before) : at;
    self->middle = at;
    self->right = after != 0 ? trailing_zeros(after) : at;
    return true;
}

/* A token with no neighbour is paired with itself, to no effect, which saves a branch. */
FUNCTION void short_merge_rank_neighbours(const model *m, short_merge *self)
{
    const u32 id = self->ids[self->middle];
    const u32 left_rank = pair_rank(m, self->ids[self->left], id);
    const u32 right_rank = pair_rank(m, id, self->ids[self->right]);
    self->candidates[self->left] = left_rank * SHORT_PIECE + self->left;
    self->candidates[self->middle] =
        (right_rank * SHORT_PIECE + self->middle) | -(u32)(self->right == self->middle);
}

/* These two return the number of ids. */

FUNCTION u32 short_merge_end(const short_merge *self, GLOBAL u32 *result)
{
    u32 count = 0;
    for (u32 starts = self->starts; starts != 0; starts &= starts - 1)
        result[count++] = self->ids[trailing_zeros(starts)];
    return count;
}

FUNCTION u32 merge_short(const model *m, GLOBAL const u8 *text, u32 size, GLOBAL u32 *result)
{
    u32 ids[SHORT_PIECE];
    u32 candidates[SHORT_PIECE];
    short_merge merge = {ids, candidates};
    short_merge_begin(m, &merge, text, size);
    while (short_merge_join(m, &merge))
        short_merge_rank_neighbours(m, &merge);
    return short_merge_end(&merge, result);
}

#define NEEDS_LONG_MERGE 0xffffffffu

/* Whether the token that find_word gave stands, for a run that may be only part of its piece. */
FUNCTION bool is_word_of_run(const model *m, u32 id, bool is_whole)
{
    return id != NO_TOKEN && (is_whole || !has_bit(TABLE(m, u32, whole_only), id));
}

/* Returns NO_TOKEN if the run has to be merged. */
FUNCTION u32 find_run(const model *m, GLOBAL const u8 *text, u32 size, bool is_whole)
{
    if (size > m->layout.longest)
        return NO_TOKEN;
    word_entry key;
    const u32 place = hash_word(text, size, &key);
    const u32 id = find_word(m, text, key, place);
    return is_word_of_run(m, id, is_whole) ? id : NO_TOKEN;
}

/* Returns the number of ids, or NEEDS_LONG_MERGE. */
FUNCTION u32 encode_run(const model *m, GLOBAL const u8 *text, u32 size, bool is_whole,
                        GLOBAL u32 *ids)
{
    const u32 id = find_run(m, text, size, is_whole);
    if (id == NO_TOKEN)
        return size <= SHORT_PIECE ? merge_short(m, text, size, ids) : NEEDS_LONG_MERGE;
    ids[0] = id;
    return 1;
}

/* ---- Long pieces ---------------------------------------------------------------------------- */

/* A tournament over blocks of places finds the next merge in logarithmic time. All the state is in
 * these arrays, so the work can be put down and taken up again. */
#define MERGE_BLOCK 8

typedef struct merge_workspace {
    u64 winners[2];
    u32 ranks[MERGE_BLOCK];
} merge_workspace;

typedef struct long_merge {
    GLOBAL u32 *ids;     /* NO_TOKEN where no token starts */
    GLOBAL u32 *ranks;   /* of the pair that starts at each place */
    GLOBAL u64 *winners; /* a binary tree from element 1 on: a rank, then its place */
    u32 size;
    u32 blocks;
} long_merge;

FUNCTION u32 merge_blocks(u32 size)
{
    return (size + MERGE_BLOCK - 1) / MERGE_BLOCK;
}

/* `workspace` has an element for each block, and `ids` one for each byte. */
FUNCTION long_merge long_merge_in(GLOBAL merge_workspace *workspace, GLOBAL u32 *ids, u32 size)
{
    long_merge self;
    self.ids = ids;
    self.size = size;
    self.blocks = merge_blocks(size);
    self.winners = (GLOBAL u64 *)workspace;
    self.ranks = (GLOBAL u32 *)(self.winners + (u64)2 * self.blocks);
    return self;
}

FUNCTION u64 block_winner(const long_merge *self, u32 block)
{
    u32 best = NO_TOKEN;
    for (u32 i = 0; i < MERGE_BLOCK; i++) {
        const u32 candidate = self->ranks[block * MERGE_BLOCK + i] * MERGE_BLOCK + i;
        best = candidate < best ? candidate : best;
    }
    return (u64)(best / MERGE_BLOCK) << 32 | (block * MERGE_BLOCK + best % MERGE_BLOCK);
}

FUNCTION void replay_block(const long_merge *self, u32 block)
{
    u64 winner = block_winner(self, block);
    for (u32 node = self->blocks + block; self->winners[node] != winner; node /= 2) {
        self->winners[node] = winner;
        if (node == 1)
            break;
        const u64 rival = self->winners[node ^ 1];
        winner = rival < winner ? rival : winner;
    }
}

/* Puts each unit's token at its place, and returns the place after the last. */
FUNCTION u32 place_units(const model *m, const long_merge *self, GLOBAL const u8 *text)
{
    u32 count = 0;
    u32 last = 0;
    u32 last_id = NO_TOKEN;
    unit_reader units = {0, 0, false};
    while (units.at < self->size) {
        const u32 start = units.at;
        const u32 id = read_unit(m, &units, text, self->size);
        if (id == NO_TOKEN)
            continue;
        if (count > 0)
            self->ranks[last] = pair_rank(m, last_id, id);
        last = count;
        last_id = id;
        for (const u32 end = count + units.at - start; count < end; count++) {
            self->ids[count] = count == last ? id : NO_TOKEN;
            self->ranks[count] = NO_RANK;
        }
    }
    return count;
}

FUNCTION u32 place_bytes(const model *m, const long_merge *self, GLOBAL const u8 *text)
{
    u32 count = 0;
    u32 last_byte = 0;
    for (u32 i = 0; i < self->size; i++) {
        const u32 byte = text[i];
        const u32 id = TABLE(m, u32, byte_ids)[byte];
        if (id == NO_TOKEN)
            continue;
        if (count > 0)
            self->ranks[count - 1] = TABLE(m, u32, byte_ranks)[last_byte << 8 | byte];
        self->ids[count++] = id;
        last_byte = byte;
    }
    return count;
}

FUNCTION void long_merge_begin(const model *m, const long_merge *self, GLOBAL const u8 *text)
{
    const u32 count = HAS_PLAIN_BYTES(m) ? place_bytes(m, self, text) : place_units(m, self, text);
    for (u32 i = count > 0 ? count - 1 : 0; i < self->blocks * MERGE_BLOCK; i++)
        self->ranks[i] = NO_RANK;
    for (u32 i = count; i < self->size; i++)
        self->ids[i] = NO_TOKEN;
    for (u32 block = 0; block < self->blocks; block++)
        self->winners[self->blocks + block] = block_winner(self, block);
    for (u32 node = self->blocks - 1; node > 0; node--) {
        GLOBAL const u64 *const rivals = self->winners + (u64)2 * node;
        self->winners[node] = rivals[0] < rivals[1] ? rivals[0] : rivals[1];
    }
}

/* The start of the token after the one at `at`; or else a place that starts none. */
FUNCTION u32 next_token(const model *m, const long_merge *self, u32 at)
{
    if (HAS_PLAIN_BYTES(m)) {
        GLOBAL const u32 *const starts = TABLE(m, u32, token_starts) + self->ids[at];
        return at + starts[1] - starts[0];
    }
    do
        at++;
    while (at < self->size && self->ids[at] == NO_TOKEN);
    return at;
}

/* Makes up to `budget` merges, and returns whether that was all of them. */
FUNCTION bool long_merge_run(const model *m, const long_merge *self, u32 budget)
{
    for (; self->winners[1] >> 32 != NO_RANK; budget--) {
        if (budget == 0)
            return false;
        const u32 at = (u32)self->winners[1];
        const u32 gone = next_token(m, self, at);
        const u32 id = product_of(m, (u32)(self->winners[1] >> 32), self->ids[at], self->ids[gone]);
        const u32 right = next_token(m, self, gone);
        const u32 right_id = right < self->size ? self->ids[right] : NO_TOKEN;
        self->ids[at] = id;
        self->ids[gone] = NO_TOKEN;
        self->ranks[gone] = NO_RANK;
        self->ranks[at] = right_id != NO_TOKEN ? pair_rank(m, id, right_id) : NO_RANK;
        u32 left = at;
        if (at > 0) {
            for (left--; self->ids[left] == NO_TOKEN;)
                left--;
            self->ranks[left] = pair_rank(m, self->ids[left], id);
        }
        if (left / MERGE_BLOCK != at / MERGE_BLOCK)
            replay_block(self, left / MERGE_BLOCK);
        if (gone / MERGE_BLOCK != at / MERGE_BLOCK)
            replay_block(self, gone / MERGE_BLOCK);
        replay_block(self, at / MERGE_BLOCK);
    }
    return true;
}

/* Moves the ids to the front, and returns their number. */
FUNCTION u32 long_merge_end(const model *m, const long_merge *self)
{
    u32 count = 0;
    for (u32 at = 0; at < self->size && self->ids[at] != NO_TOKEN;) {
        const u32 id = self->ids[at];
        at = next_token(m, self, at);
        self->ids[count++] = id;
    }
    return count;
}

#endif
