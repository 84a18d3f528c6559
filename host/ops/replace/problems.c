#include "ops/replace/problems.h"

#include <stdio.h>

#include "base/error.h"
#include "ops/replace/conflicts.h"
#include "ops/replace/matching.h"
#include "support/spelling.h"
#include "support/util.h"

#define MOST_SHOWN 60 /* bytes of a pattern, in a message */

typedef struct shown_pattern {
    char text[MOST_SHOWN + sizeof "..."];
} shown_pattern;

static shown_pattern show_pattern(const rule_list *list, size_t index)
{
    const fwy_rule *const rule = &rule_list_items(list)[index];
    const uint8_t *const pattern = rule->pattern;
    size_t size = min_u64(rule->pattern_size, MOST_SHOWN);
    while (size > 0 && size < rule->pattern_size && IS_CONTINUATION(pattern[size]))
        size--;
    shown_pattern result = {""};
    for (size_t i = 0; i < size; i++)
        result.text[i] = (char)(pattern[i] < ' ' ? '?' : pattern[i]);
    if (size < rule->pattern_size)
        memcpy(result.text + size, "...", sizeof "...");
    return result;
}

/* A cell of a spreadsheet easily gets one, and the rule then misses the word in most places. */
static fwy_status find_spaces(const rule_list *list, bytes *found)
{
    for (size_t i = 0; i < rule_list_count(list); i++) {
        const fwy_rule *const rule = &rule_list_items(list)[i];
        const char *const pattern = rule->pattern;
        if (pattern[0] == ' ' || pattern[rule->pattern_size - 1] == ' ')
            TRY(conflict_add(found, FWY_RULE_SPACED, i, i));
    }
    return FWY_OK;
}

static fwy_status find(const rule_list *list, const fwy_rules_options *options, bytes *found)
{
    SCOPED(bytes_free) bytes matching = {0};
    TRY(matching_describe(options, &matching));
    TRY(conflicts_find(rule_list_items(list), rule_list_count(list), matching_in(&matching),
                       !options->simultaneous, found));
    const bool is_by_words = options->flags & FWY_RULES_WORD || options->word_chars;
    return is_by_words ? find_spaces(list, found) : FWY_OK;
}

/* ---- Refusing a file ------------------------------------------------------------------------ */

static fwy_status fail_on_conflict(const rule_list *list, const rule_conflict *found)
{
    const unsigned line = rule_list_line(list, found->rule);
    const unsigned other_line = rule_list_line(list, found->other);
    const shown_pattern shared = show_pattern(list, found->other);
    if (found->kind == FWY_RULE_SPACED)
        return fail(FWY_BAD_INPUT,
                    "\"%s\" on line %u has a space at one end, so as a whole word it will seldom "
                    "match: remove it, or choose --simultaneous to keep it",
                    shared.text, line);
    if (found->kind == FWY_RULE_CONTRADICTS)
        return fail(FWY_BAD_INPUT, "lines %u and %u give \"%s\" two replacements: remove one",
                    other_line, line, shared.text);
    return fail(FWY_BAD_INPUT,
                "the %s on line %u contains \"%s\", the pattern on line %u: choose --sequential to "
                "apply each rule to the output of the one before, or --simultaneous for one pass "
                "in which the longest match wins",
                found->kind == FWY_RULE_FEEDS ? "replacement" : "pattern", line, shared.text,
                other_line);
}

/* A sequential list may even repeat a pattern, since an earlier replacement can bring it back. */
fwy_status problems_refuse(const rule_list *list, const fwy_rules_options *options)
{
    if (options->flags & FWY_RULES_SEQUENTIAL)
        return FWY_OK;
    SCOPED(bytes_free) bytes found = {0};
    TRY(find(list, options, &found));
    const rule_conflict *const conflicts = (const rule_conflict *)found.data;
    for (size_t i = 0; i < found.size / sizeof *conflicts; i++)
        if (options->simultaneous ? conflicts[i].kind == FWY_RULE_CONTRADICTS
                                  : conflicts[i].kind != FWY_RULE_DUPLICATE)
            return fail_on_conflict(list, &conflicts[i]);
    return FWY_OK;
}

/* ---- Listing them all ----------------------------------------------------------------------- */

static int compare_conflicts(const void *left, const void *right)
{
    const rule_conflict *const a = left;
    const rule_conflict *const b = right;
    return a->rule != b->rule ? (int)a->rule - (int)b->rule : (int)a->kind - (int)b->kind;
}

static void report_conflict(const rule_list *list, const rule_conflict *found,
                            fwy_rule_problem_fn *report, void *context)
{
    static const char *const phrases[] = {
        [FWY_RULE_DUPLICATE] = "is a duplicate of",
        [FWY_RULE_CONTRADICTS] = "can never match: it is a duplicate, with another replacement, of",
        [FWY_RULE_SHADOWED] = "can never match in order: it contains",
        [FWY_RULE_FEEDS] = "feeds a later rule: its replacement contains",
    };
    char message[3 * sizeof(shown_pattern) + 100];
    const fwy_rule_problem problem = {found->kind, rule_list_line(list, found->rule),
                                      rule_list_line(list, found->other), message};
    const shown_pattern own = show_pattern(list, found->rule);
    if (found->kind == FWY_RULE_SPACED)
        snprintf(message, sizeof message,
                 "\"%s\" has a space at one end, so as a whole word it will seldom match",
                 own.text);
    else
        snprintf(message, sizeof message, "\"%s\" %s \"%s\" on line %u", own.text,
                 phrases[found->kind], show_pattern(list, found->other).text, problem.other_line);
    report(context, &problem);
}

fwy_status problems_report(const rule_list *list, const fwy_rules_options *options,
                           fwy_rule_problem_fn *report, void *context)
{
    SCOPED(bytes_free) bytes found = {0};
    TRY(find(list, options, &found));
    rule_conflict *const conflicts = (rule_conflict *)found.data;
    const size_t count = found.size / sizeof *conflicts;
    if (count > 0)
        qsort(conflicts, count, sizeof *conflicts, compare_conflicts);
    for (size_t i = 0; i < count; i++)
        report_conflict(list, &conflicts[i], report, context);
    return FWY_OK;
}
