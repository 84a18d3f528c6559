/* What a model's folder says of a tokenizer whose own file has only tokens. transformers keeps the
 * rules of such a tokenizer in its code, under the name of a class. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_MODEL_SETTINGS_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_MODEL_SETTINGS_H

#include "ops/tokenize/draft.h"
#include "ops/tokenize/formats/json_parse.h"

/* Each is a bit, so that a reader can say which it takes. */
typedef enum model_family {
    FAMILY_BERT = 1 << 0,
    FAMILY_MPNET = 1 << 1,
    FAMILY_GPT2 = 1 << 2,
    FAMILY_ROBERTA = 1 << 3,
    FAMILY_CLIP = 1 << 4,
    FAMILY_QWEN2 = 1 << 5,
    FAMILY_LLAMA = 1 << 6,
    FAMILY_T5 = 1 << 7,
    FAMILY_PLAIN = 1 << 8 /* SentencePiece's ids, with nothing added */
} model_family;

#define BPE_FAMILIES (FAMILY_GPT2 | FAMILY_ROBERTA | FAMILY_CLIP | FAMILY_QWEN2)

typedef struct model_settings {
    model_family family;
    json_t *config; /* tokenizer_config.json, with the special tokens and the family's defaults */
    json_t *added;  /* as the "added_tokens" of a tokenizer.json */
} model_settings;

/* It is bad input if the folder names a class that is not of the `accepted` families. If it names
 * none, the family is `otherwise`. Free the settings even after a failure. */
fwy_status read_model_settings(vocab_draft *draft, unsigned accepted, model_family otherwise,
                               model_settings *self);

void model_settings_free(model_settings *self);

/* A token is a string, or an object with a content. Returns "" if there is none. */
static inline const char *token_of(const json_t *config, const char *key)
{
    return string_of(member(config, key), "content", string_of(config, key, ""));
}

#endif
