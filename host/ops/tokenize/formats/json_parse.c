/* Jansson's tree can be 80 times the size of its text. Jansson also mishandles a failed allocation:
 * it reports bad syntax, or drops part of a string. A library cannot replace its allocator, which
 * is global. So the memory is estimated from the text, and tried for before parsing starts. */
#include "ops/tokenize/formats/json_parse.h"

#include <errno.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/error.h"
#include "support/text.h"
#include "support/util.h"

#define MAX_MEMORY (512 * MIB)

/* Upper bounds on what Jansson allocates, with malloc's overhead. A string's bytes count several
 * times over, since both the parser and the vocabulary copy them. */
#define STRING_COST 80
#define STRING_BYTE_COST 4
static const uint8_t punctuation_costs[UINT8_MAX + 1] = {
    ['{'] = 240, ['['] = 160, [':'] = 32, [','] = 48};

static uint64_t estimate_memory(const char *text, size_t size)
{
    uint64_t total = MIB;
    for (size_t at = 0; at < size; at++) {
        /* A number or a stray word is buffered as a string is. */
        total += punctuation_costs[(uint8_t)text[at]] + (text[at] > ' ' ? STRING_BYTE_COST : 0);
        if (text[at] != '"')
            continue;
        const size_t start = at++;
        while (at < size && text[at] != '"')
            at += text[at] == '\\' ? 2 : 1;
        total += STRING_COST + (at - start - 1) * STRING_BYTE_COST;
    }
    return total;
}

fwy_status parse_json(const char *name, const char *text, size_t size, size_t flags, json_t **root)
{
    const uint64_t needed = estimate_memory(text, size);
    if (size + needed > MAX_MEMORY)
        return fail(FWY_BAD_INPUT, "%s: reading this JSON would pass the limit of %zu MiB", name,
                    (size_t)(MAX_MEMORY / MIB));
    void *volatile const trial = malloc(needed);
    if (!trial)
        return fail_no_memory();
    free(trial);

    json_error_t error;
    errno = 0;
    *root = json_loadb(text, size, flags, &error);
    if (*root)
        return FWY_OK;
    /* Another thread may have taken the memory since. */
    if (errno == ENOMEM)
        return fail_no_memory();
    return fail(FWY_BAD_INPUT, "%s:%d:%d: %s", name, error.line, error.column, error.text);
}

fwy_status parse_vocab_json(const char *name, const char *text, size_t size, json_t **root,
                            bool *has_stand_ins)
{
    static const char nul[] = "\\u0000";
    static const char stand_in[] = "\\ufdd0";
    const fwy_status status = parse_json(name, text, size, JSON_ALLOW_NUL, root);
    *has_stand_ins = status == FWY_BAD_INPUT && memmem(text, size, nul, strlen(nul)) &&
                     memmem(text, size, "\"added_tokens\"", strlen("\"added_tokens\"")) &&
                     !memmem(text, size, JSON_NUL_STAND_IN, strlen(JSON_NUL_STAND_IN));
    if (!*has_stand_ins)
        return status;
    SCOPED(bytes_free) bytes copy = {0};
    TRY(bytes_append(&copy, text, size));
    for (size_t at = 0; at < size; at += text[at] == '\\' ? 2 : 1)
        if (text_starts_with(text + at, size - at, nul))
            memcpy(copy.data + at, stand_in, sizeof stand_in - 1);
    return parse_json(name, (const char *)copy.data, size, 0, root);
}
