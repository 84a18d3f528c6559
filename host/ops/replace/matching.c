#include "ops/replace/matching.h"

#include <ctype.h>

#include "base/error.h"
#include "ops/replace/rules.h"
#include "ops/replace/unicode_tables.h"
#include "support/spelling.h"
#include "support/util.h"

/* ---- The description that backends get ------------------------------------------------------ */

static fwy_status add_code(bytes *ranges, uint32_t code)
{
    return bytes_append(ranges, &(fwy_replace_range){code, code}, sizeof(fwy_replace_range));
}

/* Folding must not change whether a character is a word character. */
static fwy_status add_other_cases(bytes *ranges, uint32_t code)
{
    const fwy_replace_fold *const own =
        bsearch(&code, unicode_folds, unicode_fold_count, sizeof *own, compare_with_fold);
    const uint32_t folded = own ? own->to : code;
    for (const fwy_replace_fold *fold = unicode_folds; fold < unicode_folds + unicode_fold_count;
         fold++) {
        if (fold->to == folded && folded >= FIRST_WIDE_CODE) {
            TRY(add_code(ranges, fold->from));
            TRY(add_code(ranges, fold->to));
        }
    }
    return FWY_OK;
}

static int compare_ranges(const void *left, const void *right)
{
    return (int)((const fwy_replace_range *)left)->first -
           (int)((const fwy_replace_range *)right)->first;
}

/* Returns how many are left. */
static uint32_t merge_ranges(fwy_replace_range *ranges, size_t count)
{
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    fwy_replace_range *last = ranges;
    for (const fwy_replace_range *next = ranges + 1; next < ranges + count; next++) {
        if (next->first <= last->last + 1)
            last->last = max_u64(last->last, next->last);
        else
            *++last = *next;
    }
    return last + 1 - ranges;
}

static fwy_status describe_words(fwy_replace_matching *self, const char *extra, bytes *ranges)
{
    for (uint32_t code = 0; code < FIRST_WIDE_CODE; code++)
        if (isalnum((int)code) || code == '_' || (code != 0 && strchr(extra, (int)code)))
            self->ascii_words[code / 32] |= 1U << code % 32;
    TRY(bytes_append(ranges, unicode_word_ranges,
                     unicode_word_range_count * sizeof *unicode_word_ranges));
    for (size_t at = 0, size = strlen(extra); at < size;) {
        const uint32_t code = character_read((const uint8_t *)extra, size, &at);
        if (IS_SURROGATE(code))
            return fail(FWY_BAD_ARGUMENT, "the word characters are not UTF-8");
        if (code >= FIRST_WIDE_CODE)
            TRY(add_code(ranges, code));
        if (self->flags & FWY_REPLACE_IGNORE_CASE)
            TRY(add_other_cases(ranges, code));
    }
    self->word_range_count =
        merge_ranges((fwy_replace_range *)ranges->data, ranges->size / sizeof(fwy_replace_range));
    return FWY_OK;
}

fwy_status matching_describe(const fwy_rules_options *options, bytes *described)
{
    const bool is_by_words = options->flags & FWY_RULES_WORD || options->word_chars;
    const bool ignores_case = options->flags & FWY_RULES_IGNORE_CASE;
    fwy_replace_matching self = {
        .flags = (is_by_words ? FWY_REPLACE_WORD : 0) |
                 (ignores_case ? FWY_REPLACE_IGNORE_CASE : 0) |
                 (options->flags & FWY_RULES_LINE_START ? FWY_REPLACE_LINE_START : 0),
        .fold_count = ignores_case ? unicode_fold_count : 0,
    };
    if (self.flags == 0)
        return FWY_OK;
    SCOPED(bytes_free) bytes ranges = {0};
    if (is_by_words)
        TRY(describe_words(&self, options->word_chars ? options->word_chars : "", &ranges));
    TRY(bytes_append(described, &self, sizeof self));
    TRY(bytes_append(described, ranges.data, self.word_range_count * sizeof(fwy_replace_range)));
    return bytes_append(described, unicode_folds, self.fold_count * sizeof *unicode_folds);
}

size_t matching_size(const fwy_replace_matching *matching)
{
    return matching ? (const char *)(fwy_replace_folds(matching) + matching->fold_count) -
                          (const char *)matching
                    : 0;
}

/* ---- Rules ---------------------------------------------------------------------------------- */

