/* Folders that have no tokenizer.json, but the parts of one in several files. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_LOOSE_FILES_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_LOOSE_FILES_H

#include "ops/tokenize/formats/model_settings.h"
#include "ops/tokenize/formats/vocab_lines.h"

/* `tokens` is the folder's vocab.json, which has a merges.txt beside it. */
fwy_status read_loose_bpe(vocab_draft *self, json_t *tokens);

/* For a vocab.txt that has more than BERT's own special tokens. */
fwy_status read_loose_wordpiece(vocab_draft *self, const model_settings *settings, bert_rules rules,
                                json_t *tokens);

#endif
