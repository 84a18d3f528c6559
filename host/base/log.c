#include "base/log.h"

#include <stdio.h>
#include <unistd.h>

#include "os/thread.h"

static void write_to_standard_error(fwy_log_level level, const char *message)
{
    static const char *const labels[] = {
        [FWY_LOG_ERROR] = "error",
        [FWY_LOG_WARN] = "warning",
        [FWY_LOG_INFO] = "info",
        [FWY_LOG_DEBUG] = "debug",
    };
    char line[ERROR_MESSAGE_SIZE + sizeof "fallway: warning: \n"];
    snprintf(line, sizeof line, "fallway: %s: %s\n", labels[level], message);
    write_without_signal(STDERR_FILENO, line);
}

void log_message_v(const logger *self, fwy_log_level level, const char *format, va_list arguments)
{
    if (level < FWY_LOG_ERROR || level > self->level)
        return;
    char message[ERROR_MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    if (self->write)
        self->write(self->context, level, message);
    else
        write_to_standard_error(level, message);
}

void log_message(const logger *self, fwy_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_message_v(self, level, format, arguments);
    va_end(arguments);
}
