/* Makes a model from a vocabulary, and lets C read the headers that kernels share. */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_TABLES_H
#define FALLWAY_ALGORITHMS_TOKENIZE_TABLES_H

#include <fallway/plugin/tokenize_split.h>
#include <math.h>

#include "common/build_progress.h"
#include "support/util.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define GLOBAL
#define FUNCTION static inline
#define leading_zeros(word) ((u32)__builtin_clz(word))
#define trailing_zeros(word) ((u32)__builtin_ctz(word))

#include "algorithms/tokenize/model.h"

/* For a constant that a kernel repeats. */
#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours " differs from the ABI")

typedef struct model_tables {
    u8 *data; /* all the tables */
    size_t size;
    model_layout layout;
    bool has_plain_added; /* an added token that is not special */
} model_tables;

/* False if memory runs out or `progress`, which may be NULL, cancels the build. */
bool model_tables_build(model_tables *self, const fwy_vocab_header *vocab,
                        build_progress *progress);
/* The same, but a Unigram model gets `words` too, for a backend that remembers no words itself. */
bool model_tables_build_with_words(model_tables *self, const fwy_vocab_header *vocab,
                                   build_progress *progress);
void model_tables_free(model_tables *self);

/* The layout for a job with these fwy_tokenize_params.flags. */
model_layout model_layout_for(const model_tables *self, uint64_t flags);

/* Zeroed memory for a table that is read at random: in huge pages, if it is large and the system
 * has them. NULL if memory runs out. */
void *table_memory(size_t size);
void table_memory_free(void *memory, size_t size);

#define BYTE_PAIRS ((size_t)256 * 256)
#define WRITABLE(self, type, name) ((type *)((self)->data + (self)->layout.name))

/* merge_tables.c: these fill in the tables of BPE, the words and the bonds. With no `self`, the
 * last only counts. */
void fill_merge_tables(model_tables *self, const fwy_vocab_header *vocab, build_progress *progress);
void fill_unigram_words(model_tables *self, const fwy_vocab_header *vocab,
                        build_progress *progress);
size_t fill_bonds(model_tables *self, const fwy_vocab_header *vocab);

#define NIBBLE_VALUES 16
#define OPENING_SIZE (4 * NIBBLE_VALUES)

/* packed_trie.c: the trie in the form that model.h describes. */
typedef struct packed_trie {
    u32 *nodes;
    u32 *values;
    u32 slots;
    u32 roots[FWY_ROOT_COUNT];
    u32 joined[256 * 256 / 32];
    /* For early and late added tokens, four tables: the low and the high nibble of a first byte,
     * and of a second. Each token sets one bit, the same in all four, at its nibbles. */
    u8 openings[2][OPENING_SIZE];
    bool has_plain_added;
} packed_trie;

/* `self` starts zeroed. Returns false if memory runs out or the build is cancelled. Free `nodes`
 * and `values` either way. */
bool packed_trie_build(packed_trie *self, const fwy_vocab_header *vocab, build_progress *progress);

#endif
