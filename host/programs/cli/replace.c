#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "programs/cli/commands.h"
#include "programs/cli/rule_options.h"
#include "programs/cli/write_behind.h"
#include "support/util.h"

/* A file is searched in steps of this size, so that an early match ends the search early. */
#define SEARCH_STEP MIB

static struct {
    const char *counts;
    bool escapes;
    bool in_place;
    bool raw;
} arguments;

typedef struct replace_job {
    const cli *frame;
    fwy_rules *rules;
    cli_input_kind input_kind;
    size_t first_file; /* among the operands */
    uint64_t *counts;  /* under --counts: for the file in hand, and then for all so far */
} replace_job;

static fwy_status rewrite(const replace_job *self, const char *path, cli_output *output)
{
    const fwy_replace_options options = {.struct_size = sizeof options, .counts = self->counts};
    SCOPED_HANDLE(fwy_stream) stream = NULL;
    CLI_TRY(fwy_replace_stream_open(self->frame->engine, self->rules, &options, &stream));
    write_behind writer;
    fwy_status status = write_behind_open(&writer, output);
    if (status == FWY_OK)
        status = cli_feed(self->frame, self->input_kind, path, stream, writer.sink);
    status = write_behind_close(&writer, status);
    const size_t count = fwy_rules_count(self->rules);
    for (size_t i = 0; self->counts && i < count; i++)
        self->counts[count + i] += self->counts[i];
    return status;
}

static fwy_status rewrite_to_output(const replace_job *self)
{
    cli_output output;
    CLI_TRY(cli_output_open(self->frame->output_path, &output));
    fwy_status status;
    size_t index = self->first_file;
    do
        status = rewrite(self, cli_operand(self->frame, index), &output);
    while (status == FWY_OK && ++index < self->frame->operand_count);
    return cli_output_close(&output, status);
}

static bool discard(void *context, const void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    return true;
}

static fwy_status look_for_match(const replace_job *self, const char *path, fwy_matches *matches)
{
    const fwy_replace_options options = {.struct_size = sizeof options, .matches = matches};
    SCOPED(cli_input_close) cli_input input = {0};
    CLI_TRY(cli_input_open(path, self->input_kind, &input));
    SCOPED_HANDLE(fwy_stream) stream = NULL;
    CLI_TRY(fwy_replace_stream_open(self->frame->engine, self->rules, &options, &stream));
    SCOPED_HANDLE(fwy_buffer) nowhere = NULL;
    CLI_TRY(fwy_buffer_open_sink(discard, NULL, &nowhere));

    while (matches->count == 0) {
        fwy_input piece;
        CLI_TRY(cli_input_next(&input, &piece));
        if (piece.size == 0)
            return fwy_stream_finish(stream, nowhere, NULL);
        for (size_t at = 0; at < piece.size && matches->count == 0; at += SEARCH_STEP) {
            const fwy_input step = fwy_from_memory((const char *)piece.data + at,
                                                   min_u64(SEARCH_STEP, piece.size - at));
            CLI_TRY(fwy_stream_write(stream, step, nowhere, NULL));
        }
    }
    return FWY_OK;
}

/* Finds whether the file must change, and if so whether it can. */
static fwy_status check_in_place(const replace_job *self, const char *path, bool *has_match)
{
    if (cli_is_standard(path))
        return cli_fail(FWY_BAD_ARGUMENT, "--in-place cannot rewrite standard input");
    /* Searching a pipe would drain it, so the output is left to refuse such a thing. */
    struct stat about;
    fwy_matches matches = {.count = 1};
    if (stat(path, &about) != 0 || S_ISREG(about.st_mode))
        CLI_TRY(look_for_match(self, path, &matches));
    *has_match = matches.count > 0;
    if (*has_match) {
        cli_output trial;
        CLI_TRY(cli_output_open_in_place(self->frame, path, &trial));
        cli_output_close(&trial, FWY_CANCELLED); /* which discards it */
    }
    return FWY_OK;
}

static fwy_status rewrite_in_place(const replace_job *self, const char *path)
{
    cli_output output;
    CLI_TRY(cli_output_open_in_place(self->frame, path, &output));
    return cli_output_close(&output, rewrite(self, path, &output));
}

/* Every file is checked first, so that one bad one does not leave the job half done. */
static fwy_status rewrite_all_in_place(const replace_job *self)
{
    const cli *const frame = self->frame;
    bool *const has_match = calloc(frame->operand_count, sizeof *has_match);
    fwy_status status = has_match ? FWY_OK : cli_fail_no_memory();
    for (size_t i = self->first_file; status == FWY_OK && i < frame->operand_count; i++)
        status = check_in_place(self, frame->operands[i], &has_match[i]);
    for (size_t i = self->first_file; status == FWY_OK && i < frame->operand_count; i++)
        if (has_match[i])
            status = rewrite_in_place(self, frame->operands[i]);
    free(has_match);
    return status;
}

