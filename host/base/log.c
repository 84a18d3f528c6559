#include "base/log.h"

#include <stdio.h>
#include <unistd.h>

#include "base/json_text.h"
#include "os/thread.h"

/* For a message and a reason, with room to spare for escapes. */
#define LINE_SIZE (4 * ERROR_MESSAGE_SIZE)

static const char *const level_names[] = {
    [FWY_LOG_ERROR] = "error",
    [FWY_LOG_WARN] = "warning",
    [FWY_LOG_INFO] = "info",
    [FWY_LOG_DEBUG] = "debug",
};

static atomic_bool have_callbacks_ended;
static _Atomic uint32_t callbacks_running;
static _Thread_local const logger *calling_back;

bool log_is_calling_back(const logger *self)
{
    return callbacks_running > 0 && calling_back == self;
}

void fwy_log_end_callbacks(void)
{
    have_callbacks_ended = true;
    for (const uint64_t end = clock_now() + SECOND; callbacks_running > 0 && clock_now() < end;)
        clock_sleep(MILLISECOND);
}

/* RFC 3339, in UTC. */
static json_t *json_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char seconds[sizeof "2000-01-01T00:00:00"];
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &(struct tm){0}));
    return json_sprintf("%s.%03dZ", seconds, (int)((uint64_t)now.tv_nsec / MILLISECOND));
}

static json_t *json_if_any(const char *text)
{
    return *text ? json_text(text) : NULL;
}

/* If memory or room runs out, the line still says what kind of thing happened. */
static void format_json(const fwy_log_record *record, char line[LINE_SIZE])
{
    // clang-format off
    json_auto_t *object = json_pack("{so ss ss si so* so* so* so}",
        "time", json_time(),
        "level", level_names[record->level],
        "event", record->event,
        "pid", (int)getpid(),
        "backend", json_if_any(record->backend),
        "operation", json_if_any(record->operation),
        "reason", json_if_any(record->reason),
        "message", json_text(record->message));
    // clang-format on
    const size_t size = json_dumpb(object, line, LINE_SIZE, JSON_COMPACT);
    if (size > 0 && size < LINE_SIZE)
        line[size] = '\0';
    else
        snprintf(line, LINE_SIZE, "{\"level\":\"%s\",\"event\":\"%s\"}", level_names[record->level],
                 record->event);
}

/* Returns false if there is none to call. */
static bool call_back(const logger *self, const fwy_log_record *record, const char *text)
{
    const logger *const outer = calling_back;
    calling_back = self;
    callbacks_running++;
    const bool may_call = !have_callbacks_ended && (self->write_record || self->write);
    if (may_call && self->write_record)
        self->write_record(self->context, record);
    else if (may_call)
        self->write(self->context, record->level, text);
    callbacks_running--;
    calling_back = outer;
    return may_call;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

void log_event_v(const logger *self, log_fields fields, const char *format, va_list arguments)
{
    if (!log_wants(self, fields.level))
        return;
    char message[ERROR_MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    char line[LINE_SIZE + 1];
    const fwy_log_record record = {.level = fields.level,
                                   .event = fields.event,
                                   .backend = or_empty(fields.backend),
                                   .operation = or_empty(fields.operation),
                                   .reason = or_empty(fields.reason),
                                   .message = message,
                                   .line = line};
    const bool is_json = self->is_json;
    if (is_json)
        format_json(&record, line);
    else
        snprintf(line, LINE_SIZE, "fallway: %s: %s", level_names[fields.level], message);
    if (call_back(self, &record, is_json ? line : message))
        return;
    memcpy(line + strlen(line), "\n", sizeof "\n");
    write_without_signal(STDERR_FILENO, line);
}

void log_event(const logger *self, log_fields fields, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_event_v(self, fields, format, arguments);
    va_end(arguments);
}
