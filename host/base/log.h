#ifndef FALLWAY_BASE_LOG_H
#define FALLWAY_BASE_LOG_H

#include <stdarg.h>

#include "base/error.h"

typedef struct logger {
    fwy_log_level level;
    fwy_log_fn *write; /* NULL: standard error */
    void *context;
} logger;

void log_message(const logger *self, fwy_log_level level, const char *format, ...) PRINTF_LIKE(3);
void log_message_v(const logger *self, fwy_log_level level, const char *format, va_list arguments);

#endif
