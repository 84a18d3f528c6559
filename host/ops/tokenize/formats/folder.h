/* A model's folder, as Hugging Face lays it out. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_FOLDER_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_FOLDER_H

#include <limits.h>

#include "ops/tokenize/draft.h"
#include "ops/tokenize/formats/json_parse.h"

/* Finds the file that holds its tokenizer. */
fwy_status folder_find_vocab(const char *folder, char path[PATH_MAX]);

/* Reads the tokenizer_config.json beside the draft's file. Without one it leaves *config alone. */
fwy_status read_tokenizer_config(vocab_draft *self, json_t **config);

/* Gives a finished vocabulary the limits, the padding and any template of that file. */
fwy_status apply_tokenizer_config(vocab_draft *self);

#endif
