#include "io/decoders/zstd_pipeline.h"

#include <stdlib.h>
#include <xxhash.h>

#include "io/decoders/zstd_window.h"

#define BATCH_BLOCKS 12

/* Tables are built afresh for each block, which small blocks do not repay. */
#define LEAST_USUAL_BLOCK (2 * KIB)
#define SAMPLED_BLOCKS 8

typedef struct batched_block {
    uint64_t position; /* in the file */
    listed_block *listed;
    const uint8_t *plain; /* in the window, once it is there */
    size_t plain_size;
    size_t offset; /* in the batch's output */
} batched_block;

typedef struct stage {
    size_t count;
    batched_block blocks[BATCH_BLOCKS];
} stage;

struct zstd_pipeline {
    uint64_t frame_start;
    zstd_header header;
    bool has_met_last;
    zstd_codes codes;
    zstd_window window;
    XXH64_state_t *hash;

    stage listing;
    stage copying;
    stage delivering;
    uint8_t *output;

    size_t turn;
    listed_block listed[2][BATCH_BLOCKS]; /* the first two stages take turns with these */
};

bool pipeline_is_worthwhile(const decoding *file, zstd_header header)
{
    size_t at = header.size;
    size_t count = 0;
    for (; count < SAMPLED_BLOCKS && at + ZSTD_BLOCK_HEADER_SIZE <= file->size; count++) {
        const zstd_block block = zstd_block_of(file->data + at);
        if (block.is_last)
            return false;
        at += ZSTD_BLOCK_HEADER_SIZE + block.stored_size;
    }
    return file->pool->threads > 1 && count > 0 && at >= SAMPLED_BLOCKS * LEAST_USUAL_BLOCK;
}

fwy_status pipeline_begin(zstd_pipeline **pipeline, decoding *file, zstd_header header)
{
    if (!*pipeline && (*pipeline = calloc(1, sizeof **pipeline)))
        (*pipeline)->hash = XXH64_createState();
    zstd_pipeline *const self = *pipeline;
    const uint64_t reach = header.has_content_size ? header.content_size : UINT64_MAX;
    if (!self || !self->hash ||
        !window_begin(&self->window, min_u64(header.window_size, reach),
                      2 * (size_t)BATCH_BLOCKS * ZSTD_MAX_BLOCK_SIZE))
        return fail_no_memory();
    self->frame_start = file->position;
    self->header = header;
    self->has_met_last = false;
    self->codes = (zstd_codes){0};
    XXH64_reset(self->hash, 0);
    decoding_consume(file, header.size);
    return FWY_OK;
}

void pipeline_close(zstd_pipeline *self)
{
    if (!self)
        return;
    window_clear(&self->window);
    XXH64_freeState(self->hash);
    free(self);
}

static fwy_status fail_block(uint64_t position, const char *cause)
{
    return fail_damaged("zstd", "in the block at", position, cause);
}

static fwy_status take_blocks(zstd_pipeline *self, decoding *file)
{
    const unsigned limit = zstd_block_limit(self->header);
    stage *const batch = &self->listing;
    for (batch->count = 0;
         batch->count < BATCH_BLOCKS && !self->has_met_last && file->size >= ZSTD_BLOCK_HEADER_SIZE;
         batch->count++) {
        const zstd_block header = zstd_block_of(file->data);
        const size_t size = ZSTD_BLOCK_HEADER_SIZE + header.stored_size;
        if (size > file->size && header.size <= limit)
            break;
        listed_block *const listed = &self->listed[self->turn % 2][batch->count];
        if (!listing_prepare(listed, file->data, limit, &self->codes))
            return fail_block(file->position, "it has an invalid header or table");
        batch->blocks[batch->count] = (batched_block){file->position, listed};
        self->has_met_last = header.is_last;
        decoding_consume(file, size);
    }
    return FWY_OK;
}

/* The longest tasks come first. */
enum {
    TASK_COPY,
    TASK_HASH,
    FIRST_BLOCK_TASK
};

static void run_task(void *context, uint64_t task, uint32_t lane)
{
    (void)lane;
    zstd_pipeline *const self = context;
    if (task == TASK_COPY) {
        batched_block *block = self->copying.blocks;
        while (block < self->copying.blocks + self->copying.count &&
               (block->plain = window_append(&self->window, block->listed)))
            block++;
    } else if (task == TASK_HASH) {
        for (size_t i = 0; i < self->delivering.count && self->header.flags & ZSTD_HAS_CHECKSUM;
             i++)
            XXH64_update(self->hash, self->delivering.blocks[i].plain,
                         self->delivering.blocks[i].plain_size);
    } else if (task < FIRST_BLOCK_TASK + self->listing.count) {
        listing_decode(self->listing.blocks[task - FIRST_BLOCK_TASK].listed);
    } else {
        const batched_block *const block =
            &self->delivering.blocks[task - FIRST_BLOCK_TASK - self->listing.count];
        memcpy(self->output + block->offset, block->plain, block->plain_size);
    }
}

/* Moves each batch on by a stage. */
static fwy_status run_turn(zstd_pipeline *self, decoding *file)
{
    TRY(take_blocks(self, file));
    size_t size = 0;
    for (size_t i = 0; i < self->delivering.count; size += self->delivering.blocks[i++].plain_size)
        self->delivering.blocks[i].offset = size;
    TRY(decoding_extend(file, size, &self->output));
    pool_run(file->pool, FIRST_BLOCK_TASK + self->listing.count + self->delivering.count, run_task,
             self, NULL);

    for (size_t i = 0; i < self->copying.count; i++) {
        if (!self->copying.blocks[i].plain)
            return fail_block(self->copying.blocks[i].position,
                              "a match reaches before its window");
    }
    for (batched_block *block = self->listing.blocks;
         block < self->listing.blocks + self->listing.count; block++) {
        if (!block->listed->is_sound)
            return fail_block(block->position, "its literals or sequences are invalid");
        block->plain_size = block->listed->plain_size;
    }
    self->delivering = self->copying;
    self->copying = self->listing;
    self->turn++;
    return FWY_OK;
}

static fwy_status end_frame(const zstd_pipeline *self, decoding *file)
{
    const size_t size = self->header.flags & ZSTD_HAS_CHECKSUM ? ZSTD_CHECKSUM_SIZE : 0;
    if (self->header.has_content_size && self->window.plain_size != self->header.content_size)
        return fail_damaged("zstd", "in the frame at", self->frame_start,
                            "it does not decode to its stated size");
    if (file->size < size)
        return FWY_OK;
    if (size > 0 && load_u32(file->data) != (uint32_t)XXH64_digest(self->hash))
        return fail_damaged("zstd", "in the frame at", self->frame_start, "its checksum is wrong");
    decoding_consume(file, size);
    file->has_ended = true;
    return FWY_OK;
}

fwy_status pipeline_step(zstd_pipeline *self, decoding *file)
{
    const uint64_t before = file->position + fwy_buffer_size(file->output);
    bool is_empty;
    do {
        TRY(run_turn(self, file));
        is_empty = self->copying.count + self->delivering.count == 0;
    } while (!is_empty && file->position + fwy_buffer_size(file->output) == before);
    return is_empty && self->has_met_last ? end_frame(self, file) : FWY_OK;
}
