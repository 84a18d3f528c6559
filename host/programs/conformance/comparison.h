/* One run of a job on the backend, through one kind of buffer, judged against the reference. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_COMPARISON_H
#define FALLWAY_PROGRAMS_CONFORMANCE_COMPARISON_H

#include "programs/conformance/conformance.h"
#include "programs/conformance/ledger.h"

#define FAULT_SIZE 1024

typedef enum buffer_route {
    ROUTE_EXACT_MEMORY,
    ROUTE_LIBRARY,
    ROUTE_ROOMY_MEMORY,
    ROUTE_RESIDENT,
    ROUTE_SINK,
    ROUTE_SHORT_MEMORY,
    ROUTE_STREAM /* last: it needs an opener, and so takes no turn */
} buffer_route;

typedef enum comparison_verdict {
    VERDICT_RIGHT,
    VERDICT_DECLINED,
    VERDICT_WRONG
} comparison_verdict;

typedef struct job_comparison {
    case_job *job;
    case_stream_opener *open_stream;
    const void *context;
    const uint8_t *data;
    size_t size;
    buffer_route route;
    uint64_t seed; /* for alignments and chunk sizes */

    /* The reference's answer. */
    fwy_status status;
    char message[FAULT_SIZE];
    const uint8_t *expected;
    size_t expected_size;

    char fault[FAULT_SIZE]; /* after VERDICT_WRONG */
} job_comparison;

static inline bool comparison_is_huge(const job_comparison *self)
{
    return max_u64(self->size, self->expected_size) > HUGE_JOB;
}

/* False if the reference gave neither a result nor a complaint about the input. */
bool comparison_run_on_reference(case_state *t, job_comparison *self);

comparison_verdict comparison_run_on_backend(case_state *t, job_comparison *self);

/* The same from several threads at once, for a job that has a result. */
comparison_verdict comparison_run_together(const case_state *t, job_comparison *self);

/* Whether the latest call ended with FWY_NO_BACKEND only because the backend declined it. */
bool was_declined(const case_state *t, fwy_status status);

/* Whether the backend ran, or failed in, the latest call. */
bool backend_took_part(const case_state *t);

#endif
