#include "ops/tokenize/draft.h"

#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define TABLE_ALIGNMENT 64

typedef struct table_source {
    fwy_vocab_table *table;
    const void *data; /* NULL leaves it zeroed */
    size_t size;
    size_t element_size;
} table_source;

/* `header` has `header_size` bytes, and holds the tables that `sources` name. */
static fwy_status make_blob(vocab_draft *self, const void *header, size_t header_size,
                            const table_source *sources, size_t count, void **data)
{
    uint64_t size = round_up(header_size, TABLE_ALIGNMENT);
    for (const table_source *source = sources; source < sources + count; source++) {
        *source->table =
            (fwy_vocab_table){(uint32_t)size, (uint32_t)(source->size / source->element_size)};
        size += round_up(source->size, TABLE_ALIGNMENT);
    }
    TRY(blob_create(size, &self->vocab->blob, data));
    memcpy(*data, header, header_size);
    for (const table_source *source = sources; source < sources + count; source++)
        if (source->data)
            memcpy((uint8_t *)*data + source->table->offset, source->data, source->size);
    return FWY_OK;
}

static fwy_status make_full_blob(vocab_draft *self, void **data)
{
    const bool is_split = fwy_tokenize_is_split(self->header.variant);
    const split_rules *const splitters = &self->vocab->rules.splitters;
    fwy_split_header split = {self->header, splitters->count, .unknown_score = self->unknown_score};
    memcpy(split.splitters, splitters->splitters, sizeof split.splitters);
    fwy_vocab_header *const header = &split.vocab;
    const bytes char_pages = is_split ? splitters->char_pages : self->char_pages;
    const bytes chars = is_split ? splitters->chars : self->chars;
#define SOURCE(table, array, type)                         \
    {                                                      \
        &(table), (array).data, (array).size, sizeof(type) \
    }
    const table_source sources[] = {
        SOURCE(header->base, self->base, uint32_t),
        SOURCE(header->check, self->check, uint32_t),
        SOURCE(header->values, self->values, uint32_t),
        SOURCE(header->char_pages, char_pages, uint16_t),
        SOURCE(header->chars, chars, uint32_t),
        SOURCE(header->replacements, self->replacements, uint8_t),
        SOURCE(header->token_starts, self->token_table.starts, uint32_t),
        SOURCE(header->token_bytes, self->token_table.text, uint8_t),
        SOURCE(header->merges, self->merges, fwy_bpe_merge),
        SOURCE(split.transitions, splitters->transitions, uint16_t),
        SOURCE(split.cuts, self->cuts, uint8_t),
        SOURCE(split.space_cuts, self->space_cuts, uint8_t),
        SOURCE(split.byte_ids, self->byte_ids, uint32_t),
        SOURCE(split.scores, self->scores, double),
    };
#undef SOURCE
    return make_blob(self, &split, is_split ? sizeof split : sizeof *header, sources,
                     COUNT_OF(sources), data);
}

fwy_status draft_finish(vocab_draft *self)
{
    if (self->decoded.text.size == 0)
        return fail(FWY_BAD_INPUT, "%s: there are no tokens", self->name);
    fwy_status status = draft_finish_rules(self);
    if (status == FWY_OK)
        status = draft_build_trie(self);
    if (status != FWY_OK)
        return fail_within(status, "%s", self->name);
    TRY(decode_table_build(&self->vocab->decode_table, &self->decoded, false));

    uint32_t longest = (uint32_t)max_u64(self->decoded.longest, self->model_tokens.longest);
    for (size_t root = 0; root < FWY_ROOT_COUNT; root++)
        longest = (uint32_t)max_u64(longest, self->roots[root].longest);
    self->header.longest = longest;
    self->vocab->id_count = self->decoded.id_count;
    void *data;
    TRY(make_full_blob(self, &data));
    return self->header.variant == FWY_TOKENIZE_GREEDY ? draft_choose_unknown_id(self, data)
                                                       : FWY_OK;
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
    TRY(make_blob(self, &self->header, sizeof self->header, sources, COUNT_OF(sources), &data));
    *header = data;
    return FWY_OK;
}

void draft_free(vocab_draft *self)
{
    for (size_t root = 0; root < FWY_ROOT_COUNT; root++)
        token_list_free(&self->roots[root]);
    token_list_free(&self->decoded);
    token_list_free(&self->model_tokens);
    decode_table_free(&self->token_table);
    bytes_free(&self->base);
    bytes_free(&self->check);
    bytes_free(&self->values);
    bytes_free(&self->char_pages);
    bytes_free(&self->chars);
    bytes_free(&self->replacements);
    bytes_free(&self->merges);
    bytes_free(&self->cuts);
    bytes_free(&self->space_cuts);
    bytes_free(&self->byte_ids);
    bytes_free(&self->scores);
}

