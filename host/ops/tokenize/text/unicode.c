#include "ops/tokenize/text/unicode.h"

#include <fallway/plugin/tokenize.h>
#include <utf8proc.h>

typedef struct case_row {
    uint32_t first;
    uint32_t last;
    uint32_t step;
    uint32_t lower;
} case_row;

static const uint32_t *find_run(unicode_table runs, uint32_t code)
{
    const uint32_t *run = runs.data;
    for (size_t count = runs.count; count > 1; count -= count / 2)
        run += RUN_START(run[count / 2]) <= code ? count / 2 : 0;
    return run;
}

uint32_t unicode_lookup(unicode_table runs, uint32_t code)
{
    return RUN_VALUE(*find_run(runs, code));
}

uint32_t unicode_run_end(unicode_table runs, uint32_t code)
{
    const uint32_t *const next = find_run(runs, code) + 1;
    return next < runs.data + runs.count ? RUN_START(*next) : CODE_POINTS;
}

uint32_t unicode_to_lower(uint32_t code)
{
    if (code < ASCII_CHARS)
        return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
    const case_row *row = (const case_row *)unicode_lowercase.data;
    for (size_t count = unicode_lowercase.count / CASE_ROW_SIZE; count > 1; count -= count / 2)
        row += row[count / 2].first <= code ? count / 2 : 0;
    if (code < row->first || code > row->last || (code - row->first) % row->step != 0)
        return code;
    return row->lower + (code - row->first);
}

bool unicode_is_white_space(uint32_t code)
{
    if (code < ASCII_CHARS)
        return code == ' ' || (code >= '\t' && code <= '\r');
    return code <= LAST_WHITE_SPACE && unicode_lookup(unicode_split_kinds, code) == FWY_CHAR_SPACE;
}

size_t skip_white_space(const uint8_t *text, size_t size, size_t at)
{
    for (size_t next = at; next < size && unicode_is_white_space(utf8_next(text, size, &next));)
        at = next;
    return at;
}

size_t skip_white_space_back(const uint8_t *text, size_t least, size_t at)
{
    for (size_t next = at; next > least && unicode_is_white_space(utf8_previous(text, &next));)
        at = next;
    return at;
}

size_t utf8_write(uint32_t code, uint8_t text[UTF8_MAX_SIZE])
{
    return (size_t)utf8proc_encode_char((int32_t)(code < CODE_POINTS ? code : REPLACEMENT_CODE),
                                        text);
}
