/* decompress_tiles and the writers, beside nvCOMP, NVIDIA's GDeflate, libdeflate, bgzip and zstd.
 */
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "tiles/peers.h"

#define GIGABYTE 1e9
#define LARGE_SIZE UINT64_C(1000000000)
#define ONE_THREAD_SIZE UINT64_C(50000000)
#define WRITER_SIZE UINT64_C(16000000)

#define OPENCL_SHARE_OF_CUDA 0.5
#define MOST_SIZE_OVER_REFERENCE 1.02

static struct {
    const char *nvcomp;
    const char *gdeflate;
    const char *bgzip;
    const char *zstd;
} paths = {.bgzip = "bgzip", .zstd = "zstd"};

typedef struct format {
    const char *name;
    fwy_tile_format tiles;
    /* Targets: on CUDA, then for one thread of cpu-avx2 against its peer. */
    double times_nvcomp;
    double resident_speed;
    double host_speed;
    double one_thread_ratio;
} format;

static const format formats[] = {
    {"gdeflate", FWY_TILE_FORMAT_GDEFLATE, .times_nvcomp = 1.5, .host_speed = 35,
     .one_thread_ratio = 3},
    {"bgzf", FWY_TILE_FORMAT_DEFLATE, .times_nvcomp = 1.3},
    {"crush-v2", FWY_TILE_FORMAT_CRUSH_V2, .resident_speed = 100, .one_thread_ratio = 600.0 / 650},
    {"crush-v1", FWY_TILE_FORMAT_CRUSH_V1},
    {"zstd", FWY_TILE_FORMAT_ZSTD, .times_nvcomp = 1.1},
    {"lz4", FWY_TILE_FORMAT_LZ4, .times_nvcomp = 1.1},
    {"snappy", FWY_TILE_FORMAT_SNAPPY, .times_nvcomp = 1.1},
};

static bool is_gpu(const char *backend)
{
    return is_listed(backend, "cuda opencl");
}

static bool has_backend(const char *backend)
{
    for (size_t index = 0; bench_backend(index); index++) {
        if (strcmp(bench_backend(index), backend) == 0)
            return true;
    }
    return false;
}

/* Starts a row, and returns whether it is wanted. Its name lasts until the next. */
static bool begin_row(bench_row *row, const char *subject, const char *kind, uint64_t size)
{
    static char name[64];
    snprintf(name, sizeof name, "%s/%s", subject, kind);
    *row = (bench_row){.name = name, .work = (double)size / GIGABYTE, .unit = "GB/s"};
    return bench_wants(name);
}

typedef struct job {
    fwy_engine *engine;
    const workload *tiles;
    fwy_buffer *input;
    fwy_buffer *output;
} job;

static fwy_status decode_batch(void *context)
{
    const job *const self = context;
    return fwy_decompress_tiles(self->engine, self->tiles->format, fwy_from_buffer(self->input),
                                self->tiles->list, self->tiles->count, NULL, self->output, NULL);
}

static fwy_status decode_container(void *context)
{
    const job *const self = context;
    return fwy_decompress(self->engine, fwy_from_buffer(self->input), NULL, self->output, NULL);
}

/* Resident rows take a list of tiles, as nvCOMP does; the others also find them in the container.
 */
static bench_timing time_backend(fwy_engine *engine, const workload *tiles, bool is_resident)
{
    job self = {engine, tiles, tiles->container};
    if (is_resident) {
        bench_require(fwy_buffer_open_resident(engine, &self.input));
        bench_require(fwy_buffer_assign(self.input, fwy_from_buffer(tiles->container), NULL));
        bench_require(fwy_buffer_open_resident(engine, &self.output));
    } else {
        bench_require(fwy_buffer_open(&self.output));
    }
    const bool is_batch = is_resident || is_bare(tiles->format);
    const bench_timing timing = bench_time(is_batch ? decode_batch : decode_container, &self);
    bench_check_buffer(self.output, tiles->plain, tiles->plain_size, "the plain text");
    fwy_buffer_close(self.output);
    if (is_resident)
        fwy_buffer_close(self.input);
    return timing;
}

static void add_resident_peer(bench_row *row, const format *kind, const workload *tiles,
                              bench_timing cuda)
{
    if (strcmp(row->backend, "cuda") == 0) {
        row->target = kind->resident_speed;
        if (paths.nvcomp && kind->times_nvcomp > 0) {
            row->peer = "nvCOMP";
            row->peer_timing = time_nvcomp(paths.nvcomp, tiles);
            row->target_ratio = kind->times_nvcomp;
        }
    } else if (cuda.median > 0) {
        row->peer = "cuda";
        row->peer_timing = cuda;
        row->target_ratio = OPENCL_SHARE_OF_CUDA;
    }
}

