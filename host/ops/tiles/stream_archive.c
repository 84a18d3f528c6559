#include "ops/tiles/stream_archive.h"

#include <inttypes.h>
#include <xxhash.h>

#include "dispatch/buffer.h"
#include "ops/tiles/decoders.h"

#define SIGNATURE_ROOM 16
/* About how much is decoded at a time. */
#define TURN_SIZE (16 * MIB)

/* Sets *size to that of the seek table's frame, or to 0 if the file does not end with one. */
static fwy_status find_table(const fwy_archive *self, uint64_t *size, size_t *entry_size)
{
    SCOPED(bytes_free) bytes scratch = {0};
    const uint8_t *footer;
    *size = 0;
    if (self->size < SEEK_HEADER_SIZE + SEEK_FOOTER_SIZE)
        return FWY_OK;
    TRY(archive_read(self, self->size - SEEK_FOOTER_SIZE, SEEK_FOOTER_SIZE, &scratch, &footer));
    *entry_size = seek_entry_size(footer);
    *size = seek_table_size(footer, self->size);
    return FWY_OK;
}

/* A table that does not account for the whole file, as after `cat`, is passed over. */
static fwy_status read_table(fwy_archive *self)
{
    uint64_t size;
    size_t entry_size;
    TRY(find_table(self, &size, &entry_size));
    if (size == 0)
        return FWY_OK;
    SCOPED(bytes_free) bytes scratch = {0};
    const uint8_t *table;
    TRY(archive_read(self, self->size - size, size, &scratch, &table));
    tile_checkpoint next = {0};
    for (uint64_t at = SEEK_HEADER_SIZE; at < size - SEEK_FOOTER_SIZE; at += entry_size) {
        TRY(bytes_append(&self->checkpoints, &next, sizeof next));
        TRY(bytes_append(&self->tile_hashes, table + at + SEEK_ENTRY_SIZE,
                         entry_size - SEEK_ENTRY_SIZE));
        next.offset += load_u32(table + at);
        next.plain_offset += load_u32(table + at + sizeof(uint32_t));
    }
    if (load_u32(table) == SEEK_TABLE_MAGIC && next.offset == self->size - size)
        return bytes_append(&self->checkpoints, &next, sizeof next);
    self->checkpoints.size = self->tile_hashes.size = 0;
    return FWY_OK;
}

fwy_status stream_archive_load(fwy_archive *self)
{
    SCOPED(bytes_free) bytes scratch = {0};
    const size_t size = min_u64(self->size, SIGNATURE_ROOM);
    const uint8_t *head;
    TRY(archive_read(self, 0, size, &scratch, &head));
    bool wants_more;
    const file_format *const format = compression_of(fwy_from_memory(head, size), &wants_more);
    if (!format || !file_format_is_decoded(format) || !is_stream_container(format->container))
        return FWY_OK;
    self->head.container = format->container;
    if (format->container == FWY_CONTAINER_ZSTD)
        TRY(read_table(self));
    const tile_checkpoint end = {self->size, FWY_SIZE_UNKNOWN};
    return self->checkpoints.size ? FWY_OK : bytes_append(&self->checkpoints, &end, sizeof end);
}

fwy_tile stream_archive_tile(const fwy_archive *self, size_t index)
{
    const tile_checkpoint *const start = &archive_checkpoints(self)[index];
    return (fwy_tile){start->offset, (uint32_t)(start[1].offset - start->offset),
                      (uint32_t)(start[1].plain_offset - start->plain_offset)};
}

typedef struct range_reader {
    const fwy_archive *archive;
    call *call;
    uint64_t offset;
    uint64_t end;
    fwy_buffer *output;

    tile_checkpoint start;
    tile_checkpoint stop;
    unpacker unpacker;
    bytes scratch;
    fwy_buffer *plain;

    size_t tile; /* that is being hashed */
    XXH64_state_t *hash;
} range_reader;

static void clear_reader(range_reader *self)
{
    unpacker_clear(&self->unpacker);
    bytes_free(&self->scratch);
    fwy_buffer_close(self->plain);
    XXH64_freeState(self->hash);
}

