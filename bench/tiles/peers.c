#include "tiles/peers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define GDEFLATE_TILE_SIZE (64 * KIB)
#define GDEFLATE_LEVEL 6

void load_function(const char *path, const char *name, void *function)
{
    void *const library = dlopen(path, RTLD_NOW);
    void *const address = library ? dlsym(library, name) : NULL;
    if (!address) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    memcpy(function, &address, sizeof address);
}

typedef struct gdeflate_page {
    const void *data;
    size_t size;
} gdeflate_page;

typedef struct decoding {
    const workload *tiles;
    uint8_t *plain;
    void *decoder;
    /* NULL for libdeflate. */
    int (*decode_pages)(void *decoder, gdeflate_page *pages, size_t count, void *plain, size_t room,
                        size_t *size);
} decoding;

static bool decode_tile(const decoding *self, const fwy_tile *tile, uint8_t *plain)
{
    gdeflate_page page = {self->tiles->packed + tile->offset, tile->size};
    if (self->decode_pages)
        return self->decode_pages(self->decoder, &page, 1, plain, tile->plain_size, NULL) == 0;
    return libdeflate_deflate_decompress(self->decoder, page.data, page.size, plain,
                                         tile->plain_size, NULL) == LIBDEFLATE_SUCCESS &&
           libdeflate_crc32(0, plain, tile->plain_size) == tile->crc;
}

static fwy_status decode_all(void *context)
{
    const decoding *const self = context;
    const workload *const tiles = self->tiles;
    uint8_t *plain = self->plain;
    bool is_good = true;
    for (size_t index = 0; index < tiles->count; plain += tiles->list[index++].plain_size)
        is_good &= decode_tile(self, &tiles->list[index], plain);
    bench_check(is_good, "the peer's verdict");
    return FWY_OK;
}

static bench_timing time_decoding(decoding self)
{
    self.plain = bench_allocate(self.tiles->plain_size);
    const bench_timing timing = bench_time(decode_all, &self);
    bench_check(memcmp(self.plain, self.tiles->plain, self.tiles->plain_size) == 0,
                "the peer's output");
    free(self.plain);
    return timing;
}

bench_timing time_libdeflate(const workload *tiles)
{
    const decoding self = {.tiles = tiles, .decoder = libdeflate_alloc_decompressor()};
    const bench_timing timing = time_decoding(self);
    libdeflate_free_decompressor(self.decoder);
    return timing;
}

bench_timing time_gdeflate_decoder(const char *path, const workload *tiles)
{
    decoding self = {.tiles = tiles};
    void *(*open_decoder)(void);
    void (*close_decoder)(void *decoder);
    load_function(path, "libdeflate_alloc_gdeflate_decompressor", &open_decoder);
    load_function(path, "libdeflate_free_gdeflate_decompressor", &close_decoder);
    load_function(path, "libdeflate_gdeflate_decompress", &self.decode_pages);
    self.decoder = open_decoder();
    const bench_timing timing = time_decoding(self);
    close_decoder(self.decoder);
    return timing;
}

typedef struct encoding {
    const uint8_t *plain;
    size_t size;
    size_t packed_size;
    void *encoder;
    size_t (*encode)(void *encoder, const void *plain, size_t size, gdeflate_page *pages,
                     size_t count);
} encoding;

static fwy_status encode_all(void *context)
{
    static uint8_t packed[2 * GDEFLATE_TILE_SIZE];
    encoding *const self = context;
    self->packed_size = 0;
    for (size_t done = 0; done < self->size; done += GDEFLATE_TILE_SIZE) {
        gdeflate_page page = {packed, sizeof packed};
        self->encode(self->encoder, self->plain + done,
                     min_u64(self->size - done, GDEFLATE_TILE_SIZE), &page, 1);
        self->packed_size += page.size + sizeof(uint32_t); /* its entry in the stream's table */
    }
    return FWY_OK;
}

bench_timing time_gdeflate_encoder(const char *path, const uint8_t *plain, size_t size,
                                   size_t *packed_size)
{
    encoding self = {.plain = plain, .size = size};
    void *(*open_encoder)(int level);
    void (*close_encoder)(void *encoder);
    load_function(path, "libdeflate_alloc_gdeflate_compressor", &open_encoder);
    load_function(path, "libdeflate_free_gdeflate_compressor", &close_encoder);
    load_function(path, "libdeflate_gdeflate_compress", &self.encode);
    self.encoder = open_encoder(GDEFLATE_LEVEL);
    const bench_timing timing = bench_time(encode_all, &self);
    close_encoder(self.encoder);
    *packed_size = self.packed_size;
    return timing;
}

typedef struct invocation {
    const char *const *command;
    const char *output;
} invocation;

/* Freeing the old output's pages is no part of the command's work. */
static fwy_status remove_output(void *context)
{
    const invocation *const self = context;
    if (self->output)
        unlink(self->output);
    return FWY_OK;
}

static bool succeeds(const invocation *self)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO,
                                     self->output ? self->output : "/dev/null", O_WRONLY | O_CREAT,
                                     S_IRUSR | S_IWUSR);
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, self->command[0], &actions, NULL, (char *const *)self->command,
                     environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

static fwy_status invoke(void *context)
{
    const invocation *const self = context;
    bench_check(succeeds(self), self->command[0]);
    return FWY_OK;
}

bool has_command(const char *name)
{
    const bool is_present = succeeds(&(invocation){SETTINGS(name, "--version"), NULL});
    if (!is_present)
        bench_note("%s could not run, so its row is left out", name);
    return is_present;
}

void run_command(const char *const *command, const char *output)
{
    invoke(&(invocation){command, output});
}

bench_timing time_command(const char *const *command, const char *output)
{
    invocation self = {command, output};
    return bench_time_prepared(remove_output, invoke, &self);
}
