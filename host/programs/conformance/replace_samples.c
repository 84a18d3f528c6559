#include "programs/conformance/replace_samples.h"

#include <stdlib.h>

#include "support/scoped.h"

#define GROWING_RULES 4
#define LONGEST_STRETCH (200 * KIB)

/* NULL is every byte. */
static const char *const alphabets[] = {"ab",          "ab",           "aaab", "abc",
                                        "abcdefgh \n", "\x7f\x80\xff", NULL};

/* Extends the first `period` bytes to `size`. */
static void repeat(uint8_t *data, size_t period, size_t size)
{
    for (size_t at = period; at < size; at++)
        data[at] = data[at - period];
}

/* Often periodic, or periodic but for one byte, or starting like the pattern before it. */
static void make_pattern(rng *random, const char *alphabet, const fwy_rule *previous, uint8_t *data,
                         size_t size)
{
    rng_fill(random, data, size, alphabet);
    if (previous && rng_one_in(random, 3)) {
        memcpy(data, previous->pattern, min_u64(size, previous->pattern_size));
    } else if (rng_one_in(random, 2)) {
        repeat(data, 1 + rng_size(random, size / 2), size);
        if (rng_one_in(random, 3))
            rng_fill(random, data + rng_below(random, size), 1, alphabet);
    }
}

/* Writes noise, a pattern, a near miss or a run, and returns its size. */
static size_t make_stretch(rng *random, const char *alphabet, const replace_sample *sample,
                           uint8_t *data, size_t room)
{
    const fwy_rule *const rule = &sample->rules[rng_below(random, sample->rule_count)];
    const size_t length = min_u64(rule->pattern_size, room);
    const size_t stretch = 1 + rng_size(random, min_u64(room - 1, sample->text_size / 4));
    memcpy(data, rule->pattern, length);
    switch (rng_below(random, 6)) {
    case 0:
        rng_fill(random, data, stretch, alphabet);
        return stretch;
    case 1:
        data[rng_below(random, length)] ^= 1;
        return length;
    case 2:
        repeat(data, rng_one_in(random, 2) ? length : 1 + rng_size(random, length - 1), stretch);
        return stretch;
    case 3:
        return rng_between(random, 1, length);
    default:
        return length;
    }
}

bool replace_sample_make(rng *random, const sample_shape *shape, replace_sample *sample)
{
    const size_t count =
        shape->fewest_rules + rng_size(random, shape->most_rules - shape->fewest_rules);
    *sample = (replace_sample){
        .rules = calloc(count, sizeof *sample->rules),
        .rule_count = count,
        .strings = malloc(count * (shape->longest_pattern + shape->longest_replacement)),
        .text = malloc(shape->text_size + 1),
        .text_size = shape->text_size,
    };
    if (!sample->rules || !sample->strings || !sample->text)
        return false;

    const char *const alphabet = alphabets[rng_below(random, COUNT_OF(alphabets))];
    uint8_t *next = sample->strings;
    for (size_t i = 0; i < count; i++) {
        const size_t length = shape->shortest_pattern +
                              rng_size(random, shape->longest_pattern - shape->shortest_pattern);
        const size_t size = rng_size(random, shape->longest_replacement);
        make_pattern(random, alphabet, i > 0 ? &sample->rules[i - 1] : NULL, next, length);
        rng_fill(random, next + length, size, rng_one_in(random, 2) ? alphabet : "WXYZ");
        sample->rules[i] = (fwy_rule){next, length, next + length, size};
        next += length + size;
    }
    for (size_t at = 0; at < sample->text_size;)
        at += make_stretch(random, alphabet, sample, sample->text + at, sample->text_size - at);
    return true;
}

void replace_sample_tame(rng *random, replace_sample *sample)
{
    for (fwy_rule *rule = sample->rules; rule < sample->rules + sample->rule_count; rule++)
        if (!rng_one_in(random, sample->rule_count / GROWING_RULES))
            rule->replacement_size = min_u64(rule->replacement_size, rule->pattern_size);
    const size_t longest = 1 + rng_size(random, LONGEST_STRETCH);
    for (size_t at = rng_size(random, longest); at < sample->text_size;
         at += 1 + rng_size(random, longest))
        sample->text[at] = '|';
}

