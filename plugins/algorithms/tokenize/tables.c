#include "algorithms/tokenize/tables.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "algorithms/tokenize/bpe.h"
#include "support/slot_map.h"

#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours " differs from the ABI")
SAME(VARIANT_GREEDY, FWY_TOKENIZE_GREEDY);
SAME(VARIANT_WORDPIECE, FWY_TOKENIZE_WORDPIECE);
SAME(VARIANT_BPE, FWY_TOKENIZE_BPE);
SAME(KIND_OTHER, FWY_CHAR_OTHER);
SAME(KIND_SPACE, FWY_CHAR_SPACE);
SAME(KIND_IGNORED, FWY_CHAR_IGNORED);
SAME(KIND_ALONE, FWY_CHAR_ALONE);
SAME(KIND_NEWLINE, FWY_CHAR_NEWLINE);
SAME(KIND_NUMBER, FWY_CHAR_NUMBER);
SAME(KIND_MARK, FWY_CHAR_MARK);
SAME(KIND_UPPER, FWY_CHAR_UPPER);
SAME(KIND_LOWER, FWY_CHAR_LOWER);
SAME(KIND_CASELESS, FWY_CHAR_CASELESS);
SAME(SPLIT_R50K, FWY_SPLIT_R50K);
SAME(SPLIT_CL100K, FWY_SPLIT_CL100K);
SAME(SPLIT_LLAMA3, FWY_SPLIT_LLAMA3);
SAME(SPLIT_QWEN, FWY_SPLIT_QWEN);
SAME(SPLIT_O200K, FWY_SPLIT_O200K);
SAME(NO_TOKEN, FWY_NO_TOKEN);
SAME(ID_MASK, FWY_VOCAB_MAX_IDS);
SAME(NO_RANK, FWY_VOCAB_MAX_RANKS);
SAME(TOKEN_SPECIAL, FWY_TOKEN_SPECIAL);
SAME(TOKEN_EATS_SPACE, FWY_TOKEN_EATS_SPACE);
SAME(MAX_TOKEN_SIZE, FWY_VOCAB_MAX_TOKEN_SIZE);
SAME(MAX_WORD_CHARS, FWY_VOCAB_MAX_WORD_CHARS);

#define TABLE_ALIGNMENT 64
#define HUGE_PAGE (2 * MIB)
#define BYTE_PAIRS ((size_t)BYTE_VALUES * BYTE_VALUES)

#define WRITABLE(self, type, name) ((type *)((self)->data + (self)->layout.name))

static size_t mapped_size(size_t size)
{
    return size < HUGE_PAGE / 4 ? size : round_up(size, HUGE_PAGE);
}

void *table_memory(size_t size)
{
    void *const memory =
        mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, mapped_size(size), MADV_HUGEPAGE);
    return memory;
}

void table_memory_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, mapped_size(size));
}

static u32 power_of_two_above(size_t count)
{
    u32 power = 1;
    while (power <= count)
        power *= 2;
    return power;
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
    WRITABLE(self, u32, products)[merge.rank] = merge.joined;
}

static void fill_merges(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    const u32 *const starts = fwy_vocab_data(vocab, vocab->token_starts);
    const u8 *const text = fwy_vocab_data(vocab, vocab->token_bytes);
    u32 *const byte_ids = WRITABLE(self, u32, byte_ids);
    u32 *const byte_ranks = WRITABLE(self, u32, byte_ranks);
    memset(byte_ids, (u8)NO_TOKEN, BYTE_VALUES * sizeof *byte_ids);
    for (u32 id = 0; id + 1 < vocab->token_starts.count; id++)
        if (starts[id + 1] - starts[id] == 1)
            byte_ids[text[starts[id]]] = id;
    for (size_t pair = 0; pair < BYTE_PAIRS; pair++)
        byte_ranks[pair] = NO_RANK;

    memset(WRITABLE(self, merge_bucket, merges), (u8)NO_MERGE,
           (self->layout.merge_mask + (size_t)1) * sizeof(merge_bucket));
    const fwy_bpe_merge *const merges = fwy_vocab_data(vocab, vocab->merges);
    for (const fwy_bpe_merge *merge = merges; merge < merges + vocab->merges.count; merge++) {
        if (!build_continues(progress, 4))
            return;
        add_merge(self, *merge);
        const u32 distance = merge->joined - merge->rank;
        self->layout.first_product =
            merge == merges || distance == self->layout.first_product ? distance : NO_TOKEN;
        const u8 *const joined = text + starts[merge->joined];
        if (starts[merge->joined + 1] - starts[merge->joined] == 2)
            byte_ranks[joined[0] * BYTE_VALUES + joined[1]] = merge->rank;
    }
}

/* Where pieces are not taken whole by rule, it is still a short cut for those that merge so. */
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

