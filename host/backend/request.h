/* Everything that the host asks of a plugin, as flat data. The same request is served by a call in
 * this process, or sent to a worker by a transport that knows no operation. */
#ifndef FALLWAY_BACKEND_REQUEST_H
#define FALLWAY_BACKEND_REQUEST_H

#include <fallway/plugin/excerpts.h>
#include <fallway/plugin/interop.h>
#include <stdatomic.h>

#include "base/error.h"

#define REQUEST_MAX_PARAMS_SIZE 256
#define REQUEST_MAX_SPANS (FWY_JOB_MAX_INPUTS + FWY_JOB_MAX_OUTPUTS)
#define REQUEST_MAX_DROPS 16

typedef enum request_kind {
    REQUEST_JOB,
    REQUEST_COPY,
    REQUEST_ALLOCATE,
    REQUEST_IMPORT, /* `flags` may be FWY_MEMORY_WRITABLE */
    REQUEST_INFO,
    REQUEST_NOTHING, /* only its drops */
    REQUEST_RELEASE
} request_kind;

/* The variants of REQUEST_COPY. */
enum {
    COPY_EVERYTHING,
    COPY_EXCERPTS
};

/* Something that the backend holds and the host no longer needs. One member is not 0. */
typedef struct drop {
    uint64_t identity;
    uint64_t resident;
} drop;

typedef struct request_span {
    fwy_memory memory;
    uint64_t offset;
    uint64_t length;
    /* For a worker, which works out memory.data: where that is in which shared segment. */
    uint64_t segment_identity;
    uint64_t segment_offset;
    uint64_t segment_size;
    uint64_t brings_descriptor; /* the worker has not seen that segment before */
} request_span;

typedef struct request {
    request_kind kind;
    uint32_t mailbox; /* where a worker leaves the reply */
    uint64_t turn;    /* a worker serves lower turns first */
    uint64_t size;    /* to allocate or import */

    fwy_slot slot;
    uint32_t variant;
    int descriptor; /* to import */
    bool is_last;
    uint64_t flags;
    uint32_t params_size;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t drop_count;

    drop drops[REQUEST_MAX_DROPS]; /* they ride along, and are dealt with first */
    _Alignas(8) uint8_t params[REQUEST_MAX_PARAMS_SIZE];
    request_span spans[REQUEST_MAX_SPANS]; /* the inputs, then the outputs */
} request;

/* Zeroes what lies past the end of each array. */
void request_clear_unused(request *self, uint32_t span_count);

/* What a probe, or REQUEST_INFO, finds. */
typedef struct device_description {
    fwy_device_info device;
    bool was_probed;     /* the plugin got as far as reading its options */
    bool chooses_device; /* it asked for the "device" setting */
    bool has_resident;
    bool has_retain;
    bool has_excerpts;
    bool has_import;
    fwy_device_uuid uuid; /* with that table */
    char options[512];    /* the "option.NAME" keys that the plugin asked for, a space after each */
} device_description;

typedef struct reply {
    fwy_job_status status;
    uint64_t resident; /* what was allocated or imported */
    uint64_t started;
    uint64_t ended;
    uint64_t time_preparing; /* nanoseconds of that which say nothing of the backend's speed */
    fwy_job_result result;   /* its reason serves every kind of request */
    device_description description; /* only from a probe or REQUEST_INFO */
} reply;

/* Makes a reply of success, with no results. */
void reply_clear(reply *self);

/* Makes a reply that says only this. */
void reply_refuse(reply *self, fwy_job_status status, const char *format, ...) PRINTF_LIKE(3);

/* Makes a reply from a plugin safe to read: a known status, and strings that end. */
void reply_distrust(reply *self, bool has_description);

/* The signs of life of the request being served. With a worker, this is shared memory. */
typedef struct heartbeat {
    atomic_bool has_beaten; /* the host clears it */
    atomic_bool is_preparing;
    _Atomic uint64_t done;
    _Atomic uint64_t total;
    atomic_bool is_cancelled; /* the host sets it */
} heartbeat;

/* How much of the job is done, from 0 to 1, whatever the plugin has reported. */
static inline double heartbeat_fraction(const heartbeat *self)
{
    const uint64_t done = self->done;
    const uint64_t total = self->total;
    return done < total ? (double)done / (double)total : total > 0;
}

#endif
