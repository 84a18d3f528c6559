#ifndef FALLWAY_BASE_LOG_H
#define FALLWAY_BASE_LOG_H

#include <stdarg.h>
#include <stdatomic.h>

#include "base/error.h"

typedef struct logger {
    _Atomic fwy_log_level level;
    atomic_bool is_json;
    /* With neither, messages go to standard error. */
    fwy_log_fn *write;
    fwy_log_record_fn *write_record;
    void *context;
} logger;

/* What a message is about, as in fwy_log_record. Those that do not apply are NULL. */
typedef struct log_fields {
    fwy_log_level level;
    const char *event;
    const char *backend;
    const char *operation;
    const char *reason;
} log_fields;

static inline bool log_wants(const logger *self, fwy_log_level level)
{
    return level >= FWY_LOG_ERROR && level <= self->level;
}

/* Whether this thread is inside the callback, which may be called with a backend's lock held. */
bool log_is_calling_back(const logger *self);

void log_event(const logger *self, log_fields fields, const char *format, ...) PRINTF_LIKE(3);
void log_event_v(const logger *self, log_fields fields, const char *format, va_list arguments);

#endif
