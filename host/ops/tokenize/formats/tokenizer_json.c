/* The model and the added tokens of a tokenizer.json. */
#include "ops/tokenize/formats/hugging_face.h"

#include <float.h>

#include "ops/tokenize/formats/spelled_bpe.h"

#define UNKNOWN_PENALTY 10.0

typedef struct json_reader {
    vocab_draft *draft;
    const json_t *root;
    const json_t *model;
    json_t *tokens;
    const json_t *added;

    json_t *added_ids; /* by content; null until one is known */
    bytes spelling;
    json_text unread_scores;
} json_reader;

/* It goes no deeper than MAX_NESTING. NOLINTNEXTLINE(misc-no-recursion) */
static fwy_status read_nested(const json_t *part, const char *list_key, step_reader *read,
                              void *context, unsigned depth)
{
    if (!part || !has_type(part, "Sequence"))
        return part ? read(context, part) : FWY_OK;
    if (depth == MAX_NESTING)
        return unsupported("a Sequence within %d others", MAX_NESTING);
    const json_t *const list = member(part, list_key);
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(read_nested(json_array_get(list, i), list_key, read, context, depth + 1));
    return FWY_OK;
}

fwy_status read_each_step(const json_t *part, const char *list_key, step_reader *read,
                          void *context)
{
    return read_nested(part, list_key, read, context, 0);
}

fwy_status read_mark(char mark[MARK_SIZE], const char *text)
{
    if (strlen(text) >= MARK_SIZE)
        return unsupported("the long mark \"%.40s\"", text);
    copy_text(mark, MARK_SIZE, text);
    return FWY_OK;
}

/* Appends a token to `spelling`, with any NUL put back. */
static fwy_status spell(json_reader *self, const char *text, size_t size)
{
    const size_t skipped = strlen(JSON_NUL_STAND_IN);
    for (const char *found; self->draft->has_nul_stand_ins &&
                            (found = memmem(text, size, JSON_NUL_STAND_IN, skipped));) {
        TRY(bytes_append(&self->spelling, text, (size_t)(found - text)));
        TRY(bytes_append(&self->spelling, "", 1));
        size -= (size_t)(found - text) + skipped;
        text = found + skipped;
    }
    return bytes_append(&self->spelling, text, size);
}

#define SPELLING(self) (const char *)(self)->spelling.data, (self)->spelling.size

static fwy_status spell_string(json_reader *self, const json_t *string)
{
    self->spelling.size = 0;
    return spell(self, json_string_value(string), json_string_length(string));
}

static fwy_status spell_entry(json_reader *self, const char *key, const json_t *value, int64_t *id)
{
    *id = json_integer_value(value);
    if (!json_is_integer(value))
        return fail(FWY_BAD_INPUT, "the id of \"%.40s\" is not an integer", key);
    self->spelling.size = 0;
    return spell(self, key, strlen(key));
}

static fwy_status read_unknown_token(json_reader *self, const char *otherwise)
{
    const char *const unknown = string_of(self->model, "unk_token", otherwise);
    const json_t *const id = member(self->tokens, unknown);
    if (!id)
        return fail(FWY_BAD_INPUT, "the unk_token \"%.40s\" is not in the vocabulary", unknown);
    self->draft->header.unknown_id = (uint32_t)json_integer_value(id);
    return FWY_OK;
}

/* ---- Added tokens --------------------------------------------------------------------------- */

static uint32_t traits_of(const json_t *added)
{
    const bool is_special = flag_of(added, "special", false);
    return (is_special ? TOKEN_IS_SPECIAL : 0) |
           (flag_of(added, "normalized", !is_special) ? TOKEN_IS_NORMALIZED : 0) |
           (flag_of(added, "single_word", false) ? TOKEN_IS_SINGLE_WORD : 0) |
           (flag_of(added, "lstrip", false) ? TOKEN_STRIPS_LEFT : 0) |
           (flag_of(added, "rstrip", false) ? TOKEN_STRIPS_RIGHT : 0);
}

static bool has_added_with(const json_reader *self, uint32_t traits)
{
    for (size_t i = 0; i < json_array_size(self->added); i++)
        if (traits_of(json_array_get(self->added, i)) & traits)
            return true;
    return false;
}

/* Whether a token that is sought in raw text has a character beyond ASCII. */
static bool has_wide_raw_added(const json_reader *self)
{
    for (size_t i = 0; i < json_array_size(self->added); i++) {
        const json_t *const added = json_array_get(self->added, i);
        for (const char *next = string_of(added, "content", ""); *next; next++)
            if ((uint8_t)*next >= ASCII_CHARS && !(traits_of(added) & TOKEN_IS_NORMALIZED))
                return true;
    }
    return false;
}

