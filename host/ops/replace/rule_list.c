#include "ops/replace/rule_list.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/error.h"
#include "ops/replace/rules.h"
#include "support/util.h"

/* Reads the escape whose backslash is just before *cursor. */
static fwy_status read_escape(const uint8_t **cursor, const uint8_t *end, uint8_t *byte)
{
    static const char names[] = {'n', 'r', 't', '0', '\\'};
    static const char values[] = {'\n', '\r', '\t', '\0', '\\'};
    if (*cursor == end)
        return fail(FWY_BAD_INPUT, "ends with a backslash; write \\\\ for one");
    const uint8_t name = *(*cursor)++;
    const char *const known = memchr(names, name, sizeof names);
    if (known) {
        *byte = values[known - names];
        return FWY_OK;
    }
    if (name != 'x')
        return fail(FWY_BAD_INPUT, "unknown escape \\%c; write \\\\ for a backslash",
                    name < 0x80 && isprint(name) ? name : '?');
    const uint8_t *const digits = *cursor;
    if (end - digits < 2 || !isxdigit(digits[0]) || !isxdigit(digits[1]))
        return fail(FWY_BAD_INPUT, "\\x needs two hexadecimal digits");
    *byte = strtoul((const char[]){(char)digits[0], (char)digits[1], '\0'}, NULL, 16);
    *cursor += 2;
    return FWY_OK;
}

/* Moves a string into `text`, reading its escapes. */
static fwy_status unescape(bytes *text, const void **string, size_t *size)
{
    if (*size == 0)
        return FWY_OK;
    const uint8_t *cursor = *string;
    const uint8_t *const end = cursor + *size;
    const size_t start = text->size;
    while (cursor < end) {
        uint8_t byte = *cursor++;
        if (byte == '\\')
            TRY(read_escape(&cursor, end, &byte));
        text->data[text->size++] = byte;
    }
    *string = text->data + start;
    *size = text->size - start;
    return FWY_OK;
}

fwy_status rule_list_unescape(rule_list *self, fwy_rule *rule, fwy_status complaint)
{
    if (unescape(&self->text, &rule->pattern, &rule->pattern_size) != FWY_OK)
        return fail_within(complaint, "the pattern");
    if (unescape(&self->text, &rule->replacement, &rule->replacement_size) != FWY_OK)
        return fail_within(complaint, "the replacement");
    return FWY_OK;
}

fwy_status rule_list_add(rule_list *self, const fwy_rule *rule, fwy_status complaint)
{
    TRY(rule_check(rule, complaint));
    if (rule_list_count(self) == FWY_REPLACE_MAX_RULES)
        return fail(FWY_BAD_INPUT, "more than the limit of %u rules", FWY_REPLACE_MAX_RULES);
    return bytes_append(&self->rules, rule, sizeof *rule);
}

fwy_status rule_list_add_line(rule_list *self, const fwy_rule *rule, uint32_t line)
{
    TRY(rule_list_add(self, rule, FWY_BAD_INPUT));
    return bytes_append(&self->lines, &line, sizeof line);
}

void rule_list_free(rule_list *self)
{
    bytes_free(&self->rules);
    bytes_free(&self->text);
    bytes_free(&self->lines);
}