/* The rows of one backend on all its threads. *cuda keeps CUDA's resident time for OpenCL's row. */
static void large_rows(const format *kind, const char *backend, bench_timing *cuda)
{
    const uint64_t size = bench_size(LARGE_SIZE);
    const bool is_cuda = strcmp(backend, "cuda") == 0;
    fwy_engine *engine = NULL;
    for (int is_resident = is_gpu(backend); is_resident >= 0; is_resident--) {
        bench_row row;
        if (!begin_row(&row, kind->name, is_resident ? "resident" : "host", size))
            continue;
        if (!engine && !(engine = bench_engine(backend, NULL)))
            return;
        const workload *const tiles = workload_for(kind->tiles, size);
        row.backend = backend;
        row.timing = time_backend(engine, tiles, is_resident);
        if (is_resident)
            add_resident_peer(&row, kind, tiles, *cuda);
        else if (is_cuda)
            row.target = kind->host_speed;
        if (is_resident && is_cuda)
            *cuda = row.timing;
        bench_print(&row);
    }
    fwy_engine_close(engine);
}

static void add_one_thread_peer(bench_row *row, const format *kind, uint64_t size)
{
    if (kind->tiles == FWY_TILE_FORMAT_GDEFLATE && paths.gdeflate) {
        row->peer = "NVIDIA's GDeflate";
        row->peer_timing = time_gdeflate_decoder(paths.gdeflate, workload_for(kind->tiles, size));
    } else if (kind->tiles == FWY_TILE_FORMAT_DEFLATE || kind->tiles == FWY_TILE_FORMAT_CRUSH_V2) {
        row->peer = "libdeflate on BGZF";
        row->peer_timing = time_libdeflate(workload_for(FWY_TILE_FORMAT_DEFLATE, size));
    }
}

static void one_thread_rows(const format *kind)
{
    static const char *const backends[] = {"cpu-avx2", "reference"};
    const uint64_t size = min_u64(bench_size(ONE_THREAD_SIZE), ONE_THREAD_SIZE);
    bench_row row;
    if (!begin_row(&row, kind->name, "one-thread", size))
        return;
    for (size_t index = 0; index < COUNT_OF(backends); index++) {
        row.backend = backends[index];
        fwy_engine *const engine = has_backend(row.backend)
                                       ? bench_engine(row.backend, SETTINGS("fallway.threads=1"))
                                       : NULL;
        if (!engine)
            continue;
        if (!row.peer)
            add_one_thread_peer(&row, kind, size);
        row.timing = time_backend(engine, workload_for(kind->tiles, size), false);
        row.target_ratio = index == 0 && row.peer ? kind->one_thread_ratio : 0;
        bench_print(&row);
        fwy_engine_close(engine);
    }
}

typedef struct writing {
    fwy_engine *engine;
    fwy_input plain;
    fwy_compress_options options;
    fwy_buffer *output;
} writing;

static fwy_status write_container(void *context)
{
    const writing *const self = context;
    return fwy_compress(self->engine, self->plain, &self->options, self->output, NULL);
}

static void writer_row(const char *name, fwy_container container)
{
    const uint64_t size = min_u64(bench_size(WRITER_SIZE), WRITER_SIZE);
    bench_row row;
    if (!begin_row(&row, name, "compress", size))
        return;
    writing self = {.plain = fwy_from_memory(workload_text(size), size),
                    .options = {sizeof self.options, container}};
    bench_require(
        engine_open_alone("reference", SETTINGS("fallway.threads=1"), NULL, &self.engine));
    bench_require(fwy_buffer_open(&self.output));
    row.backend = "host";
    row.timing = bench_time(write_container, &self);
    const double packed_size = (double)fwy_buffer_size(self.output);
    size_t peer_size = 0;
    if (container == FWY_CONTAINER_GDEFLATE && paths.gdeflate) {
        row.peer = "NVIDIA's GDeflate";
        row.peer_timing = time_gdeflate_encoder(paths.gdeflate, self.plain.data, size, &peer_size);
    }
    bench_print(&row);
    bench_note("  one thread, default level: ratio %.3f", (double)size / packed_size);
    if (peer_size)
        bench_note("  the peer's level 6: ratio %.3f; ours is %.3f of its size (target: %.2f)",
                   (double)size / (double)peer_size, packed_size / (double)peer_size,
                   MOST_SIZE_OVER_REFERENCE);

    bench_require(
        fwy_decompress(self.engine, fwy_from_buffer(self.output), NULL, self.output, NULL));
    bench_check_buffer(self.output, self.plain.data, size, "what was written, read back");
    fwy_buffer_close(self.output);
    fwy_engine_close(self.engine);
}

static void check_file(const char *path, const workload *tiles)
{
    size_t size;
    char *const contents = bench_read_file(path, &size);
    bench_check(size == tiles->plain_size && memcmp(contents, tiles->plain, size) == 0, path);
    free(contents);
}

