#include <sys/stat.h>

#include "programs/cli/commands.h"
#include "support/util.h"

static const char *const format_names[] = {
    [FWY_CONTAINER_BGZF] = "bgzf",     [FWY_CONTAINER_GDEFLATE] = "gdeflate",
    [FWY_CONTAINER_CGPU] = "cgpu",     [FWY_CONTAINER_ZSTD] = "zstd",
    [FWY_CONTAINER_GZIP] = "gzip",     [FWY_CONTAINER_LZ4] = "lz4",
    [FWY_CONTAINER_SNAPPY] = "snappy", [FWY_CONTAINER_XZ] = "xz",
    [FWY_CONTAINER_BZIP2] = "bzip2",   NULL,
};

static struct {
    int format;
    uint64_t level;
    bool has_level;
    uint64_t tile_size;
    bool index;
    const char *index_file;
} arguments;

static const option_spec options[] = {
    {"format", "FORMAT", "bgzf (the default), zstd, gzip, lz4, snappy, xz, bzip2, gdeflate or cgpu",
     .choice = &arguments.format, .choices = format_names},
    {"level", "N", "from 0 (store) and 1 (fastest) to 12 (smallest), or 22 for zstd", 'l',
     .number = &arguments.level, .most = FWY_COMPRESS_BEST_ZSTD, .given = &arguments.has_level},
    {"tile-size", "N", "the plain size of a zstd frame or LZ4 block; 1M by default",
     .number = &arguments.tile_size, .least = 4 * KIB, .most = MIB},
    {"index", NULL, "write a BGZF index beside the output, as OUTPUT.gzi", 'i',
     .flag = &arguments.index},
    {"index-file", "FILE", "write that index here instead", .text = &arguments.index_file},
    {0},
};

/* 0 if it is not known. Files in /proc and /sys claim sizes that they do not have, but no blocks.
 */
static uint64_t size_of_file(const char *path)
{
    struct stat about;
    const bool is_known = !cli_is_standard(path) && stat(path, &about) == 0 &&
                          S_ISREG(about.st_mode) &&
                          (about.st_blocks > 0 || about.st_size > (off_t)GIB);
    return is_known ? (uint64_t)about.st_size : 0;
}

static fwy_status write_container(const cli *self, fwy_buffer *index)
{
    const char *const path = cli_operand(self, 0);
    /* The others have no use for the size, and so can take a file that is still growing. */
    const bool begins_with_totals =
        arguments.format == FWY_CONTAINER_GDEFLATE || arguments.format == FWY_CONTAINER_CGPU;
    const fwy_compress_options how = {
        .struct_size = sizeof how,
        .container = arguments.format,
        .level =
            arguments.has_level && arguments.level == 0 ? FWY_COMPRESS_STORE : (int)arguments.level,
        .index = index,
        .plain_size = begins_with_totals ? size_of_file(path) : 0,
        .tile_size = arguments.tile_size,
    };
    SCOPED_HANDLE(fwy_stream) stream = NULL;
    CLI_TRY(cli_blame(path, fwy_compress_stream_open(self->engine, &how, &stream)));
    cli_output output;
    CLI_TRY(cli_output_open(self->output_path, &output));
    return cli_output_close(&output, cli_feed(self, CLI_INPUT_RAW, path, stream, output.sink));
}

static fwy_status write_with_index(const cli *self, const char *index_path)
{
    SCOPED_HANDLE(fwy_buffer) index = NULL;
    CLI_TRY(fwy_buffer_open(&index));
    cli_output output;
    CLI_TRY(cli_output_open_side(self, "the index", index_path, &output));
    fwy_status status = write_container(self, index);
    if (status == FWY_OK)
        status = fwy_buffer_assign(output.sink, fwy_from_buffer(index), NULL);
    return cli_output_close(&output, status);
}

static bool names_plain_file(const char *path)
{
    struct stat about;
    return path && !cli_is_standard(path) && (stat(path, &about) != 0 || S_ISREG(about.st_mode));
}

static fwy_status run(const cli *self)
{
    if (arguments.index_file)
        return write_with_index(self, arguments.index_file);
    if (!arguments.index)
        return write_container(self, NULL);
    if (!names_plain_file(self->output_path))
        return cli_fail(FWY_BAD_ARGUMENT, "--index needs -o FILE, or --index-file FILE");
    char beside[PATH_MAX + sizeof ".gzi"];
    snprintf(beside, sizeof beside, "%s.gzi", self->output_path);
    return write_with_index(self, beside);
}

const cli_command compress_command = {
    .name = "compress",
    .usage = "[--format FORMAT] [--level N] [FILE]",
    .summary = "compress into tiles that can be decompressed in parallel",
    .description =
        "It runs on the CPU's threads. Each format's own tool reads the result. zstd is\n"
        "seekable, so `decompress --range` can read its middle. GDeflate, and CGPU from a\n"
        "pipe, keep their tiles in $TMPDIR until the input ends. GDeflate holds just\n"
        "under 4 GiB.",
    .examples = "fallway compress --format bgzf --index reads.fastq -o reads.fastq.gz\n"
                "fallway compress --format zstd docs.jsonl -o docs.jsonl.zst\n"
                "tar c assets | fallway compress --format gdeflate --level 12 > assets.tar.gdf",
    .options = options,
    .most_operands = 1,
    .has_output = true,
    .run = run,
};
