#ifndef FALLWAY_REFERENCE_TILES_INFLATE_H
#define FALLWAY_REFERENCE_TILES_INFLATE_H

#include <fallway/plugin/gzip.h>

/* A job of FWY_TILES_STREAM. */
fwy_job_status reference_inflate(const fwy_host *host, const fwy_job *job, fwy_job_result *result);

#endif
