/* The formats with a token on each line: RWKV World, .tiktoken, BERT's vocab.txt, a plain list. */
#include "tokenize/draft.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/file.h"
#include "tokenize/json_parse.h"
#include "tokenize/unicode.h"

#define MAX_DIGITS 10

typedef struct line {
    const char *start;
    const char *end; /* before its LF or CRLF */
    size_t number;   /* from 1 */
} line;

typedef fwy_status line_reader(draft *self, line text);

static size_t line_size(line text)
{
    return (size_t)(text.end - text.start);
}

/* Moves *rest past the line. */
static line take_line(line *rest)
{
    const char *const newline = memchr(rest->start, '\n', line_size(*rest));
    line taken = {rest->start, newline ? newline : rest->end, ++rest->number};
    rest->start = newline ? newline + 1 : rest->end;
    if (taken.end > taken.start && taken.end[-1] == '\r')
        taken.end--;
    return taken;
}

static line trim(line text)
{
    while (text.start < text.end && isspace((uint8_t)*text.start))
        text.start++;
    while (text.end > text.start && isspace((uint8_t)text.end[-1]))
        text.end--;
    return text;
}

static fwy_status read_lines(draft *self, line file, line_reader *read)
{
    while (file.start < file.end) {
        const fwy_status status = read(self, take_line(&file));
        if (status != FWY_OK)
            return fail_within(status, "%s:%zu", self->name, file.number);
    }
    return FWY_OK;
}

/* These take a number, and the blanks that part it from the rest, off one end; or return -1. */
static int64_t take_first_number(line *text)
{
    int64_t number = 0;
    const char *const start = text->start;
    for (; text->start < text->end && text->start < start + MAX_DIGITS &&
           isdigit((uint8_t)*text->start);
         text->start++)
        number = number * 10 + (*text->start - '0');
    if (text->start == start || (text->start < text->end && !isblank((uint8_t)*text->start)))
        return -1;
    *text = trim(*text);
    return number;
}

static int64_t take_last_number(line *text)
{
    line digits = {text->end, text->end};
    while (digits.start > text->start && !isblank((uint8_t)digits.start[-1]))
        digits.start--;
    text->end = digits.start;
    *text = trim(*text);
    return take_first_number(&digits);
}

static fwy_status check_utf8(line text)
{
    for (size_t at = 0; at < line_size(text);)
        if (utf8_next((const uint8_t *)text.start, line_size(text), &at) == NOT_A_CHAR)
            return fail(FWY_BAD_INPUT, "the line is not UTF-8");
    return FWY_OK;
}

/* ---- RWKV World: "ID LITERAL SIZE", with a Python string or bytes literal ------------------- */

typedef struct token_text {
    uint8_t data[FWY_VOCAB_MAX_TOKEN_SIZE + UTF8_MAX_SIZE];
    size_t size;
} token_text;

