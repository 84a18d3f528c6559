#ifndef FALLWAY_OPS_TOKENIZE_VOCAB_H
#define FALLWAY_OPS_TOKENIZE_VOCAB_H

#include <pthread.h>
#include <stdatomic.h>

#include "memory/blob.h"
#include "ops/tokenize/token_list.h"

#define VOCAB_REFUSAL_SIZE 200

struct fwy_vocab {
    atomic_size_t references;
    blob *blob;
    uint32_t id_count;

    bool needs_nfc;
    bool special_is_text; /* by default */
    /* This says why special tokens cannot be allowed. It is empty if they can. */
    char special_refusal[VOCAB_REFUSAL_SIZE];

    /* These are for greedy vocabularies. coverage.h explains the first, and crayon.c the second. */
    bool refuses_uncovered_bytes;
    bool has_crayon_unknown_id;

    bool cleans_up_spaces;     /* WordPiece decodes with no space before "," or "n't" */
    pthread_mutex_t lock;      /* guards the making of `decode_table` */
    decode_table decode_table; /* for a .dat, made on first use */
};

static inline const fwy_vocab_header *vocab_header(const fwy_vocab *self)
{
    return blob_data(self->blob);
}

/* Keeps it open until a matching fwy_vocab_close. */
fwy_vocab *vocab_retain(const fwy_vocab *self);

fwy_status vocab_decode_table(const fwy_vocab *self, const decode_table **result);

typedef struct trie_match {
    size_t size; /* 0 if no token matches */
    uint32_t value;
} trie_match;

/* trie.c: finds the longest token under `root` that the text begins with. */
trie_match trie_longest_match(const fwy_vocab_header *header, fwy_vocab_root root,
                              const uint8_t *text, size_t size);

/* crayon.c: lists the tokens of a greedy vocabulary's trie. */
fwy_status list_trie_tokens(const fwy_vocab_header *header, token_list *list);

#endif
