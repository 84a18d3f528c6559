#include "ops/tokenize/formats/spelled_bpe.h"

#include <stdlib.h>

fwy_status spelled_bpe_add_token(spelled_bpe *self, const char *text, size_t size, int64_t id)
{
    vocab_draft *const draft = self->draft;
    bytes *const form = &self->scratch;
    TRY(draft_match_form(draft, text, size, form));
    const bool is_bytes = draft->is_byte_level && form->size > 0;
    TRY(token_list_add(&draft->decoded, is_bytes ? (const char *)form->data : text,
                       is_bytes ? form->size : size, id, 0));
    if (form->size == 0)
        return FWY_OK;
    TRY(token_list_add(&self->spellings, text, size, id, 0));

    const int byte = self->has_byte_tokens ? spelled_byte(text, size) : -1;
    if (byte >= 0)
        TRY(draft_add_byte_token(draft, (uint8_t)byte, (uint32_t)id));
    const size_t suffix_size = strlen(self->suffix);
    const bool is_last = suffix_size > 0 && size > suffix_size &&
                         memcmp(text + size - suffix_size, self->suffix, suffix_size) == 0;
    if (is_last)
        TRY(draft_match_form(draft, text, size - suffix_size, form));
    return draft_add_model_token(draft, form->data, byte >= 0 ? 0 : form->size, id,
                                 is_last ? FWY_ROOT_SUFFIXES : FWY_ROOT_TOKENS);
}

fwy_status spelled_bpe_add_merge(spelled_bpe *self, const char *text, size_t left_size, size_t size)
{
    if (!self->index.slots)
        TRY(token_index_build(&self->index, &self->spellings));
    bytes *const merges = &self->draft->merges;
    const uint8_t *const spelling = (const uint8_t *)text;
    const fwy_bpe_merge merge = {
        token_index_find(&self->index, spelling, left_size),
        token_index_find(&self->index, spelling + left_size, size - left_size),
        token_index_find(&self->index, spelling, size), (uint32_t)(merges->size / sizeof merge)};
    if (merge.left == FWY_NO_TOKEN || merge.right == FWY_NO_TOKEN || merge.joined == FWY_NO_TOKEN)
        return fail(FWY_BAD_INPUT, "a part or the result of it is not a %stoken",
                    self->draft->is_byte_level ? "byte-level " : "");
    return bytes_append(merges, &merge, sizeof merge);
}

/* Sorts by pair, and puts the highest rank of each pair first. */
static int compare_merges(const void *left, const void *right)
{
    const fwy_bpe_merge *const a = left;
    const fwy_bpe_merge *const b = right;
    if (a->left != b->left)
        return (int)a->left - (int)b->left;
    return a->right != b->right ? (int)a->right - (int)b->right : (int)b->rank - (int)a->rank;
}

/* Hugging Face keeps the last rank of a pair that is listed more than once. */
void spelled_bpe_finish(spelled_bpe *self)
{
    bytes *const array = &self->draft->merges;
    fwy_bpe_merge *const merges = (fwy_bpe_merge *)array->data;
    const size_t count = array->size / sizeof *merges;
    if (count == 0)
        return;
    qsort(merges, count, sizeof *merges, compare_merges);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (merges[i].left != merges[kept - 1].left || merges[i].right != merges[kept - 1].right)
            merges[kept++] = merges[i];
    array->size = kept * sizeof *merges;
}

void spelled_bpe_free(spelled_bpe *self)
{
    token_index_free(&self->index);
    token_list_free(&self->spellings);
    bytes_free(&self->scratch);
}
