/* Declarative command-line options, for the command, the test programs and the benchmarks. */
#ifndef FALLWAY_PROGRAMS_CLI_OPTIONS_H
#define FALLWAY_PROGRAMS_CLI_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define OPTION_MAX_REPEATS 64

/* The values of an option that may be repeated, ended by NULL. */
typedef struct option_values {
    const char *items[OPTION_MAX_REPEATS + 1];
    size_t count;
} option_values;

/*
 * One option. Set exactly one target; it keeps its initial value if the option is not given. A
 * table ends with {0}:
 *
 *     {"top", "N", "keep the best N hits", .number = &arguments.top, .least = 1},
 *     {"mode", "MODE", "local or global", .choice = &arguments.mode, .choices = mode_names},
 */
typedef struct option_spec {
    const char *name;       /* without the dashes */
    const char *value_name; /* for help; NULL for a flag */
    const char *help;
    char letter;
    bool is_single; /* for a text: a second is refused, where otherwise the last counts */

    bool *flag;
    const char **text;
    option_values *values;
    uint64_t *number; /* decimal, or with K, M, G or T for powers of 1024 */
    double *real;
    int *choice; /* the word's place in `choices` */

    uint64_t least;
    uint64_t most;              /* 0: no limit */
    const char *const *choices; /* ended by NULL */
    bool *given;                /* optional: set if the option appears */
} option_spec;

/* `tables` ends with NULL. Returns the index of the first operand, having moved all operands to
 * the end of argv, or -1 after printing a message that begins with `program`. */
int options_parse(const char *program, int argc, char **argv, const option_spec *const *tables);

/* The same for the options before the first operand, which leaves the rest alone. */
int options_parse_leading(const char *program, int argc, char **argv, const option_spec *table);

void options_print(FILE *stream, const option_spec *table);

/* Reads a number as an option's is read. */
bool options_parse_number(const char *text, uint64_t *number);

/* Prints words from column `indent`, where the line now stands, folding them to fit a terminal. */
void print_folded(FILE *stream, const char *text, int indent);

#endif
