/* The options that name a rule file and say how rules match, for every subcommand that has them. */
#ifndef FALLWAY_PROGRAMS_CLI_RULE_OPTIONS_H
#define FALLWAY_PROGRAMS_CLI_RULE_OPTIONS_H

#include "programs/cli/cli.h"

DEFINE_SCOPED_HANDLE(fwy_rules)

typedef struct rule_arguments {
    const char *path; /* of --rules, or NULL */
    int format;       /* a fwy_rules_format */
    bool header;
    bool sequential;
    bool simultaneous;
    bool word;
    const char *word_chars;
    bool ignore_case;
    bool line_start;
} rule_arguments;

extern rule_arguments rule_values;
extern const char *const rule_format_names[];

/* Entries for a subcommand's table of options: all of them, and all but --rules. */
// clang-format off
#define RULE_OPTIONS \
    {"rules", "FILE", "apply the rules of this file; if they interfere, choose a mode below", \
     .text = &rule_values.path, .is_single = true}, \
    RULE_DETAIL_OPTIONS

#define RULE_DETAIL_OPTIONS \
    {"rules-format", "FORMAT", "auto, tsv, csv or json", \
     .choice = &rule_values.format, .choices = rule_format_names}, \
    {"header", NULL, "skip the first row of the rule file", .flag = &rule_values.header}, \
    {"sequential", NULL, "apply each rule to the output of the one before", \
     .flag = &rule_values.sequential}, \
    {"simultaneous", NULL, "apply all rules in one pass: leftmost match, then longest", \
     .flag = &rule_values.simultaneous}, \
    {"word", NULL, "match whole words only", 'w', .flag = &rule_values.word}, \
    {"word-chars", "CHARS", "the same, with these as word characters too", \
     .text = &rule_values.word_chars, .is_single = true}, \
    {"ignore-case", NULL, "match in any case", .flag = &rule_values.ignore_case}, \
    {"line-start", NULL, "match only at the start of a line", .flag = &rule_values.line_start}
// clang-format on

/* The options as the library takes them. */
fwy_status rule_options_read(fwy_rules_options *options);

/* Loads the file of --rules. Without that option *rules is NULL, and the others are refused. */
fwy_status rule_options_open(fwy_rules **rules);

#endif
