#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "programs/cli/commands.h"
#include "programs/cli/gzip_index.h"
#include "support/util.h"

#define MOST_SUB_STREAMS 255
#define MOST_TILE_SIZE (3 * MIB)

static const char *const format_names[] = {"crush-v1-tile",
                                           "crush-v2-tile",
                                           "gdeflate-tile",
                                           "deflate-tile",
                                           "lz4-tile",
                                           "snappy-tile",
                                           NULL};
static const fwy_tile_format formats[] = {FWY_TILE_FORMAT_CRUSH_V1, FWY_TILE_FORMAT_CRUSH_V2,
                                          FWY_TILE_FORMAT_GDEFLATE, FWY_TILE_FORMAT_DEFLATE,
                                          FWY_TILE_FORMAT_LZ4,      FWY_TILE_FORMAT_SNAPPY};

static struct {
    const char *range;
    bool index;
    const char *index_file;
    bool strict;
    bool raw_deflate;
    int format;
    bool has_format;
    uint64_t size;
    bool has_size;
    uint64_t sub_streams;
    uint64_t max_size;
} arguments;

static const option_spec options[] = {
    {"range", "OFFSET:LENGTH", "only these plain bytes; with no LENGTH, to the end",
     .text = &arguments.range},
    {"index", NULL, "also write an index of plain gzip for --range, as FILE.fwi", 'i',
     .flag = &arguments.index},
    {"index-file", "FILE", "the index to use or write, if not FILE.gzi or FILE.fwi",
     .text = &arguments.index_file},
    {"max-size", "N", "fail if the file holds more than N plain bytes",
     .number = &arguments.max_size, .least = 1, .most = UINT64_MAX},
    {"strict", NULL, "fail on BGZF that lacks its end-of-file marker, as is the default",
     .flag = &arguments.strict},
    {"raw-deflate", NULL, "the input is DEFLATE with no gzip or zlib wrapper",
     .flag = &arguments.raw_deflate},
    {"format", "FORMAT",
     "the input is one bare tile: crush-v1-tile, crush-v2-tile, gdeflate-tile, deflate-tile, "
     "lz4-tile or snappy-tile",
     .choice = &arguments.format, .choices = format_names, .given = &arguments.has_format},
    {"size", "N", "a bare tile's plain size", .number = &arguments.size, .most = UINT32_MAX,
     .given = &arguments.has_size},
    {"sub-streams", "N", "how many a crush v1 tile has; 32 by default",
     .number = &arguments.sub_streams, .least = 1, .most = MOST_SUB_STREAMS},
    {0},
};

/* Passes a range of what it is given on to the output. */
typedef struct range_filter {
    uint64_t offset;
    uint64_t length;
    uint64_t seen;
    cli_output *output;
} range_filter;

static bool filter_range(void *context, const void *data, size_t size)
{
    range_filter *const self = context;
    const uint64_t skipped = min_u64(size, self->offset - min_u64(self->offset, self->seen));
    const uint64_t kept = min_u64(size - skipped, self->length);
    self->seen += size;
    self->length -= kept;
    return cli_output_write(self->output, (const uint8_t *)data + skipped, kept);
}

static fwy_status parse_range(const char *text, range_filter *range)
{
    const char *const colon = strchr(text, ':');
    char offset[32] = "";
    if (colon && (size_t)(colon - text) < sizeof offset)
        memcpy(offset, text, (size_t)(colon - text));
    if (!colon || !options_parse_number(offset, &range->offset) ||
        (colon[1] && !options_parse_number(colon + 1, &range->length)))
        return cli_fail(FWY_BAD_ARGUMENT, "--range takes OFFSET:LENGTH, such as 1M:4096, not '%s'",
                        text);
    return FWY_OK;
}

static fwy_status check_usage(void)
{
    if (arguments.has_format && !arguments.has_size)
        return cli_fail(FWY_BAD_ARGUMENT, "a bare tile does not hold its plain size: give --size");
    if (arguments.has_size && !arguments.has_format)
        return cli_fail(FWY_BAD_ARGUMENT, "--size is for a bare tile: give --format too");
    if (arguments.sub_streams &&
        !(arguments.has_format && arguments.format == FWY_TILE_FORMAT_CRUSH_V1))
        return cli_fail(FWY_BAD_ARGUMENT, "--sub-streams is for --format crush-v1-tile");
    if (arguments.raw_deflate && arguments.has_format)
        return cli_fail(FWY_BAD_ARGUMENT, "--raw-deflate and --format cannot go together");
    if (arguments.max_size && (arguments.range || arguments.has_format))
        return cli_fail(FWY_BAD_ARGUMENT,
                        "--max-size is for a whole file: limit a range or a tile by its own size");
    if (arguments.strict && common_values.no_strict)
        return cli_fail(FWY_BAD_ARGUMENT, "--strict and --no-strict cannot go together");
    if (arguments.index_file && !arguments.range && !arguments.index)
        return cli_fail(FWY_BAD_ARGUMENT, "--index-file is for --range or --index");
    if (arguments.index &&
        (arguments.range || arguments.has_format || arguments.raw_deflate || arguments.max_size))
        return cli_fail(FWY_BAD_ARGUMENT,
                        "--index cannot go with --range, --format, --raw-deflate or --max-size");
    return FWY_OK;
}

