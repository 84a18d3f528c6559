/* LZ4 frames, and the legacy format of Linux's images. Independent blocks are decoded in batches,
 * which may span frames. Linked blocks are decoded in order. */
#include <inttypes.h>
#include <lz4.h>

#include "io/decoders/blocks.h"
#include "io/decoders/decoders.h"
#include "io/decoders/lz4_frame.h"

#define BEST_RATIO 255

typedef struct lz4_header {
    uint64_t position;
    uint8_t flags;
    bool is_legacy;
    size_t block_size;
    uint64_t content_size;
} lz4_header;

/* The end of a frame, which is checked once the blocks before it have been decoded. */
typedef struct lz4_ending {
    lz4_header header;
    size_t blocks_before; /* in the batch */
    uint32_t checksum;
} lz4_ending;

typedef struct lz4_stream {
    /* Of the frame that is being listed. */
    bool is_in_frame;
    lz4_header header;

    block_batch batch;
    bytes endings;

    /* Of the frame that is being decoded. */
    uint64_t plain_size;
    XXH32_state_t *hash;
    size_t history_size;
    uint8_t history[LZ4_WINDOW_SIZE];
} lz4_stream;

/* ---- Blocks --------------------------------------------------------------------------------- */

/* In the tile of a block, the CRC is the XXH32 of its packed bytes. */
static const char *decode_after(const uint8_t *history, size_t history_size, const uint8_t *packed,
                                fwy_tile *tile, uint8_t *plain)
{
    if (tile->has_crc && XXH32(packed, tile->size, 0) != tile->crc)
        return "its checksum is wrong";
    if (tile->is_stored) {
        memcpy(plain, packed, tile->size);
        return NULL;
    }
    const int size = LZ4_decompress_safe_usingDict((const char *)packed, (char *)plain,
                                                   (int)tile->size, (int)tile->plain_size,
                                                   (const char *)history, (int)history_size);
    if (size < 0)
        return "it has an invalid sequence";
    tile->plain_size = (uint32_t)size;
    return NULL;
}

static const char *decode_block(void **workspace, const uint8_t *packed, fwy_tile *tile,
                                uint8_t *plain)
{
    (void)workspace;
    return decode_after(NULL, 0, packed, tile, plain);
}

static const block_format blocks = {"LZ4", "in the block at", FWY_TILE_FORMAT_LZ4, decode_block};

static fwy_status decode_linked(lz4_stream *self, decoding *file, const uint8_t **decoded)
{
    packed_block *const block = block_batch_blocks(&self->batch);
    uint8_t *plain;
    TRY(decoding_extend(file, self->batch.room, &plain));
    const char *const fault = decode_after(self->history, self->history_size,
                                           file->data + block->tile.offset, &block->tile, plain);
    if (fault)
        return fail_damaged("LZ4", blocks.place, block->position, fault);
    const size_t size = block->tile.plain_size;
    decoding_retract(file, self->batch.room - size);

    const size_t added = min_u64(size, LZ4_WINDOW_SIZE);
    const size_t kept = min_u64(self->history_size, LZ4_WINDOW_SIZE - added);
    memmove(self->history, self->history + self->history_size - kept, kept);
    memcpy(self->history + kept, plain + size - added, added);
    self->history_size = kept + added;
    *decoded = plain;
    return FWY_OK;
}

/* ---- Listing -------------------------------------------------------------------------------- */

/* Each of these reads one part of a frame, and sets *size to its size, or to 0 if it is not whole.
 */

