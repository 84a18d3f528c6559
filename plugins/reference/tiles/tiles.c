/* Decodes a job's tiles in turn, and gives each a verdict that says what is wrong with it, if
 * anything. */
#include <libdeflate.h>

#include "common/tiles_job.h"
#include "reference/operations.h"
#include "reference/tiles/decoder.h"
#include "reference/tiles/inflate.h"
#include "support/tile_crc.h"
#include "support/util.h"

/* libdeflate decides whether a DEFLATE tile is good. It cannot say what is wrong with a bad one,
 * so that is decoded again here. */
static void decode_deflate(bitwise_decoder *self, struct libdeflate_decompressor *inflater)
{
    size_t used = 0;
    const enum libdeflate_result result = libdeflate_deflate_decompress_ex(
        inflater, self->packed, self->packed_size, self->plain, self->plain_size, &used, NULL);
    if (result == LIBDEFLATE_SUCCESS && used == self->packed_size) {
        self->produced = self->plain_size;
        return;
    }
    decode_blocks(self);
    if (self->produced == self->plain_size)
        reject(self, FWY_VERDICT_DAMAGED);
}

static void decode_tile(bitwise_decoder *self, const fwy_tile_entry *entry,
                        struct libdeflate_decompressor *inflater)
{
    if (entry->flags & FWY_ENTRY_STORED) {
        memcpy(self->plain, self->packed, self->plain_size);
        self->produced = self->plain_size;
    } else if (self->variant == FWY_TILES_CRUSH_V1) {
        decode_crush_v1(self, entry->sub_streams);
    } else if (self->variant == FWY_TILES_CRUSH_V2) {
        decode_crush_v2(self);
    } else if (self->variant == FWY_TILES_GDEFLATE) {
        decode_blocks(self);
    } else if (self->variant == FWY_TILES_ZSTD) {
        decode_zstd(self);
    } else if (self->variant == FWY_TILES_LZ4) {
        decode_lz4(self);
    } else if (self->variant == FWY_TILES_SNAPPY) {
        decode_snappy(self);
    } else {
        decode_deflate(self, inflater);
    }

    if (self->produced != self->plain_size)
        reject(self, FWY_VERDICT_TOO_SHORT);
    if (is_undamaged(self) && (entry->flags & FWY_ENTRY_HAS_CRC) &&
        tile_crc(self->variant, self->plain, self->plain_size) != entry->crc)
        reject(self, FWY_VERDICT_BAD_CRC);
    if (!is_undamaged(self))
        memset(self->plain, 0, self->plain_size);
}

static fwy_job_status run(cpu_backend *self, const fwy_job *job, fwy_job_result *result)
{
    if (job->variant == FWY_TILES_STREAM)
        return reference_inflate(self->host, job, result);
    const uint8_t *const packed = fwy_span_data(&job->inputs[0]);
    const fwy_tile_entry *const entries = fwy_span_data(&job->inputs[FWY_TILES_IN_ENTRIES]);
    uint8_t *const plain = fwy_span_data(&job->outputs[0]);
    uint8_t *const verdicts = fwy_span_data(&job->outputs[FWY_TILES_OUT_VERDICTS]);
    const uint64_t count = job->inputs[FWY_TILES_IN_ENTRIES].length / sizeof *entries;

    struct libdeflate_decompressor *const inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    uint64_t done = 0;
    for (; done < count && job_continues(self->host, job, done, count); done++) {
        const fwy_tile_entry *const entry = &entries[done];
        bitwise_decoder tile = {.packed = packed + entry->packed_offset,
                                .packed_size = entry->packed_size,
                                .plain = plain + entry->plain_offset,
                                .plain_size = entry->plain_size,
                                .variant = job->variant};
        decode_tile(&tile, entry, inflater);
        verdicts[done] = (uint8_t)tile.verdict;
    }
    libdeflate_free_decompressor(inflater);
    if (done < count)
        return FWY_JOB_CANCELLED;

    report_every_tile(job, result);
    return FWY_JOB_OK;
}

const cpu_operation reference_decompress_tiles = {
    .run = run,
    .variants = EVERY_TILES_VARIANT | FWY_VARIANT_BIT(FWY_TILES_STREAM),
};
