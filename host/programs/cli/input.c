#include "programs/cli/commands.h"
#include "programs/cli/job.h"
#include "programs/cli/progress.h"
#include "support/util.h"

const char *cli_operand(const cli *self, size_t index)
{
    return index < self->operand_count ? self->operands[index] : "-";
}

bool cli_is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

bool cli_reads_standard_input(const cli *self)
{
    for (size_t i = 0; i < self->operand_count; i++)
        if (cli_is_standard(self->operands[i]))
            return true;
    return self->operand_count == 0;
}

const char *cli_input_name(const char *path)
{
    return cli_is_standard(path) ? "standard input" : path;
}

uint64_t cli_reader_flags(void)
{
    return common_values.no_strict ? FWY_READER_ALLOW_NO_END_MARKER : 0;
}

static fwy_status open_reader(const char *path, fwy_reader_options options, cli_input *input)
{
    options.struct_size = sizeof options;
    options.flags |= cli_reader_flags() | FWY_READER_MAP;
    *input = (cli_input){.name = cli_input_name(path)};
    CLI_TRY(fwy_reader_open(path, &options, &input->reader));
    input->size = fwy_reader_stored_size(input->reader);
    return FWY_OK;
}

static bool is_named_as_compressed(const char *path)
{
    static const char *const extensions[] = {".gz", ".zst", ".lz4", ".sz", ".xz", ".bz2"};
    const char *const extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return false;
}

static uint64_t flags_for(cli_input_kind kind, const char *path)
{
    const uint64_t flags[] = {[CLI_INPUT_RAW] = FWY_READER_RAW,
                              [CLI_INPUT_BINARY] = is_named_as_compressed(path) ? FWY_READER_BINARY
                                                                                : FWY_READER_RAW};
    return flags[kind];
}

fwy_status cli_input_open(const char *path, cli_input_kind kind, cli_input *input)
{
    return open_reader(path, (fwy_reader_options){.flags = flags_for(kind, path)}, input);
}

void cli_input_close(cli_input *input)
{
    fwy_reader_close(input->reader);
    input->reader = NULL;
}

static fwy_status next_piece(cli_input *input, fwy_input *piece, const fwy_call *call)
{
    /* A pipe's writer may be waiting for the answer to what it has sent. */
    if (input->size == 0)
        fflush(NULL);
    const fwy_status status = fwy_reader_next(input->reader, piece, call);
    if (status != FWY_OK)
        return cli_fail(status, "%s", fwy_error_message());
    job_count_input(piece->size);
    return FWY_OK;
}

fwy_status cli_input_next(cli_input *input, fwy_input *piece)
{
    return next_piece(input, piece, NULL);
}

/* Reads a piece, and has progress cover it. */
static fwy_status next_in_view(const cli *self, cli_input *input, fwy_input *piece)
{
    const uint64_t start = fwy_reader_stored_position(input->reader);
    CLI_TRY(next_piece(input, piece, self->call));
    progress_set_piece(start, fwy_reader_stored_position(input->reader) - start, input->size);
    return FWY_OK;
}

static fwy_status feed(const cli *self, cli_input *input, fwy_stream *stream, fwy_buffer *output)
{
    if (input->size)
        fwy_stream_expect(stream, input->size);
    for (;;) {
        fwy_input piece;
        CLI_TRY(next_in_view(self, input, &piece));
        if (piece.size == 0)
            return fwy_stream_finish(stream, output, self->call);
        CLI_TRY(fwy_stream_write(stream, piece, output, self->call));
    }
}

fwy_status cli_feed(const cli *self, cli_input_kind kind, const char *path, fwy_stream *stream,
                    fwy_buffer *output)
{
    SCOPED(cli_input_close) cli_input input = {0};
    const fwy_reader_options options = {.flags = flags_for(kind, path), .engine = self->engine};
    CLI_TRY(open_reader(path, options, &input));
    const fwy_status status = cli_blame(input.name, feed(self, &input, stream, output));
    progress_set_piece(0, 0, 0);
    return status;
}

fwy_status cli_decompress(const cli *self, const char *path, uint64_t max_size, fwy_buffer *output)
{
    SCOPED(cli_input_close) cli_input input = {0};
    const fwy_reader_options options = {
        .flags = FWY_READER_DECOMPRESS, .engine = self->engine, .max_size = max_size};
    CLI_TRY(open_reader(path, options, &input));
    for (;;) {
        fwy_input piece;
        CLI_TRY(next_in_view(self, &input, &piece));
        if (piece.size == 0)
            return FWY_OK;
        CLI_TRY(fwy_buffer_assign(output, piece, NULL));
        progress_show(self->call->report, 1, 1);
    }
}
