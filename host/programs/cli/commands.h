/* The subcommands, in the order in which help lists them. Each NAME is a `const cli_command
 * NAME_command`, defined in a file of this folder. */
#ifndef FALLWAY_PROGRAMS_CLI_COMMANDS_H
#define FALLWAY_PROGRAMS_CLI_COMMANDS_H

#include "programs/cli/cli.h"

// clang-format off
#define ALL_COMMANDS(X) \
    X(replace) X(rules_check) \
    X(corpus) X(tokenize) X(detokenize) X(vocab_build) X(decompress) X(compress) \
    X(align) X(search) \
    X(info) X(health) X(config_check) X(config_show) X(config_keys) \
    X(calibrate) X(check) X(cache_list) X(cache_clear)
// clang-format on

#define DECLARE_COMMAND(name) extern const cli_command name##_command;
ALL_COMMANDS(DECLARE_COMMAND)

/* Ended by NULL. */
extern const cli_command *const all_commands[];

/* The options that main.c reads for every subcommand, or for those with an output. */
typedef struct common_arguments {
    const char *output;
    const char *backends;
    const char *config_file;
    const char *metrics_file;
    option_values settings;
    uint64_t threads;
    bool has_threads;
    bool no_strict;
    bool explain;
    bool help;
    bool version;
} common_arguments;

extern common_arguments common_values;
extern const option_spec common_options[];
extern const option_spec output_options[];

#endif
