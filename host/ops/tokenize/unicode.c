#include "ops/tokenize/unicode.h"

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
    const case_row *row = (const case_row *)unicode_lowercase.data;
    for (size_t count = unicode_lowercase.count / CASE_ROW_SIZE; count > 1; count -= count / 2)
        row += row[count / 2].first <= code ? count / 2 : 0;
    if (code < row->first || code > row->last || (code - row->first) % row->step != 0)
        return code;
    return row->lower + (code - row->first);
}

uint32_t utf8_next(const uint8_t *text, size_t size, size_t *at)
{
    int32_t code;
    const utf8proc_ssize_t taken =
        utf8proc_iterate(text + *at, (utf8proc_ssize_t)(size - *at), &code);
    *at += taken > 0 ? (size_t)taken : 1;
    return taken > 0 ? (uint32_t)code : NOT_A_CHAR;
}
