#include "io/decoders/blocks.h"

#include <fallway/plugin/tiles.h>

/* Large blocks may overfill a batch up to this size, so that each thread has one. */
#define MOST_BATCH_ROOM (128 * MIB)
#define MOST_BLOCKS 65536
/* A GPU needs hundreds of tiles at once, so larger ones are for it only when the output is kept. */
#define MOST_STREAMED_TILE_SIZE (256 * KIB)

const char block_lacks_memory[] = "out of memory";

void block_batch_begin(block_batch *self)
{
    self->blocks.size = 0;
    self->room = 0;
}

fwy_status block_batch_add(block_batch *self, packed_block block)
{
    block.plain_offset = self->room;
    self->room += block.tile.plain_size;
    return bytes_append(&self->blocks, &block, sizeof block);
}

bool block_batch_is_full(const block_batch *self, const decoding *file)
{
    const size_t count = block_batch_count(self);
    if (count >= MOST_BLOCKS || self->room >= MOST_BATCH_ROOM)
        return true;
    if (file->is_whole && self->room < file->batch_room)
        return false;
    return self->room >= decoding_host_room(file) && count % file->pool->threads == 0;
}

void block_batch_clear(block_batch *self, const block_format *format)
{
    void **const workspaces = (void **)self->workspaces.data;
    for (size_t i = 0; format->free_workspace && i < self->workspaces.size / sizeof(void *); i++)
        format->free_workspace(workspaces[i]);
    bytes_free(&self->workspaces);
    bytes_free(&self->blocks);
    bytes_free(&self->tiles);
}

/* Sets *count to how many of the first blocks a backend has appended. Whatever it cannot decode is
 * left to the host, whose library then names the fault, or finds that a size was only a guess. */
static fwy_status try_backends(block_batch *self, const block_format *format, decoding *file,
                               size_t *count)
{
    *count = 0;
    self->tiles.size = 0;
    const packed_block *const blocks = block_batch_blocks(self);
    const uint32_t largest = file->is_whole ? FWY_TILES_MAX_PLAIN_SIZE : MOST_STREAMED_TILE_SIZE;
    size_t listed = 0;
    for (; listed < block_batch_count(self); listed++) {
        fwy_tile tile = blocks[listed].tile;
        if (!blocks[listed].is_likely_full || tile.plain_size > largest ||
            tile.size > FWY_TILES_MAX_PACKED_SIZE)
            break;
        tile.offset += file->offset;
        TRY(bytes_append(&self->tiles, &tile, sizeof tile));
    }
    if (listed == 0)
        return FWY_OK;
    const size_t filled = fwy_buffer_size(file->output);
    const fwy_status status =
        file->decode_tiles(file->call, format->tile_format, file->input,
                           (const fwy_tile *)self->tiles.data, listed, file->output);
    if (status == FWY_OK)
        *count = listed;
    if (status != FWY_BAD_INPUT && !call_may_do_without_backend(file->call, status))
        return status;
    self->shuns_backends = true;
    decoding_retract(file, fwy_buffer_size(file->output) - filled);
    return FWY_OK;
}

typedef struct block_loop {
    const block_format *format;
    packed_block *blocks;
    void **workspaces;
    const uint8_t *packed;
    uint8_t *plain;
} block_loop;

static void decode_block(void *context, uint64_t index, uint32_t lane)
{
    const block_loop *const self = context;
    packed_block *const block = &self->blocks[index];
    block->fault = self->format->decode(&self->workspaces[lane], self->packed + block->tile.offset,
                                        &block->tile, self->plain + block->plain_offset);
}

/* Moves the blocks up to close the gaps that short ones have left. */
static fwy_status join_blocks(block_batch *self, const block_format *format, uint8_t *plain,
                              uint64_t *size)
{
    *size = 0;
    for (size_t i = 0; i < block_batch_count(self); i++) {
        packed_block *const block = &block_batch_blocks(self)[i];
        if (block->fault == block_lacks_memory)
            return fail_no_memory();
        if (block->fault)
            return fail_damaged(format->name, format->place, block->position, block->fault);
        if (block->plain_offset != *size)
            memmove(plain + *size, plain + block->plain_offset, block->tile.plain_size);
        block->plain_offset = *size;
        *size += block->tile.plain_size;
    }
    return FWY_OK;
}

fwy_status block_batch_decode(block_batch *self, const block_format *format, decoding *file,
                              const uint8_t **plain)
{
    const size_t filled = fwy_buffer_size(file->output);
    size_t done = 0;
    if (file->decode_tiles && !self->shuns_backends)
        TRY(try_backends(self, format, file, &done));
    const size_t done_size = fwy_buffer_size(file->output) - filled;

    while (self->workspaces.size < file->pool->threads * sizeof(void *))
        TRY(bytes_append(&self->workspaces, &(void *){NULL}, sizeof(void *)));
    uint8_t *rest;
    TRY(decoding_extend(file, self->room - done_size, &rest));
    *plain = rest - done_size;
    if (block_batch_count(self) == 0)
        return FWY_OK;
    block_loop loop = {format, block_batch_blocks(self) + done, (void **)self->workspaces.data,
                       file->data, rest - done_size};
    pool_run(file->pool, block_batch_count(self) - done, decode_block, &loop, NULL);
    uint64_t size;
    TRY(join_blocks(self, format, loop.plain, &size));
    decoding_retract(file, self->room - size);
    return FWY_OK;
}
