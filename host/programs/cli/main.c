/* The `fallway` command: finds the subcommand, and runs it as cli.h describes. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "programs/cli/commands.h"
#include "programs/cli/frame.h"
#include "programs/cli/job.h"
#include "programs/cli/progress.h"
#include "support/util.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_BAD_INPUT = 1,
    EXIT_BAD_USAGE = 2,
    EXIT_NO_BACKEND = 3
};

static const option_spec no_options[] = {{0}};

/* ---- Help ----------------------------------------------------------------------------------- */

static void print_lines(FILE *stream, const char *first, const char *others, const char *text)
{
    const char *prefix = first;
    do {
        const int length = (int)strcspn(text, "\n");
        fprintf(stream, "%s%s%.*s\n", prefix, length ? " " : "", length, text);
        text += length + (text[length] != '\0');
        prefix = others;
    } while (*text);
}

static void print_usage(FILE *stream, const cli_command *command)
{
    char first[64];
    char others[64];
    snprintf(first, sizeof first, "Usage: fallway %s", command->name);
    snprintf(others, sizeof others, "   or: fallway %s", command->name);
    print_lines(stream, first, others, command->usage ? command->usage : "");
}

static void print_command_help(const cli_command *command)
{
    printf("fallway %s: %s\n\n", command->name, command->summary);
    print_usage(stdout, command);
    if (command->description) {
        const char *const text = command->description;
        printf("\n%s%s", text, text[strlen(text) - 1] == '\n' ? "" : "\n");
    }
    if (command->options || command->has_output)
        printf("\nOptions:\n");
    options_print(stdout, command->options ? command->options : no_options);
    options_print(stdout, command->has_output ? output_options : no_options);
    printf("\nCommon options:\n");
    options_print(stdout, common_options);
    printf("\nExamples:\n");
    print_lines(stdout, " ", " ", command->examples);
}

static void list_commands(FILE *stream, const char *first_word)
{
    fprintf(stream, "Commands:\n");
    for (const cli_command *const *command = all_commands; *command; command++)
        if (strncmp((*command)->name, first_word, strlen(first_word)) == 0)
            fprintf(stream, "  %-14s %s\n", (*command)->name, (*command)->summary);
}

static void print_overview(FILE *stream)
{
    fprintf(stream, "Usage: fallway COMMAND [OPTION...] [OPERAND...]\n\n"
                    "Replaces, tokenizes, decompresses and aligns on the best processor at hand.\n"
                    "A missing FILE, or -, is standard input.\n\n");
    list_commands(stream, "");
    fprintf(stream, "\nCommon options:\n");
    options_print(stream, common_options);
    fprintf(stream,
            "\nExit status: 0 done, 1 bad input or I/O failure, 2 bad usage or "
            "configuration,\n3 no backend could run it, a required one is unusable, or one was "
            "caught in a\nwrong answer too late.\n\n"
            "'fallway COMMAND --help' gives a command's options and examples.\n");
}

/* ---- Running a subcommand ------------------------------------------------------------------- */

static int exit_status(fwy_status status)
{
    switch (status) {
    case FWY_OK:
        return EXIT_DONE;
    case FWY_BAD_ARGUMENT:
    case FWY_BAD_CONFIG:
        return EXIT_BAD_USAGE;
    case FWY_NO_BACKEND:
    case FWY_WRONG_ANSWER:
        return EXIT_NO_BACKEND;
    default:
        return EXIT_BAD_INPUT;
    }
}

/* Runs the subcommand again if a backend is found to have answered wrongly. That backend gets no
 * more work, so the loop ends. */
static fwy_status run_until_trusted(const cli_command *command, const cli *self, fwy_call *call)
{
    for (;;) {
        job_begin(call);
        const fwy_status status = outputs_finish(self->engine, command->run(self));
        if (status != FWY_WRONG_ANSWER || !outputs_can_be_redone())
            return status;
    }
}

