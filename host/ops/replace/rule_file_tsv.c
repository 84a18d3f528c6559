/* Lines of PATTERN<TAB>REPLACEMENT, with escapes. */
#include "base/error.h"
#include "ops/replace/rule_file.h"
#include "support/text.h"

static bool is_quoted(const char *field, size_t size)
{
    return size >= 2 && field[0] == '"' && field[size - 1] == '"';
}

static bool is_blank(const uint8_t *line, size_t size)
{
    size_t spaces = 0;
    size_t tabs = 0;
    for (size_t i = 0; i < size && spaces + tabs == i; i++) {
        spaces += line[i] == ' ';
        tabs += line[i] == '\t';
    }
    return spaces == size || tabs == size;
}

static fwy_status read_header(const uint8_t *line, size_t size)
{
    while (line[size - 1] == '\t')
        size--;
    const uint8_t *const tab = memchr(line, '\t', size);
    return rule_header_check(tab ? &(fwy_rule){line, tab - line, tab + 1, line + size - (tab + 1)}
                                 : &(fwy_rule){line, size});
}

static fwy_status read_line(rule_list *list, const uint8_t *line, size_t size, uint32_t number)
{
    const uint8_t *const tab = memchr(line, '\t', size);
    if (!tab)
        return fail(FWY_BAD_INPUT, "no tab between the pattern and its replacement%s",
                    memchr(line, ',', size) || memchr(line, ';', size)
                        ? "; if the file is CSV, name it *.csv or give --rules-format csv"
                        : "");
    /* A spreadsheet pads its rows with empty columns. */
    while (line + size - 1 > tab && line[size - 1] == '\t')
        size--;
    fwy_rule rule = {line, tab - line, tab + 1, line + size - (tab + 1)};
    if (memchr(rule.replacement, '\t', rule.replacement_size))
        return fail(FWY_BAD_INPUT, "more than one tab; write \\t for a tab within a rule");
    if (is_quoted(rule.pattern, rule.pattern_size) ||
        is_quoted(rule.replacement, rule.replacement_size))
        return fail(FWY_BAD_INPUT, "a field is in quotes, as spreadsheets export it: remove them, "
                                   "or write \\x22 for a quote that is part of the text");
    TRY(rule_list_unescape(list, &rule, FWY_BAD_INPUT));
    return rule_list_add_line(list, &rule, number);
}

fwy_status rules_read_tsv(rule_cursor *cursor, const fwy_rules_options *options, rule_list *list)
{
    for (bool awaits_header = options->flags & FWY_RULES_HEADER; cursor->at < cursor->size;) {
        /* Any line may have a byte-order mark, since files that begin with one get concatenated. */
        cursor->at += text_bom_size(cursor->data + cursor->at, cursor->size - cursor->at);
        const uint8_t *const line = cursor->data + cursor->at;
        size_t size = 0;
        while (cursor->at + size < cursor->size && !is_line_end(line[size]))
            size++;
        if (!is_blank(line, size)) {
            TRY(awaits_header ? read_header(line, size)
                              : read_line(list, line, size, cursor->line));
            awaits_header = false;
        }
        cursor->at += size;
        if (cursor->at < cursor->size)
            rule_cursor_take(cursor);
    }
    return FWY_OK;
}
