#include "programs/cli/commands.h"

#define MAX_THREADS 4096

#define LIST_COMMAND(name) &name##_command,
const cli_command *const all_commands[] = {ALL_COMMANDS(LIST_COMMAND) NULL};

common_arguments common_values;

const option_spec output_options[] = {
    {"output", "FILE", "write to FILE, whole or not at all", 'o', .text = &common_values.output},
    {0},
};

const option_spec common_options[] = {
    {"backend", "A,B", "use these backends only, in this order", .text = &common_values.backends},
    {"config", "FILE", "read this ini file", .text = &common_values.config_file},
    {"set", "SECTION.KEY=VALUE", "override a setting; may be repeated",
     .values = &common_values.settings},
    {"threads", "N", "use N CPU threads; 0 is all that are allowed",
     .number = &common_values.threads, .most = MAX_THREADS, .given = &common_values.has_threads},
    {"no-strict", NULL, "read BGZF that lacks its end-of-file marker, as far as it goes",
     .flag = &common_values.no_strict},
    {"explain", NULL, "say which backend ran, and why those before it did not",
     .flag = &common_values.explain},
    {"metrics", "FILE", "write counters for Prometheus to FILE, even after a failure",
     .text = &common_values.metrics_file},
    {"help", NULL, "show this help", 'h', .flag = &common_values.help},
    {"version", NULL, "show the version", 'V', .flag = &common_values.version},
    {0},
};
