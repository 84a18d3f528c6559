/* The public ways to open rules, and to check a file of them. */
#include "base/options.h"
#include "io/file.h"
#include "ops/replace/problems.h"
#include "ops/replace/rule_file.h"
#include "ops/replace/rules.h"

#define MAX_FILE_SIZE (2 * GIB)

static fwy_status read_options(const fwy_rules_options *theirs, fwy_rules_options *ours)
{
    TRY(OPTIONS_READ(ours, theirs));
    if (ours->simultaneous && ours->flags & FWY_RULES_SEQUENTIAL)
        return fail(FWY_BAD_ARGUMENT, "rules cannot be both sequential and simultaneous");
    if ((unsigned)ours->format > FWY_RULES_FORMAT_JSON)
        return fail(FWY_BAD_ARGUMENT, "there is no format %d of rules", (int)ours->format);
    return options_check_flags(ours->flags, FWY_RULES_SEQUENTIAL | FWY_RULES_WORD |
                                                FWY_RULES_IGNORE_CASE | FWY_RULES_LINE_START |
                                                FWY_RULES_HEADER);
}

static fwy_status open_file(const rule_file *file, fwy_rules **rules)
{
    SCOPED(rule_list_free) rule_list list = {0};
    TRY(rule_file_read(file, &list));
    fwy_status status = problems_refuse(&list, file->options);
    if (status == FWY_OK)
        status =
            rules_prepare(rule_list_items(&list), rule_list_count(&list), file->options, rules);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", file->name);
}

fwy_status fwy_rules_open_memory(const void *data, size_t size, const fwy_rules_options *options,
                                 fwy_rules **rules)
{
    REQUIRE(rules);
    *rules = NULL;
    REQUIRE(data || size == 0);
    fwy_rules_options chosen;
    TRY(read_options(options, &chosen));
    return open_file(&(rule_file){chosen.name ? chosen.name : "rules", data, size, &chosen}, rules);
}

static fwy_status load(const char *path, const fwy_rules_options *options, bytes *contents,
                       rule_file *file)
{
    TRY(file_read_all(path, 0, MAX_FILE_SIZE, contents));
    *file = (rule_file){file_display_name(path), contents->data, contents->size, options};
    return FWY_OK;
}

fwy_status fwy_rules_open(const char *path, const fwy_rules_options *options, fwy_rules **rules)
{
    REQUIRE(rules);
    *rules = NULL;
    REQUIRE(path);
    fwy_rules_options chosen;
    TRY(read_options(options, &chosen));
    SCOPED(bytes_free) bytes contents = {0};
    rule_file file;
    TRY(load(path, &chosen, &contents, &file));
    return open_file(&file, rules);
}

fwy_status fwy_rules_check(const char *path, const fwy_rules_options *options,
                           fwy_rule_problem_fn *report, void *context)
{
    REQUIRE(path);
    REQUIRE(report);
    fwy_rules_options chosen;
    TRY(read_options(options, &chosen));
    SCOPED(bytes_free) bytes contents = {0};
    SCOPED(rule_list_free) rule_list list = {0};
    rule_file file;
    TRY(load(path, &chosen, &contents, &file));
    TRY(rule_file_read(&file, &list));
    return problems_report(&list, &chosen, report, context);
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
    if (chosen.flags & FWY_RULES_HEADER || chosen.format)
        return fail(FWY_BAD_ARGUMENT, "only a rule file has a header or a format");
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
    return rules_prepare(rule_list_items(&escaped), count, &chosen, rules);
}
