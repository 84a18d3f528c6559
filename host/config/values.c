#include "config/values.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "config/ini_file.h"
#include "os/clock.h"
#include "support/util.h"

#define MAX_WORD_SIZE 64
#define LIST_SEPARATORS ", \t\"'"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

typedef struct unit {
    const char *spellings; /* each between bars */
    double scale;
} unit;

typedef struct quantity {
    const char *expected;
    const unit *units; /* ended by one without spellings */
    const char *zero_words;
    double most;
} quantity;

void make_lower_case(char *text)
{
    for (; *text; text++)
        if (*text >= 'A' && *text <= 'Z')
            *text += 'a' - 'A';
}

/* No number or keyword holds a comment mark, so here one ends the value even inside a word. */
static char *normal_word(const char *text, char word[MAX_WORD_SIZE])
{
    copy_text(word, min_u64(MAX_WORD_SIZE, strcspn(text, ";#") + 1), text);
    make_lower_case(word);
    return trim_space(word);
}

static bool is_among(const char *word, const char *spellings)
{
    char barred[MAX_WORD_SIZE + 2];
    snprintf(barred, sizeof barred, "|%s|", word);
    return !strchr(word, '|') && strstr(spellings, barred);
}

static fwy_status parse_quantity(const char *text, const quantity *kind, uint64_t *value)
{
    char buffer[MAX_WORD_SIZE];
    char *const word = normal_word(text, buffer);
    *value = 0;
    if (is_among(word, kind->zero_words))
        return FWY_OK;

    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_no_memory();
    char *end;
    const double number = strtod_l(word, &end, plain);
    freelocale(plain);

    const bool is_decimal = end > word && strspn(word, "0123456789.e+") >= (size_t)(end - word) &&
                            strcspn(text, ";#") < MAX_WORD_SIZE;
    const char *const suffix = trim_space(end);
    for (const unit *u = kind->units; is_decimal && u->spellings; u++) {
        const double scaled = number * u->scale;
        if (!is_among(suffix, u->spellings) || scaled > kind->most)
            continue;
        *value = (uint64_t)(scaled + 0.5);
        /* A fraction needs a unit: a bare "1.500" might be meant as 1500, so it is refused. */
        if (u->scale > 1 || (double)*value == scaled)
            return FWY_OK;
    }
    return fail(FWY_BAD_CONFIG, "\"%.80s\" is not %s", text, kind->expected);
}

fwy_status parse_count(const char *text, uint64_t *count)
{
    static const unit units[] = {{"||", 1}, {0}};
    static const quantity kind = {"a whole number from 0 to 4096", units, "|auto|", MAX_COUNT};
    return parse_quantity(text, &kind, count);
}

fwy_status parse_size(const char *text, uint64_t *size)
{
    static const unit units[] = {
        {"||b|byte|bytes|cells|", 1},
        {"|k|ki|kib|", 0x1p10},
        {"|m|mi|mib|", 0x1p20},
        {"|g|gi|gib|", 0x1p30},
        {"|t|ti|tib|", 0x1p40},
        {"|kb|", 1e3},
        {"|mb|", 1e6},
        {"|gb|", 1e9},
        {"|tb|", 1e12},
        {0},
    };
    static const quantity kind = {"a size such as 512M, 2 GiB or 1e9", units, "|off|none|", 0x1p63};
    return parse_quantity(text, &kind, size);
}

fwy_status parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const unit units[] = {
        {"|us|", MICROSECOND},
        {"|ms|msec|millisecond|milliseconds|", MILLISECOND},
        {"||s|sec|secs|second|seconds|", SECOND},
        {"|m|min|mins|minute|minutes|", 60.0 * SECOND},
        {"|h|hr|hour|hours|", 3600.0 * SECOND},
        {"|d|day|days|", 86400.0 * SECOND},
        {0},
    };
    static const quantity kind = {"a time such as 250ms, 30s, 5min or never", units,
                                  "|off|never|none|", 0x1p60};
    return parse_quantity(text, &kind, nanoseconds);
}

fwy_status parse_delay(const char *text, uint64_t *nanoseconds)
{
    if (strcasecmp(text, "never") == 0)
        return fail(FWY_BAD_CONFIG, "a delay must end: give a long one, such as 365d");
    return parse_duration(text, nanoseconds);
}

fwy_status parse_share(const char *text, uint64_t *millionths)
{
    static const unit units[] = {{"|%|", MILLIONTHS / 100.0}, {"||", MILLIONTHS}, {0}};
    static const quantity kind = {"off or a share up to 100%, such as 5%", units,
                                  "|off|no|false|none|", MILLIONTHS};
    return parse_quantity(text, &kind, millionths);
}

fwy_status parse_switch(const char *text, uint64_t *is_on)
{
    char buffer[MAX_WORD_SIZE];
    const char *const word = normal_word(text, buffer);
    *is_on = is_among(word, "|on|yes|true|1|");
    if (*is_on || is_among(word, "|off|no|false|0|"))
        return FWY_OK;
    return fail(FWY_BAD_CONFIG, "\"%.80s\" is neither on nor off", text);
}

fwy_status parse_choice(const char *text, const char *const *words, uint64_t *index)
{
    char buffer[MAX_WORD_SIZE];
    const char *const word = normal_word(text, buffer);
    char listed[2 * MAX_WORD_SIZE] = "";
    size_t count = 0;
    for (; words[count]; count++) {
        *index = count;
        if (strcmp(word, words[count]) == 0)
            return FWY_OK;
        const size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%s%s", count ? ", " : "", words[count]);
    }
    return fail(FWY_BAD_CONFIG, "\"%.80s\" is not one of %s; did you mean \"%s\"?", text, listed,
                nearest_name(word, words, count));
}

size_t name_list_find(const name_list *list, const char *name)
{
    size_t index = 0;
    while (index < list->count && strcmp(list->names[index], name) != 0)
        index++;
    return index;
}

fwy_status name_list_add(name_list *list, const char *name)
{
    if (name_list_find(list, name) < list->count)
        return FWY_OK;
    if (list->count == MAX_BACKENDS)
        return fail(FWY_BAD_CONFIG, "more than %d backends are listed", MAX_BACKENDS);
    COPY_TEXT(list->names[list->count], name);
    list->count++;
    return FWY_OK;
}

fwy_status parse_names(const char *text, name_list *list)
{
    list->count = 0;
    while (*(text += strspn(text, LIST_SEPARATORS))) {
        const size_t length = strcspn(text, LIST_SEPARATORS);
        char name[BACKEND_NAME_SIZE];
        copy_text(name, min_u64(sizeof name, length + 1), text);
        make_lower_case(name);
        if (strspn(name, NAME_CHARACTERS) != length)
            return fail(FWY_BAD_CONFIG,
                        "\"%s\" is not a backend's name: use letters, digits, - and _, and put "
                        "commas between names",
                        name);
        TRY(name_list_add(list, name));
        text += length;
    }
    return list->count ? FWY_OK : fail(FWY_BAD_CONFIG, "no backend is listed");
}
