/* BERT's vocab.txt, with a WordPiece token on each line, and the tokenizer_config.json beside it.
 */
#include "ops/tokenize/formats/vocab_lines.h"

#include "ops/tokenize/formats/folder.h"
#include "ops/tokenize/formats/loose_files.h"

#define BERT_UNKNOWN "[UNK]"

static fwy_status check_utf8(vocab_line text)
{
    for (size_t at = 0; at < line_size(text);)
        if (utf8_next((const uint8_t *)text.start, line_size(text), &at) == NOT_A_CHAR)
            return fail(FWY_BAD_INPUT, "the line is not UTF-8");
    return FWY_OK;
}

static bool line_is(vocab_line text, const char *string)
{
    return text_equals(text.start, line_size(text), string);
}

/* Removes Unicode white space from the end, as Hugging Face does. */
static vocab_line trim_bert_token(vocab_line text)
{
    size_t kept = 0;
    for (size_t at = 0; at < line_size(text);) {
        const uint32_t code = utf8_next((const uint8_t *)text.start, line_size(text), &at);
        const uint32_t kind = unicode_lookup(unicode_split_kinds, code);
        if (kind != FWY_CHAR_SPACE && kind != FWY_CHAR_NEWLINE)
            kept = at;
    }
    text.end = text.start + kept;
    return text;
}

static bool is_bert_marker(const char *text, size_t size)
{
    static const char *const markers[] = {BERT_UNKNOWN, "[PAD]", "[CLS]", "[SEP]", "[MASK]"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (text_equals(text, size, markers[i]))
            return true;
    return false;
}

static fwy_status read_bert_line(vocab_draft *self, vocab_line text)
{
    const int64_t id = (int64_t)text.number - 1;
    TRY(check_utf8(text));
    text = trim_bert_token(text);
    TRY(draft_add_wordpiece(self, text.start, line_size(text), id, WORDPIECE_PREFIX));
    if (line_is(text, BERT_UNKNOWN))
        self->header.unknown_id = (uint32_t)id;
    if (is_bert_marker(text.start, line_size(text)))
        TRY(draft_add_added(self, text.start, line_size(text), id, TOKEN_IS_SPECIAL));
    return FWY_OK;
}

bool is_vocab_txt(vocab_line file)
{
    while (file.start < file.end) {
        const vocab_line next = line_take(&file);
        if (line_size(next) > 0 && *next.start == '[' &&
            line_is(trim_bert_token(next), BERT_UNKNOWN))
            return true;
    }
    return false;
}

/* Markers such as [CLS] and <S> do not count: uncased vocabularies have them too. */
static bool has_capitals(vocab_line file)
{
    while (file.start < file.end) {
        const vocab_line line = line_take(&file);
        const uint8_t *const text = (const uint8_t *)line.start;
        for (size_t at = 0; at < line_size(line) && text[0] != '[' && text[0] != '<';) {
            const uint32_t code = utf8_next(text, line_size(line), &at);
            if (code != NOT_A_CHAR && unicode_to_lower(code) != code)
                return true;
        }
    }
    return false;
}

/* The caller's option decides. Without one the model's settings do, and failing those the tokens.
 */
static fwy_status choose_bert_rules(vocab_draft *self, vocab_line file, bert_rules *rules)
{
    json_auto_t *config = NULL;
    bool lowercase = self->options.lowercase;
    if (!lowercase && !(self->options.flags & FWY_VOCAB_NO_LOWERCASE)) {
        if (self->path)
            TRY(read_json_beside(self, CONFIG_NAME, &config));
        lowercase = flag_of(config, "do_lower_case", !has_capitals(file));
    }
    *rules = (bert_rules){lowercase, flag_of(config, "strip_accents", lowercase),
                          flag_of(config, "tokenize_chinese_chars", true)};
    return FWY_OK;
}

static uint32_t find_marker(const vocab_draft *self, const char *text)
{
    const token_list *const markers = &self->roots[FWY_ROOT_ADDED];
    for (uint32_t i = token_list_count(markers); i-- > 0;) {
        const token_entry entry = token_list_entries(markers)[i];
        if (text_equals(markers->text.data + entry.offset, entry.size, text))
            return FWY_TOKEN_ID(entry.value);
    }
    return FWY_NO_TOKEN;
}

static bool has_other_tokens(const json_t *added)
{
    for (size_t i = 0; i < json_array_size(added); i++) {
        const char *const content = string_of(json_array_get(added, i), "content", "");
        if (!is_bert_marker(content, strlen(content)))
            return true;
    }
    return false;
}

static fwy_status read_with_settings(vocab_draft *self, vocab_line file,
                                     const model_settings *settings, bert_rules rules)
{
    json_auto_t *tokens = json_object();
    SCOPED(bytes_free) bytes key = {0};
    while (file.start < file.end) {
        const vocab_line line = line_take(&file);
        if (check_utf8(line) != FWY_OK)
            return fail_within(FWY_BAD_INPUT, "%s:%zu", self->name, line.number);
        key.size = 0;
        TRY(bytes_append(&key, line.start, line_size(trim_bert_token(line))));
        TRY(bytes_append(&key, "", 1));
        if (json_object_set_new(tokens, (const char *)key.data,
                                json_integer((json_int_t)line.number - 1)) != 0)
            return fail_no_memory();
    }
    return read_loose_wordpiece(self, settings, rules, tokens);
}

fwy_status read_vocab_txt(vocab_draft *self, vocab_line file)
{
    TRY(draft_accept_options(self, "a vocab.txt", OPTION_CASE));
    bert_rules rules;
    TRY(choose_bert_rules(self, file, &rules));
    draft_digest(self, &rules, sizeof rules);
    SCOPED(model_settings_free) model_settings settings = {0};
    if (self->is_in_folder)
        TRY(read_model_settings(self, FAMILY_BERT | FAMILY_MPNET, FAMILY_BERT, &settings));
    if (has_other_tokens(settings.added))
        return read_with_settings(self, file, &settings, rules);

    TRY(lines_parse(self, file, read_bert_line));
    self->header.max_word_chars = WORDPIECE_DEFAULT_WORD_CHARS;
    self->vocab->decoding = BERT_DECODING;
    TRY(draft_set_templates(self, find_marker(self, "[CLS]"), find_marker(self, "[SEP]"),
                            FWY_NO_TOKEN, 1));
    TRY(draft_add_step(self, STAGE_RAW, &step_bert_clean, 0));
    TRY(draft_add_bert_steps(self, rules));
    TRY(draft_add_bert_splitter(self, 0));
    const bool is_built_in = bert_table_suffices(self, rules);
    self->header.variant = is_built_in ? FWY_TOKENIZE_WORDPIECE : FWY_TOKENIZE_SPLIT_WORDPIECE;
    return is_built_in ? draft_describe_bert_chars(self, rules) : FWY_OK;
}