static fwy_status read_header(lz4_stream *self, const uint8_t *data, size_t left, uint64_t position,
                              size_t *size)
{
    lz4_header *const header = &self->header;
    *header = (lz4_header){position, LZ4_IS_INDEPENDENT, true, LZ4_LEGACY_BLOCK_SIZE};
    size_t needed = LZ4_FIELD_SIZE;
    if (load_u32(data) == LZ4_FRAME_MAGIC) {
        const uint8_t flags = left < LZ4_LEAST_HEADER_SIZE ? 0 : data[LZ4_FLAGS_AT];
        needed = LZ4_LEAST_HEADER_SIZE + (flags & LZ4_HAS_CONTENT_SIZE ? sizeof(uint64_t) : 0) +
                 (flags & LZ4_HAS_DICTIONARY ? LZ4_FIELD_SIZE : 0);
        if (left < needed)
            return FWY_OK;
        const unsigned code = data[LZ4_BLOCK_CODE_AT] >> 4;
        if (data[needed - 1] != lz4_header_checksum(data, needed))
            return fail_damaged("LZ4", "in the frame at", position,
                                "its header's checksum is wrong");
        if ((flags & LZ4_FORMAT_VERSION_MASK) != LZ4_FORMAT_VERSION ||
            data[LZ4_BLOCK_CODE_AT] != code << 4 || code < LZ4_LEAST_BLOCK_CODE ||
            code > LZ4_MOST_BLOCK_CODE)
            return fail_damaged("LZ4", "in the frame at", position, "its header has unknown flags");
        if (flags & LZ4_HAS_DICTIONARY)
            return fail(FWY_BAD_INPUT,
                        "the LZ4 frame at byte %" PRIu64 " needs dictionary %" PRIu32
                        "; decompress it with `lz4 -dc -D DICTIONARY`",
                        position, load_u32(data + needed - 1 - LZ4_FIELD_SIZE));
        *header = (lz4_header){position, flags, false, lz4_block_size(code)};
        if (flags & LZ4_HAS_CONTENT_SIZE)
            header->content_size = load_u64(data + LZ4_BLOCK_CODE_AT + 1);
    }
    self->is_in_frame = true;
    self->history_size = 0;
    *size = needed;
    return FWY_OK;
}

static fwy_status end_frame(lz4_stream *self, uint32_t checksum)
{
    const lz4_ending ending = {self->header, block_batch_count(&self->batch), checksum};
    self->is_in_frame = false;
    return bytes_append(&self->endings, &ending, sizeof ending);
}

static fwy_status read_block(lz4_stream *self, const decoding *file, size_t at, size_t *size)
{
    const lz4_header *const header = &self->header;
    const uint8_t *const data = file->data + at;
    const size_t left = file->size - at;
    const uint32_t field = left < LZ4_FIELD_SIZE ? 0 : load_u32(data);
    /* A legacy frame ends with the file, or at a signature, which is too large to be a size. */
    if (header->is_legacy &&
        ((left == 0 && file->is_last) || field > LZ4_COMPRESSBOUND(LZ4_LEGACY_BLOCK_SIZE)))
        return end_frame(self, 0);
    if (left < LZ4_FIELD_SIZE)
        return FWY_OK;

    const bool is_end = field == 0 && !header->is_legacy;
    const bool has_checksum =
        header->flags & (is_end ? LZ4_HAS_CONTENT_CHECKSUM : LZ4_HAS_BLOCK_CHECKSUMS);
    const uint32_t packed_size = field & ~LZ4_BLOCK_IS_STORED;
    if (packed_size > header->block_size && !header->is_legacy)
        return fail_damaged("LZ4", blocks.place, file->position + at,
                            "it is larger than its frame allows");
    const size_t needed = LZ4_FIELD_SIZE + packed_size + (has_checksum ? LZ4_FIELD_SIZE : 0);
    if (left < needed)
        return FWY_OK;
    *size = needed;
    const uint32_t checksum = has_checksum ? load_u32(data + needed - LZ4_FIELD_SIZE) : 0;
    if (is_end)
        return end_frame(self, checksum);

    const bool is_stored = field & LZ4_BLOCK_IS_STORED;
    const uint64_t room = min_u64(header->block_size, (uint64_t)packed_size * BEST_RATIO);
    /* Only the last block is short, unless the writer flushed. */
    const bool is_followed = left >= needed + LZ4_FIELD_SIZE && load_u32(data + needed) != 0;
    const packed_block block = {.position = file->position + at,
                                .tile = {at + LZ4_FIELD_SIZE, packed_size,
                                         is_stored ? packed_size : (uint32_t)room, checksum,
                                         has_checksum, is_stored},
                                .is_likely_full = !has_checksum && (is_stored || is_followed)};
    return block_batch_add(&self->batch, block);
}

static bool is_linked(const lz4_stream *self)
{
    return self->is_in_frame && !(self->header.flags & LZ4_IS_INDEPENDENT);
}

