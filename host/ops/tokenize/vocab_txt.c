/* BERT's vocab.txt, with a WordPiece token on each line, and the tokenizer_config.json beside it.
 */
#include "ops/tokenize/vocab_lines.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "io/file.h"
#include "ops/tokenize/json_parse.h"

#define BERT_UNKNOWN "[UNK]"
#define CONFIG_NAME "tokenizer_config.json"
#define MAX_CONFIG_SIZE (16 * MIB)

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

static fwy_status read_bert_line(vocab_draft *self, vocab_line text)
{
    static const char *const special[] = {BERT_UNKNOWN, "[PAD]", "[CLS]", "[SEP]", "[MASK]"};
    const int64_t id = (int64_t)text.number - 1;
    TRY(check_utf8(text));
    text = trim_bert_token(text);
    TRY(draft_add_wordpiece(self, text.start, line_size(text), id));
    if (line_is(text, BERT_UNKNOWN))
        self->header.unknown_id = (uint32_t)id;
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (line_is(text, special[i]))
            TRY(draft_add(self, FWY_ROOT_ADDED, text.start, line_size(text), id,
                          FWY_TOKEN_SPECIAL));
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
static bool has_capitals(const token_list *list)
{
    for (uint32_t i = 0; i < token_list_count(list); i++) {
        const token_entry entry = token_list_entries(list)[i];
        const uint8_t *const text = list->text.data + entry.offset;
        for (size_t at = 0; at < entry.size && text[0] != '[' && text[0] != '<';) {
            const uint32_t code = utf8_next(text, entry.size, &at);
            if (unicode_to_lower(code) != code)
                return true;
        }
    }
    return false;
}

/* Leaves *config alone if the vocabulary has no tokenizer_config.json beside it. */
static fwy_status read_config(const char *vocab_path, json_t **config)
{
    char path[PATH_MAX + sizeof CONFIG_NAME];
    const char *const slash = strrchr(vocab_path, '/');
    (void)snprintf(path, sizeof path, "%.*s" CONFIG_NAME, slash ? (int)(slash + 1 - vocab_path) : 0,
                   vocab_path);
    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) != 0)
        return FWY_OK;
    SCOPED(bytes_free) bytes text = {0};
    TRY(file_read_all(path, 0, MAX_CONFIG_SIZE, &text));
    bytes_drop_front(&text, text_bom_size(text.data, text.size));
    /* Its model_max_length is often 10^30, which is too large for an integer. */
    return parse_json(path, (const char *)text.data, text.size,
                      JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, config);
}

static bool setting_of(const json_t *config, const char *key, bool otherwise)
{
    const json_t *const value = json_object_get(config, key);
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

/* The caller's option decides. Without one the model's settings do, and failing those the tokens.
 */
static fwy_status choose_bert_rules(const vocab_draft *self, bert_rules *rules)
{
    json_auto_t *config = NULL;
    bool lowercase = self->options.lowercase;
    if (!lowercase && !(self->options.flags & FWY_VOCAB_KEEP_CASE)) {
        if (self->path)
            TRY(read_config(self->path, &config));
        lowercase = setting_of(config, "do_lower_case", !has_capitals(&self->decoded));
    }
    *rules = (bert_rules){lowercase, setting_of(config, "strip_accents", lowercase),
                          setting_of(config, "tokenize_chinese_chars", true)};
    return FWY_OK;
}

fwy_status read_vocab_txt(vocab_draft *self, vocab_line file)
{
    TRY(draft_accept_options(self, "a vocab.txt", OPTION_CASE));
    TRY(lines_parse(self, file, read_bert_line));
    self->header.variant = FWY_TOKENIZE_WORDPIECE;
    self->header.max_word_chars = WORDPIECE_DEFAULT_WORD_CHARS;
    self->vocab->cleans_up_spaces = true;
    bert_rules rules;
    TRY(choose_bert_rules(self, &rules));
    return draft_describe_bert_chars(self, rules);
}
