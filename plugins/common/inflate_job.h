/* What the fast backends share about a job of FWY_TILES_STREAM: checking members whose bytes were
 * summed in parts, and reporting. */
#ifndef FALLWAY_COMMON_INFLATE_JOB_H
#define FALLWAY_COMMON_INFLATE_JOB_H

#include <fallway/plugin/gzip.h>
#include <string.h>
#include <zlib.h>

#include "common/job.h"

/* The checksum of no bytes. */
static inline uint32_t empty_checksum(fwy_inflate_wrapper wrapper)
{
    return wrapper == FWY_INFLATE_ZLIB;
}

/* Some plain bytes of one member. */
typedef struct member_part {
    uint64_t size;
    uint32_t checksum;
} member_part;

static inline member_part join_parts(fwy_inflate_wrapper wrapper, member_part left,
                                     member_part right)
{
    if (left.size == 0 || wrapper == FWY_INFLATE_BARE)
        return (member_part){left.size + right.size, right.checksum};
    const uLong checksum =
        wrapper == FWY_INFLATE_GZIP
            ? crc32_combine(left.checksum, right.checksum, (z_off_t)right.size)
            : adler32_combine(left.checksum, right.checksum, (z_off_t)right.size);
    return (member_part){left.size + right.size, (uint32_t)checksum};
}

static inline bool agrees_with_trailer(fwy_inflate_wrapper wrapper, member_part whole,
                                       uint32_t checksum, uint32_t size)
{
    return whole.checksum == checksum &&
           (wrapper != FWY_INFLATE_GZIP || (uint32_t)whole.size == size);
}

#define INFLATE_COMPLAINT "the stream is damaged or truncated"

/* Ends a job that got as far as `place`. If that is nowhere, the first item must be at fault. */
static inline fwy_job_status report_inflate_place(const fwy_job *job,
                                                  const fwy_inflate_place *place, uint64_t produced,
                                                  fwy_job_result *result)
{
    const fwy_inflate_place *const from = fwy_span_data(&job->inputs[FWY_INFLATE_IN_PLACE]);
    if (place->bit == from->bit &&
        (job->is_last || job->inputs[0].length >= FWY_INFLATE_LEAST_INPUT))
        return job_fail(&result->reason, FWY_JOB_BAD_INPUT, INFLATE_COMPLAINT);
    memcpy(fwy_span_data(&job->outputs[FWY_INFLATE_OUT_PLACE]), place, sizeof *place);
    result->consumed = place->bit / 8 - from->bit / 8;
    result->produced[0] = produced;
    result->produced[FWY_INFLATE_OUT_PLACE] = sizeof *place;
    return FWY_JOB_OK;
}

#endif
