/* decompress_tiles on a GPU: a team of 32 threads decodes each tile, and a second kernel checks it.
 */
#include <libdeflate.h>

#include "common/tiles_job.h"
#include "gpu/gpu.h"
#include "gpu/tiles/inflate.h"
#include "gpu/tiles/zstd.h"
#include "support/tile_format.h"
#include "support/util.h"

#define FINISH_THREADS 256
#define FINISH_GROUPS_PER_UNIT 8

/* Plain bytes in one launch, for each compute unit. Pieces from the host are small, so that
 * their transfers overlap; resident ones are large, since each launch ends with idle units. */
#define RESIDENT_PIECE_PER_UNIT (8 * MIB)
/* The plain bytes that a compute unit decodes in a microsecond. */
#define DECODE_SPEED 1000
/* However small a tile is, it costs about as much as one of this size. */
#define LEAST_TILE_COST (4 * KIB)

/* Damage must be judged as the libdeflate of the CPU backends judges it. */
#if LIBDEFLATE_VERSION_MAJOR == 1 && LIBDEFLATE_VERSION_MINOR < 16
#define DEFLATE_DEFINES "-DREPEAT_MAY_OVERRUN=1"
#else
#define DEFLATE_DEFINES "-DREPEAT_MAY_OVERRUN=0"
#endif

#define QUOTE(text) #text
#define DEFINE(name) "-D" #name "=" QUOTE(name)

extern const gpu_source gpu_source_tiles_crush_v1;
extern const gpu_source gpu_source_tiles_crush_v2;
extern const gpu_source gpu_source_tiles_gdeflate;
extern const gpu_source gpu_source_tiles_deflate;
extern const gpu_source gpu_source_tiles_zstd;
extern const gpu_source gpu_source_tiles_lz4;
extern const gpu_source gpu_source_tiles_snappy;
extern const gpu_source gpu_source_tiles_finish;

enum {
    ZSTD_PROGRAM = FWY_TILES_DEFLATE + 1,
    LZ4_PROGRAM,
    SNAPPY_PROGRAM,
    FINISH_PROGRAM,
    SNAPPY_FINISH_PROGRAM,
};

static const gpu_program programs[] = {
    [FWY_TILES_CRUSH_V1] = {&gpu_source_tiles_crush_v1},
    [FWY_TILES_CRUSH_V2] = {&gpu_source_tiles_crush_v2},
    [FWY_TILES_GDEFLATE] = {&gpu_source_tiles_gdeflate},
    [FWY_TILES_DEFLATE] = {&gpu_source_tiles_deflate, DEFLATE_DEFINES},
    [ZSTD_PROGRAM] = {&gpu_source_tiles_zstd, DEFINE(SEQUENCE_THREADS)},
    [LZ4_PROGRAM] = {&gpu_source_tiles_lz4},
    [SNAPPY_PROGRAM] = {&gpu_source_tiles_snappy},
    [FINISH_PROGRAM] = {&gpu_source_tiles_finish, DEFINE(FINISH_THREADS)},
    [SNAPPY_FINISH_PROGRAM] = {&gpu_source_tiles_finish, DEFINE(FINISH_THREADS) " -DIS_CRC_32C"},
    INFLATE_PROGRAMS,
};

/* The tiles of one launch. */
typedef struct tile_range {
    uint64_t first;
    uint64_t count;
    uint64_t packed_end;
    uint64_t plain_end;
} tile_range;

static tile_range next_piece(const fwy_tile_entry *entries, uint64_t count, tile_range before,
                             uint64_t size)
{
    tile_range next = {.first = before.first + before.count, .packed_end = before.packed_end};
    for (uint64_t cost = 0; next.first + next.count < count && cost < size; next.count++) {
        const fwy_tile_entry *const entry = &entries[next.first + next.count];
        next.packed_end = max_u64(next.packed_end, entry->packed_offset + entry->packed_size);
        next.plain_end = entry->plain_offset + entry->plain_size;
        cost += max_u64(max_u64(entry->plain_size, entry->packed_size), LEAST_TILE_COST);
    }
    return next;
}

/* The decoders have too many barriers for the optimisers of CPU runtimes: PoCL's takes half a
 * minute or fails, and Intel's can crash. */
