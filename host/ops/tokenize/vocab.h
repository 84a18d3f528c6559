#ifndef FALLWAY_OPS_TOKENIZE_VOCAB_H
#define FALLWAY_OPS_TOKENIZE_VOCAB_H

#include <pthread.h>
#include <stdatomic.h>

#include "memory/blob.h"
#include "ops/tokenize/text_rules.h"

/* What there is to know of a token beside its bytes. */
enum {
    TOKEN_IS_SPECIAL = 1 << 0,
    TOKEN_IS_SILENT = 1 << 1, /* it decodes to nothing */

    /* How an added token matches. */
    TOKEN_IS_NORMALIZED = 1 << 2,
    TOKEN_IS_SINGLE_WORD = 1 << 3,
    TOKEN_STRIPS_LEFT = 1 << 4,
    TOKEN_STRIPS_RIGHT = 1 << 5
};

/* No Unigram score that sentencepiece adds up is further from 0. */
#define MAX_UNIGRAM_SCORE 120

#define MARK_SIZE 16

/* How tokens become text. Zeroed, it puts their bytes end to end. */
typedef struct decoding_rules {
    bool separates_tokens;        /* with spaces */
    char prefix[MARK_SIZE];       /* marks a token that joins the one before */
    bool cleans_up_spaces;        /* there is none before "," or "n't" */
    char suffix[MARK_SIZE];       /* marks a token that ends a word */
    char space_mark[MARK_SIZE];   /* stands for a space */
    bool reads_byte_tokens;       /* such as <0x0A> */
    bool drops_first_marks;       /* the first token's space marks stand for nothing */
    uint32_t leading_spaces;      /* up to this many are dropped from the start of the text */
    char unknown_text[MARK_SIZE]; /* if not empty, what unknown_id decodes to */
} decoding_rules;

/* A template is a list of ids, and of these two. */
#define TEMPLATE_FIRST (FWY_NO_TOKEN - 1)
#define TEMPLATE_SECOND FWY_NO_TOKEN

typedef struct template_item {
    uint32_t id;
    uint32_t type_id;
} template_item;

/* What makes a model's input from ids. */
typedef struct input_rules {
    bytes templates[2];  /* template_item: for one text and for a pair; empty ones add nothing */
    uint32_t max_length; /* 0 if the files give none */
    uint32_t pad_id;     /* or FWY_NO_TOKEN */
    uint32_t pad_type_id;
    bool pads_left;
    bool truncates_left;

    bool trims_offsets;     /* they leave out a token's spaces */
    bool keeps_first_space; /* but not one space at the start of the text */
    bool offsets_touch;     /* each token ends where the next starts */
} input_rules;

struct fwy_vocab {
    atomic_size_t references;
    blob *blob;
    uint32_t id_count;
    uint64_t digest; /* of its files and options */

    /* The variants of plugin/tokenize.h have these rules built in, but for NFC. They need them only
     * for offsets, and compile them then. */
    text_rules rules;
    bool has_compiled_rules;
    bool needs_nfc;
    bool special_is_text; /* by default */
    uint32_t prefix_size; /* WordPiece: of the "##" in a token */

    bytes traits; /* uint8_t for each id, as far as any has some */
    decoding_rules decoding;
    input_rules input;

    /* These are for greedy vocabularies. coverage.h explains the first, and crayon.c the second. */
    bool refuses_uncovered_bytes;
    bool has_crayon_unknown_id;

    pthread_mutex_t lock;            /* guards what is made on first use */
    decode_table decode_table;       /* for a .dat, made on first use */
    blob *anchor_rules[STAGE_COUNT]; /* see anchors.h */
};

static inline const fwy_vocab_header *vocab_header(const fwy_vocab *self)
{
    return blob_data(self->blob);
}

static inline uint32_t vocab_traits(const fwy_vocab *self, uint32_t id)
{
    return id < self->traits.size ? self->traits.data[id] : 0;
}

/* Any thread may call it, any number of times. */
fwy_status vocab_compile_rules(const fwy_vocab *self);

/* Keeps it open until a matching fwy_vocab_close. */
fwy_vocab *vocab_retain(const fwy_vocab *self);

fwy_status vocab_decode_table(const fwy_vocab *self, const decode_table **result);

/* Returns FWY_NO_TOKEN if its decode table, which must have been made, has no such token. */
uint32_t vocab_find(const fwy_vocab *self, const void *token, size_t size);

fwy_tokenizer tokenizer_of_variant(uint32_t variant);

typedef struct trie_match {
    size_t size; /* 0 if no token matches */
    uint32_t value;
} trie_match;

/* Returns the slot that a byte leads to, and sets *value to the token there. Either may be
 * FWY_NO_TOKEN. */
static inline uint32_t trie_follow(const fwy_vocab_header *header, uint32_t slot, uint8_t byte,
                                   uint32_t *value)
{
    const uint32_t *const base = fwy_vocab_data(header, header->base);
    const uint32_t *const check = fwy_vocab_data(header, header->check);
    const uint32_t *const values = fwy_vocab_data(header, header->values);
    const uint32_t child = base[slot] + byte;
    const bool exists = child < header->check.count && check[child] == slot;
    *value = exists ? values[child] : FWY_NO_TOKEN;
    return exists ? child : FWY_NO_TOKEN;
}

/* trie.c: finds the longest token under `root` that the text begins with. */
trie_match trie_longest_match(const fwy_vocab_header *header, fwy_vocab_root root,
                              const uint8_t *text, size_t size);

/* crayon.c: lists the tokens of a greedy vocabulary's trie. */
fwy_status list_trie_tokens(const fwy_vocab_header *header, token_list *list);

#endif
