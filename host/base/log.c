#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Standard error may be a pipe that nobody reads, and our message must not end the application. */
static void write_to_standard_error(fwy_log_level level, const char *message)
{
    static const char *const labels[] = {
        [FWY_LOG_ERROR] = "error",
        [FWY_LOG_WARN] = "warning",
        [FWY_LOG_INFO] = "info",
        [FWY_LOG_DEBUG] = "debug",
    };
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (dprintf(STDERR_FILENO, "fallway: %s: %s\n", labels[level], message) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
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
