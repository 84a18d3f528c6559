#include "backend/worker.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/wire.h"
#include "support/util.h"

/* How long a worker that has closed its socket, or has been killed, gets to be gone. */
#define EXIT_PATIENCE (2 * SECOND)

static void free_arguments(char **arguments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(arguments[i]);
    free(arguments);
}

PRINTF_LIKE(1) static char *format_argument(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

static char **make_arguments(const char *program, const plugin_setup *setup, size_t count)
{
    char **const arguments = calloc(count + 1, sizeof *arguments);
    if (!arguments)
        return NULL;
    arguments[0] = strdup(program);
    arguments[WIRE_ARGUMENT_NAME] = strdup(setup->name);
    arguments[WIRE_ARGUMENT_FILE] = strdup(setup->file);
    arguments[WIRE_ARGUMENT_VERSION] = strdup(FALLWAY_VERSION);
    arguments[WIRE_ARGUMENT_THREADS] = format_argument("%" PRIu32, setup->pool->threads);
    arguments[WIRE_ARGUMENT_CACHE_FOLDER] = strdup(setup->cache.folder ? setup->cache.folder : "");
    arguments[WIRE_ARGUMENT_CACHE_SIZE] = format_argument("%" PRIu64, setup->cache.size_cap);
    for (size_t i = 0; i < setup->setting_count; i++)
        arguments[WIRE_ARGUMENT_SETTINGS + i] =
            format_argument("%s=%s", setup->settings[i].key, setup->settings[i].value);

    for (size_t i = 0; i < count; i++) {
        if (!arguments[i]) {
            free_arguments(arguments, count);
            return NULL;
        }
    }
    return arguments;
}

static int connect_and_spawn(worker *self, char **arguments)
{
    descriptor far_end;
    const int error = socket_open_pair(&self->socket, &far_end)
                          ? process_spawn(&self->process, arguments,
                                          (const int[]){far_end.fd, self->shared->file.fd}, 2)
                          : errno;
    descriptor_close(&far_end);
    return error;
}

bool worker_start(worker *self, const char *program, const plugin_setup *setup, reply *answer)
{
    *self = (worker){.logger = setup->logger, .name = setup->name};
    const size_t count = WIRE_ARGUMENT_SETTINGS + setup->setting_count;
    char **const arguments = make_arguments(program, setup, count);
    int error = ENOMEM;
    if (arguments && segment_create_shared(sizeof(wire_page), &self->shared) == FWY_OK) {
        self->page = (wire_page *)self->shared->data;
        self->page->log_level = self->logger->level;
        error = connect_and_spawn(self, arguments);
    }
    if (arguments)
        free_arguments(arguments, count);
    if (error == 0)
        return true;

    char scratch[128];
    const bool is_lasting = error == ENOENT || error == EACCES || error == ENOEXEC;
    reply_refuse(answer, is_lasting ? FWY_JOB_DECLINED : FWY_JOB_NO_MEMORY, "cannot start %s: %s",
                 program, strerror_r(error, scratch, sizeof scratch));
    if (is_lasting)
        COPY_TEXT(answer->result.reason.remedy, "reinstall Fallway, or set isolation = none");
    return false;
}

void worker_send(worker *self, const request *asked, const int *fds, size_t fd_count)
{
    if (!socket_send(self->socket.fd, asked, sizeof *asked, fds, fd_count, false))
        worker_disconnect(self);
}

void worker_disconnect(worker *self)
{
    socket_disconnect(self->socket.fd);
}

static void relay_line(const worker *self, const wire_message *line)
{
    log_event(self->logger, (log_fields){(fwy_log_level)line->log_level, "plugin", self->name},
              "%.*s", (int)sizeof line->log, line->log);
}

/* A worker's last lines are the likeliest to say why it failed. If it left requests unread, one
 * read fails before they come, so only a second failure marks the end. */
static void relay_last_lines(worker *self)
{
    worker_disconnect(self);
    wire_message message;
    for (int failures = 0; failures < 2;) {
        if (!socket_receive(self->socket.fd, &message, sizeof message, NULL, NULL))
            failures++;
        else if (message.log_level != 0)
            relay_line(self, &message);
    }
}

worker_news worker_listen(worker *self, uint64_t nanoseconds, reply *answer)
{
    self->page->log_level = self->logger->level;
    /* Some other process may hold the far end open, so its death need not close the socket. */
    if (!socket_wait(self->socket.fd, nanoseconds) && !process_reap(&self->process, 0))
        return WORKER_QUIET;
    wire_message message;
    if (!socket_wait(self->socket.fd, 0) ||
        !socket_receive(self->socket.fd, &message, sizeof message, NULL, NULL)) {
        char ending[64];
        process_reap(&self->process, EXIT_PATIENCE);
        process_describe_end(&self->process, ending, sizeof ending);
        reply_refuse(answer, FWY_JOB_FAILED, "its worker %s", ending);
        return WORKER_LOST;
    }
    if (message.log_level == 0) {
        *answer = message.reply;
        return WORKER_PROBED;
    }
    relay_line(self, &message);
    return WORKER_QUIET;
}

bool worker_stop(worker *self, uint64_t patience)
{
    const bool is_gone =
        process_reap(&self->process, patience) || process_kill(&self->process, EXIT_PATIENCE);
    process_detach(&self->process);
    relay_last_lines(self);
    return is_gone;
}

void worker_free(worker *self)
{
    descriptor_close(&self->socket);
    segment_release(self->shared);
}
