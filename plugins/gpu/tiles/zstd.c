#include "gpu/tiles/zstd.h"

#include <fallway/plugin/tiles.h>

#include "support/tile_format.h"
#include "support/util.h"
#include "support/zstd_format.h"

/* Listing a frame's sequences takes as long however few frames there are, so pieces are larger than
 * those of other formats. These are plain bytes for each compute unit. */
#define RESIDENT_PIECE_PER_UNIT (10 * MIB)
#define STREAMED_PIECE_PER_UNIT MIB
/* Scratch memory is under four times a piece's plain size. */
#define MEMORY_PER_PLAIN_BYTE 5

static const struct {
    const char *name;
    uint32_t tiles_per_group;
    uint32_t group_size;
} stages[ZSTD_KERNEL_COUNT] = {
    {"list_sequences", SEQUENCE_THREADS, SEQUENCE_THREADS},
    {"list_literals", LANES / ZSTD_LITERAL_STREAMS, LANES},
    {"write_frames", 1, LANES},
    {"check_frames", LANES / 4, LANES},
};

void zstd_open(gpu_job *gpu, const gpu_program *program, uint64_t plain_size, bool is_resident,
               zstd_launcher *self)
{
    for (size_t index = 0; index < ZSTD_KERNEL_COUNT; index++)
        self->kernels[index] = gpu_find_kernel(gpu, program, stages[index].name);
    const uint64_t wanted = gpu_device_traits(gpu)->compute_units *
                            (is_resident ? RESIDENT_PIECE_PER_UNIT : STREAMED_PIECE_PER_UNIT);
    self->piece_size = min_u64(wanted, gpu_memory_left(gpu) / MEMORY_PER_PLAIN_BYTE + 1);
    const uint64_t room = min_u64(plain_size + 1, self->piece_size + FWY_TILES_MAX_PAGE_PLAIN_SIZE);
    self->literals = gpu_scratch(gpu, room);
    self->sequences = gpu_scratch(gpu, divide_up(room, ZSTD_MIN_MATCH) * sizeof(uint64_t));
}

void zstd_launch(gpu_job *gpu, const zstd_launcher *self, const gpu_argument *tiles, uint64_t count)
{
    for (size_t index = 0; index < ZSTD_KERNEL_COUNT; index++) {
        const gpu_grid grid = {divide_up(count, stages[index].tiles_per_group),
                               stages[index].group_size};
        GPU_LAUNCH(gpu, self->kernels[index], grid, tiles[0], tiles[1], tiles[2], tiles[3],
                   tiles[4], GPU_BUFFER(self->literals), GPU_BUFFER(self->sequences));
    }
}