static fwy_status rewrite_all(const replace_job *self)
{
    return arguments.in_place ? rewrite_all_in_place(self) : rewrite_to_output(self);
}

static fwy_status rewrite_and_count(replace_job *self)
{
    const size_t count = fwy_rules_count(self->rules);
    self->counts = calloc(2 * count + 1, sizeof *self->counts);
    if (!self->counts)
        return cli_fail_no_memory();
    cli_output output;
    CLI_TRY(cli_output_open_side(self->frame, "--counts", arguments.counts, &output));
    const fwy_status status = rewrite_all(self);
    for (size_t i = 0; status == FWY_OK && i < count; i++)
        fprintf(output.file, "%zu\t%" PRIu64 "\n", i + 1, self->counts[count + i]);
    return cli_output_close(&output, status);
}

static fwy_status check_usage(const replace_job *self)
{
    const cli *const frame = self->frame;
    if (frame->operand_count < self->first_file)
        return cli_fail(FWY_BAD_ARGUMENT, "replace needs a pattern and a replacement, or --rules");
    if (arguments.in_place && frame->operand_count == self->first_file)
        return cli_fail(FWY_BAD_ARGUMENT, "--in-place needs a file");
    if (arguments.in_place && frame->output_path)
        return cli_fail(FWY_BAD_ARGUMENT, "--in-place and -o cannot go together");
    if (cli_is_standard(rule_values.path) && cli_reads_standard_input(frame))
        return cli_fail(FWY_BAD_ARGUMENT, "the rules and the text cannot both be standard input");
    return FWY_OK;
}

static fwy_status open_rules(replace_job *self)
{
    if (rule_values.path)
        return rule_options_open(&self->rules);
    fwy_rules_options options;
    CLI_TRY(rule_options_read(&options));
    options.escapes = arguments.escapes;
    char *const *const words = self->frame->operands;
    const fwy_rule rule = {words[0], strlen(words[0]), words[1], strlen(words[1])};
    return fwy_rules_open_list(&rule, 1, &options, &self->rules);
}

/* The rule file is an input too, because its replacements are copied into the output. */
static fwy_status name_inputs(const replace_job *self)
{
    static const char **inputs; /* They are still needed once the subcommand has returned. */
    const size_t file_count = max_u64(self->frame->operand_count - self->first_file, 1);
    if (!inputs)
        inputs = calloc(file_count + 2, sizeof *inputs);
    if (!inputs)
        return cli_fail_no_memory();
    for (size_t i = 0; i < file_count; i++)
        inputs[i] = cli_operand(self->frame, self->first_file + i);
    inputs[file_count] = rule_values.path;
    cli_set_inputs(inputs);
    return FWY_OK;
}

static fwy_status run_job(replace_job *self)
{
    CLI_TRY(check_usage(self));
    CLI_TRY(name_inputs(self));
    CLI_TRY(open_rules(self));
    return arguments.counts ? rewrite_and_count(self) : rewrite_all(self);
}

static fwy_status run(const cli *frame)
{
    replace_job self = {.frame = frame,
                        .input_kind = arguments.raw ? CLI_INPUT_RAW : CLI_INPUT_PLAIN,
                        .first_file = rule_values.path ? 0 : 2};
    const fwy_status status = run_job(&self);
    free(self.counts);
    fwy_rules_close(self.rules);
    return status;
}

const cli_command replace_command = {
    .name = "replace",
    .usage = "PATTERN REPLACEMENT [FILE...]\n"
             "--rules TSV [--sequential|--simultaneous] [FILE...]",
    .summary = "replace literal strings",
    .description =
        "Matches are taken from the left and never overlap. Each file is done on its own.\n"
        "A line of a rule file is PATTERN<TAB>REPLACEMENT, with the escapes \\n, \\r, \\t,\n"
        "\\0, \\\\ and \\xHH. Put -- before a pattern that begins with a dash.",
    .examples = "fallway replace colour color notes.txt\n"
                "fallway replace --escapes --in-place '\\r\\n' '\\n' *.csv\n"
                "fallway replace --rules names.tsv --simultaneous dump.sql -o masked.sql",
    .options =
        (const option_spec[]){
            RULE_OPTIONS,
            {"escapes", NULL, "read escapes in PATTERN and REPLACEMENT", .letter = 'e',
             .flag = &arguments.escapes},
            {"in-place", NULL, "rewrite each FILE that has a match", .letter = 'i',
             .flag = &arguments.in_place},
            {"raw", NULL, "take compressed or UTF-16 input as the bytes that it is",
             .flag = &arguments.raw},
            {"counts", "FILE", "write each rule's number and how often it matched",
             .text = &arguments.counts},
            {0},
        },
    .most_operands = CLI_ANY_NUMBER,
    .has_output = true,
    .run = run,
};