/* A seek table may have a checksum for each frame. The bytes begin at plain byte `at`. */
static fwy_status check_hashes(range_reader *self, const uint8_t *plain, uint64_t at, uint64_t end)
{
    const bytes *const hashes = &self->archive->tile_hashes;
    for (; at < end && self->tile < hashes->size / sizeof(uint32_t); self->tile++) {
        const tile_checkpoint *const tile = &archive_checkpoints(self->archive)[self->tile];
        const uint64_t size = min_u64(end, tile[1].plain_offset) - at;
        XXH64_update(self->hash, plain, size);
        plain += size;
        at += size;
        if (at < tile[1].plain_offset)
            break;
        if ((uint32_t)XXH64_digest(self->hash) !=
            load_u32(hashes->data + self->tile * sizeof(uint32_t)))
            return fail_damaged("zstd", "in the frame at", tile->offset,
                                "its checksum in the seek table is wrong");
        XXH64_reset(self->hash, 0);
    }
    return FWY_OK;
}

static fwy_status pass_on(range_reader *self)
{
    const uint8_t *plain;
    TRY(input_view(self->call, fwy_from_buffer(self->plain), &plain));
    const uint64_t end = self->start.plain_offset + self->unpacker.plain_size;
    const uint64_t at = end - fwy_buffer_size(self->plain);
    TRY(check_hashes(self, plain, at, end));
    const uint64_t first = max_u64(at, self->offset);
    const uint64_t last = min_u64(end, self->end);
    return first < last
               ? buffer_append(self->call, self->output, plain + (first - at), last - first)
               : FWY_OK;
}

/* Nothing vouches for the range until the end of the stream or frame that holds its last byte. */
static bool is_vouched_for(const range_reader *self)
{
    return self->unpacker.has_finished ||
           (self->stop.plain_offset == FWY_SIZE_UNKNOWN &&
            self->unpacker.checked_size >= self->end && self->unpacker.checked_size > self->offset);
}

static fwy_status decode(range_reader *self)
{
    const decoding *const file = &self->unpacker.file;
    unpacker_turn turn = {.enough = TURN_SIZE, .room = TURN_SIZE};
    for (uint64_t window = file->position; !is_vouched_for(self);) {
        turn.offset = file->position - window;
        if (!turn.is_last && turn.input.size - turn.offset < MOST_NEEDED_AT_ONCE) {
            window = file->position;
            turn.offset = 0;
            turn.input.size = min_u64(self->stop.offset - window, ARCHIVE_WINDOW_SIZE);
            turn.is_last = window + turn.input.size == self->stop.offset;
            TRY(archive_read(self->archive, window, turn.input.size, &self->scratch,
                             (const uint8_t **)&turn.input.data));
        }
        buffer_clear(self->plain);
        TRY(unpacker_run(&self->unpacker, self->call, turn, self->plain));
        TRY(pass_on(self));
    }
    return FWY_OK;
}

fwy_status stream_archive_read(const fwy_archive *self, call *call, size_t index, uint64_t offset,
                               uint64_t length, fwy_buffer *output)
{
    const tile_checkpoint *const tiles = archive_checkpoints(self);
    const bool has_table = fwy_archive_plain_size(self) != FWY_SIZE_UNKNOWN;
    if (has_table && length == 0)
        return FWY_OK;
    size_t stop = index;
    while (tiles[stop].plain_offset < offset + length)
        stop++;
    SCOPED(clear_reader)
    range_reader reader = {self,
                           call,
                           offset,
                           offset + length,
                           output,
                           .start = has_table ? tiles[index] : (tile_checkpoint){0},
                           .stop = tiles[stop],
                           .unpacker = {&tiles_decoders, .needs_backend = true},
                           .tile = index,
                           .hash = XXH64_createState()};
    if (!reader.hash)
        return fail_no_memory();
    XXH64_reset(reader.hash, 0);
    reader.unpacker.file.position = reader.start.offset;
    TRY(fwy_buffer_open(&reader.plain));
    TRY(decode(&reader));

    const uint64_t end = reader.start.plain_offset + reader.unpacker.plain_size;
    if (has_table && end != reader.stop.plain_offset)
        return fail(FWY_BAD_INPUT,
                    "the frame before byte %" PRIu64 " ends at plain byte %" PRIu64
                    ", but the seek table says %" PRIu64,
                    reader.stop.offset, end, reader.stop.plain_offset);
    progress_finish(call->progress);
    return archive_check_offset(offset, end);
}
