/* JSON vocabularies. Crayon's are read here; a tokenizer.json is handed on. */
#include "tokenize/draft.h"

#include <errno.h>
#include <jansson.h>

/* " the", as byte-level BPE spells it. Greedy matching would give other ids than that model's. */
#define BYTE_LEVEL_THE "\xc4\xa0the"

static fwy_status read_array(draft *self, const json_t *tokens)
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

static fwy_status read_object(draft *self, json_t *tokens)
{
    if (json_object_get(tokens, BYTE_LEVEL_THE) && !self->options.token_list)
        return fail(FWY_BAD_INPUT, "this is the vocab.json of a BPE model, which lacks its merges: "
                                   "give the model's tokenizer.json");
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

static fwy_status read_document(draft *self, json_t *root)
{
    const bool is_tokenizer = json_is_object(json_object_get(root, "model"));
    TRY(is_tokenizer ? draft_accept_options(self, "a tokenizer.json", 0)
                     : draft_begin_greedy(self, "a JSON list of tokens"));
    json_t *tokens = json_object_get(root, "vocab");
    if (!json_is_object(tokens) && !json_is_array(tokens))
        tokens = root;

    fwy_status status;
    if (is_tokenizer)
        status = read_tokenizer_json(self, root);
    else
        status = json_is_array(tokens) ? read_array(self, tokens) : read_object(self, tokens);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}

fwy_status read_json_vocab(draft *self, const char *text, size_t size)
{
    json_error_t error;
    errno = 0;
    json_t *const root = json_loadb(text, size, JSON_ALLOW_NUL, &error);
    /* Jansson reports most failed allocations as bad syntax. */
    if (!root && errno == ENOMEM)
        return fail_no_memory();
    if (!root)
        return fail(FWY_BAD_INPUT, "%s:%d:%d: %s", self->name, error.line, error.column,
                    error.text);
    const fwy_status status = read_document(self, root);
    json_decref(root);
    return status;
}
