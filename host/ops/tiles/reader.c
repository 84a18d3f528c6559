#include "ops/tiles/reader.h"

#include "base/options.h"
#include "dispatch/buffer.h"
#include "ops/tiles/batch.h"

fwy_status reader_start(container_reader *self, const fwy_decompress_options *theirs)
{
    fwy_decompress_options options;
    TRY(OPTIONS_READ(&options, theirs));
    TRY(options_check_flags(options.flags, FWY_DECOMPRESS_ALLOW_NO_END_MARKER));
    *self = (container_reader){.scanner = scanner_start(),
                               .allows_no_end_marker =
                                   options.flags & FWY_DECOMPRESS_ALLOW_NO_END_MARKER};
    return FWY_OK;
}

fwy_status reader_check_end(const container_reader *self, const call *call, const scanner *ended)
{
    const fwy_status status = scanner_check_end_marker(ended);
    if (status == FWY_OK || !self->allows_no_end_marker)
        return status;
    call_log(call, FWY_LOG_WARN, "the BGZF end-of-file marker is missing");
    return FWY_OK;
}

/* BGZF has no last part. It ends wherever no member of its own is seen to follow. */
static bool has_ended(const scanner *parts, const uint8_t *data, uint64_t size)
{
    bool wants_more;
    return !parts->next ||
           (parts->next == &bgzf_member && !bgzf_member_size(data, size, &wants_more));
}

static fwy_status list_tiles(container_reader *self, const uint8_t *data, uint64_t size,
                             container_piece next)
{
    scanner *const parts = &self->scanner;
    const uint64_t plain_start = parts->plain_position;
    for (uint64_t at = next.offset;;) {
        self->is_in_stream = parts->is_seeking || !has_ended(parts, data + at, size - at);
        if (!self->is_in_stream || (at == size && (!next.is_last || parts->is_seeking)) ||
            (next.room && parts->plain_position - plain_start >= next.room))
            return FWY_OK;
        container_part found;
        TRY(scanner_read(parts, data + at, size - at, next.is_last, &found));
        if (!part_is_whole(&found))
            return FWY_OK;
        found.tile.offset += at;
        if (found.is_tile)
            TRY(bytes_append(&self->tiles, &found.tile, sizeof found.tile));
        at += found.size;
    }
}

fwy_status reader_decode(container_reader *self, call *call, container_piece next,
                         fwy_buffer *output)
{
    const uint8_t *data;
    TRY(input_view(call, next.input, &data));
    tile_batch found = {.first_number = self->scanner.tile_number,
                        .file_offset = self->scanner.position - next.offset};
    self->tiles.size = 0;
    const fwy_status scanned = list_tiles(self, data, input_size(next.input), next);
    found.format = scanner_tile_format(&self->scanner);
    found.tiles = (const fwy_tile *)self->tiles.data;
    found.count = self->tiles.size / sizeof(fwy_tile);
    if (next.is_whole)
        call->expected_work = 0; /* The tiles give it exactly. */
    if (scanned == FWY_OK)
        return (next.is_whole ? batch_decode : batch_append)(call, &found, next.input, output);
    if (scanned != FWY_BAD_INPUT)
        return scanned;

    char message[ERROR_MESSAGE_SIZE];
    COPY_TEXT(message, fwy_error_message());
    TRY(next.is_whole ? batch_verify(call, &found, next.input)
                      : batch_append(call, &found, next.input, output));
    return fail(FWY_BAD_INPUT, "%s", message);
}

void reader_clear(container_reader *self)
{
    if (!self->scanner.is_seeking)
        scanner_clear(&self->scanner);
    bytes_free(&self->tiles);
}