/* Takes what follows a backslash, and returns the character that it stands for, or -1. */
static int64_t take_escape(line *text, bool is_bytes)
{
    static const char names[] = "\\'\"nrt";
    static const char meanings[] = "\\'\"\n\r\t";
    if (text->start == text->end || *text->start == '\0')
        return -1;
    const char name = *text->start++;
    const char *const simple = strchr(names, name);
    if (simple)
        return meanings[simple - names];

    static const char hex_names[] = "xuU";
    const char *const hex = strchr(hex_names, name);
    if (!hex || (is_bytes && name != 'x'))
        return -1;
    int64_t value = 0;
    for (int digits = 2 << (hex - hex_names); digits > 0; digits--) {
        if (text->start == text->end || !isxdigit((uint8_t)*text->start))
            return -1;
        const int digit = tolower((uint8_t)*text->start++);
        value = value * 16 + (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return value < CODE_POINTS && utf8proc_codepoint_valid((int32_t)value) ? value : -1;
}

/* Takes off the quotes, if the text is a literal. */
static bool open_literal(line *text, bool *is_bytes)
{
    *is_bytes = text->start < text->end && *text->start == 'b';
    text->start += *is_bytes;
    if (line_size(*text) < 2 || (*text->start != '\'' && *text->start != '"'))
        return false;
    return *text->start++ == *--text->end;
}

static fwy_status read_rwkv_line(draft *self, line text)
{
    text = trim(text);
    if (text.start == text.end)
        return FWY_OK;
    const int64_t id = take_first_number(&text);
    const int64_t size = take_last_number(&text);
    bool is_bytes;
    if (id < 0 || size < 0 || !open_literal(&text, &is_bytes))
        return fail(FWY_BAD_INPUT, "expected an id, a quoted token and its size");

    token_text token;
    for (token.size = 0; text.start < text.end && token.size <= FWY_VOCAB_MAX_TOKEN_SIZE;) {
        const bool is_escape = *text.start++ == '\\';
        const int64_t value = is_escape ? take_escape(&text, is_bytes) : (uint8_t)text.start[-1];
        if (value < 0)
            return fail(FWY_BAD_INPUT, "the token has a bad escape");
        if (is_escape && !is_bytes)
            token.size += (size_t)utf8proc_encode_char((int32_t)value, token.data + token.size);
        else
            token.data[token.size++] = (uint8_t)value;
    }
    TRY(draft_add(self, FWY_ROOT_TOKENS, token.data, token.size, id, 0));
    if (token.size != (size_t)size)
        return fail(FWY_BAD_INPUT, "the token has %zu bytes, not %" PRId64, token.size, size);
    return FWY_OK;
}

static bool is_rwkv(line text)
{
    bool is_bytes;
    return take_first_number(&text) >= 0 && take_last_number(&text) >= 0 &&
           open_literal(&text, &is_bytes);
}

/* ---- .tiktoken: "BASE64 RANK" --------------------------------------------------------------- */

#define MAX_SPECIAL_TOKENS 5

typedef struct encoding {
    const char *name;
    fwy_bpe_split split;
    uint32_t rank_count;
    const char *first_merges; /* tokens 256 to 271 end to end, which tell the published file */
    struct {
        const char *text;
        uint32_t id;
    } special[MAX_SPECIAL_TOKENS];
} encoding;

static const encoding encodings[] = {
    {"r50k",
     FWY_SPLIT_R50K,
     50256,
     " t aheinreon theer sat w oen citis",
     {{"<|endoftext|>", 50256}}},
    {"cl100k",
     FWY_SPLIT_CL100K,
     100256,
     "      in t        er   on areatstenor th\n\n",
     {{"<|endoftext|>", 100257},
      {"<|fim_prefix|>", 100258},
      {"<|fim_middle|>", 100259},
      {"<|fim_suffix|>", 100260},
      {"<|endofprompt|>", 100276}}},
    {"o200k",
     FWY_SPLIT_O200K,
     199998,
     "      iner t aenonre satores        an   ",
     {{"<|endoftext|>", 199999}, {"<|endofprompt|>", 200018}}},
};

/* Stops once the token is past the size limit. */
static bool decode_base64(line text, token_text *token)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (text.start == text.end || line_size(text) % 4 != 0)
        return false;
    for (int padding = 0; padding < 2 && text.end[-1] == '='; padding++)
        text.end--;
    uint32_t bits = 0;
    uint32_t bit_count = 0;
    for (token->size = 0; text.start < text.end && token->size <= FWY_VOCAB_MAX_TOKEN_SIZE;) {
        const char *const digit = memchr(alphabet, *text.start++, sizeof alphabet - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            token->data[token->size++] = (uint8_t)(bits >> bit_count);
        }
    }
    return true;
}

static int64_t parse_rank_line(line text, token_text *token)
{
    const int64_t rank = take_last_number(&text);
    return decode_base64(text, token) ? rank : -1;
}

static fwy_status read_rank_line(draft *self, line text)
{
    text = trim(text);
    if (text.start == text.end)
        return FWY_OK;
    token_text token;
    const int64_t rank = parse_rank_line(text, &token);
    if (rank < 0)
        return fail(FWY_BAD_INPUT,
                    "expected a token in base64 and its rank; the line is damaged or cut short");
    return token_list_add(&self->spelt, token.data, token.size, rank, 0);
}

/* tiktoken joins any two neighbours that make a token, so each way to halve one is a merge. */
static fwy_status list_merges(draft *self, const token_index *index)
{
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        if (token_index_find(index, &(uint8_t){byte}, 1) == FWY_NO_TOKEN)
            return fail(FWY_BAD_INPUT, "byte 0x%02x has no token", byte);
    for (uint32_t i = 0; i < token_list_count(index->list); i++) {
        const token whole = token_list_entries(index->list)[i];
        const uint8_t *const text = index->list->text.data + whole.offset;
        for (uint32_t cut = 1; cut < whole.size; cut++) {
            fwy_bpe_merge merge = {token_index_find(index, text, cut), FWY_NO_TOKEN, whole.value,
                                   whole.value};
            if (merge.left != FWY_NO_TOKEN)
                merge.right = token_index_find(index, text + cut, whole.size - cut);
            if (merge.right != FWY_NO_TOKEN)
                TRY(bytes_append(&self->merges, &merge, sizeof merge));
        }
    }
    return FWY_OK;
}

/* Anyone may train a smaller vocabulary for an encoding's split rule, so a short file is an error
 * only if it begins as a published one does. */
static fwy_status check_ranks(const token_list *ranks, const encoding *chosen)
{
    const size_t single_bytes = UINT8_MAX + 1;
    for (const encoding *known = encodings; known < encodings + COUNT_OF(encodings); known++) {
        const size_t size = strlen(known->first_merges);
        if (known != chosen && known->rank_count == ranks->id_count)
            return fail(FWY_BAD_ARGUMENT, "its %" PRIu32 " ranks are those of %s, not %s",
                        ranks->id_count, known->name, chosen->name);
        if (token_list_count(ranks) < known->rank_count &&
            ranks->text.size >= single_bytes + size &&
            memcmp(ranks->text.data + single_bytes, known->first_merges, size) == 0)
            return fail(FWY_BAD_INPUT,
                        "it is cut short: it has %" PRIu32 " of the %" PRIu32 " ranks of %s",
                        token_list_count(ranks), known->rank_count, known->name);
    }
    if (ranks->id_count > chosen->rank_count)
        return fail(FWY_BAD_ARGUMENT, "it has %" PRIu32 " ranks, and %s only %" PRIu32,
                    ranks->id_count, chosen->name, chosen->rank_count);
    return FWY_OK;
}

static fwy_status apply_encoding(draft *self, const encoding *chosen, token_index *index)
{
    TRY(check_ranks(&self->spelt, chosen));
    TRY(spelling_build(&self->bpe_tokens, &self->spelt, true));
    TRY(token_index_build(index, &self->spelt));
    TRY(list_merges(self, index));
    for (size_t i = 0; i < MAX_SPECIAL_TOKENS && chosen->special[i].text; i++)
        TRY(draft_add(self, FWY_ROOT_ADDED, chosen->special[i].text,
                      strlen(chosen->special[i].text), chosen->special[i].id, FWY_TOKEN_SPECIAL));
    self->header.variant = FWY_TOKENIZE_BPE;
    self->header.split = chosen->split;
    self->header.flags = FWY_VOCAB_WHOLE_PIECES;
    self->vocab->special_is_text = true;
    return draft_describe_bpe_chars(self, false);
}

/* tiktoken's own names end in "_base". */
static const encoding *find_encoding(const char *name)
{
    for (const encoding *known = encodings; name && known < encodings + COUNT_OF(encodings);
         known++) {
        const size_t size = strlen(known->name);
        if (strncasecmp(name, known->name, size) == 0 &&
            (!name[size] || strcasecmp(name + size, "_base") == 0))
            return known;
    }
    return NULL;
}

static fwy_status read_tiktoken(draft *self, line file)
{
    TRY(draft_accept_options(self, "a .tiktoken file", OPTION_ENCODING));
    const encoding *const chosen = find_encoding(self->options.encoding);
    if (!chosen)
        return fail(FWY_BAD_ARGUMENT,
                    "%s: a .tiktoken file needs its encoding named: r50k, cl100k or o200k",
                    self->name);
    TRY(read_lines(self, file, read_rank_line));
    token_index index = {0};
    const fwy_status status = apply_encoding(self, chosen, &index);
    token_index_free(&index);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}

/* ---- vocab.txt and plain lists: a token's id is the number of lines before it --------------- */

static fwy_status read_listed_token(draft *self, line text)
{
    if (text.start == text.end)
        return fail(FWY_BAD_INPUT, "a blank line would shift the later ids; remove it, or list "
                                   "the tokens in JSON");
    return draft_add(self, FWY_ROOT_TOKENS, text.start, line_size(text), (int64_t)text.number - 1,
                     0);
}

#define BERT_UNKNOWN "[UNK]"
#define CONFIG_NAME "tokenizer_config.json"
#define MAX_CONFIG_SIZE (16 * MIB)

static bool line_is(line text, const char *string)
{
    return line_size(text) == strlen(string) && memcmp(text.start, string, line_size(text)) == 0;
}

/* Less any Unicode white space at its end, as Hugging Face reads it. */
static line trim_bert_token(line text)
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

static fwy_status read_bert_line(draft *self, line text)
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

static bool has_bert_token(line file, const char *string)
{
    const size_t size = strlen(string);
    while (file.start < file.end) {
        const line next = take_line(&file);
        if (line_size(next) >= size && memcmp(next.start, string, size) == 0 &&
            line_is(trim_bert_token(next), string))
            return true;
    }
    return false;
}

/* Markers such as [CLS] and <S> do not count: uncased vocabularies have them too. */
static bool has_capitals(const token_list *list)
{
    for (uint32_t i = 0; i < token_list_count(list); i++) {
        const token entry = token_list_entries(list)[i];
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
    bytes text = {0};
    fwy_status status = file_read_all(path, MAX_CONFIG_SIZE, &text);
    const size_t mark = strlen(BYTE_ORDER_MARK);
    if (text.size >= mark && memcmp(text.data, BYTE_ORDER_MARK, mark) == 0)
        bytes_drop_front(&text, mark);
    /* Its model_max_length is often 10^30, which is too large for an integer. */
    if (status == FWY_OK)
        status = parse_json(path, (const char *)text.data, text.size,
                            JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, config);
    bytes_free(&text);
    return status;
}

static bool setting_of(const json_t *config, const char *key, bool otherwise)
{
    const json_t *const value = json_object_get(config, key);
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

/* The caller's option decides. Without one the model's settings do, and failing those the tokens.
 */
static fwy_status choose_bert_rules(const draft *self, bert_rules *rules)
{
    json_t *config = NULL;
    bool lowercase = self->options.lowercase;
    if (!lowercase && !(self->options.flags & FWY_VOCAB_KEEP_CASE)) {
        if (self->path)
            TRY(read_config(self->path, &config));
        lowercase = setting_of(config, "do_lower_case", !has_capitals(&self->spelt));
    }
    *rules = (bert_rules){lowercase, setting_of(config, "strip_accents", lowercase),
                          setting_of(config, "tokenize_chinese_chars", true)};
    json_decref(config);
    return FWY_OK;
}

static fwy_status read_bert(draft *self, line file)
{
    TRY(draft_accept_options(self, "a vocab.txt", OPTION_CASE));
    TRY(read_lines(self, file, read_bert_line));
    self->header.variant = FWY_TOKENIZE_WORDPIECE;
    self->header.max_word_chars = WORDPIECE_DEFAULT_WORD_CHARS;
    self->vocab->hugs_punctuation = true;
    bert_rules rules;
    TRY(choose_bert_rules(self, &rules));
    return draft_describe_bert_chars(self, rules);
}

fwy_status read_text_vocab(draft *self, const char *text, size_t size)
{
    line file = {text, text + size};
    while (file.end > file.start && (file.end[-1] == '\n' || file.end[-1] == '\r'))
        file.end--;
    if (file.start == file.end)
        return fail(FWY_BAD_INPUT, "%s: there are no tokens", self->name);
    if (memchr(text, '\r', line_size(file)) && !memchr(text, '\n', line_size(file)))
        return fail(FWY_BAD_INPUT, "%s: its lines end with CR alone; save it with LF or CRLF",
                    self->name);
    line content = trim(file);
    const line first = trim(take_line(&content));

    if (is_rwkv(first)) {
        TRY(draft_begin_greedy(self, "an RWKV vocabulary"));
        return read_lines(self, file, read_rwkv_line);
    }
    if (self->options.token_list) {
        TRY(draft_begin_greedy(self, "a list of tokens"));
        return read_lines(self, file, read_listed_token);
    }
    token_text token;
    if (parse_rank_line(first, &token) >= 0)
        return read_tiktoken(self, file);
    if (has_bert_token(file, BERT_UNKNOWN))
        return read_bert(self, file);
    return fail(FWY_BAD_INPUT,
                "%s: not a Crayon .dat, JSON, an RWKV vocabulary, a .tiktoken file or a vocab.txt "
                "with " BERT_UNKNOWN "; for a plain list of tokens, build a .dat from it",
                self->name);
}
