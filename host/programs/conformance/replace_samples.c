#include "programs/conformance/replace_samples.h"

#include <stdlib.h>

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

void replace_sample_free(replace_sample *sample)
{
    free(sample->rules);
    free(sample->strings);
    free(sample->text);
}