typedef struct temporary {
    char path[PATH_MAX];
} temporary;

static temporary temporary_path(const char *extension)
{
    temporary made;
    snprintf(made.path, sizeof made.path, "%s/bench-tiles-%d%s",
             getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir, getpid(), extension);
    return made;
}

static bool write_file(const char *path, const void *data, size_t size)
{
    FILE *const file = fopen(path, "wxe");
    return bench_check(file && fwrite(data, size, 1, file) && !fclose(file), path);
}

/* File to file in $TMPDIR, with the command's default backends. */
static void command_row(const char *program, const char *kind, int threads)
{
    const uint64_t size = bench_size(LARGE_SIZE);
    bench_row row;
    if (!begin_row(&row, "bgzf", kind, size) || !has_command(paths.bgzip))
        return;
    const workload *const tiles = workload_for(FWY_TILE_FORMAT_DEFLATE, size);
    const temporary packed = temporary_path(".gz");
    const temporary plain = temporary_path("");
    char count[16];
    snprintf(count, sizeof count, "%d", threads);
    if (!write_file(packed.path, tiles->packed, tiles->packed_size))
        return;

    row.backend = "default";
    row.peer = "bgzip -d";
    row.target_ratio = 1;
    row.peer_timing =
        time_command(SETTINGS(paths.bgzip, "-dc", "-@", count, packed.path), plain.path);
    row.timing =
        time_command(SETTINGS(program, "decompress", "--threads", count, packed.path), plain.path);
    check_file(plain.path, tiles);
    bench_print(&row);
    unlink(plain.path);
    unlink(packed.path);
}

/* One frame, as zstd writes it, to /dev/null and to a file in $TMPDIR. */
static void one_frame_row(const char *program, const char *kind, bool is_kept)
{
    const uint64_t size = bench_size(LARGE_SIZE);
    bench_row row;
    if (!begin_row(&row, "zstd", kind, size) || !has_command(paths.zstd))
        return;
    const workload text = {workload_text(size), size};
    const temporary plain = temporary_path("");
    const temporary packed = temporary_path(".zst");
    if (!write_file(plain.path, text.plain, size))
        return;
    run_command(SETTINGS(paths.zstd, "-qc", "-T0", plain.path), packed.path);

    const char *const output = is_kept ? plain.path : NULL;
    row.backend = "default";
    row.peer = "zstd -d";
    row.target_ratio = 1;
    row.peer_timing = time_command(SETTINGS(paths.zstd, "-dc", packed.path), output);
    row.timing = time_command(SETTINGS(program, "decompress", packed.path), output);
    if (is_kept)
        check_file(plain.path, &text);
    bench_print(&row);
    unlink(plain.path);
    unlink(packed.path);
}

static void command_rows(const char *self, fwy_tile_format format)
{
    char program[PATH_MAX];
    const char *const slash = strrchr(self, '/');
    snprintf(program, sizeof program, "%.*sfallway", slash ? (int)(slash + 1 - self) : 0, self);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    if (format == FWY_TILE_FORMAT_DEFLATE) {
        command_row(program, "command-all-threads", CPU_COUNT(&cpus));
        command_row(program, "command-1-thread", 1);
    } else if (format == FWY_TILE_FORMAT_ZSTD) {
        one_frame_row(program, "command-one-frame", false);
        one_frame_row(program, "command-one-frame-to-file", true);
    }
}

int main(int argc, char **argv)
{
    static const option_spec options[] = {
        {"nvcomp", "FILE", "libnvcomp.so, version 6", .text = &paths.nvcomp},
        {"gdeflate", "FILE", "NVIDIA's libdeflate, branch gdeflate, as a shared library",
         .text = &paths.gdeflate},
        {"bgzip", "FILE", "bgzip, if it is not on the path", .text = &paths.bgzip},
        {"zstd", "FILE", "zstd, if it is not on the path", .text = &paths.zstd},
        {0},
    };
    bench_start(argc, argv, "decompress_tiles and the writers", options);
    for (const format *kind = formats; kind < formats + COUNT_OF(formats); kind++) {
        bench_timing cuda = {0};
        for (size_t index = 0; bench_backend(index); index++) {
            if (strcmp(bench_backend(index), "reference") != 0)
                large_rows(kind, bench_backend(index), &cuda);
        }
        command_rows(argv[0], kind->tiles);
    }
    for (const format *kind = formats; kind < formats + COUNT_OF(formats); kind++)
        one_thread_rows(kind);
    writer_row("gdeflate", FWY_CONTAINER_GDEFLATE);
    writer_row("bgzf", FWY_CONTAINER_BGZF);
    writer_row("crush-v2", FWY_CONTAINER_CGPU);
    workload_release();
    return bench_finish();
}
