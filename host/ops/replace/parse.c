/* Rules as people write them: escapes, and files of PATTERN<TAB>REPLACEMENT lines. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "io/file.h"
#include "ops/replace/conflicts.h"
#include "ops/replace/matching.h"
#include "ops/replace/rules.h"
#include "support/text.h"

#define MAX_FILE_SIZE (2 * GIB)
#define MAX_SHOWN 60 /* bytes of a pattern, in a message */

static fwy_status read_options(const fwy_rules_options *theirs, fwy_rules_options *ours)
{
    TRY(OPTIONS_READ(ours, theirs));
    if (ours->simultaneous && ours->flags & FWY_RULES_SEQUENTIAL)
        return fail(FWY_BAD_ARGUMENT, "rules cannot be both sequential and simultaneous");
    return options_check_flags(ours->flags, FWY_RULES_SEQUENTIAL | FWY_RULES_WORD |
                                                FWY_RULES_IGNORE_CASE | FWY_RULES_LINE_START);
}

static bool is_quoted(const char *field, size_t size)
{
    return size >= 2 && field[0] == '"' && field[size - 1] == '"';
}

static fwy_status parse_line(rule_list *list, const uint8_t *line, size_t size, uint32_t number)
{
    /* Any line may have a byte-order mark, since files that begin with one get concatenated. */
    const size_t mark_size = text_bom_size(line, size);
    line += mark_size;
    size -= mark_size;
    const uint8_t *const tab = memchr(line, '\t', size);
    /* A spreadsheet pads its rows with empty columns. */
    while (tab && line + size - 1 > tab && line[size - 1] == '\t')
        size--;
    size_t spaces = 0;
    while (spaces < size && line[spaces] == ' ')
        spaces++;
    if (spaces == size || (size == 1 && line[0] == '\t'))
        return FWY_OK;
    if (!tab)
        return fail(FWY_BAD_INPUT, "no tab between the pattern and its replacement");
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

static fwy_status parse_lines(rule_list *list, const char *name, const uint8_t *data, size_t size)
{
    if (text_starts_with(data, size, "\xff\xfe") || text_starts_with(data, size, "\xfe\xff"))
        return fail(FWY_BAD_INPUT, "%s: the file is UTF-16; save it as UTF-8", name);
    TRY(bytes_reserve(&list->text, size));
    for (size_t at = 0, number = 1; at < size; number++) {
        size_t end = at;
        while (end < size && data[end] != '\n' && data[end] != '\r')
            end++;
        const fwy_status status = parse_line(list, data + at, end - at, number);
        if (status != FWY_OK)
            return fail_within(status, "%s:%zu", name, number);
        at = end + (text_starts_with(data + end, size - end, "\r\n") ? 2 : 1);
    }
    return FWY_OK;
}

static fwy_status fail_on_conflict(const rule_list *list, rule_conflict found)
{
    const uint32_t earlier = ((const uint32_t *)list->lines.data)[found.earlier];
    const uint32_t later = ((const uint32_t *)list->lines.data)[found.later];
    const bool is_chained = found.kind == CONFLICT_CHAINED;
    const fwy_rule *const shared =
        (const fwy_rule *)list->rules.data + (is_chained ? found.later : found.earlier);
    char shown[MAX_SHOWN + 1] = "";
    for (size_t i = 0; i < min_u64(shared->pattern_size, MAX_SHOWN); i++) {
        const uint8_t byte = ((const uint8_t *)shared->pattern)[i];
        shown[i] = (char)(byte < ' ' ? '?' : byte);
    }
    if (found.kind == CONFLICT_REPEATED)
        return fail(FWY_BAD_INPUT,
                    "lines %" PRIu32 " and %" PRIu32 " give \"%s\" two replacements: remove one",
                    earlier, later, shown);
    return fail(FWY_BAD_INPUT,
                "the %s on line %" PRIu32 " contains \"%s\", the pattern on line %" PRIu32
                ": choose --sequential to apply each rule to the output of the one before, or "
                "--simultaneous for one pass in which the longest match wins",
                is_chained ? "replacement" : "pattern", is_chained ? earlier : later, shown,
                is_chained ? later : earlier);
}

/* Rules that interfere are refused unless the caller has chosen a mode. A sequential list may even
 * repeat a pattern, since an earlier replacement can bring it back. */
static fwy_status prepare_file(const rule_list *list, const fwy_rules_options *options,
                               fwy_rules **rules)
{
    const fwy_rule *const parsed = (const fwy_rule *)list->rules.data;
    const size_t count = list->rules.size / sizeof *parsed;
    if (count == 0)
        return fail(FWY_BAD_INPUT, "the file holds no rules");
    TRY(rules_check_totals(parsed, count));
    const bool is_sequential = options->flags & FWY_RULES_SEQUENTIAL;
    rule_conflict found = {CONFLICT_NONE};
    SCOPED(bytes_free) bytes matching = {0};
    SCOPED(rule_list_free) rule_list spelt = {0};
    TRY(matching_describe(options, &matching));
    if (matching_in(&matching))
        TRY(matching_spell_rules(matching_in(&matching), parsed, count, &spelt));
    const fwy_rule *const compared = matching_in(&matching) ? rule_list_items(&spelt) : parsed;
    if (!is_sequential)
        TRY(conflicts_find_repeated(compared, count, &found));
    if (!is_sequential && !options->simultaneous && !found.kind)
        TRY(conflicts_find_contained(compared, count, &found));
    return found.kind ? fail_on_conflict(list, found)
                      : rules_prepare(parsed, count, options, rules);
}

static fwy_status open_text(const char *name, const void *data, size_t size,
                            const fwy_rules_options *options, fwy_rules **rules)
{
    fwy_rules_options chosen;
    TRY(read_options(options, &chosen));
    SCOPED(rule_list_free) rule_list list = {0};
    TRY(parse_lines(&list, name, data, size));
    const fwy_status status = prepare_file(&list, &chosen, rules);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", name);
}

fwy_status fwy_rules_open_memory(const void *data, size_t size, const fwy_rules_options *options,
                                 fwy_rules **rules)
{
    REQUIRE(rules);
    *rules = NULL;
    REQUIRE(data || size == 0);
    return open_text("rules", data, size, options, rules);
}

fwy_status fwy_rules_open(const char *path, const fwy_rules_options *options, fwy_rules **rules)
{
    REQUIRE(rules);
    *rules = NULL;
    REQUIRE(path);
    SCOPED(bytes_free) bytes contents = {0};
    TRY(file_read_all(path, 0, MAX_FILE_SIZE, &contents));
    return open_text(file_display_name(path), contents.data, contents.size, options, rules);
}

static fwy_status add_escaped(rule_list *list, fwy_rule rule)
{
    TRY(rule_list_unescape(list, &rule, FWY_BAD_ARGUMENT));
    return rule_list_add(list, &rule, FWY_BAD_ARGUMENT);
}

/* Checks each rule, first reading its escapes into `escaped` unless that is NULL. */
static fwy_status check_list(const fwy_rule *list, size_t count, rule_list *escaped)
{
    for (size_t i = 0; i < count; i++) {
        const fwy_status status =
            escaped ? add_escaped(escaped, list[i]) : rule_check(&list[i], FWY_BAD_ARGUMENT);
        if (status != FWY_OK)
            return count > 1 ? fail_within(status, "rule %zu", i + 1) : status;
    }
    return FWY_OK;
}

fwy_status fwy_rules_open_list(const fwy_rule *list, size_t count, const fwy_rules_options *options,
                               fwy_rules **rules)
{
    REQUIRE(rules);
    *rules = NULL;
    REQUIRE(list || count == 0);
    fwy_rules_options chosen;
    TRY(read_options(options, &chosen));
    size_t text_size = 0;
    for (const fwy_rule *rule = list; count > 0 && rule < list + count; rule++) {
        REQUIRE(rule->pattern || rule->pattern_size == 0);
        REQUIRE(rule->replacement || rule->replacement_size == 0);
        text_size += min_u64(rule->pattern_size, MAX_FILE_SIZE + 1) +
                     min_u64(rule->replacement_size, MAX_FILE_SIZE + 1);
    }
    if (!chosen.escapes) {
        TRY(check_list(list, count, NULL));
        return rules_prepare(list, count, &chosen, rules);
    }
    if (text_size > MAX_FILE_SIZE)
        return fail(FWY_BAD_INPUT, "the rules are longer than the limit of 2 GiB");
    SCOPED(rule_list_free) rule_list escaped = {0};
    TRY(bytes_reserve(&escaped.text, text_size));
    TRY(check_list(list, count, &escaped));
    return rules_prepare((const fwy_rule *)escaped.rules.data, count, &chosen, rules);
}
