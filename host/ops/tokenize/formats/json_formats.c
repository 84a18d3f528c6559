/* JSON vocabularies. Crayon's are read here; a tokenizer.json or a Tekken file is handed on. */
#include "ops/tokenize/draft.h"

#include <ctype.h>

#include "ops/tokenize/formats/folder.h"
#include "ops/tokenize/formats/hugging_face.h"
#include "ops/tokenize/formats/loose_files.h"
#include "ops/tokenize/formats/ranks.h"

/* A model's settings have at most this many keys. A larger object may hold one as a token. */
#define MAX_SETTINGS 200

static bool is_settings(const json_t *object)
{
    static const char *const keys[] = {"architectures",   "bos_token_id",     "do_lower_case",
                                       "eos_token",       "eos_token_id",     "hidden_size",
                                       "model_type",      "model_max_length", "pad_token_id",
                                       "tokenizer_class", "unk_token",        "vocab_size"};
    for (size_t i = 0; i < COUNT_OF(keys) && json_object_size(object) <= MAX_SETTINGS; i++)
        if (json_object_get(object, keys[i]))
            return true;
    return false;
}

/* Greedy matching over the tokens of another kind of model would not give that model's ids. */
static fwy_status refuse_other_models(const token_list *list)
{
    const size_t prefix = strlen(WORDPIECE_PREFIX);
    bool has_bert_unknown = false;
    bool has_suffix = false;
    for (uint32_t i = 0; i < token_list_count(list); i++) {
        const size_t size = token_list_entries(list)[i].size;
        const uint8_t *const text = list->text.data + token_list_entries(list)[i].offset;
        /* Byte-level BPE spells a space as U+0120, and SentencePiece as U+2581. */
        if (text_equals(text, size, "\u0120the") || text_equals(text, size, "\u2581the"))
            return fail(FWY_BAD_INPUT,
                        "these are the tokens of a BPE or SentencePiece model, "
                        "without its rules: give the model's tokenizer.json, or its folder");
        has_bert_unknown |= text_equals(text, size, "[UNK]");
        has_suffix |= size > prefix && memcmp(text, WORDPIECE_PREFIX, prefix) == 0 &&
                      (isalnum(text[prefix]) || !isascii(text[prefix]));
    }
    if (has_bert_unknown && has_suffix)
        return fail(FWY_BAD_INPUT, "these are the tokens of a WordPiece model: give the model's "
                                   "tokenizer.json or vocab.txt");
    return FWY_OK;
}

static fwy_status read_array(vocab_draft *self, const json_t *tokens)
{
    for (size_t id = 0; id < json_array_size(tokens); id++) {
        const json_t *const item = json_array_get(tokens, id);
        const fwy_status status = json_is_string(item)
                                      ? draft_add(self, FWY_ROOT_TOKENS, json_string_value(item),
                                                  json_string_length(item), (int64_t)id, 0)
                                      : fail(FWY_BAD_INPUT, "it is not a string");
        if (status != FWY_OK)
            return fail_within(status, "item %zu", id);
    }
    return FWY_OK;
}

static fwy_status read_object(vocab_draft *self, json_t *tokens)
{
    if (is_settings(tokens))
        return fail(FWY_BAD_INPUT, "these are a model's settings, not its tokens: give the model's "
                                   "tokenizer.json or vocab.txt");
    const char *text;
    const json_t *id;
    json_object_foreach(tokens, text, id)
    {
        const fwy_status status =
            json_is_integer(id)
                ? draft_add(self, FWY_ROOT_TOKENS, text, strlen(text), json_integer_value(id), 0)
                : fail(FWY_BAD_INPUT, "its id is not an integer");
        if (status != FWY_OK)
            return fail_within(status, "token \"%.40s\"", text);
    }
    return FWY_OK;
}

fwy_status read_json_vocab(vocab_draft *self, const char *text, size_t size)
{
    json_auto_t *root = NULL;
    TRY(parse_vocab_json(self->name, text, size, &root, &self->has_nul_stand_ins));
    if (has_merges_beside(self))
        return read_loose_bpe(self, root);
    if (is_tekken(root))
        return read_tekken(self, root);
    const bool is_tokenizer = json_is_object(json_object_get(root, "model"));
    TRY(is_tokenizer ? draft_accept_options(self, "a tokenizer.json", 0)
                     : draft_begin_greedy(self, "a JSON list of tokens"));
    json_t *tokens = json_object_get(root, "vocab");
    if (!json_is_object(tokens) && !json_is_array(tokens))
        tokens = root;

    fwy_status status;
    if (is_tokenizer)
        status = read_tokenizer_json(self, root, (json_text){text, text + size});
    else
        status = json_is_array(tokens) ? read_array(self, tokens) : read_object(self, tokens);
    if (status == FWY_OK && !is_tokenizer && !self->options.token_list)
        status = refuse_other_models(&self->roots[FWY_ROOT_TOKENS]);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}