#define LONGEST_CHARACTER 4
#define CASES 3

/* The cases of a character, or characters that are easily taken for one another. */
static const char *const families[][CASES] = {
    {"a", "A", "a"},
    {"z", "Z", "Z"},
    {"1", "1", "_"},
    {" ", " ", " "},
    {" ", " ", "\n"},
    {"-", "-", "."},
    {"@", "`", "["},
    {"é", "É", "é"},
    {"я", "Я", "р"},
    {"σ", "Σ", "ς"},
    {"語", "語", "한"},
    {"…", "。", "\u00a0"},
    {"\u0301", "\u093f", "×"},
    {"𐐀", "𐐨", "😀"},
    {"ⓐ", "Ⓐ", "\ufeff"},
    {"\n", "\n", "\r"},
    /* These are not UTF-8, though neighbours may make a character. */
    {"\xc3", "\xc3", "\xe2\x84"},
    {"\xa9", "\x89", "\xaa"},
    {"\xed\xa0\x80", "\xe0\x80\x80", "\xff"},
    /* These change length with their case. */
    {"k", "K", "\u212a"},
    {"s", "S", "ſ"},
    {"ß", "ẞ", "ß"},
    {"ⱥ", "Ⱥ", "ⱥ"},
};
#define FAMILIES_OF_ONE_LENGTH (COUNT_OF(families) - 4)

typedef struct translation {
    uint8_t family_of[UINT8_MAX + 1];
    uint64_t odds; /* against a case other than the first */
} translation;

static size_t translate(rng *random, const translation *how, const uint8_t *from, size_t size,
                        uint8_t *to)
{
    size_t written = 0;
    for (size_t i = 0; i < size; i++) {
        const size_t chosen = rng_one_in(random, how->odds) ? rng_below(random, CASES) : 0;
        for (const char *byte = families[how->family_of[from[i]]][chosen]; *byte; byte++)
            to[written++] = *byte;
    }
    return written;
}

bool replace_sample_translate(rng *random, replace_sample *sample)
{
    translation how = {.odds = 1 + rng_size(random, 200)};
    const size_t choices = rng_one_in(random, 2) ? COUNT_OF(families) : FAMILIES_OF_ONE_LENGTH;
    for (size_t byte = 0; byte < COUNT_OF(how.family_of); byte++)
        how.family_of[byte] = rng_below(random, choices);
    size_t size = 1;
    for (size_t i = 0; i < sample->rule_count; i++)
        size += sample->rules[i].pattern_size + sample->rules[i].replacement_size;
    SCOPED(replace_sample_free)
    replace_sample old = {.strings = sample->strings, .text = sample->text};
    uint8_t *next = sample->strings = malloc(LONGEST_CHARACTER * size);
    sample->text = malloc(LONGEST_CHARACTER * sample->text_size + 1);
    if (!sample->strings || !sample->text)
        return false;
    for (fwy_rule *rule = sample->rules; rule < sample->rules + sample->rule_count; rule++) {
        const size_t length = translate(random, &how, rule->pattern, rule->pattern_size, next);
        const size_t replacement_size =
            translate(random, &how, rule->replacement, rule->replacement_size, next + length);
        *rule = (fwy_rule){next, length, next + length, replacement_size};
        next += length + replacement_size;
    }
    sample->text_size = translate(random, &how, old.text, sample->text_size, sample->text);
    return true;
}

uint64_t replace_sample_matching(rng *random)
{
    const uint64_t drawn = rng_between(random, 1, 7);
    return (drawn & 1 ? FWY_RULES_WORD : 0) | (drawn & 2 ? FWY_RULES_IGNORE_CASE : 0) |
           (drawn == 4 || (drawn & 4 && rng_one_in(random, 2)) ? FWY_RULES_LINE_START : 0);
}

void replace_sample_free(replace_sample *sample)
{
    free(sample->rules);
    free(sample->strings);
    free(sample->text);
}
