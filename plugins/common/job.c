#include "common/job.h"

#include <stdarg.h>
#include <stdio.h>

fwy_job_status job_fail(fwy_reason *reason, fwy_job_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason->message, sizeof reason->message, format, arguments);
    va_end(arguments);
    return status;
}
