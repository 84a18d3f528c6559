#include "backend/worker.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/wire.h"
#include "support/util.h"

/* How long a failed worker, or one told to release its device, gets to go. */
#define EXIT_PATIENCE (2 * SECOND)

/* ---- Starting ------------------------------------------------------------------------------- */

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
    arguments[WIRE_ARGUMENT_LOG_LEVEL] = format_argument("%d", (int)setup->logger->level);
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
    const int error =
        socket_open_pair(&self->socket, &far_end)
            ? process_spawn(&self->process, arguments,
                            (const int[]){far_end.fd, self->heartbeat_memory->file.fd}, 2)
            : errno;
    descriptor_close(&far_end);
    return error;
}

bool worker_start(worker *self, const char *program, const plugin_setup *setup, reply *answer)
{
    *self = (worker){.logger = setup->logger};
    const size_t count = WIRE_ARGUMENT_SETTINGS + setup->setting_count;
    char **const arguments = make_arguments(program, setup, count);
    int error = ENOMEM;
    if (arguments && segment_create_shared(sizeof(heartbeat), &self->heartbeat_memory) == FWY_OK) {
        self->heartbeat = (heartbeat *)self->heartbeat_memory->data;
        self->heartbeat->is_preparing = true;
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

/* ---- Ending --------------------------------------------------------------------------------- */

void worker_close(worker *self, bool is_trusted, worker_limits limits)
{
    if (is_trusted && !worker_is_gone(self) && !self->process.is_killed) {
        static const request release = {.kind = REQUEST_RELEASE};
        worker_ask(self, &release, NULL, 0);
        process_reap(&self->process,
                     limits.timeout ? min_u64(limits.timeout, EXIT_PATIENCE) : EXIT_PATIENCE);
    }
    process_kill(&self->process, EXIT_PATIENCE);
    process_detach(&self->process);
    descriptor_close(&self->socket);
    segment_release(self->heartbeat_memory);
    *self = (worker){0};
}

/* ---- Watching ------------------------------------------------------------------------------- */

void worker_ask(worker *self, const request *asked, const int *fds, size_t fd_count)
{
    self->silence = 0;
    self->heartbeat->is_preparing = false;
    self->heartbeat->total = 0;
    if (!socket_send(self->socket.fd, asked, sizeof *asked, fds, fd_count, false))
        socket_disconnect(self->socket.fd);
}

static worker_news report_end(worker *self, reply *answer)
{
    char ending[64];
    if (!process_reap(&self->process, EXIT_PATIENCE))
        process_kill(&self->process, EXIT_PATIENCE);
    process_describe_end(&self->process, ending, sizeof ending);
    reply_refuse(answer, FWY_JOB_FAILED, "its worker %s", ending);
    return WORKER_LOST;
}

static worker_news receive(worker *self, reply *answer)
{
    wire_message message;
    if (!socket_receive(self->socket.fd, &message, sizeof message, NULL, NULL))
        return report_end(self, answer);
    if (message.log_level == 0) {
        *answer = message.reply;
        return WORKER_ANSWERED;
    }
    log_message(self->logger, (fwy_log_level)message.log_level, "%.*s", (int)sizeof message.log,
                message.log);
    return WORKER_BUSY;
}

static worker_news judge_silence(worker *self, bool is_cancelled, uint64_t waited,
                                 worker_limits limits, reply *answer)
{
    /* A wait far longer than we asked for means that we were suspended, and it perhaps too. */
    self->silence += min_u64(waited, 2 * TICK);
    const bool is_preparing = self->heartbeat->is_preparing;
    /* Progress is no excuse for ignoring a cancellation. */
    if (atomic_exchange(&self->heartbeat->has_beaten, false) && (is_preparing || !is_cancelled))
        self->silence = 0;
    const uint64_t limit = is_preparing ? limits.startup_timeout : limits.timeout;
    if (limit == 0 || self->silence < limit)
        return WORKER_BUSY;
    process_kill(&self->process, EXIT_PATIENCE);
    reply_refuse(answer, FWY_JOB_FAILED, "it hung: no progress for %g s%s",
                 (double)limit / (double)SECOND, is_preparing ? " while starting" : "");
    return WORKER_LOST;
}

worker_news worker_listen(worker *self, uint64_t serial, worker_limits limits, reply *answer)
{
    const uint64_t start = clock_now();
    if (socket_wait(self->socket.fd, TICK)) {
        const worker_news news = receive(self, answer);
        if (news != WORKER_BUSY)
            return news;
    } else if (process_reap(&self->process, 0) && !socket_wait(self->socket.fd, 0)) {
        /* Some other process may hold the far end open, so its death need not close the socket. */
        return report_end(self, answer);
    }

    return judge_silence(self, self->heartbeat->cancelled_serial == serial, clock_now() - start,
                         limits, answer);
}
