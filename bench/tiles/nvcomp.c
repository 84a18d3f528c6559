/* nvCOMP's batched decoders, through the CUDA driver. Both are opened at run time, so the benchmark
 * builds without them. */
#include <stdlib.h>

#include "tiles/peers.h"

#define DRIVER "libcuda.so.1"
#define TILE_ALIGNMENT 16
#define MOST_ALLOCATIONS 9

typedef uint64_t device_address;

/* Zeroed, they are the defaults of every format. */
typedef struct nvcomp_options {
    int32_t words[16];
} nvcomp_options;

typedef struct nvcomp {
    int (*allocate)(device_address *address, size_t size);
    int (*free)(device_address address);
    int (*upload)(device_address target, const void *source, size_t size);
    int (*download)(void *target, device_address source, size_t size);
    int (*wait)(void);
    int (*find_scratch_size)(size_t count, size_t largest, nvcomp_options options, size_t *size,
                             size_t total, void *stream);
    int (*decompress)(device_address packed, device_address packed_sizes, device_address rooms,
                      device_address plain_sizes, size_t count, device_address scratch,
                      size_t scratch_size, device_address plain, nvcomp_options options,
                      device_address statuses, void *stream);

    device_address allocations[MOST_ALLOCATIONS];
    size_t allocation_count;

    size_t count;
    size_t scratch_size;
    device_address scratch;
    device_address output;
    /* Arrays, with an element for each tile. */
    device_address packed;
    device_address packed_sizes;
    device_address plain;
    device_address rooms;
    device_address plain_sizes;
    device_address statuses;
} nvcomp;

static void require(int error)
{
    if (error != 0) {
        fprintf(stderr, "CUDA or nvCOMP failed with error %d\n", error);
        exit(EXIT_FAILURE);
    }
}

static void load_decoder_function(const char *path, fwy_tile_format format, const char *verb,
                                  void *function)
{
    static const char *const formats[] = {[FWY_TILE_FORMAT_GDEFLATE] = "Gdeflate",
                                          [FWY_TILE_FORMAT_DEFLATE] = "Deflate",
                                          [FWY_TILE_FORMAT_ZSTD] = "Zstd",
                                          [FWY_TILE_FORMAT_LZ4] = "LZ4",
                                          [FWY_TILE_FORMAT_SNAPPY] = "Snappy"};
    char name[64];
    snprintf(name, sizeof name, "nvcompBatched%sDecompress%s", formats[format], verb);
    load_function(path, name, function);
}

static void start(nvcomp *self, const char *path, fwy_tile_format format)
{
    int (*initialise)(unsigned flags);
    int (*retain_context)(void **context, int device);
    int (*use_context)(void *context);
    load_function(DRIVER, "cuInit", &initialise);
    load_function(DRIVER, "cuDevicePrimaryCtxRetain", &retain_context);
    load_function(DRIVER, "cuCtxSetCurrent", &use_context);
    load_function(DRIVER, "cuMemAlloc_v2", &self->allocate);
    load_function(DRIVER, "cuMemFree_v2", &self->free);
    load_function(DRIVER, "cuMemcpyHtoD_v2", &self->upload);
    load_function(DRIVER, "cuMemcpyDtoH_v2", &self->download);
    load_function(DRIVER, "cuCtxSynchronize", &self->wait);
    load_decoder_function(path, format, "GetTempSize", &self->find_scratch_size);
    load_decoder_function(path, format, "Async", &self->decompress);
    void *context;
    require(initialise(0));
    require(retain_context(&context, 0));
    require(use_context(context));
}

static device_address place(nvcomp *self, const void *data, size_t size)
{
    device_address *const address = &self->allocations[self->allocation_count++];
    require(self->allocate(address, size + 1));
    if (data)
        require(self->upload(*address, data, size));
    return *address;
}

static void place_tiles(nvcomp *self, const workload *tiles)
{
    const size_t count = self->count = tiles->count;
    const size_t room = tiles->packed_size + count * TILE_ALIGNMENT;
    const device_address input = place(self, NULL, room);
    self->output = place(self, NULL, tiles->plain_size);

    uint8_t *const aligned = bench_allocate(room);
    const size_t array_size = count * sizeof(uint64_t);
    uint64_t *const packed = bench_allocate(4 * array_size);
    uint64_t *const packed_sizes = packed + count;
    uint64_t *const plain = packed_sizes + count;
    uint64_t *const rooms = plain + count;
    for (size_t index = 0, offset = 0, plain_offset = 0; index < count; index++) {
        const fwy_tile *const tile = &tiles->list[index];
        memcpy(aligned + offset, tiles->packed + tile->offset, tile->size);
        packed[index] = input + offset;
        packed_sizes[index] = tile->size;
        plain[index] = self->output + plain_offset;
        rooms[index] = tile->plain_size;
        offset += round_up(tile->size, TILE_ALIGNMENT);
        plain_offset += tile->plain_size;
    }
    require(self->upload(input, aligned, room));
    self->packed = place(self, packed, array_size);
    self->packed_sizes = place(self, packed_sizes, array_size);
    self->plain = place(self, plain, array_size);
    self->rooms = place(self, rooms, array_size);
    self->plain_sizes = place(self, NULL, array_size);
    self->statuses = place(self, NULL, array_size);
    free(packed);
    free(aligned);
}

static fwy_status decompress(void *context)
{
    const nvcomp *const self = context;
    require(self->decompress(self->packed, self->packed_sizes, self->rooms, self->plain_sizes,
                             self->count, self->scratch, self->scratch_size, self->plain,
                             (nvcomp_options){0}, self->statuses, NULL));
    require(self->wait());
    return FWY_OK;
}

bench_timing time_nvcomp(const char *path, const workload *tiles)
{
    nvcomp self = {0};
    start(&self, path, tiles->format);
    place_tiles(&self, tiles);
    require(self.find_scratch_size(self.count, tiles->list[0].plain_size, (nvcomp_options){0},
                                   &self.scratch_size, tiles->plain_size, NULL));
    self.scratch = place(&self, NULL, self.scratch_size);
    const bench_timing timing = bench_time(decompress, &self);

    uint8_t *const plain = bench_allocate(tiles->plain_size);
    require(self.download(plain, self.output, tiles->plain_size));
    bench_check(memcmp(plain, tiles->plain, tiles->plain_size) == 0, "nvCOMP's output");
    free(plain);
    while (self.allocation_count > 0)
        require(self.free(self.allocations[--self.allocation_count]));
    return timing;
}
