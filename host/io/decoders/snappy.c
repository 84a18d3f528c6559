/* Framed Snappy: chunks of up to 64 KiB, each with a checksum, and no mark at the end. */
#include <snappy-c.h>

#include "io/decoders/blocks.h"
#include "io/decoders/decoders.h"
#include "io/decoders/snappy_frame.h"
#include "io/format.h"

static const char *decode_chunk(void **workspace, const uint8_t *packed, fwy_tile *tile,
                                uint8_t *plain)
{
    (void)workspace;
    size_t size = tile->plain_size;
    if (tile->is_stored)
        memcpy(plain, packed, size);
    else if (snappy_uncompress((const char *)packed, tile->size, (char *)plain, &size) != SNAPPY_OK)
        return "it does not decode to its stated size";
    return tile_crc(FWY_TILES_SNAPPY, plain, size) == tile->crc ? NULL
                                                                : "its CRC-32C checksum is wrong";
}

static const block_format chunks = {"Snappy", "in the chunk at", FWY_TILE_FORMAT_SNAPPY,
                                    decode_chunk};

/* `size` is what the chunk's header gives, and those bytes are there. */
static const char *describe_chunk(const uint8_t *chunk, size_t size, fwy_tile *tile)
{
    if (size < sizeof tile->crc)
        return "it is too short for a checksum";
    const uint8_t *const packed = chunk + SNAPPY_DATA_AT;
    *tile = (fwy_tile){.offset = SNAPPY_DATA_AT,
                       .size = (uint32_t)(size - sizeof tile->crc),
                       .crc = snappy_unmask(load_u32(chunk + SNAPPY_HEADER_SIZE)),
                       .has_crc = true,
                       .is_stored = chunk[0] == SNAPPY_CHUNK_STORED};
    size_t plain_size = tile->size;
    if (!tile->is_stored &&
        snappy_uncompressed_length((const char *)packed, tile->size, &plain_size) != SNAPPY_OK)
        return "it has no valid size";
    tile->plain_size = (uint32_t)plain_size;
    return plain_size > SNAPPY_MAX_PLAIN_SIZE ? "it holds more than 64 KiB" : NULL;
}

/* Whether the stream ends here. A file in another format may follow it, and of their signatures
 * only that of xz could pass for a chunk. */
static bool ends_at(const uint8_t *data, size_t size, bool is_last, bool *wants_more)
{
    *wants_more = size == 0 && !is_last;
    if (size == 0)
        return is_last;
    if (data[0] <= SNAPPY_CHUNK_STORED)
        return false;
    if (data[0] < SNAPPY_CHUNK_FIRST_SKIPPABLE || data[0] == SNAPPY_CHUNK_SIGNATURE)
        return true;
    return compression_of(fwy_from_memory(data, size), wants_more);
}

typedef struct snappy_stream {
    bool is_past_signature;
    block_batch batch;
} snappy_stream;

/* Lists chunks from *at on, and leaves that after the last. */
static fwy_status list_chunks(snappy_stream *self, decoding *file, size_t *at)
{
    while (!block_batch_is_full(&self->batch, file)) {
        const uint8_t *const chunk = file->data + *at;
        const size_t left = file->size - *at;
        bool wants_more;
        file->has_ended = ends_at(chunk, left, file->is_last, &wants_more);
        if (file->has_ended || wants_more || left < SNAPPY_HEADER_SIZE)
            break;
        const size_t size = load_u32(chunk) >> 8;
        if (chunk[0] >= SNAPPY_CHUNK_FIRST_SKIPPABLE) {
            file->to_skip = SNAPPY_HEADER_SIZE + size;
            break;
        }
        const char *fault = size > SNAPPY_MAX_CHUNK_SIZE ? "it is too long for 64 KiB" : NULL;
        if (!fault && size > left - SNAPPY_HEADER_SIZE)
            break;
        packed_block block = {file->position + *at, .is_likely_full = true};
        if (fault || (fault = describe_chunk(chunk, size, &block.tile)))
            return *at > 0 ? FWY_OK : fail_damaged("Snappy", chunks.place, block.position, fault);
        block.tile.offset += *at;
        TRY(block_batch_add(&self->batch, block));
        *at += SNAPPY_HEADER_SIZE + size;
    }
    return FWY_OK;
}

static fwy_status step(void *state, decoding *file)
{
    snappy_stream *const self = state;
    if (!self->is_past_signature) {
        decoding_consume(file, sizeof SNAPPY_SIGNATURE - 1);
        self->is_past_signature = true;
    }
    block_batch_begin(&self->batch);
    size_t at = 0;
    TRY(list_chunks(self, file, &at));
    const uint8_t *plain;
    TRY(block_batch_decode(&self->batch, &chunks, file, &plain));
    decoding_consume(file, at);
    self->is_past_signature = !file->has_ended;
    return FWY_OK;
}

static void clear(void *state)
{
    block_batch_clear(&((snappy_stream *)state)->batch, &chunks);
}

const decoder_class snappy_decoder = {sizeof(snappy_stream), step, clear};
