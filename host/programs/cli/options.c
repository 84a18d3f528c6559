#include "programs/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPTIONS 64
#define FIRST_LONG_CODE 256
#define HELP_COLUMN 28
#define LINE_WIDTH 80

bool options_parse_number(const char *text, uint64_t *number)
{
    static const char prefixes[] = "KMGT";
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    const uint64_t digits = strtoull(text, &end, 10);
    const char *const prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    const int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
    if (prefix)
        end += strcasecmp(end + 1, "iB") == 0 ? 3 : 1;
    if (errno || *end || digits > UINT64_MAX >> shift)
        return false;
    *number = digits << shift;
    return true;
}

/* Each of these returns false, having put what it expected in `expected`. */

static bool set_choice(const option_spec *spec, const char *value, char *expected, size_t size)
{
    for (int i = 0; spec->choices[i]; i++) {
        if (strcasecmp(value, spec->choices[i]) == 0) {
            *spec->choice = i;
            return true;
        }
    }
    size_t used = 0;
    for (const char *const *word = spec->choices; *word && used < size; word++) {
        const char *const joint = word[1] ? ", " : " or ";
        used += (size_t)snprintf(expected + used, size - used, "%s%s", used ? joint : "", *word);
    }

    return false;
}

static bool set_number(const option_spec *spec, const char *value, char *expected, size_t size)
{
    if (spec->most)
        snprintf(expected, size, "a whole number from %" PRIu64 " to %" PRIu64, spec->least,
                 spec->most);
    else
        snprintf(expected, size, "a whole number from %" PRIu64 " up", spec->least);
    return options_parse_number(value, spec->number) && *spec->number >= spec->least &&
           (!spec->most || *spec->number <= spec->most);
}

static bool set_value(const option_spec *spec, const char *value, char *expected, size_t size)
{
    if (spec->choice)
        return set_choice(spec, value, expected, size);
    if (spec->number)
        return set_number(spec, value, expected, size);
    if (spec->real) {
        char *end;
        *spec->real = strtod(value, &end);
        snprintf(expected, size, "a number");
        return end > value && !*end && isfinite(*spec->real);
    }
    if (spec->values) {
        snprintf(expected, size, "at most %d values", OPTION_MAX_REPEATS);
        if (spec->values->count == OPTION_MAX_REPEATS)
            return false;
        spec->values->items[spec->values->count++] = value;
    } else if (spec->text) {
        if (spec->is_single && *spec->text) {
            snprintf(expected, size, "one value and has '%s' already", *spec->text);
            return false;
        }
        *spec->text = value;
    } else {
        *spec->flag = true;
    }
    return true;
}

/* The tables, as getopt_long wants them. */
typedef struct getopt_tables {
    const option_spec *specs[MAX_OPTIONS];
    struct option longs[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 2];
    int count;
} getopt_tables;

static void add_spec(getopt_tables *all, const option_spec *spec)
{
    const int code = spec->letter ? spec->letter : FIRST_LONG_CODE + all->count;
    all->specs[all->count] = spec;
    all->longs[all->count++] =
        (struct option){spec->name, spec->flag ? no_argument : required_argument, NULL, code};
    if (spec->letter)
        snprintf(strchr(all->letters, '\0'), sizeof "x:", spec->flag ? "%c" : "%c:", spec->letter);
}

/* `mode` is what getopt_long's letters begin with. */
static int parse(const char *program, int argc, char **argv, const option_spec *const *tables,
                 char mode)
{
    getopt_tables all = {.letters = {mode}};
    for (; *tables; tables++)
        for (const option_spec *spec = *tables; spec->name && all.count < MAX_OPTIONS; spec++)
            add_spec(&all, spec);

    argv[0] = (char *)program; /* getopt_long begins its own messages with this */
    optind = 0;
    for (int code, long_index = -1;
         (code = getopt_long(argc, argv, all.letters, all.longs, &long_index)) != -1;
         long_index = -1) {
        int index = 0;
        while (index < all.count && all.longs[index].val != code)
            index++;
        if (index == all.count)
            return -1;
        const option_spec *const spec = all.specs[index];
        /* An abbreviation would stop working as soon as a later option shared it. */
        const char *const word = argv[optind - 1 - (optarg == argv[optind - 1])];
        if (long_index >= 0 && strcspn(word + strlen("--"), "=") != strlen(spec->name)) {
            fprintf(stderr, "%s: write '%s' in full, as --%s\n", program, word, spec->name);
            return -1;
        }
        char expected[256];
        if (!set_value(spec, optarg ? optarg : "", expected, sizeof expected)) {
            fprintf(stderr, "%s: --%s takes %s, not '%s'\n", program, spec->name, expected, optarg);
            return -1;
        }
        if (spec->given)
            *spec->given = true;
    }
    return optind;
}

int options_parse(const char *program, int argc, char **argv, const option_spec *const *tables)
{
    return parse(program, argc, argv, tables, '\0');
}

int options_parse_leading(const char *program, int argc, char **argv, const option_spec *table)
{
    return parse(program, argc, argv, (const option_spec *[]){table, NULL}, '+');
}

void print_folded(FILE *stream, const char *text, int indent)
{
    int column = indent;
    while (*(text += strspn(text, " "))) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', stream);
}

void options_print(FILE *stream, const option_spec *table)
{
    for (const option_spec *spec = table; spec->name; spec++) {
        int column =
            spec->letter ? fprintf(stream, "  -%c, ", spec->letter) : fprintf(stream, "      ");
        column += fprintf(stream, "--%s", spec->name);
        if (spec->value_name)
            column += fprintf(stream, " %s", spec->value_name);
        if (column + 2 > HELP_COLUMN)
            column = fprintf(stream, "\n") - 1;
        fprintf(stream, "%*s", HELP_COLUMN - column, "");
        print_folded(stream, spec->help, HELP_COLUMN);
    }
}
