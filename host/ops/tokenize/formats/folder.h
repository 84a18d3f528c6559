/* A model's folder, as Hugging Face lays it out. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_FOLDER_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_FOLDER_H

#include <limits.h>

#include "ops/tokenize/draft.h"
#include "ops/tokenize/formats/json_parse.h"

#define CONFIG_NAME "tokenizer_config.json"
#define MERGES_NAME "merges.txt"

/* Finds the file that holds its tokenizer. */
fwy_status folder_find_vocab(const char *folder, char path[PATH_MAX]);

/* These read another file of the draft's folder, without any byte-order mark, and fold it into the
 * digest. If there is no such file, the second leaves *root alone. */
fwy_status read_text_beside(vocab_draft *self, const char *name, bytes *text);
fwy_status read_json_beside(vocab_draft *self, const char *name, json_t **root);

/* Whether the caller named a folder, and the draft's file is its vocab.json. */
bool has_merges_beside(const vocab_draft *self);

/* Gives a finished vocabulary the limits, the padding and any template of its settings. */
fwy_status apply_tokenizer_config(vocab_draft *self);

#endif
