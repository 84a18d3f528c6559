#include "ops/tokenize/draft.h"

#include <inttypes.h>

#define TABLE_ALIGNMENT 64

typedef struct table_source {
    fwy_vocab_table *table;
    const void *data; /* NULL leaves it zeroed */
    size_t size;
    size_t element_size;
} table_source;

static fwy_status make_blob(vocab_draft *self, const table_source *sources, size_t count,
                            void **data)
{
    uint64_t size = round_up(sizeof self->header, TABLE_ALIGNMENT);
    for (const table_source *source = sources; source < sources + count; source++) {
        *source->table =
            (fwy_vocab_table){(uint32_t)size, (uint32_t)(source->size / source->element_size)};
        size += round_up(source->size, TABLE_ALIGNMENT);
    }
    TRY(blob_create(size, &self->vocab->blob, data));
    memcpy(*data, &self->header, sizeof self->header);
    for (const table_source *source = sources; source < sources + count; source++)
        if (source->data)
            memcpy((uint8_t *)*data + source->table->offset, source->data, source->size);
    return FWY_OK;
}

fwy_status draft_finish(vocab_draft *self)
{
    if (self->decoded.text.size == 0)
        return fail(FWY_BAD_INPUT, "%s: there are no tokens", self->name);
    const fwy_status status = draft_build_trie(self);
    if (status != FWY_OK)
        return fail_within(status, "%s", self->name);
    TRY(decode_table_build(&self->vocab->decode_table, &self->decoded, false));

    fwy_vocab_header *const header = &self->header;
    header->longest = self->decoded.longest;
    self->vocab->id_count = self->decoded.id_count;
    const decode_table *const tokens = &self->bpe_tokens;
    const table_source sources[] = {
        {&header->base, self->base.data, self->base.size, sizeof(uint32_t)},
        {&header->check, self->check.data, self->check.size, sizeof(uint32_t)},
        {&header->values, self->values.data, self->values.size, sizeof(uint32_t)},
        {&header->char_pages, self->char_pages.data, self->char_pages.size, sizeof(uint16_t)},
        {&header->chars, self->chars.data, self->chars.size, sizeof(uint32_t)},
        {&header->replacements, self->replacements.data, self->replacements.size, 1},
        {&header->token_starts, tokens->starts.data, tokens->starts.size, sizeof(uint32_t)},
        {&header->token_bytes, tokens->text.data, tokens->text.size, 1},
        {&header->merges, self->merges.data, self->merges.size, sizeof(fwy_bpe_merge)},
    };
    void *data;
    TRY(make_blob(self, sources, COUNT_OF(sources), &data));
    return header->variant == FWY_TOKENIZE_GREEDY ? draft_choose_unknown_id(self, data) : FWY_OK;
}

fwy_status draft_finish_bare(vocab_draft *self, uint32_t slots, fwy_vocab_header **header)
{
    for (size_t root = 0; root < FWY_ROOT_COUNT; root++)
        self->header.roots[root] = root == FWY_ROOT_TOKENS ? 0 : FWY_NO_TOKEN;
    const size_t size = slots * sizeof(uint32_t);
    const table_source sources[] = {
        {&self->header.base, NULL, size, sizeof(uint32_t)},
        {&self->header.check, NULL, size, sizeof(uint32_t)},
        {&self->header.values, NULL, size, sizeof(uint32_t)},
    };
    void *data;
    TRY(make_blob(self, sources, COUNT_OF(sources), &data));
    *header = data;
    return FWY_OK;
}

void draft_free(vocab_draft *self)
{
    for (size_t root = 0; root < FWY_ROOT_COUNT; root++)
        token_list_free(&self->roots[root]);
    token_list_free(&self->decoded);
    decode_table_free(&self->bpe_tokens);
    bytes_free(&self->base);
    bytes_free(&self->check);
    bytes_free(&self->values);
    bytes_free(&self->char_pages);
    bytes_free(&self->chars);
    bytes_free(&self->replacements);
    bytes_free(&self->merges);
}

