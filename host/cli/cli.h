/*
 * What a subcommand of `fallway` is, and what the frame does for it.
 *
 * The frame parses the options, opens the engine, runs the subcommand, prints its failure and
 * --explain, and turns its status into the exit status. On a signal it removes the unfinished
 * output file and dies at once, so a subcommand need not look for Ctrl-C.
 */
#ifndef FALLWAY_CLI_CLI_H
#define FALLWAY_CLI_CLI_H

#include <fallway.h>
#include <limits.h>
#include <zlib.h>

#include "cli/options.h"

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

    /* After a failure the frame prints fwy_error_message(), unless cli_fail has spoken.
     * FWY_BAD_ARGUMENT and FWY_BAD_CONFIG exit with 2, FWY_NO_BACKEND with 3, the rest with 1. */
    fwy_status (*run)(const cli *self);
} cli_command;

/* ---- Messages ------------------------------------------------------------------------------- */

#define CLI_PRINTF_LIKE __attribute__((format(printf, 1, 2)))

/* Prints "fallway: MESSAGE" and carries on. */
void cli_warn(const char *format, ...) CLI_PRINTF_LIKE;

/* Prints the command's failure, unless one has been printed. */
void cli_print_failure(const char *format, ...) CLI_PRINTF_LIKE;
void cli_print_errno(const char *name);

#define cli_fail(status, ...) (cli_print_failure(__VA_ARGS__), (status))
#define cli_fail_errno(name) (cli_print_errno(name), FWY_IO_ERROR)
#define cli_fail_no_memory() cli_fail(FWY_NO_MEMORY, "out of memory")

/* Passes on a library call's status. Bad input is printed as "NAME: the library's message". */
fwy_status cli_blame(const char *name, fwy_status status);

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

bool cli_is_named_gzipped(const char *path);

/* For a subcommand whose operands are all files: whether there is none, or one is "-". */
bool cli_reads_standard_input(const cli *self);

/* A file, pipe or device, or standard input for "-". */
typedef struct cli_input {
    const char *name; /* for messages */
    uint64_t size;    /* of a regular file; otherwise 0 */

    /* The rest is private. */
    int fd;
    gzFile packed; /* owns `fd`, if it is not NULL */
    bool is_text;
    bool at_end;
    uint64_t start;
    uint64_t position;
    void *mapping;
    size_t mapping_size;
    uint8_t *memory;
    size_t capacity;
} cli_input;

/* Close it whatever the outcome. The first takes the bytes as they are. The second decompresses a
 * file that is named as gzipped. */
typedef fwy_status cli_opener(const char *path, cli_input *input);
cli_opener cli_input_open;
cli_opener cli_input_open_text;
void cli_input_close(cli_input *input);

/* Lends the next piece, until the next is asked for. It is empty at the end. */
fwy_status cli_input_next(cli_input *input, fwy_input *piece);

/* Lends all the rest, until the input is closed. A regular file is mapped, not copied. */
fwy_status cli_input_all(cli_input *input, fwy_input *contents);

/* Feeds the file at `path` to `stream` in bounded memory, and finishes the stream. `output` is a
 * sink. Bad input is blamed on the file. */
fwy_status cli_feed(const cli *self, cli_opener *opener, const char *path, fwy_stream *stream,
                    fwy_buffer *output);

/* ---- Output --------------------------------------------------------------------------------- */

/* A regular file is written beside its place and renamed, so it appears whole or not at all, and
 * may be an input too. At most two are open at a time, and they must not be moved. */
typedef struct cli_output {
    const char *name; /* for messages */
    FILE *file;       /* for the subcommand's own writing; errors are caught on closing */
    fwy_buffer *sink; /* for an operation: writes to `file` */
    bool is_new_file; /* so `file` can seek, to mend a header */

    /* The rest is private. */
    char target[PATH_MAX];
    char temporary[PATH_MAX];
} cli_output;

/* NULL or "-" is standard output. After a failure there is nothing to close. */
fwy_status cli_output_open(const char *path, cli_output *output);

/* The same for a second result, which `option` names. It may not be the first, or an operand from
 * `first_file` on. */
fwy_status cli_output_open_side(const cli *self, const char *option, const char *path,
                                size_t first_file, cli_output *output);

/* Whether the two name one file, or would. */
bool cli_is_same_file(const char *a, const char *b);

/* fwrite that prints its failure. It is a fwy_sink_fn, with a cli_output as context. */
bool cli_output_write(void *output, const void *data, size_t size);

/* Keeps the output if `status` is FWY_OK, and otherwise discards it. Returns the final status. */
fwy_status cli_output_close(cli_output *output, fwy_status status);

#endif
