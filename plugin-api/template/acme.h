/* What the plugin's files share. */
#ifndef ACME_H
#define ACME_H

#include <fallway/plugin.h>

/* All state lives here, since a plugin may be probed for several devices or engines at once. */
typedef struct acme_backend {
    ComputeBackend table; /* first, so that a pointer to it is a pointer to the whole */
    const fwy_host *host;
    char label[64];
} acme_backend;

/* Each is in a file of its own, and the header of that name in fallway/plugin/ specifies it. */
fwy_operation_fn acme_replace;
fwy_operation_fn acme_tokenize;
fwy_operation_fn acme_decompress_tiles;
fwy_operation_fn acme_align;

/* Sets the reason's message and returns `status`. */
fwy_job_status acme_explain(fwy_reason *reason, fwy_job_status status, const char *message);

/* Reports progress, and returns false if the job is cancelled. Call it at least every 20 ms. */
static inline bool acme_goes_on(const ComputeBackend *self, const fwy_job *job, uint64_t done,
                                uint64_t total)
{
    const fwy_host *const host = ((const acme_backend *)self)->host;
    host->progress(job, done, total);
    return !host->cancelled(job);
}

#endif
