/* The parts of the reader of Hugging Face's tokenizer.json, as tokenizers 0.23 and 1.0 save it.
 * Each part of the file is either honoured exactly or refused by name. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_HUGGING_FACE_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_HUGGING_FACE_H

#include "ops/tokenize/draft.h"
#include "ops/tokenize/formats/json_parse.h"
#include "ops/tokenize/formats/json_scores.h"

/* Sequences within sequences go no deeper. */
#define MAX_NESTING 8

static inline const char *type_of(const json_t *part)
{
    return string_of(part, "type", "(none)");
}

static inline bool has_type(const json_t *part, const char *type)
{
    return strcmp(type_of(part), type) == 0;
}

/* tokenizer_json.c */
fwy_status read_tokenizer_json(vocab_draft *self, const json_t *root, json_text text);

/* Calls `read` on each step of a part, which may be NULL, one step or a Sequence with a `list_key`.
 */
typedef fwy_status step_reader(void *context, const json_t *step);
fwy_status read_each_step(const json_t *part, const char *list_key, step_reader *read,
                          void *context);

/* json_steps.c: reads the normalisers and pre-tokenizers. With `may_swap`, a space can stand for
 * METASPACE in the model, which saves rewriting the text. */
fwy_status read_json_steps(vocab_draft *self, const json_t *root, bool may_swap);

/* Reads "prepend_scheme" or its older and newer forms, as PREFIX_* or 0. */
fwy_status read_prefix_scheme(const json_t *metaspace, uint32_t *flags);

bert_rules read_bert_rules(const json_t *normalizer);

/* Copies a mark such as "##" into an array of decoding_rules. */
fwy_status read_mark(char mark[MARK_SIZE], const char *text);

/* json_output.c: reads the post-processor, the decoder, and the saved truncation and padding. */
fwy_status read_json_output(vocab_draft *self, const json_t *root);

#endif
