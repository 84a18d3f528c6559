/* Why a backend did not finish a task. Unlike other failures, this one sends the task on. */
#ifndef FALLWAY_BACKEND_FALLBACK_H
#define FALLWAY_BACKEND_FALLBACK_H

#include <fallway/plugin.h>

#include "base/error.h"

typedef struct fallback {
    fwy_outcome outcome; /* FWY_OUTCOME_RAN: there was none, and the rest is unset */
    bool is_wrong_answer;
    fwy_reason reason;
} fallback;

static inline bool fallback_is_set(const fallback *self)
{
    return self->outcome != FWY_OUTCOME_RAN;
}

/* These return FWY_NO_BACKEND, to unwind as far as the loop over backends. */
fwy_status fallback_set(fallback *self, fwy_outcome outcome, const char *format, ...)
    PRINTF_LIKE(3);
fwy_status fallback_for_wrong_answer(fallback *self, const char *what);

/* For a job or an allocation that a backend did not do. */
fwy_status fallback_for_status(fallback *self, fwy_job_status status, const fwy_reason *reason);

#endif
