/* Tells a rule file's format, and has it read. */
#include "ops/replace/rule_file.h"

#include <strings.h>

#include "base/error.h"
#include "ops/replace/rules.h"
#include "support/spelling.h"
#include "support/text.h"
#include "support/util.h"

/* A compressed file's name has one more ending after it. */
static bool has_ending(const char *name, const char *ending)
{
    const char *const last = strrchr(name, '.');
    const size_t length = strlen(ending);
    return last && (strcasecmp(last, ending) == 0 ||
                    ((size_t)(last - name) >= length && !strchr(last, '/') &&
                     strncasecmp(last - length, ending, length) == 0));
}

/* Whether each line that is not blank has a tab, before which any double quotes are paired. */
static bool has_tabs_throughout(const uint8_t *data, size_t size)
{
    bool is_blank = true;
    bool is_quoted = false;
    bool has_tab = false;
    for (size_t at = 0; at < size; at++) {
        if (is_line_end(data[at])) {
            if (!is_blank && !has_tab)
                return false;
            is_blank = true;
            is_quoted = has_tab = false;
        } else {
            is_blank &= data[at] == ' ';
            is_quoted ^= data[at] == '"';
            has_tab |= data[at] == '\t' && !is_quoted;
        }
    }
    return is_blank || has_tab;
}

static bool begins_object(const uint8_t *data, size_t size)
{
    size_t at = 0;
    while (at < size && (data[at] == ' ' || is_line_end(data[at])))
        at++;
    if (at == size || data[at] != '{')
        return false;
    while (at < size && data[at] != '\t' && !is_line_end(data[at]))
        at++;
    return at == size || data[at] != '\t';
}

/* Programs save TSV under the name .csv too. CSV is never told by its contents, since a TSV file
 * whose tabs have become spaces could pass for it. */
static fwy_rules_format format_of(const char *name, const uint8_t *data, size_t size)
{
    if (has_ending(name, ".csv") && !has_tabs_throughout(data, size))
        return FWY_RULES_FORMAT_CSV;
    return begins_object(data, size) ||
                   (has_ending(name, ".json") && !has_tabs_throughout(data, size))
               ? FWY_RULES_FORMAT_JSON
               : FWY_RULES_FORMAT_TSV;
}

/* A spreadsheet may save in a legacy code page, in which names with accents would never match. */
static fwy_status check_encoding(rule_cursor *cursor)
{
    for (rule_cursor own = *cursor; own.at < own.size;) {
        if (own.data[own.at] < FIRST_WIDE_CODE) {
            rule_cursor_take(&own);
            continue;
        }
        const uint32_t code = character_read(own.data, own.size, &own.at);
        if (IS_SURROGATE(code)) {
            cursor->line = own.line;
            return fail(FWY_BAD_INPUT, "the file is not UTF-8; save it as UTF-8");
        }
    }
    return FWY_OK;
}

static bool is_named(const void *name, size_t size, const char *start)
{
    return size >= strlen(start) && strncasecmp(name, start, strlen(start)) == 0;
}

fwy_status rule_header_check(const fwy_rule *names)
{
    static const char *const reversed[][2] = {
        {"new", "old"}, {"to", "from"}, {"replace", "pattern"}, {"replace", "find"}};
    /* Below a title, the true header would be taken for a rule. */
    if (names->replacement_size == 0)
        return fail(FWY_BAD_INPUT,
                    "the header does not name two columns; remove any title above it");
    for (size_t i = 0; i < COUNT_OF(reversed); i++)
        if (is_named(names->pattern, names->pattern_size, reversed[i][0]) &&
            is_named(names->replacement, names->replacement_size, reversed[i][1]))
            return fail(FWY_BAD_INPUT,
                        "by the header, the replacements come first; swap the columns");
    return FWY_OK;
}

static fwy_status read_rules(const rule_file *file, rule_cursor *cursor, rule_list *list)
{
    const uint8_t *const data = file->data;
    if (text_starts_with(data, file->size, "\xff\xfe") ||
        text_starts_with(data, file->size, "\xfe\xff"))
        return fail(FWY_BAD_INPUT, "the file is UTF-16; save it as UTF-8");
    TRY(bytes_reserve(&list->text, file->size));
    const size_t start = text_bom_size(data, file->size);
    fwy_rules_format format = file->options->format;
    if (format == FWY_RULES_FORMAT_AUTO && start < file->size)
        format = format_of(file->name, data + start, file->size - start);
    *cursor = (rule_cursor){data, file->size, start, 1};
    if (format == FWY_RULES_FORMAT_CSV || format == FWY_RULES_FORMAT_JSON) {
        TRY(check_encoding(cursor));
        TRY((format == FWY_RULES_FORMAT_CSV ? rules_read_csv
                                            : rules_read_json)(cursor, file->options, list));
    } else {
        TRY(rules_read_tsv(cursor, file->options, list));
    }
    cursor->line = 0;
    if (rule_list_count(list) == 0)
        return fail(FWY_BAD_INPUT, "the file holds no rules");
    return rules_check_totals(rule_list_items(list), rule_list_count(list));
}

fwy_status rule_file_read(const rule_file *file, rule_list *list)
{
    rule_cursor cursor = {0};
    const fwy_status status = read_rules(file, &cursor, list);
    if (status == FWY_OK)
        return FWY_OK;
    return cursor.line > 0 ? fail_within(status, "%s:%u", file->name, cursor.line)
                           : fail_within(status, "%s", file->name);
}
