#ifndef FALLWAY_CPU_TILES_INFLATE_H
#define FALLWAY_CPU_TILES_INFLATE_H

#include <fallway/plugin/gzip.h>

struct inflate_kernels;

/* A job of FWY_TILES_STREAM. */
fwy_job_status inflate_run(const fwy_host *host, const struct inflate_kernels *kernels,
                           const fwy_job *job, fwy_job_result *result);

#endif
