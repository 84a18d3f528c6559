/* zstd. Frames that are small enough, and whole in the bytes at hand, are decoded in batches. Any
 * other goes through the pipeline, or where that would not pay, through libzstd's stream. */
#include <fallway/plugin/tiles.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "io/decoders/blocks.h"
#include "io/decoders/decoders.h"
#include "io/decoders/zstd_pipeline.h"
#include "io/format.h"

/* What pzstd writes at its highest usual level. */
#define MOST_BATCHED_SIZE (32 * MIB)

typedef struct zstd_file {
    block_batch batch;
    enum {
        BETWEEN_FRAMES,
        IN_PIPELINE,
        IN_STREAM
    } place;
    zstd_pipeline *pipeline;
    uint64_t frame_start;
    ZSTD_DCtx *context;
} zstd_file;

static const char *fault_of(size_t result)
{
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        return NULL;
    case ZSTD_error_memory_allocation:
        return block_lacks_memory;
    case ZSTD_error_checksum_wrong:
        return "its checksum is wrong";
    default:
        return "it has an invalid block, or the wrong size";
    }
}

static const char *decode_frame(void **workspace, const uint8_t *packed, fwy_tile *tile,
                                uint8_t *plain)
{
    if (!*workspace && !(*workspace = ZSTD_createDCtx()))
        return block_lacks_memory;
    const size_t result =
        ZSTD_decompressDCtx(*workspace, plain, tile->plain_size, packed, tile->size);
    if (!ZSTD_isError(result))
        tile->plain_size = (uint32_t)result;
    return fault_of(result);
}

static void free_context(void *context)
{
    ZSTD_freeDCtx(context);
}

static const block_format frames = {"zstd", "in the frame at", FWY_TILE_FORMAT_ZSTD, decode_frame,
                                    free_context};

static fwy_status check_header(const zstd_header *header, uint64_t position)
{
    if (header->flags & ZSTD_RESERVED_FLAG)
        return fail_damaged("zstd", frames.place, position, "its header has unknown flags");
    if (header->dictionary != 0)
        return fail(FWY_BAD_INPUT,
                    "the zstd frame at byte %" PRIu64 " needs dictionary %u; decompress it with "
                    "`zstd -dc -D DICTIONARY`",
                    position, header->dictionary);
    if (header->window_size > MOST_WINDOW)
        return fail(FWY_BAD_INPUT,
                    "the zstd frame at byte %" PRIu64
                    " has a window of %lu bytes, past the limit of 2 GiB",
                    position, header->window_size);
    return FWY_OK;
}

/* Sets the frame's sizes from the headers of its blocks. False if it is not for a batch. */
static bool measure_frame(const uint8_t *data, size_t size, const zstd_header *header,
                          packed_block *frame)
{
    size = min_u64(size, 2 * MOST_BATCHED_SIZE);
    uint64_t at = header->size;
    uint64_t room = 0;
    for (zstd_block block = {0}; !block.is_last;) {
        if (at + ZSTD_BLOCK_HEADER_SIZE > size || room > MOST_BATCHED_SIZE)
            return false;
        block = zstd_block_of(data + at);
        at += ZSTD_BLOCK_HEADER_SIZE + block.stored_size;
        room += block.type == ZSTD_COMPRESSED ? ZSTD_MAX_BLOCK_SIZE : block.size;
    }
    at += header->flags & ZSTD_HAS_CHECKSUM ? ZSTD_CHECKSUM_SIZE : 0;
    frame->is_likely_full = header->has_content_size && header->content_size <= room;
    frame->tile.size = (uint32_t)at;
    frame->tile.plain_size = (uint32_t)(frame->is_likely_full ? header->content_size : room);
    return at <= size;
}

/* Lists frames from *at on, and leaves that after the last. A fault ends the list, unless it is in
 * the first. */
static fwy_status list_frames(zstd_file *self, const decoding *file, size_t *at)
{
    while (!block_batch_is_full(&self->batch, file)) {
        const uint8_t *const data = file->data + *at;
        const size_t left = file->size - *at;
        const uint64_t skippable = skippable_frame_size(data, left);
        if (skippable > 0 && skippable <= left) {
            *at += skippable;
            continue;
        }
        const zstd_header header = zstd_header_of(data, left);
        if (header.size == 0 || load_u32(data) != ZSTD_FRAME_MAGIC)
            break;
        packed_block frame = {file->position + *at, {*at}};
        const fwy_status status = check_header(&header, frame.position);
        if (status != FWY_OK)
            return *at == 0 ? status : FWY_OK;
        if (!measure_frame(data, left, &header, &frame))
            break;
        TRY(block_batch_add(&self->batch, frame));
        *at += frame.tile.size;
    }
    return FWY_OK;
}

static fwy_status decode_in_order(zstd_file *self, decoding *file)
{
    if (!self->context) {
        if (!(self->context = ZSTD_createDCtx()))
            return fail_no_memory();
        ZSTD_DCtx_setParameter(self->context, ZSTD_d_windowLogMax, ZSTD_MAX_WINDOW_LOG);
    }
    uint8_t *plain;
    TRY(decoding_extend(file, file->serial_room, &plain));
    ZSTD_outBuffer out = {plain, file->serial_room};
    ZSTD_inBuffer in = {file->data, file->size};
    const size_t result = ZSTD_decompressStream(self->context, &out, &in);
    const char *const fault = fault_of(result);
    if (fault)
        return fault == block_lacks_memory
                   ? fail_no_memory()
                   : fail_damaged("zstd", frames.place, self->frame_start, fault);
    decoding_retract(file, out.size - out.pos);
    decoding_consume(file, in.pos);
    file->has_ended = result == 0;
    return FWY_OK;
}

/* Decodes a batch, or begins a frame that is to be decoded by itself. */
static fwy_status meet_frames(zstd_file *self, decoding *file)
{
    const zstd_header header = zstd_header_of(file->data, file->size);
    if (header.size == 0)
        return FWY_OK;
    size_t size = 0;
    block_batch_begin(&self->batch);
    TRY(list_frames(self, file, &size));
    const size_t count = block_batch_count(&self->batch);
    const bool is_alone = count == 0 || (count == 1 && self->batch.room > FWY_TILES_MAX_PLAIN_SIZE);
    if (is_alone && pipeline_is_worthwhile(file, header)) {
        self->place = IN_PIPELINE;
        return pipeline_begin(&self->pipeline, file, header);
    }
    if (count == 0) {
        self->place = IN_STREAM;
        self->frame_start = file->position;
        return FWY_OK;
    }
    const uint8_t *plain;
    TRY(block_batch_decode(&self->batch, &frames, file, &plain));
    decoding_consume(file, size);
    file->has_ended = true;
    return FWY_OK;
}

static fwy_status step(void *state, decoding *file)
{
    zstd_file *const self = state;
    if (self->place == BETWEEN_FRAMES)
        TRY(meet_frames(self, file));
    if (self->place != BETWEEN_FRAMES)
        TRY(self->place == IN_PIPELINE ? pipeline_step(self->pipeline, file)
                                       : decode_in_order(self, file));
    if (file->has_ended)
        self->place = BETWEEN_FRAMES;
    return FWY_OK;
}

static void clear(void *state)
{
    zstd_file *const self = state;
    block_batch_clear(&self->batch, &frames);
    pipeline_close(self->pipeline);
    ZSTD_freeDCtx(self->context);
}

const decoder_class zstd_decoder = {sizeof(zstd_file), step, clear};
