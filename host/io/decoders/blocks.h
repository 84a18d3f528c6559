/* Decoding a batch of blocks that do not depend on one another: on a backend if they are tiles that
 * it can take, and otherwise on the host's threads. */
#ifndef FALLWAY_IO_DECODERS_BLOCKS_H
#define FALLWAY_IO_DECODERS_BLOCKS_H

#include "base/bytes.h"
#include "io/decoder.h"

typedef struct packed_block {
    uint64_t position; /* of its header in the file, for messages */
    /* Its offset is from the bytes at hand. Its plain size is the most that it may have, until it
     * has been decoded. */
    fwy_tile tile;
    bool is_likely_full; /* a backend can take it only if that size is exact */
    uint64_t plain_offset;
    const char *fault;
} packed_block;

/* A fault of this address is no fault of the block. */
extern const char block_lacks_memory[];

typedef struct block_format {
    const char *name;
    const char *place; /* as in "in the frame at" */
    fwy_tile_format tile_format;
    /* Decodes a block and lowers its plain size to the true one. Returns its fault, or NULL.
     * *workspace starts as NULL, and is the thread's own. */
    const char *(*decode)(void **workspace, const uint8_t *packed, fwy_tile *tile, uint8_t *plain);
    void (*free_workspace)(void *workspace); /* optional */
} block_format;

/* Zeroed, it is empty. */
typedef struct block_batch {
    bytes blocks;
    uint64_t room; /* the sum of their plain sizes */
    bytes workspaces;
    bytes tiles;
    bool shuns_backends; /* one has been tried in vain */
} block_batch;

static inline packed_block *block_batch_blocks(const block_batch *self)
{
    return (packed_block *)self->blocks.data;
}

static inline size_t block_batch_count(const block_batch *self)
{
    return self->blocks.size / sizeof(packed_block);
}

void block_batch_begin(block_batch *self);
fwy_status block_batch_add(block_batch *self, packed_block block);

/* Whether it has enough to keep the threads busy. */
bool block_batch_is_full(const block_batch *self, const decoding *file);

/* Appends the blocks to the output, where *plain finds them. It consumes no input. */
fwy_status block_batch_decode(block_batch *self, const block_format *format, decoding *file,
                              const uint8_t **plain);

void block_batch_clear(block_batch *self, const block_format *format);

#endif
