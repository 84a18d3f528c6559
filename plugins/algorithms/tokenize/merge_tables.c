/* Fills in the tables that bpe.h reads, and the bonds of model.h. */
#include <stdlib.h>

#include "algorithms/tokenize/tables.h"

#include "algorithms/tokenize/bpe.h"
#include "algorithms/tokenize/unigram.h"
#include "support/slot_map.h"

/* In `products`, until a merge of that rank is seen. */
#define NO_PRODUCT_YET (NO_TOKEN - 1)

static void set_bit(u32 *bits, u32 place)
{
    bits[place / 32] |= UINT32_C(1) << place % 32;
}

static void add_merge(model_tables *self, fwy_bpe_merge merge)
{
    merge_bucket *const buckets = WRITABLE(self, merge_bucket, merges);
    u32 place = hash_pair(merge.left, merge.right);
    while (buckets[place & self->layout.merge_mask].second != NO_MERGE)
        place++;
    merge_bucket *const bucket = &buckets[place & self->layout.merge_mask];
    *(bucket->first == NO_MERGE ? &bucket->first : &bucket->second) =
        pair_key(merge.left, merge.right) << RANK_BITS | merge.rank;
    u32 *const product = &WRITABLE(self, u32, products)[merge.rank];
    *product = *product == NO_PRODUCT_YET || *product == merge.joined ? merge.joined : NO_TOKEN;
}

static int compare_ties(const void *left, const void *right)
{
    const tied_merge *const a = left;
    const tied_merge *const b = right;
    return a->left != b->left ? (int)a->left - (int)b->left : (int)a->right - (int)b->right;
}

static void fill_merges(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    memset(WRITABLE(self, merge_bucket, merges), (u8)NO_MERGE,
           (self->layout.merge_mask + (size_t)1) * sizeof(merge_bucket));
    u32 *const products = WRITABLE(self, u32, products);
    const fwy_bpe_merge *const merges = fwy_vocab_data(vocab, vocab->merges);
    const fwy_bpe_merge *const end = merges + vocab->merges.count;
    for (const fwy_bpe_merge *merge = merges; merge < end; merge++)
        products[merge->rank] = NO_PRODUCT_YET;
    for (const fwy_bpe_merge *merge = merges; merge < end; merge++) {
        if (!build_continues(progress, 4))
            return;
        add_merge(self, *merge);
        const u32 distance = merge->joined - merge->rank;
        self->layout.first_product =
            merge == merges || distance == self->layout.first_product ? distance : NO_TOKEN;
    }
    tied_merge *const ties = WRITABLE(self, tied_merge, ties);
    for (const fwy_bpe_merge *merge = merges; merge < end; merge++)
        if (products[merge->rank] == NO_TOKEN)
            ties[self->layout.tie_count++] = (tied_merge){merge->left, merge->right, merge->joined};
    qsort(ties, self->layout.tie_count, sizeof *ties, compare_ties);
}

static void fill_bytes(model_tables *self, const fwy_vocab_header *vocab)
{
    const model m = {self->data, self->layout};
    const u32 *const starts = TABLE(&m, u32, token_starts);
    u32 *const byte_ids = WRITABLE(self, u32, byte_ids);
    memset(byte_ids, (u8)NO_TOKEN, BYTE_VALUES * sizeof *byte_ids);
    for (u32 id = 0; id + 1 < vocab->token_starts.count; id++)
        if (starts[id + 1] - starts[id] == 1)
            byte_ids[TABLE(&m, u8, token_bytes)[starts[id]]] = id;
    for (size_t pair = 0; pair < BYTE_PAIRS; pair++) {
        const u32 left = byte_ids[pair / BYTE_VALUES];
        const u32 right = byte_ids[pair % BYTE_VALUES];
        const bool is_pair = left != NO_TOKEN && right != NO_TOKEN;
        WRITABLE(self, u32, byte_ranks)[pair] = is_pair ? pair_rank(&m, left, right) : NO_RANK;
        self->layout.flags |= is_pair ? 0 : FLAG_LACKS_BYTES;
    }
}

