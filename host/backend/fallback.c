#include "backend/fallback.h"

#include <stdarg.h>
#include <stdio.h>

fwy_status fallback_set(fallback *self, fwy_outcome outcome, const char *format, ...)
{
    *self = (fallback){.outcome = outcome};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->reason.message, sizeof self->reason.message, format, arguments);
    va_end(arguments);
    return FWY_NO_BACKEND;
}

fwy_status fallback_for_wrong_answer(fallback *self, const char *what)
{
    fallback_set(self, FWY_OUTCOME_FAILED, "it gave a wrong answer to %s", what);
    self->is_wrong_answer = true;
    return FWY_NO_BACKEND;
}

fwy_status fallback_for_status(fallback *self, fwy_job_status status, const fwy_reason *reason)
{
    if (status == FWY_JOB_CANCELLED)
        return fallback_set(self, FWY_OUTCOME_FAILED, "it gave up a job that nobody had cancelled");
    *self = (fallback){.outcome = FWY_OUTCOME_FAILED, .reason = *reason};
    if (status == FWY_JOB_DECLINED)
        self->outcome = FWY_OUTCOME_DECLINED;
    if (status == FWY_JOB_NO_MEMORY)
        self->outcome = FWY_OUTCOME_OUT_OF_MEMORY;
    return FWY_NO_BACKEND;
}
