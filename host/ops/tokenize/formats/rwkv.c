/* RWKV World. Each line is "ID LITERAL SIZE", where LITERAL is a Python string or bytes literal. */
#include "ops/tokenize/formats/vocab_lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <utf8proc.h>

/* Takes what follows a backslash, and returns the character that it stands for, or -1. */
static int64_t take_escape(vocab_line *text, bool is_bytes)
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
static bool open_literal(vocab_line *text, bool *is_bytes)
{
    *is_bytes = text->start < text->end && *text->start == 'b';
    text->start += *is_bytes;
    if (line_size(*text) < 2 || (*text->start != '\'' && *text->start != '"'))
        return false;
    return *text->start++ == *--text->end;
}

static fwy_status read_rwkv_line(vocab_draft *self, vocab_line text)
{
    text = line_trim(text);
    if (text.start == text.end)
        return FWY_OK;
    const int64_t id = line_take_first_number(&text);
    const int64_t size = line_take_last_number(&text);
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

bool is_rwkv(vocab_line text)
{
    bool is_bytes;
    return line_take_first_number(&text) >= 0 && line_take_last_number(&text) >= 0 &&
           open_literal(&text, &is_bytes);
}

fwy_status read_rwkv(vocab_draft *self, vocab_line file)
{
    TRY(draft_begin_greedy(self, "an RWKV vocabulary"));
    return lines_parse(self, file, read_rwkv_line);
}
