/* Reading part of an archive: the tiles that cover it are decoded, and their ends trimmed. */
#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "ops/tiles/gzip_archive.h"
#include "ops/tiles/reader.h"
#include "ops/tiles/stream_archive.h"

typedef struct range_trimmer {
    call *call;
    fwy_buffer *output;
    uint64_t to_skip;
    uint64_t to_keep;
    /* A sink can only say that it failed, so the real cause waits here. */
    fwy_status status;
    char message[ERROR_MESSAGE_SIZE];
} range_trimmer;

static bool trim(void *context, const void *data, size_t size)
{
    range_trimmer *const self = context;
    const uint64_t skipped = min_u64(size, self->to_skip);
    const uint64_t kept = min_u64(size - skipped, self->to_keep);
    self->to_skip -= skipped;
    self->to_keep -= kept;
    self->status = buffer_append(self->call, self->output, (const uint8_t *)data + skipped, kept);
    if (self->status != FWY_OK)
        COPY_TEXT(self->message, fwy_error_message());
    return self->status == FWY_OK;
}

/* The last checkpoint that is not beyond `plain_offset`. */
static size_t find_tile(const fwy_archive *archive, uint64_t plain_offset)
{
    size_t low = 0;
    for (size_t high = fwy_archive_tile_count(archive) + 1; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        if (archive_checkpoints(archive)[middle].plain_offset <= plain_offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Decodes from the reader's place up to a checkpoint, which must turn out to be where it said. */
static fwy_status decode_until(const fwy_archive *archive, container_reader *tiles,
                               tile_checkpoint end, call *call, bytes *scratch, fwy_buffer *sink)
{
    const scanner *const place = &tiles->scanner;
    while (place->position < end.offset) {
        const uint64_t size = min_u64(end.offset - place->position, ARCHIVE_WINDOW_SIZE);
        const uint8_t *data;
        TRY(archive_read(archive, place->position, size, scratch, &data));
        const container_piece next = {.input = fwy_from_memory(data, size),
                                      .is_last = place->position + size == end.offset};
        TRY(reader_decode(tiles, call, next, sink));
    }
    return archive_check_end(place, end);
}

static fwy_status read_range(call *call, const fwy_archive *archive, uint64_t offset,
                             uint64_t length, const fwy_decompress_options *options,
                             fwy_buffer *output)
{
    fwy_decompress_options chosen;
    TRY(OPTIONS_READ(&chosen, options));
    if (chosen.max_size || chosen.flags & FWY_DECOMPRESS_RAW_DEFLATE)
        return fail(FWY_BAD_ARGUMENT, "a range takes neither max_size nor raw DEFLATE");
    SCOPED(reader_clear) container_reader tiles = {0};
    TRY(reader_start(&tiles, options));
    TRY(reader_check_end(&tiles, call, &archive->head));
    const uint64_t plain_size = fwy_archive_plain_size(archive);
    TRY(archive_check_offset(offset, plain_size));
    length = min_u64(length, plain_size - offset);
    if (archive->head.container == FWY_CONTAINER_GZIP)
        return gzip_archive_read(archive, call, offset, length, output);
    if (is_stream_container(archive->head.container))
        return stream_archive_read(archive, call, find_tile(archive, offset), offset, length,
                                   output);
    if (length == 0)
        return FWY_OK;

    tiles.scanner = archive_seek(archive, find_tile(archive, offset));
    const tile_checkpoint end =
        archive_checkpoints(archive)[find_tile(archive, offset + length - 1) + 1];
    call->expected_work = end.plain_offset - tiles.scanner.plain_position;
    progress_expect(call->progress, call->expected_work);
    range_trimmer ends = {call, output, offset - tiles.scanner.plain_position, length};
    fwy_buffer *sink;
    TRY(fwy_buffer_open_sink(trim, &ends, &sink));
    SCOPED(bytes_free) bytes scratch = {0};
    const fwy_status status = decode_until(archive, &tiles, end, call, &scratch, sink);
    fwy_buffer_close(sink);
    return ends.status == FWY_OK ? status : fail(ends.status, "%s", ends.message);
}

typedef struct range_frame {
    call_frame common;
    uint64_t offset;
    uint64_t length;
} range_frame;

static fwy_status decompress_range(call *call, const call_frame *common)
{
    const range_frame *const given = (const range_frame *)common;
    const fwy_archive *const archive = common->prepared;
    REQUIRE(archive);
    return archive_blame(archive, read_range(call, archive, given->offset, given->length,
                                             common->options, common->output));
}

fwy_status fwy_decompress_range(fwy_engine *engine, const fwy_archive *archive, uint64_t offset,
                                uint64_t length, const fwy_decompress_options *options,
                                fwy_buffer *output, const fwy_call *call)
{
    const range_frame given = {
        {decompress_range, engine, archive, {0}, options, output, call}, offset, length};
    return frame_run(&given.common, sizeof given);
}