static fwy_status note_added_id(json_reader *self, const char *text, json_t *id)
{
    return json_object_set_new(self->added_ids, text, id) == 0 ? FWY_OK : fail_no_memory();
}

/* Hugging Face ignores the id in the file: a known token keeps its own, and the others count on
 * from the number of the model's tokens. */
static fwy_status read_added_tokens(json_reader *self)
{
    int64_t next_id = (int64_t)(json_object_size(self->tokens) + json_array_size(self->tokens));
    for (size_t i = 0; i < json_array_size(self->added); i++) {
        const json_t *const added = json_array_get(self->added, i);
        const json_t *const content = member(added, "content");
        const char *const text = json_string_value(content);
        if (!text)
            return fail(FWY_BAD_INPUT, "an added token has no content");
        if (json_string_length(content) == 0)
            continue;
        const bool can_be_key = strlen(text) == json_string_length(content);
        int64_t id = integer_of(self->tokens, text, integer_of(self->added_ids, text, -1));
        id = can_be_key && id >= 0 ? id : next_id++;
        if (can_be_key)
            TRY(note_added_id(self, text, json_integer(id)));
        TRY(spell_string(self, content));
        TRY(draft_add_added(self->draft, SPELLING(self), id, traits_of(added)));
    }
    return FWY_OK;
}

/* ---- WordPiece and WordLevel ---------------------------------------------------------------- */

static fwy_status take_only_step(void *context, const json_t *step)
{
    const json_t **const only = context;
    *only = *only ? json_null() : step;
    return FWY_OK;
}

/* Returns BERT's normaliser if FWY_TOKENIZE_WORDPIECE does all that the file asks, or else NULL. */
static const json_t *plain_bert_normalizer(const json_reader *self)
{
    const json_t *normalizer = NULL;
    const json_t *splitter = NULL;
    (void)read_each_step(member(self->root, "normalizer"), "normalizers", take_only_step,
                         &normalizer);
    (void)read_each_step(member(self->root, "pre_tokenizer"), "pretokenizers", take_only_step,
                         &splitter);
    const bool is_plain =
        has_type(normalizer, "BertNormalizer") && flag_of(normalizer, "clean_text", true) &&
        has_type(splitter, "BertPreTokenizer") && !member(self->root, "piece_normalizer") &&
        self->draft->header.flags == 0 &&
        self->draft->header.max_word_chars <= FWY_VOCAB_MAX_WORD_CHARS &&
        !has_added_with(self, TOKEN_IS_NORMALIZED | TOKEN_IS_SINGLE_WORD);
    return is_plain ? normalizer : NULL;
}

static fwy_status read_words(json_reader *self, bool has_pieces)
{
    vocab_draft *const draft = self->draft;
    const json_int_t word_chars =
        integer_of(self->model, "max_input_chars_per_word",
                   has_pieces ? WORDPIECE_DEFAULT_WORD_CHARS : FWY_VOCAB_MAX_TOKEN_SIZE);
    if (word_chars < 1)
        return unsupported("%s", "max_input_chars_per_word below 1");
    draft->header.variant = FWY_TOKENIZE_SPLIT_WORDPIECE;
    draft->header.flags = has_pieces ? 0 : FWY_VOCAB_WHOLE_PIECES;
    draft->header.max_word_chars = (uint32_t)min_u64((uint64_t)word_chars, UINT32_MAX);
    TRY(read_unknown_token(self, has_pieces ? "[UNK]" : "<unk>"));

    const char *const prefix =
        string_of(self->model, "continuing_subword_prefix", WORDPIECE_PREFIX);
    const char *text;
    const json_t *value;
    json_object_foreach(self->tokens, text, value)
    {
        int64_t id;
        TRY(spell_entry(self, text, value, &id));
        TRY(draft_add_wordpiece(draft, SPELLING(self), id, prefix));
    }
    const json_t *const bert = plain_bert_normalizer(self);
    if (!bert || !bert_table_suffices(draft, read_bert_rules(bert)))
        return FWY_OK;
    draft->header.variant = FWY_TOKENIZE_WORDPIECE;
    return draft_describe_bert_chars(draft, read_bert_rules(bert));
}

/* ---- BPE ------------------------------------------------------------------------------------ */

static bool has_token_for_each_byte(const json_reader *self)
{
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        uint8_t spelling[UTF8_MAX_SIZE + 1] = {0};
        utf8_write(byte_level_char((uint8_t)byte), spelling);
        if (!member(self->tokens, (const char *)spelling))
            return false;
    }
    return true;
}

