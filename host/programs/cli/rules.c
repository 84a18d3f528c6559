#include <inttypes.h>

#include "programs/cli/commands.h"
#include "programs/cli/rule_options.h"

typedef struct problem_printer {
    const char *name;
    uint64_t count;
} problem_printer;

static void print_problem(void *context, const fwy_rule_problem *problem)
{
    problem_printer *const self = context;
    printf("%s:%" PRIu32 ": %s\n", self->name, problem->line, problem->message);
    self->count++;
}

static fwy_status run(const cli *frame)
{
    const char *const path = frame->operands[0];
    problem_printer printer = {cli_input_name(path)};
    fwy_rules_options options;
    CLI_TRY(rule_options_read(&options));
    CLI_TRY(fwy_rules_check(path, &options, print_problem, &printer));
    if (printer.count == 0) {
        printf("%s: no problems\n", printer.name);
        return FWY_OK;
    }
    fflush(stdout);
    return cli_fail(FWY_BAD_INPUT, "%s: %" PRIu64 " problem%s", printer.name, printer.count,
                    printer.count == 1 ? "" : "s");
}

const cli_command rules_check_command = {
    .name = "rules check",
    .usage = "FILE",
    .summary = "list the rules of a file that get in each other's way",
    .description =
        "It lists duplicates, rules that can never match and rules that feed a later one,\n"
        "by line, and then exits with 1. Give it the options that replace will get.",
    .examples = "fallway rules check names.tsv\n"
                "fallway rules check --header --word --ignore-case genes.csv",
    .options = (const option_spec[]){RULE_DETAIL_OPTIONS, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .needs_no_engine = true,
    .run = run,
};
