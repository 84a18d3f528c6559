#include "tiles/workload.h"

#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zstd.h>

#include "support/packer.h"

#define TEXT_SEED 1
#define TILE_SIZE (64 * KIB)
#define TILE_ROOM CRUSH_V1_ROOM(TILE_SIZE)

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

/* At each library's usual level. zstd has its checksum, as from its command. */
static size_t pack_bare_tile(fwy_tile_format format, const void *plain, size_t size, void *packed)
{
    size_t room = TILE_ROOM;
    if (format == FWY_TILE_FORMAT_CRUSH_V1)
        return pack_crush_v1(plain, size, packed);
    if (format == FWY_TILE_FORMAT_LZ4)
        return (size_t)LZ4_compress_default(plain, packed, (int)size, (int)room);
    if (format == FWY_TILE_FORMAT_SNAPPY)
        return snappy_compress(plain, size, packed, &room) == SNAPPY_OK ? room : 0;
    ZSTD_CCtx *const context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
    room = ZSTD_compress2(context, packed, room, plain, size);
    ZSTD_freeCCtx(context);
    return room;
}

typedef struct packing {
    const workload *whole;
    fwy_tile *tiles;
    uint8_t *packed; /* with TILE_ROOM for each */
} packing;

static void pack_in_place(void *context, size_t index)
{
    const packing *const self = context;
    const size_t size = min_u64(self->whole->plain_size - index * TILE_SIZE, TILE_SIZE);
    const size_t packed_size =
        pack_bare_tile(self->whole->format, self->whole->plain + index * TILE_SIZE, size,
                       self->packed + index * TILE_ROOM);
    self->tiles[index] = (fwy_tile){.size = (uint32_t)packed_size, .plain_size = (uint32_t)size};
}

static void pack_bare_tiles(workload *self)
{
    self->count = divide_up(self->plain_size, TILE_SIZE);
    void *packed;
    bench_require(fwy_buffer_resize(self->container, self->count * TILE_ROOM, &packed));
    packing work = {self, bench_allocate(self->count * sizeof(fwy_tile)), packed};
    bench_parallel_for(self->count, pack_in_place, &work);
    size_t offset = 0;
    for (size_t index = 0; index < self->count; offset += work.tiles[index++].size) {
        work.tiles[index].offset = offset;
        memmove(work.packed + offset, work.packed + index * TILE_ROOM, work.tiles[index].size);
    }
    bench_require(fwy_buffer_resize(self->container, offset, &packed));
    self->list = work.tiles;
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
    (is_bare(format) ? pack_bare_tiles : compress_text)(&current);

    const void *packed;
    bench_require(fwy_buffer_view(current.container, &packed, NULL));
    current.packed = packed;
    current.packed_size = fwy_buffer_size(current.container);
    if (!is_bare(format))
        list_tiles(&current);
    return &current;
}
