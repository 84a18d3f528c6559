/* One JSON object, whose keys are the patterns. Jansson is not used, since it neither keeps a key
 * that is repeated nor says on which line one lies. */
#include "base/error.h"
#include "io/json_string.h"
#include "ops/replace/rule_file.h"
#include "support/spelling.h"

#define NOT_RULES "JSON rules are one object of strings, such as {\"old\": \"new\"}"

/* Skips white space, and returns the byte after it, or 0 at the end. */
static uint8_t next_mark(rule_cursor *cursor)
{
    for (; cursor->at < cursor->size; rule_cursor_take(cursor)) {
        const uint8_t byte = cursor->data[cursor->at];
        if (byte != ' ' && byte != '\t' && !is_line_end(byte))
            return byte;
    }
    return 0;
}

static bool accept_mark(rule_cursor *cursor, uint8_t mark)
{
    const bool is_there = next_mark(cursor) == mark;
    cursor->at += is_there;
    return is_there;
}

static fwy_status expect_mark(rule_cursor *cursor, uint8_t mark)
{
    return accept_mark(cursor, mark) ? FWY_OK
                                     : fail(FWY_BAD_INPUT, "expected '%c'; " NOT_RULES, mark);
}

/* No character is longer than its escape, so the text has room. */
static fwy_status decode_string(rule_cursor *cursor, bytes *text, const void **string, size_t *size)
{
    TRY(expect_mark(cursor, '"'));
    const size_t start = text->size;
    while (cursor->at < cursor->size && cursor->data[cursor->at] >= ' ') {
        if (cursor->data[cursor->at] == '"') {
            cursor->at++;
            *string = text->data + start;
            *size = text->size - start;
            return FWY_OK;
        }
        if (cursor->data[cursor->at] != '\\') {
            text->data[text->size++] = cursor->data[cursor->at++];
            continue;
        }
        const uint32_t code = json_escape_read(cursor->data, cursor->size, &cursor->at);
        if (code == JSON_NO_CHARACTER || IS_SURROGATE(code))
            return fail(FWY_BAD_INPUT, "an escape names no character; write \\\\ for a backslash");
        text->size += character_write(code, text->data + text->size);
    }
    return fail(FWY_BAD_INPUT, "a string is not closed, or holds a tab or line end with no escape");
}

static fwy_status read_member(rule_cursor *cursor, rule_list *list)
{
    fwy_rule rule;
    TRY(decode_string(cursor, &list->text, &rule.pattern, &rule.pattern_size));
    const uint32_t line = cursor->line;
    TRY(expect_mark(cursor, ':'));
    TRY(decode_string(cursor, &list->text, &rule.replacement, &rule.replacement_size));
    return rule_list_add_line(list, &rule, line);
}

fwy_status rules_read_json(rule_cursor *cursor, const fwy_rules_options *options, rule_list *list)
{
    if (options->flags & FWY_RULES_HEADER)
        return fail(FWY_BAD_ARGUMENT, "JSON has no header line to skip");
    TRY(expect_mark(cursor, '{'));
    if (next_mark(cursor) != '}') {
        do
            TRY(read_member(cursor, list));
        while (accept_mark(cursor, ','));
    }
    TRY(expect_mark(cursor, '}'));
    next_mark(cursor);
    return cursor->at == cursor->size ? FWY_OK
                                      : fail(FWY_BAD_INPUT, "text follows the object; " NOT_RULES);
}
