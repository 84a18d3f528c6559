#include <libdeflate.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/tiles/batch.h"
#include "cpu-avx2/tiles/entries.h"
#include "cpu/operations.h"

/* About how many plain bytes a thread takes at a time. */
#define STEP_SIZE (64 * KIB)

/* What one thread needs, made when it first does. */
typedef struct tile_scratch {
    struct libdeflate_decompressor *inflater;
    uint8_t *scratch;
    size_t scratch_size;
} tile_scratch;

typedef struct tiles_job {
    const fwy_host *host;
    const fwy_job *job;
    const fwy_tile_entry *entries;
    uint64_t count;
    uint64_t tiles_per_step;
    tile_scratch *scratches;
    _Atomic fwy_job_status status;
} tiles_job;

static bool prepare_scratch(tile_scratch *self, fwy_tiles_variant variant,
                            const fwy_tile_entry *entry)
{
    if (variant == FWY_TILES_DEFLATE) {
        if (!self->inflater)
            self->inflater = libdeflate_alloc_decompressor();
        return self->inflater != NULL;
    }
    if (variant == FWY_TILES_CRUSH_V1) {
        const size_t size = crush_v1_scratch_size(entry->plain_size, entry->sub_streams);
        if (size > self->scratch_size) {
            free(self->scratch);
            self->scratch = malloc(size);
            self->scratch_size = self->scratch ? size : 0;
        }
        return self->scratch != NULL;
    }
    return true;
}

static bool decode_deflate(cpu_tile *self, struct libdeflate_decompressor *inflater)
{
    size_t used = 0;
    self->produced = self->plain_size;
    return libdeflate_deflate_decompress_ex(inflater, self->packed, self->packed_size, self->plain,
                                            self->plain_size, &used, NULL) == LIBDEFLATE_SUCCESS &&
           used == self->packed_size;
}

static bool decode(cpu_tile *self, fwy_tiles_variant variant, const fwy_tile_entry *entry,
                   const tile_scratch *scratch)
{
    if (entry->flags & FWY_ENTRY_STORED) {
        memcpy(self->plain, self->packed, self->plain_size);
        self->produced = self->plain_size;
        return true;
    }
    switch (variant) {
    case FWY_TILES_CRUSH_V1:
        return decode_crush_v1(self, entry->sub_streams, scratch->scratch);
    case FWY_TILES_CRUSH_V2:
        return decode_crush_v2(self);
    case FWY_TILES_GDEFLATE:
        return decode_gdeflate(self);
    default:
        return decode_deflate(self, scratch->inflater);
    }
}

static fwy_tile_verdict decode_and_check(const fwy_job *job, const fwy_tile_entry *entry,
                                         const tile_scratch *scratch)
{
    cpu_tile decoded = {
        .packed = (const uint8_t *)fwy_span_data(&job->inputs[0]) + entry->packed_offset,
        .packed_size = entry->packed_size,
        .plain = (uint8_t *)fwy_span_data(&job->outputs[0]) + entry->plain_offset,
        .plain_size = entry->plain_size,
    };
    if (decode(&decoded, job->variant, entry, scratch) && decoded.produced == decoded.plain_size &&
        (!(entry->flags & FWY_ENTRY_HAS_CRC) ||
         libdeflate_crc32(0, decoded.plain, decoded.plain_size) == entry->crc))
        return FWY_VERDICT_GOOD;
    memset(decoded.plain, 0, decoded.plain_size);
    return FWY_VERDICT_DAMAGED;
}

static void decode_step(void *context, uint64_t step, uint32_t thread)
{
    tiles_job *const self = context;
    tile_scratch *const scratch = &self->scratches[thread];
    uint8_t *const verdicts = fwy_span_data(&self->job->outputs[FWY_TILES_OUT_VERDICTS]);
    const uint64_t first = step * self->tiles_per_step;
    const uint64_t end = min_u64(first + self->tiles_per_step, self->count);
    for (uint64_t index = first; index < end && self->status == FWY_JOB_OK; index++) {
        if (!job_continues(self->host, self->job, index, self->count))
            self->status = FWY_JOB_CANCELLED;
        else if (!prepare_scratch(scratch, self->job->variant, &self->entries[index]))
            self->status = FWY_JOB_NO_MEMORY;
        else
            verdicts[index] = (uint8_t)decode_and_check(self->job, &self->entries[index], scratch);
    }
}

static fwy_job_status decompress_tiles(cpu_backend *self, const fwy_job *job,
                                       fwy_job_result *result)
{
    const fwy_span *const entries = &job->inputs[FWY_TILES_IN_ENTRIES];
    const uint64_t count = entries->length / sizeof(fwy_tile_entry);
    tiles_job tiles = {
        .host = self->host,
        .job = job,
        .entries = fwy_span_data(entries),
        .count = count,
        .tiles_per_step = max_u64(STEP_SIZE / (job->outputs[0].length / count + 1), 1),
        .scratches = calloc(self->host->threads, sizeof(tile_scratch)),
    };
    if (!tiles.scratches)
        return explain(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    self->host->parallel_for(self->host, divide_up(count, tiles.tiles_per_step), decode_step,
                             &tiles);
    for (uint32_t thread = 0; thread < self->host->threads; thread++) {
        libdeflate_free_decompressor(tiles.scratches[thread].inflater);
        free(tiles.scratches[thread].scratch);
    }
    free(tiles.scratches);
    if (tiles.status == FWY_JOB_NO_MEMORY)
        return explain(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");

    report_every_tile(job, result);
    return tiles.status;
}

const cpu_operation cpu_decompress_tiles = {.run = decompress_tiles,
                                            .variants = EVERY_TILES_VARIANT};
