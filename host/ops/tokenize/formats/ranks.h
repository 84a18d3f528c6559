/* BPE in tiktoken's manner, which needs no list of merges: a token's id is its rank. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_RANKS_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_RANKS_H

#include "ops/tokenize/draft.h"
#include "ops/tokenize/formats/json_parse.h"

/* Makes the model from the tokens in `decoded`, once the steps are added. */
fwy_status draft_from_ranks(vocab_draft *self, const char *pattern);

/* tekken.c */
bool is_tekken(const json_t *root);
fwy_status read_tekken(vocab_draft *self, const json_t *root);

#endif