/* In order of id, so that common tokens get the place that they hash to. */
static void fill_words(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    const model m = {self->data, self->layout};
    const u32 *const starts = TABLE(&m, u32, token_starts);
    word_entry *const words = WRITABLE(self, word_entry, words);
    for (u32 id = 0; id + 1 < vocab->token_starts.count; id++) {
        const u8 *const text = TABLE(&m, u8, token_bytes) + starts[id];
        const u32 size = starts[id + 1] - starts[id];
        if (!build_continues(progress, 1 + size))
            return;
        if (size == 0 ||
            !(vocab->flags & FWY_VOCAB_WHOLE_PIECES || merges_to_itself(&m, text, size, id)))
            continue;
        word_entry entry;
        u32 place = hash_word(text, size, &entry);
        while (words[place & m.layout.word_mask].size_and_id != 0)
            place++;
        entry.size_and_id |= id;
        words[place & m.layout.word_mask] = entry;
    }
}

static u32 count_ranks(const fwy_vocab_header *vocab)
{
    const fwy_bpe_merge *const merges = fwy_vocab_data(vocab, vocab->merges);
    u32 count = 0;
    for (u32 i = 0; i < vocab->merges.count; i++)
        count = (u32)max_u64(count, merges[i].rank + 1);
    return count;
}

static bool lay_out(model_tables *self, const fwy_vocab_header *vocab, const packed_trie *trie)
{
    model_layout *const layout = &self->layout;
    const size_t is_bpe = vocab->variant == FWY_TOKENIZE_BPE;
    const struct {
        u32 *offset;
        size_t size;
        const void *source;
    } tables[] = {
#define COPIED(name, type) \
    {&layout->name, vocab->name.count * sizeof(type), fwy_vocab_data(vocab, vocab->name)}
        {&layout->nodes, trie->slots * sizeof(u32), trie->nodes},
        {&layout->values, trie->slots * sizeof(u32), trie->values},
        {&layout->joined, sizeof trie->joined, trie->joined},
        {&layout->openings, sizeof trie->openings, trie->openings},
        COPIED(char_pages, u16),
        COPIED(chars, u32),
        COPIED(replacements, u8),
        COPIED(token_starts, u32),
        COPIED(token_bytes, u8),
        {&layout->words, (layout->word_mask + (size_t)1) * sizeof(word_entry)},
        {&layout->merges, (layout->merge_mask + (size_t)1) * sizeof(merge_bucket)},
        {&layout->products, count_ranks(vocab) * sizeof(u32)},
        {&layout->byte_ids, is_bpe * BYTE_VALUES * sizeof(u32)},
        {&layout->byte_ranks, is_bpe * BYTE_PAIRS * sizeof(u32)},
#undef COPIED
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        *tables[i].offset = (u32)self->size;
        self->size += round_up(tables[i].size, TABLE_ALIGNMENT);
    }
    self->data = table_memory(self->size);
    for (size_t i = 0; i < COUNT_OF(tables) && self->data; i++)
        if (tables[i].source)
            memcpy(self->data + *tables[i].offset, tables[i].source, tables[i].size);
    return self->data;
}

static bool build_from_trie(model_tables *self, const fwy_vocab_header *vocab,
                            const packed_trie *trie, build_progress *progress)
{
    self->has_plain_added = trie->has_plain_added;
    self->layout = (model_layout){
        .unknown_id = vocab->unknown_id,
        .longest = vocab->longest,
        .max_word_chars = vocab->max_word_chars,
        .split = vocab->split,
        .token_root = trie->roots[FWY_ROOT_TOKENS],
        .suffix_root = trie->roots[FWY_ROOT_SUFFIXES],
        .added_root = trie->roots[FWY_ROOT_ADDED],
        .late_root = trie->roots[FWY_ROOT_ADDED_LATE],
        .word_mask = power_of_two_above((size_t)2 * vocab->token_starts.count) - 1,
        .merge_mask = power_of_two_above(vocab->merges.count) - 1,
    };
    if (!lay_out(self, vocab, trie))
        return false;
    if (vocab->variant != FWY_TOKENIZE_GREEDY)
        self->layout.ascii =
            self->layout.chars + *WRITABLE(self, u16, char_pages) * FWY_CHAR_PAGE * sizeof(u32);
    if (vocab->variant == FWY_TOKENIZE_BPE) {
        fill_merges(self, vocab, progress);
        fill_words(self, vocab, progress);
    }
    return build_continues(progress, 0);
}

bool model_tables_build(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    *self = (model_tables){0};
    packed_trie trie = {0};
    const bool is_built =
        packed_trie_build(&trie, vocab, progress) && build_from_trie(self, vocab, &trie, progress);
    free(trie.nodes);
    free(trie.values);
    if (!is_built)
        model_tables_free(self);
    return is_built;
}

void model_tables_free(model_tables *self)
{
    table_memory_free(self->data, self->size);
    self->data = NULL;
}

model_layout model_layout_for(const model_tables *self, uint64_t flags)
{
    model_layout layout = self->layout;
    layout.special_is_text = (flags & FWY_TOKENIZE_SPECIAL_AS_TEXT) != 0;
    if (layout.special_is_text && !self->has_plain_added)
        layout.added_root = layout.late_root = 0;
    return layout;
}
