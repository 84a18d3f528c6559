/* What the bundled plugins share about a decompress_tiles job. */
#ifndef FALLWAY_COMMON_TILES_JOB_H
#define FALLWAY_COMMON_TILES_JOB_H

#include <fallway/plugin/tiles.h>

#define EVERY_TILES_VARIANT                                                      \
    (FWY_VARIANT_BIT(FWY_TILES_CRUSH_V1) | FWY_VARIANT_BIT(FWY_TILES_CRUSH_V2) | \
     FWY_VARIANT_BIT(FWY_TILES_GDEFLATE) | FWY_VARIANT_BIT(FWY_TILES_DEFLATE) |  \
     FWY_VARIANT_BIT(FWY_TILES_ZSTD) | FWY_VARIANT_BIT(FWY_TILES_LZ4) |          \
     FWY_VARIANT_BIT(FWY_TILES_SNAPPY))

/* A job never stops early, so this is the result of each that succeeds. */
static inline void report_every_tile(const fwy_job *job, fwy_job_result *result)
{
    result->consumed = job->inputs[0].length;
    result->produced[0] = job->outputs[0].length;
    result->produced[FWY_TILES_OUT_VERDICTS] =
        job->inputs[FWY_TILES_IN_ENTRIES].length / sizeof(fwy_tile_entry);
}

#endif
