#include "ops/tokenize/formats/vocab_lines.h"

#include <ctype.h>

#define MAX_DIGITS 10

vocab_line line_take(vocab_line *rest)
{
    const char *const newline = memchr(rest->start, '\n', line_size(*rest));
    vocab_line taken = {rest->start, newline ? newline : rest->end, ++rest->number};
    rest->start = newline ? newline + 1 : rest->end;
    if (taken.end > taken.start && taken.end[-1] == '\r')
        taken.end--;
    return taken;
}

vocab_line line_trim(vocab_line text)
{
    while (text.start < text.end && isspace((uint8_t)*text.start))
        text.start++;
    while (text.end > text.start && isspace((uint8_t)text.end[-1]))
        text.end--;
    return text;
}

fwy_status lines_parse(vocab_draft *self, vocab_line file, line_parser *parse)
{
    while (file.start < file.end) {
        const fwy_status status = parse(self, line_take(&file));
        if (status != FWY_OK)
            return fail_within(status, "%s:%zu", self->name, file.number);
    }
    return FWY_OK;
}

int64_t line_take_first_number(vocab_line *text)
{
    int64_t number = 0;
    const char *const start = text->start;
    for (; text->start < text->end && text->start < start + MAX_DIGITS &&
           isdigit((uint8_t)*text->start);
         text->start++)
        number = number * 10 + (*text->start - '0');
    if (text->start == start || (text->start < text->end && !isblank((uint8_t)*text->start)))
        return -1;
    *text = line_trim(*text);
    return number;
}

int64_t line_take_last_number(vocab_line *text)
{
    vocab_line digits = {text->end, text->end};
    while (digits.start > text->start && !isblank((uint8_t)digits.start[-1]))
        digits.start--;
    text->end = digits.start;
    *text = line_trim(*text);
    return line_take_first_number(&digits);
}