static fwy_status read_bpe_settings(json_reader *self, spelled_bpe *bpe)
{
    vocab_draft *const draft = self->draft;
    const json_t *const model = self->model;
    const bool is_covered = draft->is_byte_level && !*bpe->suffix && has_token_for_each_byte(self);
    const bool takes_whole = flag_of(model, "ignore_merges", false);
    bpe->has_byte_tokens = flag_of(model, "byte_fallback", false) && !is_covered;
    if (json_number_value(member(model, "dropout")) != 0)
        return unsupported("%s", "dropout");
    if (*string_of(model, "continuing_subword_prefix", ""))
        return unsupported("%s", "continuing_subword_prefix in BPE");
    if (bpe->has_byte_tokens && draft->is_byte_level)
        return unsupported("%s", "byte_fallback with ByteLevel");
    if (*bpe->suffix && (bpe->has_byte_tokens || takes_whole))
        return unsupported("end_of_word_suffix with %s",
                           takes_whole ? "ignore_merges" : "byte_fallback");
    TRY(read_mark(draft->vocab->decoding.suffix, bpe->suffix));

    draft->header.variant = FWY_TOKENIZE_SPLIT_BPE;
    draft->header.flags = (takes_whole ? FWY_VOCAB_WHOLE_PIECES : 0) |
                          (draft->is_byte_level ? FWY_VOCAB_BYTE_UNITS : 0) |
                          (*bpe->suffix ? FWY_VOCAB_MARKS_LAST : 0) |
                          (flag_of(model, "fuse_unk", false) ? FWY_VOCAB_FUSES_UNKNOWN : 0);
    draft->header.unknown_id = FWY_NO_TOKEN;
    if (member(model, "unk_token") && !is_covered)
        return read_unknown_token(self, "");

    const bool normalizes = draft->vocab->rules.stages[STAGE_RAW].step_count > 0;
    if (!draft->is_byte_level || *bpe->suffix || (normalizes && has_wide_raw_added(self)) ||
        has_added_with(self, TOKEN_IS_SINGLE_WORD | TOKEN_STRIPS_RIGHT))
        return FWY_OK;
    return draft_try_built_in_bpe(draft);
}

/* A merge is "LEFT RIGHT" or ["LEFT", "RIGHT"]. */
static fwy_status read_merge(json_reader *self, spelled_bpe *bpe, const json_t *item)
{
    const bool is_pair = json_array_size(item) == 2;
    const char *const left = json_string_value(is_pair ? json_array_get(item, 0) : item);
    const char *const space = left && !is_pair ? strchr(left, ' ') : NULL;
    const char *const right = space ? space + 1 : json_string_value(json_array_get(item, 1));
    if (!left || !right)
        return fail(FWY_BAD_INPUT, "it is not a pair of tokens");
    self->spelling.size = 0;
    TRY(spell(self, left, space ? (size_t)(space - left) : strlen(left)));
    const size_t left_size = self->spelling.size;
    TRY(spell(self, right, strlen(right)));
    return spelled_bpe_add_merge(bpe, (const char *)self->spelling.data, left_size,
                                 self->spelling.size);
}

static fwy_status read_bpe(json_reader *self)
{
    SCOPED(spelled_bpe_free)
    spelled_bpe bpe = {self->draft, string_of(self->model, "end_of_word_suffix", "")};
    TRY(read_bpe_settings(self, &bpe));
    const char *text;
    const json_t *value;
    json_object_foreach(self->tokens, text, value)
    {
        int64_t id;
        TRY(spell_entry(self, text, value, &id));
        TRY(spelled_bpe_add_token(&bpe, SPELLING(self), id));
    }
    const json_t *const merges = member(self->model, "merges");
    if (!json_is_array(merges) || json_array_size(merges) > FWY_VOCAB_MAX_RANKS)
        return fail(FWY_BAD_INPUT, "model.merges is not a list of at most %u merges",
                    FWY_VOCAB_MAX_RANKS);
    for (size_t rank = 0; rank < json_array_size(merges); rank++) {
        const fwy_status status = read_merge(self, &bpe, json_array_get(merges, rank));
        if (status != FWY_OK)
            return fail_within(status, "merge %zu", rank);
    }
    spelled_bpe_finish(&bpe);
    return FWY_OK;
}

/* ---- Unigram -------------------------------------------------------------------------------- */

