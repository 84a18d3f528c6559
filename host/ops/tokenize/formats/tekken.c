/* Mistral's Tekken: ranks in JSON. The special tokens take the first ids, and never match text. */
#include "ops/tokenize/formats/ranks.h"

#include <stdio.h>

#include "ops/tokenize/formats/base64.h"

#define START_ID 1

/* Those of the files that list none. */
static const char *const early_special_tokens[] = {"<unk>",
                                                   "<s>",
                                                   "</s>",
                                                   "[INST]",
                                                   "[/INST]",
                                                   "[AVAILABLE_TOOLS]",
                                                   "[/AVAILABLE_TOOLS]",
                                                   "[TOOL_RESULTS]",
                                                   "[/TOOL_RESULTS]",
                                                   "[TOOL_CALLS]",
                                                   "[IMG]",
                                                   "<pad>",
                                                   "[IMG_BREAK]",
                                                   "[IMG_END]",
                                                   "[PREFIX]",
                                                   "[MIDDLE]",
                                                   "[SUFFIX]",
                                                   "[SYSTEM_PROMPT]",
                                                   "[/SYSTEM_PROMPT]",
                                                   "[TOOL_CONTENT]"};

bool is_tekken(const json_t *root)
{
    return json_is_array(member(root, "vocab")) && member(member(root, "config"), "pattern");
}

static fwy_status read_rank(vocab_draft *self, const json_t *entry, json_int_t rank, int64_t id)
{
    const char *const text = string_of(entry, "token_bytes", "");
    uint8_t token[FWY_VOCAB_MAX_TOKEN_SIZE + 1];
    size_t size;
    if (integer_of(entry, "rank", -1) != rank || !*text ||
        !decode_base64(text, strlen(text), token, sizeof token, &size))
        return fail(FWY_BAD_INPUT, "rank %" JSON_INTEGER_FORMAT " is missing or damaged", rank);
    return token_list_add(&self->decoded, token, size, id, 0);
}

static fwy_status add_special_token(vocab_draft *self, const json_t *listed, uint32_t id)
{
    char numbered[sizeof "<SPECIAL_4294967295>"];
    (void)snprintf(numbered, sizeof numbered, "<SPECIAL_%u>", id);
    const char *const text = string_of(
        json_array_get(listed, id), "token_str",
        !listed && id < COUNT_OF(early_special_tokens) ? early_special_tokens[id] : numbered);
    TRY(token_list_add(&self->decoded, text, strlen(text), id, 0));
    return draft_set_traits(self, id, TOKEN_IS_SPECIAL);
}

static fwy_status read_tokens(vocab_draft *self, const json_t *root)
{
    const json_t *const config = member(root, "config");
    const json_int_t id_count = integer_of(config, "default_vocab_size", 0);
    const json_int_t special_count = integer_of(config, "default_num_special_tokens", -1);
    if (special_count <= START_ID || id_count <= special_count || id_count > FWY_VOCAB_MAX_IDS)
        return fail(FWY_BAD_INPUT, "its config does not say how many tokens it has");
    for (json_int_t rank = 0; rank < id_count - special_count; rank++)
        TRY(read_rank(self, json_array_get(member(root, "vocab"), (size_t)rank), rank,
                      special_count + rank));
    TRY(draft_from_ranks(self, string_of(config, "pattern", "")));
    for (uint32_t id = 0; id < special_count; id++)
        TRY(add_special_token(self, member(root, "special_tokens"), id));
    return draft_set_templates(self, START_ID, FWY_NO_TOKEN, START_ID, 1);
}

fwy_status read_tekken(vocab_draft *self, const json_t *root)
{
    TRY(draft_accept_options(self, "a Tekken file", 0));
    const fwy_status status = read_tokens(self, root);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}