static bool merges_to_itself(const model *m, const u8 *text, u32 size, u32 id)
{
    u32 ids[MAX_TOKEN_SIZE];
    if (size <= SHORT_PIECE)
        return merge_short(m, text, size, ids) == 1 && ids[0] == id;
    merge_workspace workspace[MAX_TOKEN_SIZE / MERGE_BLOCK];
    const long_merge merge = long_merge_in(workspace, ids, size);
    long_merge_begin(m, &merge, text);
    long_merge_run(m, &merge, size);
    return ids[0] == id;
}

static void add_word(model_tables *self, const u8 *text, u32 size, u32 id)
{
    word_entry *const words = WRITABLE(self, word_entry, words);
    word_entry entry;
    u32 place = hash_word(text, size, &entry);
    while (words[place & self->layout.word_mask].size_and_id != 0)
        place++;
    entry.size_and_id |= id;
    words[place & self->layout.word_mask] = entry;
}

/* Where pieces are not taken whole by rule, that is still a short cut for those that merge so.
 * Where they are, it is worth finding out only for what is likely to be a run. The words go in by
 * order of id, so that common tokens get the place that they hash to. */
static void fill_words(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    const model m = {self->data, self->layout};
    const bool takes_whole = vocab->flags & FWY_VOCAB_WHOLE_PIECES;
    const u32 *const starts = TABLE(&m, u32, token_starts);
    for (u32 id = 0; id + 1 < vocab->token_starts.count; id++) {
        const u8 *const text = TABLE(&m, u8, token_bytes) + starts[id];
        const u32 size = starts[id + 1] - starts[id];
        if (!build_continues(progress, 1 + size))
            return;
        if (size == 0)
            continue;
        const bool is_likely_run = size <= BOND_AFTER || text[size - BOND_AFTER] >= WIDE_LEAD;
        if ((takes_whole && !is_likely_run) || !merges_to_itself(&m, text, size, id)) {
            set_bit(WRITABLE(self, u32, whole_only), id);
            if (!takes_whole)
                continue;
        }
        add_word(self, text, size, id);
    }
}

/* A token is a word if it is the best path through its own text, and by no close call. */
void fill_unigram_words(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    const model m = {self->data, self->layout};
    const u32 *const starts = TABLE(&m, u32, token_starts);
    u32 ids[FWY_UNIGRAM_MAX_TOKEN_SIZE];
    for (u32 id = 0; id + 1 < vocab->token_starts.count; id++) {
        const u8 *const text = TABLE(&m, u8, token_bytes) + starts[id];
        const u32 size = starts[id + 1] - starts[id];
        if (!build_continues(progress, 1 + 4 * size))
            return;
        if (size > 0 && size <= COUNT_OF(ids) && encode_unigram(&m, text, size, ids) == 1 &&
            (ids[0] & ~ID_STARTS_SPAN) == id)
            add_word(self, text, size, id);
    }
}

void fill_merge_tables(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    fill_merges(self, vocab, progress);
    if (self->layout.flags & FLAG_PLAIN_BYTES && build_continues(progress, 0))
        fill_bytes(self, vocab);
    fill_words(self, vocab, progress);
}

static void add_bond(model_tables *self, const u8 *token, u32 at, u32 size)
{
    const model m = {self->data, self->layout};
    const u32 before = (at >= BOND_BEFORE ? (u32)token[at - 2] << 8 : 0) | token[at - 1];
    u32 after = 0;
    for (u32 i = 0; i < BOND_AFTER && at + i < size; i++)
        after |= (u32)token[at + i] << 8 * i;
    set_bit(WRITABLE(self, u32, bonds), bond_place(&m, before, after));
    if (at < BOND_BEFORE || size - at < BOND_AFTER)
        set_bit(WRITABLE(self, u32, short_bonds), (u32)token[at - 1] << 8 | token[at]);
}

size_t fill_bonds(model_tables *self, const fwy_vocab_header *vocab)
{
    const u32 *const starts = fwy_vocab_data(vocab, vocab->token_starts);
    const u8 *const text = fwy_vocab_data(vocab, vocab->token_bytes);
    size_t count = 0;
    for (u32 id = 0; id + 1 < vocab->token_starts.count; id++) {
        for (u32 at = starts[id] + 1; at < starts[id + 1]; at++) {
            count += text[at] >= WIDE_LEAD;
            if (self && text[at] >= WIDE_LEAD)
                add_bond(self, text + starts[id], at - starts[id], starts[id + 1] - starts[id]);
        }
    }
    return count;
}