static fwy_status run_with_engine(const cli_command *command, char *const *operands, size_t count)
{
    char threads[64];
    snprintf(threads, sizeof threads, "fallway.threads=%" PRIu64, common_values.threads);
    const char *settings[OPTION_MAX_REPEATS + 2] = {0};
    memcpy(settings, common_values.settings.items, sizeof common_values.settings.items);
    settings[common_values.settings.count] = common_values.has_threads ? threads : NULL;

    const fwy_engine_options options = {.struct_size = sizeof options,
                                        .config_file = common_values.config_file,
                                        .backends = common_values.backends,
                                        .settings = settings,
                                        .log_record = log_print};
    fwy_call call = {.struct_size = sizeof call, .progress = progress_show};
    cli self = {.engine_options = &options,
                .call = &call,
                .operands = operands,
                .operand_count = count,
                .output_path = common_values.output};

    /* The first optional operand is standard input, if it is left out. */
    const char *const implied[] = {cli_operand(&self, 0), count > 0 ? "-" : NULL, NULL};
    const bool has_implied = count == command->least_operands && count < command->most_operands;
    cli_set_inputs(has_implied ? implied : (const char *const *)operands);

    const char *const metrics_path = common_values.metrics_file;
    if (metrics_path && command->needs_no_engine)
        return cli_fail(FWY_BAD_ARGUMENT, "this command has no counters for --metrics");
    fwy_output *metrics = NULL;
    fwy_status status = metrics_path ? metrics_open(&self, metrics_path, &metrics) : FWY_OK;
    if (status == FWY_OK && !command->needs_no_engine)
        status = fwy_engine_open(&options, &self.engine);
    if (status == FWY_OK)
        status = fwy_report_open(&call.report);
    call.context = call.report;
    if (status == FWY_OK)
        status = run_until_trusted(command, &self, &call);
    if (status != FWY_OK)
        cli_print_failure("%s", fwy_error_message());
    progress_erase();
    if (metrics && metrics_write(&self, metrics_path, metrics) != FWY_OK && status == FWY_OK)
        status = FWY_IO_ERROR;
    fwy_output_close(metrics);
    if (common_values.explain && (status == FWY_OK || fwy_report_get(call.report, 0)))
        report_print(call.report);
    fwy_report_close(call.report);
    fwy_engine_close(self.engine);
    return status;
}

static int print_version(void)
{
    printf("fallway %s\n", fwy_version());
    return EXIT_DONE;
}

static int run_command(const cli_command *command, int argc, char **argv)
{
    char program[64];
    snprintf(program, sizeof program, "fallway %s", command->name);
    const option_spec *const tables[] = {command->options ? command->options : no_options,
                                         command->has_output ? output_options : no_options,
                                         common_options, NULL};
    const int first = options_parse(program, argc, argv, tables);
    if (first >= 0) {
        if (common_values.version)
            return print_version();
        if (common_values.help) {
            print_command_help(command);
            return EXIT_DONE;
        }
        const size_t count = (size_t)(argc - first);
        if (count >= command->least_operands && count <= command->most_operands)
            return exit_status(run_with_engine(command, argv + first, count));
        if (count < command->least_operands)
            fprintf(stderr, "%s: an operand is missing\n", program);
        else
            fprintf(stderr, "%s: extra operand '%s'\n", program,
                    argv[(size_t)first + command->most_operands]);
        print_usage(stderr, command);
    }
    fprintf(stderr, "Try '%s --help'.\n", program);
    return EXIT_BAD_USAGE;
}

/* ---- Finding it ----------------------------------------------------------------------------- */

/* How many words of the name `words` begins with; *is_whole says whether that is all of it. */
static int match_name(const char *name, char *const *words, bool *is_whole)
{
    int count = 0;
    for (; *name && words[count]; count++) {
        const size_t length = strcspn(name, " ");
        if (strlen(words[count]) != length || strncmp(words[count], name, length) != 0)
            break;
        name += length + (name[length] != '\0');
    }
    *is_whole = !*name;
    return count;
}

static bool is_help(const char *word)
{
    return word && (!strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h"));
}

/* argv[0] is the first word of the subcommand's name. */
static int find_and_run(int argc, char **argv)
{
    bool is_group = false;
    for (const cli_command *const *command = all_commands; *command; command++) {
        bool is_whole;
        const int words = match_name((*command)->name, argv, &is_whole);
        if (is_whole)
            return run_command(*command, argc - words + 1, argv + words - 1);
        is_group |= words > 0;
    }
    if (is_group && (common_values.help || is_help(argv[1]))) {
        list_commands(stdout, argv[0]);
        return EXIT_DONE;
    }
    if (is_group)
        cli_warn("'%s' must be followed by one of its commands", argv[0]);
    else
        cli_warn("unknown command '%s'", argv[0]);
    list_commands(stderr, is_group ? argv[0] : "");
    return EXIT_BAD_USAGE;
}

/* Common options may also come before the subcommand. */
static int dispatch(int argc, char **argv)
{
    int first = options_parse_leading("fallway", argc, argv, common_options);
    if (first < 0) {
        fprintf(stderr, "Try 'fallway --help'.\n");
        return EXIT_BAD_USAGE;
    }
    if (common_values.version)
        return print_version();
    if (first < argc && is_help(argv[first])) {
        common_values.help = true;
        first++;
    }
    if (first < argc)
        return find_and_run(argc - first, argv + first);
    print_overview(common_values.help ? stdout : stderr);
    return common_values.help ? EXIT_DONE : EXIT_BAD_USAGE;
}

/* If a standard descriptor were left closed, a file would take its number and get its writes. Each
 * is opened the wrong way round, so that using it still fails. */
static void plug_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    plug_standard_descriptors();
    signals_install();
    progress_start();
    const int status = dispatch(argc, argv);
    if (status == EXIT_DONE && (fflush(stdout) != 0 || ferror(stdout)))
        return exit_status(cli_fail_errno("standard output"));
    return status;
}