static gpu_program decoder_program(gpu_job *gpu, fwy_tiles_variant variant)
{
    gpu_program program =
        programs[variant < FWY_TILES_ZSTD ? variant : ZSTD_PROGRAM + (variant - FWY_TILES_ZSTD)];
    if (gpu_device_traits(gpu)->is_cpu)
        program.defines = DEFLATE_DEFINES " " DEFINE(SEQUENCE_THREADS) " -cl-opt-disable";
    return program;
}

static uint64_t piece_size(gpu_job *gpu, bool is_resident)
{
    static const gpu_tunable streamed = {"tiles-piece", {512 * KIB, 256 * KIB, MIB}};
    const gpu_traits *const device = gpu_device_traits(gpu);
    return device->compute_units *
           (is_resident && !device->is_cpu ? RESIDENT_PIECE_PER_UNIT : gpu_tuned(gpu, &streamed));
}

static void run(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    if (job->variant == FWY_TILES_STREAM) {
        gpu_inflate(gpu, job, result);
        return;
    }
    const fwy_span *const entry_span = &job->inputs[FWY_TILES_IN_ENTRIES];
    const fwy_tile_entry *const entries = fwy_span_data(entry_span);
    const uint64_t count = entry_span->length / sizeof *entries;

    const bool is_zstd = job->variant == FWY_TILES_ZSTD;
    const gpu_program decoder = decoder_program(gpu, job->variant);
    gpu_kernel *const decode = is_zstd ? NULL : gpu_find_kernel(gpu, &decoder, "decode_tiles");
    gpu_kernel *const finish = gpu_find_kernel(
        gpu, &programs[job->variant == FWY_TILES_SNAPPY ? SNAPPY_FINISH_PROGRAM : FINISH_PROGRAM],
        "finish_tiles");
    const gpu_ref table = gpu_side_input(gpu, entry_span);
    const gpu_ref verdicts = gpu_scratch(gpu, count);
    gpu_bulk_span *const packed = gpu_open_input(gpu, &job->inputs[0]);
    gpu_bulk_span *const plain = gpu_open_output(gpu, &job->outputs[0]);

    const uint64_t units = gpu_device_traits(gpu)->compute_units;
    const bool is_resident = packed->is_resident && plain->is_resident;
    zstd_launcher zstd = {0};
    if (is_zstd)
        zstd_open(gpu, &decoder, plain->length, is_resident, &zstd);
    const uint64_t size = is_zstd ? zstd.piece_size : piece_size(gpu, is_resident);
    for (tile_range at = next_piece(entries, count, (tile_range){0}, size);
         at.count > 0 && gpu_continues(gpu, entries[at.first].plain_offset, plain->length);
         at = next_piece(entries, count, at, size)) {
        const gpu_argument arguments[] = {
            GPU_SPAN(packed->memory), GPU_SPAN(gpu_at(table, at.first * sizeof *entries)),
            GPU_SPAN(plain->memory), GPU_SPAN(gpu_at(verdicts, at.first)),
            GPU_U32((uint32_t)at.count)};
        const gpu_grid teams = {at.count, LANES};
        const gpu_grid groups = {min_u64(at.count, units * FINISH_GROUPS_PER_UNIT), FINISH_THREADS};
        if (is_resident)
            gpu_pace(gpu, at.plain_end - entries[at.first].plain_offset, DECODE_SPEED);
        gpu_await_input(packed, at.packed_end);
        if (is_zstd)
            zstd_launch(gpu, &zstd, arguments, at.count);
        else
            gpu_launch(gpu, decode, teams, arguments, COUNT_OF(arguments) - 1);
        gpu_launch(gpu, finish, groups, arguments, COUNT_OF(arguments));
        gpu_send_output(plain, at.plain_end);
    }
    gpu_read(gpu, fwy_span_data(&job->outputs[FWY_TILES_OUT_VERDICTS]), verdicts, count);

    report_every_tile(job, result);
}

const gpu_operation gpu_decompress_tiles = {
    .run = run,
    .variants = EVERY_TILES_VARIANT | FWY_VARIANT_BIT(FWY_TILES_STREAM),
    .programs = programs,
    .program_count = COUNT_OF(programs),
};
