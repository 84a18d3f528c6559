/* Shares a job's tiles among threads, decodes each with the kernel for its format, and checks
 * its size and CRC. A damaged tile is filled with zeros. */
#include <stdatomic.h>
#include <stdlib.h>

#include "common/tiles_job.h"
#include "cpu/tiles/libraries.h"
#include "support/tile_crc.h"

/* A thread takes about this many plain bytes at a time. */
#define STEP_SIZE (64 * KIB)

/* One thread's working memory. Each part is allocated when a tile first needs it. */
typedef struct tile_scratch {
    tile_libraries libraries;
    uint8_t *rows; /* For crush v1. */
    size_t rows_size;
} tile_scratch;

typedef struct tiles_job {
    const fwy_host *host;
    const tiles_kernels *kernels;
    const fwy_job *job;
    const fwy_tile_entry *entries;
    uint64_t count;
    uint64_t tiles_per_step;
    tile_scratch *scratches;
    _Atomic fwy_job_status status;
} tiles_job;

static bool prepare_scratch(const tiles_kernels *kernels, tile_scratch *self,
                            fwy_tiles_variant variant, const fwy_tile_entry *entry)
{
    if (variant == FWY_TILES_CRUSH_V1) {
        const size_t size =
            entry->sub_streams *
            crush_v1_row_size(entry->plain_size, entry->sub_streams, kernels->crush_v1_row_slack);
        if (size > self->rows_size) {
            free(self->rows);
            self->rows = malloc(size);
            self->rows_size = self->rows ? size : 0;
        }
        return self->rows != NULL;
    }
    return libraries_prepare(&self->libraries, variant);
}

static bool decode(const tiles_kernels *kernels, cpu_tile *self, fwy_tiles_variant variant,
                   const fwy_tile_entry *entry, const tile_scratch *scratch)
{
    if (entry->flags & FWY_ENTRY_STORED) {
        memcpy(self->plain, self->packed, self->plain_size);
        self->produced = self->plain_size;
        return true;
    }
    switch (variant) {
    case FWY_TILES_CRUSH_V1:
        return kernels->decode_crush_v1(self, entry->sub_streams, scratch->rows);
    case FWY_TILES_CRUSH_V2:
        return kernels->decode_crush_v2(self);
    case FWY_TILES_GDEFLATE:
        return kernels->decode_gdeflate(self);
    default:
        return libraries_decode(&scratch->libraries, variant, self);
    }
}

static fwy_tile_verdict decode_and_check(const tiles_kernels *kernels, const fwy_job *job,
                                         const fwy_tile_entry *entry, const tile_scratch *scratch)
{
    cpu_tile decoded = {
        .packed = (const uint8_t *)fwy_span_data(&job->inputs[0]) + entry->packed_offset,
        .packed_size = entry->packed_size,
        .plain = (uint8_t *)fwy_span_data(&job->outputs[0]) + entry->plain_offset,
        .plain_size = entry->plain_size,
    };
    if (decode(kernels, &decoded, job->variant, entry, scratch) &&
        decoded.produced == decoded.plain_size &&
        (!(entry->flags & FWY_ENTRY_HAS_CRC) ||
         tile_crc(job->variant, decoded.plain, decoded.plain_size) == entry->crc))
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
        else if (!prepare_scratch(self->kernels, scratch, self->job->variant,
                                  &self->entries[index]))
            self->status = FWY_JOB_NO_MEMORY;
        else
            verdicts[index] =
                (uint8_t)decode_and_check(self->kernels, self->job, &self->entries[index], scratch);
    }
}

fwy_job_status tiles_run(cpu_backend *backend, const tiles_kernels *kernels, const fwy_job *job,
                         fwy_job_result *result)
{
    const fwy_span *const entries = &job->inputs[FWY_TILES_IN_ENTRIES];
    const uint64_t count = entries->length / sizeof(fwy_tile_entry);
    tiles_job tiles = {
        .host = backend->host,
        .kernels = kernels,
        .job = job,
        .entries = fwy_span_data(entries),
        .count = count,
        .tiles_per_step = max_u64(STEP_SIZE / (job->outputs[0].length / count + 1), 1),
        .scratches = calloc(backend->host->threads, sizeof(tile_scratch)),
    };
    if (!tiles.scratches)
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    backend->host->parallel_for(backend->host, divide_up(count, tiles.tiles_per_step), decode_step,
                                &tiles);
    for (uint32_t thread = 0; thread < backend->host->threads; thread++) {
        libraries_clear(&tiles.scratches[thread].libraries);
        free(tiles.scratches[thread].rows);
    }
    free(tiles.scratches);
    if (tiles.status == FWY_JOB_NO_MEMORY)
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");

    report_every_tile(job, result);
    return tiles.status;
}
