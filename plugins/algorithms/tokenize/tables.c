#include "algorithms/tokenize/tables.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "algorithms/tokenize/bpe.h"
#include "algorithms/tokenize/splitters.h"
#include "support/slot_map.h"

SAME(VARIANT_GREEDY, FWY_TOKENIZE_GREEDY);
SAME(VARIANT_WORDPIECE, FWY_TOKENIZE_WORDPIECE);
SAME(VARIANT_BPE, FWY_TOKENIZE_BPE);
SAME(VARIANT_SPLIT_WORDPIECE, FWY_TOKENIZE_SPLIT_WORDPIECE);
SAME(VARIANT_SPLIT_BPE, FWY_TOKENIZE_SPLIT_BPE);
SAME(VARIANT_UNIGRAM, FWY_TOKENIZE_UNIGRAM);
SAME(FLAG_WHOLE_PIECES, FWY_VOCAB_WHOLE_PIECES);
SAME(FLAG_BYTE_UNITS, FWY_VOCAB_BYTE_UNITS);
SAME(FLAG_MARKS_LAST, FWY_VOCAB_MARKS_LAST);
SAME(FLAG_FUSES_UNKNOWN, FWY_VOCAB_FUSES_UNKNOWN);
SAME(FLAG_MARKS_CLOSE_CALLS, FWY_VOCAB_MARKS_CLOSE_CALLS);
SAME(MARKER, FWY_MARKER);
SAME(MARKER_SIZE, FWY_MARKER_SIZE);
SAME(MARKER_NO_ID, FWY_MARKER_NO_ID);
SAME(ID_STARTS_SPAN, FWY_ID_STARTS_SPAN);
SAME(ID_CLOSE_CALL, FWY_ID_CLOSE_CALL);
SAME(COLUMNS, FWY_COLUMNS);
SAME(COLUMN_END, FWY_COLUMN_END);
SAME(SPLITTER_READS_BYTES, FWY_SPLITTER_READS_BYTES);
SAME(SPLITTER_DROPS_MATCHES, FWY_SPLITTER_DROPS_MATCHES);
SAME(SPLITTER_DROPS_GAPS, FWY_SPLITTER_DROPS_GAPS);
SAME(SPLITTER_JOINS_MATCHES, FWY_SPLITTER_JOINS_MATCHES);
SAME(SPLITTER_JOINS_GAP_BEFORE, FWY_SPLITTER_JOINS_GAP_BEFORE);
SAME(SPLITTER_JOINS_GAP_AFTER, FWY_SPLITTER_JOINS_GAP_AFTER);
SAME(MAX_SPLITTERS, FWY_VOCAB_MAX_SPLITTERS);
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

/* This many bits for each bond make few false ones. */
#define BITS_PER_BOND 24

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

static u32 count_ranks(const fwy_vocab_header *vocab)
{
    const fwy_bpe_merge *const merges = fwy_vocab_data(vocab, vocab->merges);
    u32 count = 0;
    for (u32 i = 0; i < vocab->merges.count; i++)
        count = (u32)max_u64(count, merges[i].rank + 1);
    return count;
}

/* The tables that only the split variants have are empty in the others. */
static fwy_split_header split_header_of(const fwy_vocab_header *vocab)
{
    return fwy_tokenize_is_split(vocab->variant) ? *(const fwy_split_header *)vocab
                                                 : (fwy_split_header){*vocab};
}

