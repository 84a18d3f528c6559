#include "tiles/workload.h"

#include <stdlib.h>

#include "support/packer.h"

#define TEXT_SEED 1
#define TILE_SIZE (64 * KIB)

static uint8_t *text;
static size_t text_size;
static workload current;

static void release_tiles(void)
{
    fwy_buffer_close(current.container);
    free((void *)current.list);
    current = (workload){0};
}

void workload_release(void)
{
    release_tiles();
    free(text);
    text = NULL;
    text_size = 0;
}

const uint8_t *workload_text(size_t size)
{
    if (size > text_size) {
        workload_release();
        text = bench_allocate(size);
        text_size = size;
        bench_make_text(text, size, TEXT_SEED);
    }
    return text;
}

static void pack_bare_tiles(workload *self)
{
    const size_t count = divide_up(self->plain_size, TILE_SIZE);
    fwy_tile *const tiles = bench_allocate(count * sizeof *tiles);
    size_t offset = 0;
    void *packed;
    for (size_t index = 0; index < count; offset += tiles[index++].size) {
        const size_t size = min_u64(self->plain_size - index * TILE_SIZE, TILE_SIZE);
        bench_require(fwy_buffer_resize(self->container, offset + CRUSH_V1_ROOM(size), &packed));
        tiles[index] = (fwy_tile){.offset = offset, .plain_size = (uint32_t)size};
        tiles[index].size = (uint32_t)pack_crush_v1(self->plain + index * TILE_SIZE, size,
                                                    (uint8_t *)packed + offset);
    }
    bench_require(fwy_buffer_resize(self->container, offset, &packed));
    self->list = tiles;
    self->count = count;
}

static void compress_text(workload *self)
{
    static const fwy_compress_options options[] = {
        /* The fastest level is the nearest to crush's own greedy encoder. */
        [FWY_TILE_FORMAT_CRUSH_V2] = {sizeof *options, FWY_CONTAINER_CGPU, .level = 1},
        [FWY_TILE_FORMAT_GDEFLATE] = {sizeof *options, FWY_CONTAINER_GDEFLATE, .level = 6},
        [FWY_TILE_FORMAT_DEFLATE] = {sizeof *options, FWY_CONTAINER_BGZF, .level = 6},
    };
    fwy_engine *engine;
    bench_require(engine_open_alone("reference", NULL, NULL, &engine));
    bench_require(fwy_compress(engine, fwy_from_memory(self->plain, self->plain_size),
                               &options[self->format], self->container, NULL));
    fwy_engine_close(engine);
}

static void list_tiles(workload *self)
{
    fwy_archive *archive;
    bench_require(fwy_archive_open_memory(self->packed, self->packed_size, NULL, &archive));
    fwy_tile *const tiles = bench_allocate(fwy_archive_tile_count(archive) * sizeof *tiles);
    for (size_t index = 0; index < fwy_archive_tile_count(archive); index++) {
        bench_require(fwy_archive_tile(archive, index, &tiles[self->count], NULL));
        self->count += tiles[self->count].plain_size > 0;
    }
    self->list = tiles;
    fwy_archive_close(archive);
}

const workload *workload_for(fwy_tile_format format, size_t size)
{
    if (current.container && current.format == format && current.plain_size == size)
        return &current;
    release_tiles();
    const uint8_t *const plain = workload_text(size);
    current = (workload){.plain = plain, .plain_size = size, .format = format};
    bench_require(fwy_buffer_open(&current.container));
    (format == FWY_TILE_FORMAT_CRUSH_V1 ? pack_bare_tiles : compress_text)(&current);

    const void *packed;
    bench_require(fwy_buffer_view(current.container, &packed, NULL));
    current.packed = packed;
    current.packed_size = fwy_buffer_size(current.container);
    if (format != FWY_TILE_FORMAT_CRUSH_V1)
        list_tiles(&current);
    return &current;
}
