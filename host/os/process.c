#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/thread.h"

#define REAP_INTERVAL (200 * MICROSECOND)

/* The child gets a session of its own, so that Ctrl-C reaches only the application, and no standard
 * output, so that its chatter cannot mix with results. */
int process_spawn(process *self, char *const *arguments, const int *fds, int fd_count)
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
    int error = 0;
    for (int i = 0; i < fd_count; i++)
        error |= posix_spawn_file_actions_adddup2(&files, fds[i], PROCESS_FIRST_FD + i);
    error |= posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    error |= posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

    char *no_environment[] = {NULL};
    pid_t pid;
    error = error ? ENOMEM
                  : posix_spawn(&pid, arguments[0], &files, &attributes, arguments,
                                getauxval(AT_SECURE) ? no_environment : environ);
    *self = (process){.pid = error ? 0 : pid, .status = -1};
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

bool process_reap(process *self, uint64_t patience)
{
    for (const uint64_t deadline = clock_now() + patience; self->pid; clock_sleep(REAP_INTERVAL)) {
        if (waitpid(self->pid, &self->status, WNOHANG) != 0)
            self->pid = 0;
        if (!self->pid || clock_now() >= deadline)
            break;
    }
    return !self->pid;
}

bool process_kill(process *self, uint64_t patience)
{
    /* Only a child that is not yet reaped is sure to own its number. */
    if (process_reap(self, 0) || self->is_killed)
        return !self->pid;
    kill(self->pid, SIGKILL);
    self->is_killed = true;
    return process_reap(self, patience);
}

static void *reap_at_leisure(void *pid)
{
    waitpid((pid_t)(intptr_t)pid, NULL, 0);
    return NULL;
}

void process_detach(process *self)
{
    pthread_t reaper;
    void *const pid = (void *)(intptr_t)self->pid; /* NOLINT(performance-no-int-to-ptr) */
    if (pid && thread_start(&reaper, "fallway-reaper", reap_at_leisure, pid))
        pthread_detach(reaper);
    self->pid = 0;
}

void process_describe_end(const process *self, char *text, size_t size)
{
    if (self->pid || self->is_killed || self->status == -1)
        snprintf(text, size, "died");
    else if (WIFSIGNALED(self->status))
        snprintf(text, size, "died of signal %d (%s)", WTERMSIG(self->status),
                 strsignal(WTERMSIG(self->status)));
    else
        snprintf(text, size, "exited with status %d", WEXITSTATUS(self->status));
}