/* The Kelvin sign and the long s fold to ASCII, and some letters of three bytes fold to two. */
uint64_t matching_reach(const fwy_replace_matching *matching, const fwy_rule *rule)
{
    uint64_t reach = rule->pattern_size;
    if (!matching || matching->fold_count == 0)
        return reach;
    const uint8_t *const pattern = rule->pattern;
    for (size_t i = 0; i < rule->pattern_size; i++)
        reach += pattern[i] == 'k' ? 2 : pattern[i] == 's' || (pattern[i] & 0xe0) == 0xc0;
    return reach;
}

static size_t fold(const fwy_replace_matching *matching, const uint8_t *text, size_t size,
                   uint8_t *out)
{
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        const uint32_t code = character_read(text, size, &at);
        if (IS_SURROGATE(code))
            out[written++] = text[at - 1];
        else
            written += character_write(character_fold(matching, code), out + written);
    }
    return written;
}

fwy_status matching_fold_rules(const fwy_replace_matching *matching, const fwy_rule *list,
                               size_t count, rule_list *folded)
{
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += list[i].pattern_size;
    TRY(bytes_reserve(&folded->text, room));
    TRY(bytes_append(&folded->rules, list, count * sizeof *list));
    uint8_t *next = folded->text.data;
    for (fwy_rule *rule = rule_list_items(folded); count-- > 0; rule++) {
        rule->pattern_size = fold(matching, rule->pattern, rule->pattern_size, next);
        rule->pattern = next;
        next += rule->pattern_size;
    }
    return FWY_OK;
}

static void move_to_spelling(const fwy_replace_matching *matching, const void **string,
                             size_t *size, uint8_t **next)
{
    *size = spell(matching, *string, *size, *next);
    *string = *next;
    *next += *size;
}

fwy_status matching_spell_rules(const fwy_replace_matching *matching, const fwy_rule *list,
                                size_t count, rule_list *spelt)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += list[i].pattern_size + list[i].replacement_size;
    /* Most of this is never touched. */
    TRY(bytes_reserve(&spelt->text, SPELLING_GROWTH * size));
    TRY(bytes_append(&spelt->rules, list, count * sizeof *list));
    uint8_t *next = spelt->text.data;
    for (fwy_rule *rule = rule_list_items(spelt); count-- > 0; rule++) {
        move_to_spelling(matching, &rule->pattern, &rule->pattern_size, &next);
        move_to_spelling(matching, &rule->replacement, &rule->replacement_size, &next);
    }
    return FWY_OK;
}

/* ---- Sequential lists ----------------------------------------------------------------------- */

/* How a string bears on the matches beside it. */
typedef struct string_edges {
    bool is_sound; /* it is UTF-8 and not empty, so it makes no character with its neighbours */
    bool begins_word;
    bool ends_word;
    bool ends_line;
} string_edges;

static string_edges edges_of(const fwy_replace_matching *matching, const uint8_t *text, size_t size)
{
    string_edges edges = {.is_sound = size > 0};
    for (size_t at = 0; at < size;) {
        const bool is_first = at == 0;
        const uint32_t code = character_read(text, size, &at);
        edges.is_sound &= !IS_SURROGATE(code);
        edges.ends_word = character_is_word(matching, code);
        edges.begins_word |= is_first && edges.ends_word;
        edges.ends_line = code == '\n' || code == BYTE_ORDER_MARK;
    }
    return edges;
}

/* Whether applying the rule leaves the marks round its match as they were, or changes only marks
 * with which no pattern could begin or end. */
static bool is_spelt_alone(const fwy_replace_matching *matching, const fwy_rule *rule,
                           bool are_all_words)
{
    const string_edges before = edges_of(matching, rule->pattern, rule->pattern_size);
    const string_edges after = edges_of(matching, rule->replacement, rule->replacement_size);
    return before.is_sound && after.is_sound &&
           (are_all_words || memcmp(&before, &after, sizeof before) == 0);
}

/* Such rules act on a text's spelling as plain rules do on a text, so they are planned as those. */
fwy_status matching_plan(const fwy_replace_matching *matching, const fwy_rule *list, size_t count,
                         bytes *lengths)
{
    SCOPED(rule_list_free) rule_list spelt = {0};
    TRY(matching_spell_rules(matching, list, count, &spelt));
    bool are_all_words = true;
    for (size_t i = 0; i < count; i++) {
        const string_edges edges = edges_of(matching, list[i].pattern, list[i].pattern_size);
        are_all_words &= edges.begins_word && edges.ends_word;
    }
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && is_spelt_alone(matching, &list[end], are_all_words))
            end++;
        end = max_u64(end, begin + 1);
        TRY(rules_plan(rule_list_items(&spelt) + begin, end - begin, lengths));
    }
    return FWY_OK;
}
