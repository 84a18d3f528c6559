#include "programs/cli/rule_options.h"

rule_arguments rule_values;
const char *const rule_format_names[] = {"auto", "tsv", "csv", "json", NULL};

fwy_status rule_options_read(fwy_rules_options *options)
{
    const rule_arguments *const given = &rule_values;
    if (given->sequential && given->simultaneous)
        return cli_fail(FWY_BAD_ARGUMENT, "--sequential and --simultaneous cannot go together");
    *options = (fwy_rules_options){
        .struct_size = sizeof *options,
        .simultaneous = given->simultaneous,
        .flags = (given->sequential ? FWY_RULES_SEQUENTIAL : 0) |
                 (given->header ? FWY_RULES_HEADER : 0) | (given->word ? FWY_RULES_WORD : 0) |
                 (given->ignore_case ? FWY_RULES_IGNORE_CASE : 0) |
                 (given->line_start ? FWY_RULES_LINE_START : 0),
        .word_chars = given->word_chars,
        .format = (fwy_rules_format)given->format,
    };
    return FWY_OK;
}

fwy_status rule_options_open(fwy_rules **rules)
{
    *rules = NULL;
    fwy_rules_options options;
    CLI_TRY(rule_options_read(&options));
    if (rule_values.path)
        return fwy_rules_open(rule_values.path, &options, rules);
    if (options.simultaneous || options.flags || options.word_chars || options.format)
        return cli_fail(FWY_BAD_ARGUMENT, "the options for rules and matching need --rules");
    return FWY_OK;
}