fwy_status draft_accept_options(const vocab_draft *self, const char *format, unsigned accepted)
{
    const char *unwanted = NULL;
    if (self->options.encoding && !(accepted & OPTION_ENCODING))
        unwanted = "an encoding is for a .tiktoken file";
    if ((self->options.lowercase || self->options.flags & FWY_VOCAB_KEEP_CASE) &&
        !(accepted & OPTION_CASE))
        unwanted = "the choice of lowercase is for a vocab.txt";
    if (self->options.has_unknown_id && !(accepted & OPTION_UNKNOWN_ID))
        unwanted = "an unknown id is for a greedy vocabulary";
    if (unwanted)
        return fail(FWY_BAD_ARGUMENT, "%s: this is %s, and %s", self->name, format, unwanted);
    return FWY_OK;
}

fwy_status draft_begin_greedy(vocab_draft *self, const char *format)
{
    if (self->options.unknown_id >= FWY_VOCAB_MAX_IDS)
        return fail(FWY_BAD_ARGUMENT, "the unknown id must be below %" PRIu32, FWY_VOCAB_MAX_IDS);
    self->header.variant = FWY_TOKENIZE_GREEDY;
    return draft_accept_options(self, format, OPTION_UNKNOWN_ID);
}

/* Returns FWY_NO_TOKEN if the text is not a token. */
static uint32_t find_token(const fwy_vocab_header *header, const void *text, size_t size)
{
    const trie_match match = trie_longest_match(header, FWY_ROOT_TOKENS, text, size);
    return match.size == size ? match.value : FWY_NO_TOKEN;
}

fwy_status draft_choose_unknown_id(vocab_draft *self, fwy_vocab_header *header)
{
    static const char *const names[] = {"<unk>", "<UNK>", "[UNK]", "[unk]", "<|unk|>"};
    fwy_vocab *const vocab = self->vocab;
    uint32_t id = vocab->has_crayon_unknown_id ? CRAYON_UNKNOWN_ID : FWY_NO_TOKEN;
    for (size_t i = 0; i < COUNT_OF(names) && id == FWY_NO_TOKEN; i++)
        id = find_token(header, names[i], strlen(names[i]));
    vocab->has_crayon_unknown_id = id == CRAYON_UNKNOWN_ID;
    if (self->options.has_unknown_id)
        id = self->options.unknown_id;
    if (id != FWY_NO_TOKEN) {
        header->unknown_id = id;
        vocab->id_count = (uint32_t)max_u64(vocab->id_count, id + 1);
        return FWY_OK;
    }

    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        vocab->refuses_uncovered_bytes |= find_token(header, &(uint8_t){byte}, 1) == FWY_NO_TOKEN;
    header->unknown_id = vocab->refuses_uncovered_bytes ? vocab->id_count : 0;
    if (header->unknown_id == FWY_VOCAB_MAX_IDS)
        return fail(FWY_BAD_INPUT, "%s: it uses the highest id, so it needs an <unk> token",
                    self->name);
    return FWY_OK;
}

fwy_status draft_add(vocab_draft *self, fwy_vocab_root root, const void *text, size_t size,
                     int64_t id, uint32_t marks)
{
    TRY(token_list_add(&self->decoded, text, size, id, 0));
    return size > 0 ? token_list_add(&self->roots[root], text, size, id, marks) : FWY_OK;
}

fwy_status draft_add_wordpiece(vocab_draft *self, const char *text, size_t size, int64_t id)
{
    TRY(draft_add(self, FWY_ROOT_TOKENS, text, size, id, 0));
    const size_t prefix = strlen(WORDPIECE_PREFIX);
    if (size <= prefix || memcmp(text, WORDPIECE_PREFIX, prefix) != 0)
        return FWY_OK;
    return token_list_add(&self->roots[FWY_ROOT_SUFFIXES], text + prefix, size - prefix, id, 0);
}
