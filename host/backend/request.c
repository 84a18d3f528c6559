#include "backend/request.h"

#include <stdarg.h>
#include <stdio.h>

#include "support/util.h"

#define CLEAR_FROM(array, count) \
    memset((array) + (count), 0, sizeof(array) - (count) * sizeof *(array))

void request_clear_unused(request *self, uint32_t span_count)
{
    CLEAR_FROM(self->drops, self->drop_count);
    CLEAR_FROM(self->params, self->params_size);
    CLEAR_FROM(self->spans, span_count);
}

void reply_clear(reply *self)
{
    self->status = FWY_JOB_OK;
    self->resident = 0;
    self->started = self->ended = self->time_preparing = 0;
    self->result = (fwy_job_result){.struct_size = sizeof self->result};
}

void reply_refuse(reply *self, fwy_job_status status, const char *format, ...)
{
    reply_clear(self);
    self->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->result.reason.message, sizeof self->result.reason.message, format, arguments);
    va_end(arguments);
}

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

void reply_distrust(reply *self, bool has_description)
{
    if ((unsigned)self->status > FWY_JOB_CANCELLED)
        reply_refuse(self, FWY_JOB_FAILED, "it returned the unknown status %d", (int)self->status);
    TERMINATE(self->result.reason.message);
    TERMINATE(self->result.reason.remedy);
    if (self->status != FWY_JOB_OK && !self->result.reason.message[0])
        COPY_TEXT(self->result.reason.message, "it gave no reason");
    if (!has_description)
        return;
    TERMINATE(self->description.options);
    TERMINATE(self->description.device.device);
    TERMINATE(self->description.device.vendor);
    TERMINATE(self->description.device.api);
    TERMINATE(self->description.device.driver_version);
    TERMINATE(self->description.device.cpu_features);
}
