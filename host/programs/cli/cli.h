/*
 * What a subcommand of `fallway` is, and the services that it can use.
 *
 * main.c parses the options, opens the engine, runs the subcommand, commits its outputs, prints
 * its failure and --explain, and turns its status into the exit status. On a signal it dies at
 * once and leaves no output, so a subcommand need not look for Ctrl-C.
 */
#ifndef FALLWAY_PROGRAMS_CLI_CLI_H
#define FALLWAY_PROGRAMS_CLI_CLI_H

#include <fallway.h>
#include <limits.h>

#include "programs/cli/options.h"
#include "support/scoped.h"
#include "support/units.h"

DEFINE_SCOPED_HANDLE(fwy_buffer)
DEFINE_SCOPED_HANDLE(fwy_stream)

typedef struct cli {
    fwy_engine *engine;
    const fwy_engine_options *engine_options;
    const fwy_call *call; /* give it to every operation: it feeds progress and --explain */
    char *const *operands;
    size_t operand_count;
    const char *output_path; /* -o, or NULL */
} cli;

#define CLI_ANY_NUMBER SIZE_MAX

/* Declare it in commands.h. */
typedef struct cli_command {
    const char *name;        /* one word or two, as in "vocab build" */
    const char *usage;       /* what follows the name; one form a line */
    const char *summary;     /* one line, lower case, no final stop */
    const char *description; /* for --help, folded by hand to 80 columns; optional */
    const char *examples;    /* one command a line */
    const option_spec *options;
    size_t least_operands;
    size_t most_operands;
    bool has_output; /* whether it takes -o */
    bool needs_no_engine;

    /* After a failure main.c prints fwy_error_message(), unless cli_fail has printed already.
     * FWY_BAD_ARGUMENT and FWY_BAD_CONFIG exit with 2, FWY_NO_BACKEND with 3, the rest with 1. */
    fwy_status (*run)(const cli *self);
} cli_command;

/* ---- Messages ------------------------------------------------------------------------------- */

/* Prints "fallway: MESSAGE" and carries on. */
void cli_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Only the first failure is printed, since later ones follow from it. This is true just once. */
bool cli_claim_failure(void);
#define cli_print_failure(...) (cli_claim_failure() ? cli_warn(__VA_ARGS__) : (void)0)
void cli_print_errno(const char *name);

#define cli_fail(status, ...) (cli_print_failure(__VA_ARGS__), (status))
#define cli_fail_errno(name) (cli_print_errno(name), FWY_IO_ERROR)
#define cli_fail_no_memory() cli_fail(FWY_NO_MEMORY, "out of memory")

/* Passes on a library call's status. Bad input is printed as "NAME: the library's message". */
fwy_status cli_blame(const char *name, fwy_status status);

/* Alignment is measured in cells, and every other operation in bytes. */
shown cli_show_work(fwy_operation operation, uint64_t work);
shown cli_show_rate(fwy_operation operation, double work_a_second);

#define CLI_TRY(expression)                     \
    do {                                        \
        const fwy_status tried_ = (expression); \
        if (tried_ != FWY_OK)                   \
            return tried_;                      \
    } while (0)

/* ---- Input ---------------------------------------------------------------------------------- */

/* The operand at `index`, or "-" if there are not that many. */
const char *cli_operand(const cli *self, size_t index);

/* Whether `path`, which may be NULL, is "-": standard input or output. */
bool cli_is_standard(const char *path);

/* The path, or "standard input" for "-". */
const char *cli_input_name(const char *path);

/* For a subcommand whose operands are all files: whether there is none, or one is "-". */
bool cli_reads_standard_input(const cli *self);

/* A file, pipe or device, or standard input for "-". */
typedef struct cli_input {
    const char *name; /* for messages */
    uint64_t size;    /* of a regular file, as it is stored; otherwise 0 */

    /* The rest is private. */
    fwy_reader *reader;
} cli_input;

/* The FWY_READER_* flags that the common options ask for. */
uint64_t cli_reader_flags(void);

typedef enum cli_input_kind {
    CLI_INPUT_RAW,   /* the bytes as they are */
    CLI_INPUT_TEXT,  /* compressed or not; UTF-16 is refused */
    CLI_INPUT_BINARY /* it may begin with any bytes, so only a *.gz, *.zst and so on is decoded */
} cli_input_kind;

/* Close it whatever the outcome. */
fwy_status cli_input_open(const char *path, cli_input_kind kind, cli_input *input);
void cli_input_close(cli_input *input);

/* Lends the next piece, until the next is asked for. It is empty at the end. */
fwy_status cli_input_next(cli_input *input, fwy_input *piece);

/* Feeds the file at `path` to `stream` in bounded memory, and finishes the stream. `output` is a
 * sink. Bad input is blamed on the file. */
fwy_status cli_feed(const cli *self, cli_input_kind kind, const char *path, fwy_stream *stream,
                    fwy_buffer *output);

/* Gives the sink `output` what the compressed file at `path` holds. A `max_size` of 0 is no limit.
 */
fwy_status cli_decompress(const cli *self, const char *path, uint64_t max_size, fwy_buffer *output);

/* ---- Output --------------------------------------------------------------------------------- */

/* Names the files that outputs are made from, ended by NULL; see fwy_output_options. main.c has
 * named the operands, so it is for a subcommand that has operands of other kinds. */
void cli_set_inputs(const char *const *paths);

/* A fwy_output with a stream. It must not be moved. */
typedef struct cli_output {
    const char *name; /* for messages */
    FILE *file;       /* for the subcommand's own writing; errors are caught on closing */
    fwy_buffer *sink; /* for an operation: writes to `file` */
    bool is_new_file; /* so `file` can seek, to mend a header */

    /* The rest is private. */
    fwy_output *handle;
} cli_output;

/* NULL or "-" is standard output. After a failure there is nothing to close. */
fwy_status cli_output_open(const char *path, cli_output *output);

/* The same for a second result, which `option` names. It may not be the first, or an input. */
fwy_status cli_output_open_side(const cli *self, const char *option, const char *path,
                                cli_output *output);

/* Says that the subcommand has changed something by other means, and so must not be run again. */
void cli_forbid_redoing(void);

/* Whether writing to `path` would replace an input, or the subcommand's first output. */
bool cli_would_overwrite(const cli *self, const char *path);

/* Whether the regular file holds something that does not begin with the short text `start`. */
bool cli_holds_other_data(const char *path, const char *start);

/* Whether the two name one file, or would. */
bool cli_is_same_file(const char *a, const char *b);

/* fwrite that prints its failure. It is a fwy_sink_fn, with a cli_output as context. */
bool cli_output_write(void *output, const void *data, size_t size);

/* Discards the output unless `status` is FWY_OK, and returns the final status. Those that are kept
 * appear together, once the subcommand has succeeded. */
fwy_status cli_output_close(cli_output *output, fwy_status status);

#endif
