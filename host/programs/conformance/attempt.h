/* One run of a job on the backend, through one kind of buffer, judged against the reference. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_ATTEMPT_H
#define FALLWAY_PROGRAMS_CONFORMANCE_ATTEMPT_H

#include "programs/conformance/conformance.h"

#define FAULT_SIZE 1024

typedef enum route {
    ROUTE_EXACT_MEMORY,
    ROUTE_LIBRARY,
    ROUTE_ROOMY_MEMORY,
    ROUTE_RESIDENT,
    ROUTE_SINK,
    ROUTE_SHORT_MEMORY,
    ROUTE_STREAM /* last: it needs an opener, and so takes no turn */
} route;

typedef enum verdict {
    VERDICT_RIGHT,
    VERDICT_DECLINED,
    VERDICT_WRONG
} verdict;

typedef struct attempt {
    trial_job *job;
    trial_stream_opener *open_stream;
    const void *context;
    const uint8_t *data;
    size_t size;
    route route;
    uint64_t seed; /* for alignments and chunk sizes */

    /* The reference's answer. */
    fwy_status status;
    char message[FAULT_SIZE];
    const uint8_t *expected;
    size_t expected_size;

    char fault[FAULT_SIZE]; /* after VERDICT_WRONG */
} attempt;

/* False if the reference gave neither a result nor a complaint about the input. */
bool attempt_on_reference(trial *t, attempt *self);

verdict attempt_on_backend(trial *t, attempt *self);

/* The same from several threads at once, for a job that has a result. */
verdict attempt_together(const trial *t, attempt *self);

/* Whether the latest call ended with FWY_NO_BACKEND only because the backend declined it. */
bool was_declined(const trial *t, fwy_status status);

/* Whether the backend ran, or failed in, the latest call. */
bool backend_took_part(const trial *t);

#endif
