#include "ops/tokenize/formats/ranks.h"

/* tiktoken joins any two neighbours that make a token, so each way to split a token into two others
 * is a merge. */
static fwy_status add_token(vocab_draft *self, const token_index *index, token_entry whole)
{
    const uint8_t *const text = index->list->text.data + whole.offset;
    for (uint32_t cut = 1; cut < whole.size; cut++) {
        fwy_bpe_merge merge = {token_index_find(index, text, cut), FWY_NO_TOKEN, whole.value,
                               whole.value};
        if (merge.left != FWY_NO_TOKEN)
            merge.right = token_index_find(index, text + cut, whole.size - cut);
        if (merge.right != FWY_NO_TOKEN)
            TRY(bytes_append(&self->merges, &merge, sizeof merge));
    }
    return draft_add_model_token(self, text, whole.size, whole.value, FWY_ROOT_TOKENS);
}

fwy_status draft_from_ranks(vocab_draft *self, const char *pattern)
{
    self->is_byte_level = true;
    self->vocab->special_is_text = true;
    self->header.variant = FWY_TOKENIZE_SPLIT_BPE;
    self->header.flags = FWY_VOCAB_WHOLE_PIECES | FWY_VOCAB_BYTE_UNITS;
    self->header.unknown_id = FWY_NO_TOKEN;
    TRY(draft_add_splitter(self, pattern, SYNTAX_RUST, FWY_SPLITTER_DROPS_GAPS));
    TRY(draft_try_built_in_bpe(self));

    SCOPED(token_index_free) token_index index = {0};
    TRY(token_index_build(&index, &self->decoded));
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        if (token_index_find(&index, &(uint8_t){byte}, 1) == FWY_NO_TOKEN)
            return fail(FWY_BAD_INPUT, "byte 0x%02x has no token", byte);
    for (uint32_t i = 0; i < token_list_count(&self->decoded); i++)
        TRY(add_token(self, &index, token_list_entries(&self->decoded)[i]));
    return FWY_OK;
}
