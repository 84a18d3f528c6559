/* BPE from a list of tokens and a list of pairs of them, both spelt as Hugging Face spells them. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_SPELLED_BPE_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_SPELLED_BPE_H

#include "ops/tokenize/draft.h"

/* Give it all the tokens, then all the merges in order of rank, and then finish it. */
typedef struct spelled_bpe {
    vocab_draft *draft; /* with its variant, flags and unknown_id set */
    const char *suffix; /* of a word's last token; may be empty */
    bool has_byte_tokens;

    token_list spellings;
    token_index index;
    bytes scratch;
} spelled_bpe;

fwy_status spelled_bpe_add_token(spelled_bpe *self, const char *text, size_t size, int64_t id);

/* `text` is the two tokens end to end. */
fwy_status spelled_bpe_add_merge(spelled_bpe *self, const char *text, size_t left_size,
                                 size_t size);

void spelled_bpe_finish(spelled_bpe *self);
void spelled_bpe_free(spelled_bpe *self);

#endif