static bool lay_out(model_tables *self, const fwy_vocab_header *vocab, const packed_trie *trie)
{
    model_layout *const layout = &self->layout;
    const fwy_split_header split = split_header_of(vocab);
    const size_t has_bytes = (layout->flags & FLAG_PLAIN_BYTES) != 0;
    const size_t has_bonds = layout->bond_shift != 0;
    const size_t may_tie = vocab->variant == FWY_TOKENIZE_SPLIT_BPE;
    const size_t is_unigram = vocab->variant == FWY_TOKENIZE_UNIGRAM;
    const struct {
        u32 *offset;
        size_t size;
        const void *source;
    } tables[] = {
#define COPIED_FROM(table, name, type) \
    {&layout->name, (table).count * sizeof(type), fwy_vocab_data(vocab, table)}
#define COPIED(name, type) COPIED_FROM(vocab->name, name, type)
        {&layout->nodes, trie->slots * sizeof(u32), trie->nodes},
        {&layout->values, trie->slots * sizeof(u32), trie->values},
        {&layout->joined, sizeof trie->joined, trie->joined},
        {&layout->openings, sizeof trie->openings, trie->openings},
        COPIED(char_pages, u16),
        COPIED(chars, u32),
        COPIED(replacements, u8),
        {&layout->byte_ids, has_bytes * BYTE_VALUES * sizeof(u32)},
        {&layout->bonds, (has_bonds << (32 - layout->bond_shift)) / CHAR_BIT},
        {&layout->short_bonds, has_bonds * BYTE_PAIRS / CHAR_BIT},
        {&layout->splitters, sizeof split.splitters, split.splitters},
        COPIED_FROM(split.transitions, transitions, u16),
        COPIED_FROM(split.cuts, cuts, u8),
        COPIED_FROM(split.byte_ids, fallback_ids, u32),
        {&layout->scores, is_unigram * trie->slots * sizeof(double)},
        COPIED(token_starts, u32),
        COPIED(token_bytes, u8),
        {&layout->words, (layout->word_mask + (size_t)1) * sizeof(word_entry)},
        {&layout->merges, (layout->merge_mask + (size_t)1) * sizeof(merge_bucket)},
        {&layout->products, count_ranks(vocab) * sizeof(u32)},
        {&layout->byte_ranks, has_bytes * BYTE_PAIRS * sizeof(u32)},
        {&layout->whole_only, vocab->token_starts.count / CHAR_BIT + sizeof(u32)},
        {&layout->ties, may_tie * vocab->merges.count * sizeof(tied_merge)},
#undef COPIED
#undef COPIED_FROM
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

static bool has_all_byte_tokens(const fwy_vocab_header *vocab, fwy_vocab_table table)
{
    const u32 *const ids = fwy_vocab_data(vocab, table);
    for (u32 i = 0; i < table.count; i++)
        if (ids[i] == NO_TOKEN)
            return false;
    return table.count > 0;
}

/* Works out the flags that are not the ABI's, and whether there are bonds. */
static void study_model(model_layout *layout, const fwy_vocab_header *vocab)
{
    const fwy_split_header split = split_header_of(vocab);
    const u32 flags = vocab->flags;
    const bool is_plain = vocab->variant == FWY_TOKENIZE_BPE ||
                          (vocab->variant == FWY_TOKENIZE_SPLIT_BPE &&
                           flags & FWY_VOCAB_BYTE_UNITS && !(flags & FWY_VOCAB_MARKS_LAST) &&
                           split.byte_ids.count == 0 && vocab->unknown_id == NO_TOKEN);
    const bool units_stand_alone =
        has_all_byte_tokens(vocab, split.byte_ids) ||
        (vocab->unknown_id != NO_TOKEN && !(flags & FWY_VOCAB_FUSES_UNKNOWN));
    const bool has_runs = is_plain || flags & FWY_VOCAB_MARKS_CLOSE_CALLS ||
                          (vocab->variant == FWY_TOKENIZE_SPLIT_BPE && units_stand_alone &&
                           !(flags & FWY_VOCAB_MARKS_LAST));
    const bool cuts_runs =
        has_runs && split.splitter_count == 0 && !(flags & FWY_VOCAB_WHOLE_PIECES);
    layout->splitter_count = split.splitter_count;
    layout->flags = flags | (is_plain ? FLAG_PLAIN_BYTES : 0) | (cuts_runs ? FLAG_CUTS_RUNS : 0) |
                    (split.byte_ids.count > 0 ? FLAG_HAS_FALLBACK : 0);
    if (has_runs)
        layout->bond_shift = leading_zeros(
            power_of_two_above(min_u64((fill_bonds(NULL, vocab) + 64) * BITS_PER_BOND, 2 * MIB)) /
            2);
}

static void fill_scores(model_tables *self, const fwy_vocab_header *vocab, const packed_trie *trie)
{
    const fwy_split_header split = split_header_of(vocab);
    const double *const given = fwy_vocab_data(vocab, split.scores);
    double *const scores = WRITABLE(self, double, scores);
    for (u32 slot = 0; slot < trie->slots; slot++)
        if (trie->nodes[slot] & NODE_IS_TOKEN && trie->values[slot] < split.scores.count)
            scores[slot] = given[trie->values[slot]];
    scores[0] = split.unknown_score;
}

static bool build_from_trie(model_tables *self, const fwy_vocab_header *vocab,
                            const packed_trie *trie, bool wants_words, build_progress *progress)
{
    const bool is_bpe =
        vocab->variant == FWY_TOKENIZE_BPE || vocab->variant == FWY_TOKENIZE_SPLIT_BPE;
    const bool has_words = is_bpe || (wants_words && vocab->variant == FWY_TOKENIZE_UNIGRAM);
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
        .word_mask = power_of_two_above((size_t)2 * has_words * vocab->token_starts.count) - 1,
        .merge_mask = power_of_two_above(vocab->merges.count) - 1,
    };
    study_model(&self->layout, vocab);
    if (!lay_out(self, vocab, trie))
        return false;
    if (vocab->variant != FWY_TOKENIZE_GREEDY)
        self->layout.ascii =
            self->layout.chars + *WRITABLE(self, u16, char_pages) * FWY_CHAR_PAGE * sizeof(u32);
    if (is_bpe)
        fill_merge_tables(self, vocab, progress);
    if (vocab->variant == FWY_TOKENIZE_UNIGRAM)
        fill_scores(self, vocab, trie);
    if (has_words && !is_bpe)
        fill_unigram_words(self, vocab, progress);
    if (self->layout.bond_shift != 0)
        fill_bonds(self, vocab);
    return build_continues(progress, 0);
}

static bool build(model_tables *self, const fwy_vocab_header *vocab, bool wants_words,
                  build_progress *progress)
{
    *self = (model_tables){0};
    packed_trie trie = {0};
    const bool is_built = packed_trie_build(&trie, vocab, progress) &&
                          build_from_trie(self, vocab, &trie, wants_words, progress);
    free(trie.nodes);
    free(trie.values);
    if (!is_built)
        model_tables_free(self);
    return is_built;
}

bool model_tables_build(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    return build(self, vocab, false, progress);
}

bool model_tables_build_with_words(model_tables *self, const fwy_vocab_header *vocab,
                                   build_progress *progress)
{
    return build(self, vocab, true, progress);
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