static fwy_status read_unigram_token(json_reader *self, uint32_t id, bytes *form)
{
    vocab_draft *const draft = self->draft;
    const json_t *const entry = json_array_get(self->tokens, id);
    const json_t *const text = json_array_get(entry, 0);
    if (!json_is_string(text) || !json_is_number(json_array_get(entry, 1)))
        return fail(FWY_BAD_INPUT, "token %u is not a string and a score", id);
    if (json_object_get(self->added_ids, json_string_value(text)))
        TRY(note_added_id(self, json_string_value(text), json_integer(id)));
    TRY(spell_string(self, text));
    TRY(token_list_add(&draft->decoded, SPELLING(self), id, 0));
    TRY(draft_match_form(draft, SPELLING(self), form));
    TRY(draft_add_model_token(draft, form->data, form->size, id, FWY_ROOT_TOKENS));
    const int byte = spelled_byte(SPELLING(self));
    if (byte >= 0 && flag_of(self->model, "byte_fallback", false))
        TRY(draft_add_byte_token(draft, (uint8_t)byte, id));

    const double score =
        reread_score(&self->unread_scores, json_number_value(json_array_get(entry, 1)));
    if (score - UNKNOWN_PENALTY < draft->unknown_score)
        draft->unknown_score = score - UNKNOWN_PENALTY;
    return bytes_append(&draft->scores, &score, sizeof score);
}

static fwy_status read_unigram(json_reader *self)
{
    vocab_draft *const draft = self->draft;
    const json_int_t unknown_id = integer_of(self->model, "unk_id", -1);
    if (unknown_id < 0 || (size_t)unknown_id >= json_array_size(self->tokens))
        return unsupported("%s", "Unigram with no unk_id among its tokens");
    draft->header.variant = FWY_TOKENIZE_UNIGRAM;
    draft->header.unknown_id = (uint32_t)unknown_id;
    draft->unknown_score = DBL_MAX;
    for (size_t i = 0; i < json_array_size(self->added); i++)
        TRY(note_added_id(self, string_of(json_array_get(self->added, i), "content", ""),
                          json_null()));
    SCOPED(bytes_free) bytes form = {0};
    for (uint32_t id = 0; id < json_array_size(self->tokens); id++)
        TRY(read_unigram_token(self, id, &form));
    if (draft->byte_ids.size > 0 && !draft_covers_all_bytes(draft))
        return unsupported("%s", "Unigram's byte_fallback with only some of the bytes");
    return FWY_OK;
}

/* ---- The whole ------------------------------------------------------------------------------ */

/* Older files give no type. */
static const char *model_type(const json_reader *self)
{
    const char *guess = json_is_object(self->tokens) ? "WordLevel" : "Unigram";
    if (member(self->model, "merges"))
        guess = "BPE";
    else if (member(self->model, "continuing_subword_prefix"))
        guess = "WordPiece";
    return string_of(self->model, "type", guess);
}

static bool has_metaspace_token(const json_t *tokens)
{
    for (size_t id = 0; id < json_array_size(tokens); id++) {
        const json_t *const text = json_array_get(json_array_get(tokens, id), 0);
        if (text_equals(json_string_value(text), json_string_length(text), METASPACE))
            return true;
    }
    return member(tokens, METASPACE);
}

static fwy_status read_model(json_reader *self)
{
    const char *const type = model_type(self);
    const bool is_bpe = strcmp(type, "BPE") == 0;
    const bool is_unigram = strcmp(type, "Unigram") == 0;
    const bool has_pieces = strcmp(type, "WordPiece") == 0;
    if (!is_bpe && !is_unigram && !has_pieces && strcmp(type, "WordLevel") != 0)
        return unsupported("the model %.40s", type);
    if (is_unigram ? !json_is_array(self->tokens) : !json_is_object(self->tokens))
        return fail(FWY_BAD_INPUT, "model.vocab is not %s", is_unigram ? "a list" : "an object");
    TRY(read_json_steps(self->draft, self->root,
                        (is_bpe || is_unigram) && has_metaspace_token(self->tokens)));
    if (is_bpe)
        return read_bpe(self);
    if (self->draft->is_byte_level)
        return unsupported("ByteLevel with the model %s", type);
    return is_unigram ? read_unigram(self) : read_words(self, has_pieces);
}

static void free_reader(json_reader *self)
{
    json_decref(self->added_ids);
    bytes_free(&self->spelling);
}

fwy_status read_tokenizer_json(vocab_draft *self, const json_t *root, json_text text)
{
    const json_t *const model = member(root, "model");
    SCOPED(free_reader)
    json_reader reader = {self,
                          root,
                          model,
                          member(model, "vocab"),
                          member(root, "added_tokens"),
                          json_object(),
                          .unread_scores = text};
    if (!reader.added_ids)
        return fail_no_memory();
    TRY(read_model(&reader));
    TRY(read_added_tokens(&reader));
    return read_json_output(self, root);
}
