#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[ERROR_MESSAGE_SIZE];

/* Formats aside first, since an argument may be the current message. */
static void set_message(const char *format, va_list arguments, const char *cause)
{
    char text[ERROR_MESSAGE_SIZE];
    const int length = vsnprintf(text, sizeof text, format, arguments);
    if (cause && length >= 0 && (size_t)length < sizeof text)
        snprintf(text + length, sizeof text - (size_t)length, ": %s", cause);
    memcpy(message, text, strlen(text) + 1);
}

void error_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments, NULL);
    va_end(arguments);
}

void error_set_errno(const char *format, ...)
{
    char scratch[128];
    const char *const cause = strerror_r(errno, scratch, sizeof scratch);
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments, cause);
    va_end(arguments);
}

void error_prefix(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments, message);
    va_end(arguments);
}

const char *fwy_error_message(void)
{
    return message;
}

const char *fwy_status_name(fwy_status status)
{
    static const char *const names[] = {
        [FWY_OK] = "ok",
        [FWY_BAD_INPUT] = "bad input",
        [FWY_BAD_ARGUMENT] = "bad argument",
        [FWY_BAD_CONFIG] = "bad configuration",
        [FWY_IO_ERROR] = "input or output error",
        [FWY_NO_MEMORY] = "out of memory",
        [FWY_OUTPUT_FULL] = "output full",
        [FWY_NO_BACKEND] = "no backend",
        [FWY_CANCELLED] = "cancelled",
        [FWY_WRONG_ANSWER] = "wrong answer",
        [FWY_TIMED_OUT] = "timed out",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}