static bool begins_frame(const uint8_t *data, size_t size)
{
    return size >= LZ4_FIELD_SIZE &&
           (load_u32(data) == LZ4_FRAME_MAGIC || load_u32(data) == LZ4_LEGACY_MAGIC);
}

/* Lists parts from *at on, and leaves that after the last. A linked block is a batch by itself. */
static fwy_status list_parts(lz4_stream *self, decoding *file, size_t *at)
{
    while (!block_batch_is_full(&self->batch, file) &&
           self->endings.size < decoding_host_room(file) + sizeof(lz4_ending)) {
        const bool was_in_frame = self->is_in_frame;
        size_t size = 0;
        fwy_status status = FWY_OK;
        if (was_in_frame)
            status = read_block(self, file, *at, &size);
        else if (begins_frame(file->data + *at, file->size - *at))
            status =
                read_header(self, file->data + *at, file->size - *at, file->position + *at, &size);
        else
            file->has_ended = true;
        /* An earlier block may be damaged too, and is to be named first. */
        if (status != FWY_OK)
            return status == FWY_BAD_INPUT && *at > 0 ? FWY_OK : status;
        *at += size;
        if ((size == 0 && was_in_frame == self->is_in_frame) || is_linked(self))
            break;
    }
    /* The end of a legacy frame takes no bytes, but is progress. */
    file->has_ended |= !self->is_in_frame && self->endings.size > 0;
    return FWY_OK;
}

/* ---- Frames --------------------------------------------------------------------------------- */

static fwy_status check_ending(lz4_stream *self, const lz4_ending *ending)
{
    const lz4_header *const header = &ending->header;
    if (header->flags & LZ4_HAS_CONTENT_SIZE && self->plain_size != header->content_size)
        return fail_damaged("LZ4", "in the frame at", header->position,
                            "it does not decode to its stated size");
    if (header->flags & LZ4_HAS_CONTENT_CHECKSUM && XXH32_digest(self->hash) != ending->checksum)
        return fail_damaged("LZ4", "in the frame at", header->position, "its checksum is wrong");
    self->plain_size = 0;
    XXH32_reset(self->hash, 0);
    return FWY_OK;
}

static fwy_status check_frames(lz4_stream *self, const uint8_t *plain)
{
    const lz4_ending *const endings = (const lz4_ending *)self->endings.data;
    const size_t ending_count = self->endings.size / sizeof *endings;
    size_t index = 0;
    for (size_t frame = 0; frame <= ending_count; frame++) {
        const bool is_open = frame == ending_count;
        const uint8_t flags = is_open ? self->header.flags : endings[frame].header.flags;
        const size_t end = is_open ? block_batch_count(&self->batch) : endings[frame].blocks_before;
        for (; index < end; index++) {
            const packed_block *const block = &block_batch_blocks(&self->batch)[index];
            self->plain_size += block->tile.plain_size;
            if (flags & LZ4_HAS_CONTENT_CHECKSUM)
                XXH32_update(self->hash, plain + block->plain_offset, block->tile.plain_size);
        }
        if (!is_open)
            TRY(check_ending(self, &endings[frame]));
    }
    return FWY_OK;
}

static fwy_status step(void *state, decoding *file)
{
    lz4_stream *const self = state;
    if (!self->hash) {
        if (!(self->hash = XXH32_createState()))
            return fail_no_memory();
        XXH32_reset(self->hash, 0);
    }
    block_batch_begin(&self->batch);
    self->endings.size = 0;
    const bool was_linked = is_linked(self);
    size_t at = 0;
    TRY(list_parts(self, file, &at));
    const uint8_t *plain = NULL;
    if (was_linked && self->endings.size == 0 && block_batch_count(&self->batch) > 0)
        TRY(decode_linked(self, file, &plain));
    else
        TRY(block_batch_decode(&self->batch, &blocks, file, &plain));
    TRY(check_frames(self, plain));
    decoding_consume(file, at);
    return FWY_OK;
}

static void clear(void *state)
{
    lz4_stream *const self = state;
    block_batch_clear(&self->batch, &blocks);
    bytes_free(&self->endings);
    XXH32_freeState(self->hash);
}

const decoder_class lz4_decoder = {sizeof(lz4_stream), step, clear};