static fwy_status read_bare_tile(const cli *self, const char *path, fwy_buffer *output)
{
    static uint8_t data[MOST_TILE_SIZE];
    SCOPED(cli_input_close) cli_input input = {0};
    CLI_TRY(cli_input_open(path, CLI_INPUT_RAW, &input));
    fwy_input contents = fwy_from_memory(data, 0);
    for (fwy_input piece = {.size = 1}; piece.size > 0; contents.size += piece.size) {
        CLI_TRY(cli_input_next(&input, &piece));
        if (contents.size + piece.size > MOST_TILE_SIZE)
            return cli_fail(FWY_BAD_INPUT, "%s: past a tile's limit of 3 MiB", input.name);
        memcpy(data + contents.size, piece.data, piece.size);
    }
    const fwy_tile tile = {.size = (uint32_t)contents.size,
                           .plain_size = (uint32_t)arguments.size,
                           .sub_streams = (uint16_t)arguments.sub_streams};
    return cli_blame(input.name,
                     fwy_decompress_tiles(self->engine, formats[arguments.format], contents, &tile,
                                          1, NULL, output, self->call));
}

static fwy_decompress_options decompress_options(void)
{
    return (fwy_decompress_options){
        sizeof(fwy_decompress_options),
        .flags = common_values.no_strict ? FWY_DECOMPRESS_ALLOW_NO_END_MARKER : 0};
}

static fwy_status read_raw_deflate(const cli *self, const char *path, fwy_buffer *output)
{
    const fwy_decompress_options how = {sizeof how, .flags = FWY_DECOMPRESS_RAW_DEFLATE,
                                        .max_size = arguments.max_size};
    SCOPED_HANDLE(fwy_stream) stream = NULL;
    CLI_TRY(fwy_decompress_stream_open(self->engine, &how, &stream));
    return cli_feed(self, CLI_INPUT_RAW, path, stream, output);
}

static fwy_status read_in_order(const cli *self, const char *path, fwy_buffer *output)
{
    if (arguments.raw_deflate)
        return read_raw_deflate(self, path, output);
    return arguments.has_format ? read_bare_tile(self, path, output)
                                : cli_decompress(self, path, arguments.max_size, output);
}

static fwy_status seek_range(const cli *self, const char *path, const range_filter *range)
{
    const fwy_archive_options how = {sizeof how, .index_file = arguments.index_file};
    const fwy_decompress_options strictness = decompress_options();
    fwy_archive *archive;
    CLI_TRY(fwy_archive_open(path, &how, &archive));
    const fwy_status status =
        fwy_decompress_range(self->engine, archive, range->offset, range->length, &strictness,
                             range->output->sink, self->call);
    fwy_archive_close(archive);
    return status;
}

/* An input that cannot seek is decoded from the start, and only the range is written. */
static fwy_status read_range(const cli *self, const char *path, range_filter *range)
{
    struct stat about;
    if (!arguments.has_format && !arguments.raw_deflate && !cli_is_standard(path) &&
        stat(path, &about) == 0 && S_ISREG(about.st_mode))
        return seek_range(self, path, range);

    SCOPED_HANDLE(fwy_buffer) sink = NULL;
    CLI_TRY(fwy_buffer_open_sink(filter_range, range, &sink));
    CLI_TRY(read_in_order(self, path, sink));
    if (range->offset > range->seen)
        return cli_fail(FWY_BAD_INPUT,
                        "the range starts at %" PRIu64 ", past the end of the %" PRIu64
                        " plain bytes",
                        range->offset, range->seen);
    return FWY_OK;
}

/* A file is quicker to write if its blocks are first reserved, many at a time. */
static bool reserve_and_write(void *context, const void *data, size_t size)
{
    cli_output *const output = context;
    if (output->is_new_file && size >= MIB)
        fallocate(fileno(output->file), FALLOC_FL_KEEP_SIZE, ftello(output->file), (off_t)size);
    return cli_output_write(output, data, size);
}

static fwy_status read_whole(const cli *self, const char *path, cli_output *output)
{
    SCOPED_HANDLE(fwy_buffer) sink = NULL;
    CLI_TRY(fwy_buffer_open_sink(reserve_and_write, output, &sink));
    return arguments.index ? cli_decompress_with_index(self, path, arguments.index_file, sink)
                           : read_in_order(self, path, sink);
}

static fwy_status run(const cli *self)
{
    CLI_TRY(check_usage());
    cli_output output;
    range_filter range = {.length = UINT64_MAX, .output = &output};
    if (arguments.range)
        CLI_TRY(parse_range(arguments.range, &range));
    const char *const path = cli_operand(self, 0);
    CLI_TRY(cli_output_open(self->output_path, &output));
    return cli_output_close(&output, arguments.range ? read_range(self, path, &range)
                                                     : read_whole(self, path, &output));
}

const cli_command decompress_command = {
    .name = "decompress",
    .usage = "[FILE] [--range OFFSET:LENGTH]\n"
             "[FILE] --format FORMAT --size N [--sub-streams N]",
    .summary = "decompress gzip, zstd, LZ4, Snappy, xz, bzip2, GDeflate or CGPU",
    .description = "The format is found from the file's first bytes. With --range, only the tiles\n"
                   "that hold the range are read, unless the input is a pipe.",
    .examples = "fallway decompress reads.fastq.gz -o reads.fastq\n"
                "fallway decompress calls.vcf.gz --range 2G:64K\n"
                "fallway decompress texture.tile --format gdeflate-tile --size 65536",
    .options = options,
    .most_operands = 1,
    .has_output = true,
    .run = run,
};