fwy_status draft_accept_options(const vocab_draft *self, const char *format, unsigned accepted)
{
    const char *unwanted = NULL;
    if (self->options.encoding && !(accepted & OPTION_ENCODING))
        unwanted = "an encoding is for a .tiktoken file";
    if ((self->options.lowercase || self->options.flags & FWY_VOCAB_NO_LOWERCASE) &&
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

fwy_status draft_add_wordpiece(vocab_draft *self, const char *text, size_t size, int64_t id,
                               const char *prefix)
{
    TRY(draft_add(self, FWY_ROOT_TOKENS, text, size, id, 0));
    const size_t skipped = self->vocab->prefix_size = (uint32_t)strlen(prefix);
    if (size == skipped || !text_starts_with(text, size, prefix))
        return FWY_OK;
    return token_list_add(&self->roots[FWY_ROOT_SUFFIXES], text + skipped, size - skipped, id, 0);
}

fwy_status draft_set_traits(vocab_draft *self, uint32_t id, uint32_t traits)
{
    bytes *const all = &self->vocab->traits;
    if (id >= all->size) {
        TRY(bytes_reserve(all, id + 1 - all->size));
        memset(all->data + all->size, 0, id + 1 - all->size);
        all->size = id + 1;
    }
    all->data[id] = (uint8_t)traits;
    return FWY_OK;
}

fwy_status draft_add_added(vocab_draft *self, const char *text, size_t size, int64_t id,
                           uint32_t traits)
{
    TRY(token_list_add(&self->decoded, text, size, id, 0));
    TRY(draft_set_traits(self, (uint32_t)id, traits));
    text_stage *const stages = self->vocab->rules.stages;
    const bool is_late = traits & TOKEN_IS_NORMALIZED;
    text_view sought = {(const uint8_t *)text, size};
    SCOPED(step_scratch_free) step_scratch scratch = {0};
    if (is_late) {
        TRY(stage_compile(&stages[STAGE_RAW]));
        TRY(stage_run_steps(&stages[STAGE_RAW], stages[STAGE_RAW].step_count, &sought, &scratch));
    }
    return draft_seek_token(self, is_late ? STAGE_NORMAL : STAGE_RAW, sought.data, sought.size,
                            (uint32_t)id, traits);
}

fwy_status draft_seek_token(vocab_draft *self, uint32_t stage, const uint8_t *text, size_t size,
                            uint32_t id, uint32_t traits)
{
    if (size == 0)
        return FWY_OK;
    text_stage *const seeker = &self->vocab->rules.stages[stage];
    seeker->token_openings[text[0]] = true;
    seeker->longest_token = (uint32_t)max_u64(seeker->longest_token, size);
    seeker->has_plain_tokens |= !(traits & TOKEN_IS_SPECIAL);
    uint32_t marks = traits & TOKEN_IS_SPECIAL ? FWY_TOKEN_SPECIAL : 0;
    if (self->header.variant == FWY_TOKENIZE_BPE && traits & TOKEN_STRIPS_LEFT)
        marks |= FWY_TOKEN_EATS_SPACE;
    return token_list_add(&self->roots[stage == STAGE_RAW ? FWY_ROOT_ADDED : FWY_ROOT_ADDED_LATE],
                          text, size, id, marks);
}

static fwy_status add_to_template(bytes *template, uint32_t id, uint32_t type_id)
{
    return bytes_append(template, &(template_item){id, type_id}, sizeof(template_item));
}

fwy_status draft_set_templates(vocab_draft *self, uint32_t start, uint32_t end, uint32_t between,
                               uint32_t second_type_id)
{
    for (size_t texts = 1; texts <= 2; texts++) {
        bytes *const template = &self->vocab->input.templates[texts - 1];
        template->size = 0;
        for (size_t i = 0; i < texts; i++) {
            const uint32_t type_id = i == 0 ? 0 : second_type_id;
            if ((i == 0 ? start : between) != FWY_NO_TOKEN)
                TRY(add_to_template(template, i == 0 ? start : between, type_id));
            TRY(add_to_template(template, i == 0 ? TEMPLATE_FIRST : TEMPLATE_SECOND, type_id));
            if (end != FWY_NO_TOKEN)
                TRY(add_to_template(template, end, type_id));
        }
    }
    return FWY_OK;
}

void draft_digest(vocab_draft *self, const void *data, size_t size)
{
    self->vocab->digest = XXH3_64bits_withSeed(data, size, self->vocab->digest);
}
