#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "programs/cli/commands.h"
#include "programs/cli/job.h"
#include "programs/cli/progress.h"
#include "programs/cli/replace_report.h"
#include "programs/cli/rule_options.h"
#include "programs/cli/write_behind.h"
#include "support/text.h"
#include "support/util.h"

static struct {
    const char *counts;
    const char *field;
    bool escapes;
    bool in_place;
    bool dry_run;
    bool require_match;
    bool compressed;
    bool allow_missing;
    bool raw;
} arguments;

typedef struct replace_job {
    const cli *frame;
    size_t first_file;  /* among the operands */
    const char **files; /* ended by NULL */
    fwy_rules *rules;
    fwy_rewrite_options options;
    fwy_rewrite *rewrite; /* in place, or for a dry run */
    uint64_t match_count;
    uint64_t *counts; /* if they are wanted: for all the files, and then for the one in hand */
} replace_job;

static bool is_folder(const char *path)
{
    struct stat about;
    return !cli_is_standard(path) && stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static const char *first_folder(const replace_job *self)
{
    const char *const *path = self->files;
    while (*path && !is_folder(*path))
        path++;
    return *path;
}

static fwy_status check_matched(const replace_job *self)
{
    return arguments.require_match && self->match_count == 0
               ? cli_fail(FWY_BAD_INPUT, "no rule matched")
               : FWY_OK;
}

/* ---- To an output --------------------------------------------------------------------------- */

/* Joins files of JSON Lines, which may begin with a byte-order mark and end without a newline. */
typedef struct record_joiner {
    write_behind *writer;
    bool is_at_seam;
    char last_byte; /* 0 before the first */
} record_joiner;

static bool join_records(void *context, const void *data, size_t size)
{
    record_joiner *const self = context;
    const char *const text = data;
    const bool follows_file = self->is_at_seam && self->last_byte;
    if (follows_file && self->last_byte != '\n' && !write_behind_write(self->writer, "\n", 1))
        return false;
    const size_t mark = follows_file ? text_bom_size(text, size) : 0;
    self->is_at_seam = false;
    self->last_byte = size > mark ? text[size - 1] : '\n';
    return write_behind_write(self->writer, text + mark, size - mark);
}

static fwy_status rewrite_one(replace_job *self, const char *path, cli_output *output,
                              record_joiner *joiner)
{
    const size_t count = fwy_rules_count(self->rules);
    uint64_t match_count = 0;
    fwy_rewrite_options options = self->options;
    options.match_count = &match_count;
    options.counts = self->counts ? self->counts + count : NULL;
    write_behind writer;
    fwy_status status = write_behind_open(&writer, output);
    /* A pipe's writer may be waiting for the answer to what it has sent. */
    writer.flushes = !output->is_new_file;
    *joiner = (record_joiner){&writer, true, joiner->last_byte};
    SCOPED_HANDLE(fwy_buffer) joined = NULL;
    if (status == FWY_OK && arguments.field)
        status = fwy_buffer_open_sink(join_records, joiner, &joined);
    if (status == FWY_OK)
        status = fwy_replace_file(self->frame->engine, self->rules, path, &options,
                                  joined ? joined : writer.sink, self->frame->call);
    joiner->writer = NULL;
    self->match_count += match_count;
    for (size_t i = 0; self->counts && i < count; i++)
        self->counts[i] += options.counts[i];
    return write_behind_close(&writer, status);
}

static fwy_status rewrite_to_output(replace_job *self)
{
    if (first_folder(self))
        return cli_fail(FWY_IO_ERROR, "%s: Is a directory; give --in-place or --dry-run",
                        first_folder(self));
    cli_output output;
    CLI_TRY(cli_output_open(self->frame->output_path, &output));
    job_count_input(1); /* so that a backend is chosen for all the files together */
    fwy_status status = FWY_OK;
    record_joiner joiner = {0};
    for (const char *const *path = self->files; status == FWY_OK && *path; path++)
        status = rewrite_one(self, *path, &output, &joiner);
    return cli_output_close(&output, status == FWY_OK ? check_matched(self) : status);
}

/* ---- In place ------------------------------------------------------------------------------- */

static fwy_status examine_files(replace_job *self)
{
    /* The more files that can be held open, the more are changed together. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    const char *const spared[] = {rule_values.path, arguments.counts, NULL};
    fwy_rewrite_options options = self->options;
    options.spared = rule_values.path ? spared : spared + 1;
    options.match_count = &self->match_count;
    options.counts = self->counts;
    CLI_TRY(fwy_rewrite_open(self->frame->engine, self->rules, self->files, &options,
                             &self->rewrite, self->frame->call));
    return check_matched(self);
}

static fwy_status show_changes(const replace_job *self)
{
    cli_forbid_redoing();
    print_changes(stdout, self->rewrite, self->rules, self->counts);
    fflush(stdout);
    print_rewrite_summary(self->rewrite, "would change");
    return FWY_OK;
}

static fwy_status change_files(const replace_job *self)
{
    CLI_TRY(job_confirm(self->frame->engine));
    cli_forbid_redoing();
    CLI_TRY(fwy_rewrite_commit(self->rewrite, self->frame->call));
    if (first_folder(self))
        print_rewrite_summary(self->rewrite, "changed");
    return FWY_OK;
}

/* ---- The job -------------------------------------------------------------------------------- */

static fwy_status find_matches(replace_job *self)
{
    return arguments.in_place || arguments.dry_run ? examine_files(self) : rewrite_to_output(self);
}

static fwy_status find_and_count(replace_job *self)
{
    cli_output output;
    CLI_TRY(cli_output_open_side(self->frame, "--counts", arguments.counts, &output));
    /* It may lie in the folder, where only the counts of an earlier run are no input. */
    const bool is_input =
        output.is_new_file && first_folder(self) && cli_holds_other_data(arguments.counts, "1\t");
    const fwy_status status =
        is_input ? cli_fail(FWY_BAD_ARGUMENT, "--counts would overwrite %s", arguments.counts)
                 : find_matches(self);
    for (size_t i = 0; status == FWY_OK && i < fwy_rules_count(self->rules); i++)
        fprintf(output.file, "%zu\t%" PRIu64 "\n", i + 1, self->counts[i]);
    return cli_output_close(&output, status);
}

static fwy_status check_usage(const replace_job *self)
{
    const cli *const frame = self->frame;
    if (frame->operand_count < self->first_file)
        return cli_fail(FWY_BAD_ARGUMENT, "replace needs a pattern and a replacement, or --rules");
    const size_t file_count = frame->operand_count - self->first_file;
    if (arguments.in_place && file_count == 0)
        return cli_fail(FWY_BAD_ARGUMENT, "--in-place needs a file");
    if ((arguments.in_place || arguments.dry_run) && frame->output_path)
        return cli_fail(FWY_BAD_ARGUMENT, "%s and -o cannot go together",
                        arguments.in_place ? "--in-place" : "--dry-run");
    for (size_t i = self->first_file; arguments.in_place && i < frame->operand_count; i++)
        if (cli_is_standard(frame->operands[i]))
            return cli_fail(FWY_BAD_ARGUMENT, "--in-place cannot rewrite standard input");
    if (arguments.compressed && file_count > 1 && !arguments.in_place && !arguments.dry_run)
        return cli_fail(FWY_BAD_ARGUMENT, "--compressed takes one file, unless it is --in-place");
    if (arguments.allow_missing && !arguments.field)
        return cli_fail(FWY_BAD_ARGUMENT, "--allow-missing needs --jsonl");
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
static fwy_status name_inputs(replace_job *self)
{
    static const char **inputs; /* They are still needed once the subcommand has returned. */
    const size_t file_count = max_u64(self->frame->operand_count - self->first_file, 1);
    if (!inputs)
        inputs = calloc(file_count + 2, sizeof *inputs);
    if (!inputs)
        return cli_fail_no_memory();
    size_t count = 0;
    if (rule_values.path)
        inputs[count++] = rule_values.path;
    self->files = inputs + count;
    for (size_t i = 0; i < file_count; i++)
        self->files[i] = cli_operand(self->frame, self->first_file + i);
    cli_set_inputs(inputs);
    return FWY_OK;
}

static fwy_status run_job(replace_job *self)
{
    CLI_TRY(check_usage(self));
    CLI_TRY(name_inputs(self));
    CLI_TRY(open_rules(self));
    if ((arguments.counts || arguments.dry_run) &&
        !(self->counts = calloc(2 * fwy_rules_count(self->rules), sizeof *self->counts)))
        return cli_fail_no_memory();
    CLI_TRY(arguments.counts ? find_and_count(self) : find_matches(self));
    if (!self->rewrite)
        return FWY_OK;
    return arguments.dry_run ? show_changes(self) : change_files(self);
}

static fwy_status run(const cli *frame)
{
    replace_job self = {.frame = frame, .first_file = rule_values.path ? 0 : 2};
    self.options =
        (fwy_rewrite_options){sizeof self.options,
                              (arguments.raw ? FWY_REWRITE_RAW : 0) |
                                  (arguments.compressed ? FWY_REWRITE_COMPRESSED : 0) |
                                  (arguments.allow_missing ? FWY_REWRITE_ALLOW_MISSING : 0) |
                                  (arguments.dry_run ? FWY_REWRITE_DRY_RUN : 0),
                              cli_reader_flags() | FWY_READER_MAP, arguments.field};
    progress_count_bytes();
    const fwy_status status = run_job(&self);
    fwy_rewrite_close(self.rewrite);
    free(self.counts);
    fwy_rules_close(self.rules);
    return status;
}

const cli_command replace_command = {
    .name = "replace",
    .usage = "PATTERN REPLACEMENT [FILE...]\n"
             "--rules FILE [--sequential|--simultaneous] [FILE...]",
    .summary = "replace literal strings",
    .description =
        "Matches are taken from the left and never overlap. Each file is done on its own.\n"
        "A rule file has lines of PATTERN<TAB>REPLACEMENT, with the escapes \\n, \\r, \\t,\n"
        "\\0, \\\\ and \\xHH; or it is a *.csv of two columns, or a JSON object. Put -- before\n"
        "a pattern that begins with a dash.",
    .examples = "fallway replace colour color notes.txt\n"
                "fallway replace --escapes --in-place '\\r\\n' '\\n' *.csv\n"
                "fallway replace --word --header --rules genes.csv --in-place annotations/\n"
                "fallway replace -w --ignore-case --rules names.tsv --jsonl text in.jsonl",
    .options =
        (const option_spec[]){
            RULE_OPTIONS,
            {"escapes", NULL, "read escapes in PATTERN and REPLACEMENT", .letter = 'e',
             .flag = &arguments.escapes},
            {"in-place", NULL, "rewrite each FILE that has a match; it may be a folder",
             .letter = 'i', .flag = &arguments.in_place},
            {"dry-run", NULL, "list the files and rules that match, and change nothing",
             .letter = 'n', .flag = &arguments.dry_run},
            {"require-match", NULL, "fail if no rule matches", .flag = &arguments.require_match},
            {"compressed", NULL, "decompress, replace, and compress in the same format",
             .flag = &arguments.compressed},
            {"jsonl", "FIELD", "replace only in this string of each line of JSON",
             .text = &arguments.field, .is_single = true},
            {"allow-missing", NULL, "copy the records that have no such string",
             .flag = &arguments.allow_missing},
            {"raw", NULL, "take compressed, UTF-16 or binary input as the bytes that it is",
             .flag = &arguments.raw},
            {"counts", "FILE", "write each rule's number and how often it matched",
             .text = &arguments.counts},
            {0},
        },
    .most_operands = CLI_ANY_NUMBER,
    .has_output = true,
    .run = run,
};
