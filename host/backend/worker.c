#include "backend/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/wire.h"
#include "support/util.h"

/* How long a failed worker, or one told to release its device, gets to go. */
#define EXIT_PATIENCE (2 * SECOND)
#define REAP_INTERVAL (200 * MICROSECOND)

#define STATUS_UNKNOWN (-1)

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

/* The worker gets a session of its own, so that Ctrl-C reaches only the application, and no
 * standard output, so that a plugin's chatter cannot mix with results. Returns an errno. */
static int spawn(worker *self, char **arguments, int far_socket)
{
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    const bool has_files =
        posix_spawn_file_actions_adddup2(&files, far_socket, WIRE_SOCKET_FD) == 0 &&
        posix_spawn_file_actions_adddup2(&files, self->pulse_memory->file.fd, WIRE_PULSE_FD) == 0 &&
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
        posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) == 0;

    char *no_environment[] = {NULL};
    char **const environment = getauxval(AT_SECURE) ? no_environment : environ;
    const int error = has_files ? posix_spawn(&self->pid, arguments[0], &files, &attributes,
                                              arguments, environment)
                                : ENOMEM;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int connect_and_spawn(worker *self, char **arguments)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    descriptor far_end;
    const bool has_near_end = descriptor_keep(&self->socket, ends[0]);
    const bool has_far_end = descriptor_keep(&far_end, ends[1]);
    const int error = has_near_end && has_far_end ? spawn(self, arguments, far_end.fd) : EMFILE;
    descriptor_close(&far_end);
    return error;
}

bool worker_start(worker *self, const char *program, const plugin_setup *setup, reply *answer)
{
    *self = (worker){.logger = setup->logger};
    const size_t count = WIRE_ARGUMENT_SETTINGS + setup->setting_count;
    char **const arguments = make_arguments(program, setup, count);
    int error = ENOMEM;
    if (arguments && segment_create_shared(sizeof(pulse), &self->pulse_memory) == FWY_OK) {
        self->pulse = (pulse *)self->pulse_memory->data;
        self->pulse->is_preparing = true;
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
    self->pid = 0;
    return false;
}

/* ---- Ending --------------------------------------------------------------------------------- */

/* Returns its wait status. That is unknown if it is still there, and also if the application
 * ignores SIGCHLD or has reaped it for us. */
static int reap(worker *self, uint64_t patience)
{
    const uint64_t deadline = clock_now() + patience;
    while (!worker_is_gone(self)) {
        int status = STATUS_UNKNOWN;
        if (waitpid(self->pid, &status, WNOHANG) != 0) {
            self->pid = 0;
            return status;
        }
        if (clock_now() >= deadline)
            break;
        const struct timespec interval = clock_timespec(REAP_INTERVAL);
        nanosleep(&interval, NULL);
    }
    return STATUS_UNKNOWN;
}

static void kill_worker(worker *self, uint64_t patience)
{
    /* Only a child that is not yet reaped is sure to own its number. */
    reap(self, 0);
    if (worker_is_gone(self) || self->is_killed)
        return;
    kill(self->pid, SIGKILL);
    self->is_killed = true;
    reap(self, patience);
}

static void *reap_at_leisure(void *pid)
{
    waitpid((pid_t)(intptr_t)pid, NULL, 0);
    return NULL;
}

void worker_close(worker *self, bool is_trusted, worker_limits limits)
{
    if (is_trusted && !worker_is_gone(self) && !self->is_killed) {
        static const request release = {.kind = REQUEST_RELEASE};
        worker_ask(self, &release, NULL, 0);
        reap(self, limits.timeout ? min_u64(limits.timeout, EXIT_PATIENCE) : EXIT_PATIENCE);
    }
    kill_worker(self, EXIT_PATIENCE);

    /* A process inside a driver can take any time to die. */
    pthread_t reaper;
    void *const pid = (void *)(intptr_t)self->pid; /* NOLINT(performance-no-int-to-ptr) */
    if (!worker_is_gone(self) && thread_start(&reaper, "fallway-reaper", reap_at_leisure, pid))
        pthread_detach(reaper);
    descriptor_close(&self->socket);
    segment_release(self->pulse_memory);
    *self = (worker){0};
}

/* ---- Watching ------------------------------------------------------------------------------- */

void worker_ask(worker *self, const request *asked, const int *fds, size_t fd_count)
{
    self->silence = 0;
    self->pulse->is_preparing = false;
    self->pulse->total = 0;
    if (!wire_send(self->socket.fd, asked, sizeof *asked, fds, fd_count, MSG_DONTWAIT))
        shutdown(self->socket.fd, SHUT_RDWR);
}

static worker_news report_end(int status, reply *answer)
{
    if (status == STATUS_UNKNOWN)
        reply_refuse(answer, FWY_JOB_FAILED, "its worker died");
    else if (WIFSIGNALED(status))
        reply_refuse(answer, FWY_JOB_FAILED, "its worker died of signal %d (%s)", WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
    else
        reply_refuse(answer, FWY_JOB_FAILED, "its worker exited with status %d",
                     WEXITSTATUS(status));
    return WORKER_LOST;
}

static worker_news receive(worker *self, reply *answer)
{
    wire_message message;
    if (!wire_receive(self->socket.fd, &message, sizeof message, NULL, NULL)) {
        const int status = reap(self, EXIT_PATIENCE);
        kill_worker(self, EXIT_PATIENCE);
        return report_end(status, answer);
    }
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
    const bool is_preparing = self->pulse->is_preparing;
    /* Progress is no excuse for ignoring a cancellation. */
    if (atomic_exchange(&self->pulse->has_beaten, false) && (is_preparing || !is_cancelled))
        self->silence = 0;
    const uint64_t limit = is_preparing ? limits.startup_timeout : limits.timeout;
    if (limit == 0 || self->silence < limit)
        return WORKER_BUSY;
    kill_worker(self, EXIT_PATIENCE);
    reply_refuse(answer, FWY_JOB_FAILED, "it hung: no progress for %g s%s",
                 (double)limit / (double)SECOND, is_preparing ? " while starting" : "");
    return WORKER_LOST;
}

worker_news worker_listen(worker *self, uint64_t serial, worker_limits limits, reply *answer)
{
    const uint64_t start = clock_now();
    struct pollfd socket = {.fd = self->socket.fd, .events = POLLIN};
    if (poll(&socket, 1, (int)(TICK / MILLISECOND)) > 0) {
        const worker_news news = receive(self, answer);
        if (news != WORKER_BUSY)
            return news;
    } else {
        /* Some other process may hold the far end open, so its death need not close the socket. */
        const int status = reap(self, 0);
        if (worker_is_gone(self) && (status != 0 || poll(&socket, 1, 0) <= 0))
            return report_end(status, answer);
    }

    return judge_silence(self, self->pulse->cancelled_serial == serial, clock_now() - start, limits,
                         answer);
}
