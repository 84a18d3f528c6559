#include "ops/tokenize/text/char_set.h"

#include <fallway/plugin/tokenize.h>
#include <stdlib.h>
#include <strings.h>

#include "support/text.h"
#include "support/util.h"

#define LONG_S 0x17f

fwy_status char_set_new(char_set **set)
{
    *set = calloc(1, sizeof **set);
    return *set ? FWY_OK : fail_no_memory();
}

void char_set_free(char_set **set)
{
    free(*set);
}

void char_set_add_range(char_set *self, uint32_t first, uint32_t last)
{
    for (uint32_t word = first / 64; word <= last / 64; word++) {
        const uint64_t from = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
        const uint64_t until = word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX;
        self->words[word] |= from & until;
    }
}

/* Adds the runs whose value, under `mask`, is `value`. */
static void add_runs(char_set *self, unicode_table runs, uint32_t mask, uint32_t value)
{
    for (size_t i = 0; i < runs.count; i++) {
        const uint32_t end = i + 1 < runs.count ? RUN_START(runs.data[i + 1]) : CODE_POINTS;
        if ((RUN_VALUE(runs.data[i]) & mask) == value)
            char_set_add_range(self, RUN_START(runs.data[i]), end - 1);
    }
}

/* One letter names all the categories that start with it. */
static bool add_named(char_set *self, unicode_table runs, const char *const *names,
                      const char *name, size_t size)
{
    bool is_known = false;
    for (uint32_t value = 0; names[value]; value++) {
        const size_t full = strlen(names[value]);
        if ((size == full || (size == 1 && full == 2)) &&
            strncasecmp(names[value], name, size) == 0) {
            add_runs(self, runs, UINT8_MAX, value);
            is_known = true;
        }
    }
    return is_known;
}

bool char_set_add_property(char_set *self, const char *name, size_t size)
{
    static const struct {
        const char *name;
        const unicode_table *runs;
        uint32_t mask;
        uint32_t value;
    } others[] = {
        {"White_Space", &unicode_split_kinds, UINT8_MAX, FWY_CHAR_SPACE},
        {"White_Space", &unicode_split_kinds, UINT8_MAX, FWY_CHAR_NEWLINE},
        {PROPERTY_PUNCTUATION, &unicode_bert_kinds, UINT8_MAX, FWY_CHAR_ALONE},
        {PROPERTY_NUMERIC, &unicode_traits, TRAIT_NUMERIC, TRAIT_NUMERIC},
        {PROPERTY_RUST_WORD, &unicode_traits, TRAIT_RUST_WORD, TRAIT_RUST_WORD},
        {PROPERTY_ONIGURUMA_WORD, &unicode_traits, TRAIT_ONIGURUMA_WORD, TRAIT_ONIGURUMA_WORD},
    };
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (text_equals(name, size, others[i].name)) {
            add_runs(self, *others[i].runs, others[i].mask, others[i].value);
            is_known = true;
        }
    }
    return is_known || add_named(self, unicode_categories, unicode_category_names, name, size) ||
           add_named(self, unicode_scripts, unicode_script_names, name, size);
}

static void add_if_either(char_set *self, uint32_t one, uint32_t other)
{
    if (char_set_has(self, one) || char_set_has(self, other)) {
        char_set_add_range(self, one, one);
        char_set_add_range(self, other, other);
    }
}

/* A small letter may have two capitals, as k has the Kelvin sign, so this goes round twice. The
 * lower case of U+0130 is two characters, which makes it no other case of "i". */
void char_set_add_other_cases(char_set *self)
{
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < unicode_lowercase.count; i += CASE_ROW_SIZE) {
            const uint32_t *const row = unicode_lowercase.data + i;
            for (uint32_t code = row[0]; code <= row[1]; code += row[2])
                if (code != CAPITAL_I_WITH_DOT)
                    add_if_either(self, code, row[3] + (code - row[0]));
        }
        add_if_either(self, 's', LONG_S);
    }
}

void char_set_invert(char_set *self)
{
    for (size_t i = 0; i < CHAR_SET_WORDS; i++)
        self->words[i] = ~self->words[i];
}

void char_set_unite(char_set *self, const char_set *other)
{
    for (size_t i = 0; i < CHAR_SET_WORDS; i++)
        self->words[i] |= other->words[i];
}

void char_set_intersect(char_set *self, const char_set *other)
{
    for (size_t i = 0; i < CHAR_SET_WORDS; i++)
        self->words[i] &= other->words[i];
}
