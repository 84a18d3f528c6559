#include "peer.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Whether the benchmark's clock stands still while it sleeps. */
static bool counts_cpu_time(void)
{
    const struct timespec nap = {.tv_nsec = 2000000};
    const double start = bench_now();
    nanosleep(&nap, NULL);
    return bench_now() - start < 1e-3;
}

static bool run_script(const peer_run *run, FILE *text, FILE *answer)
{
    const char *const words[] = {run->python,
                                 run->script,
                                 run->peer,
                                 run->vocab,
                                 "/dev/stdin",
                                 run->encoding ? run->encoding : "",
                                 run->has_one_thread ? "1" : "0",
                                 counts_cpu_time() ? "cpu" : "wall",
                                 NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(text), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(answer), STDOUT_FILENO);
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

bench_timing peer_time(const peer_run *run, uint32_t *ids_crc)
{
    FILE *const text = fdopen(memfd_create("text", MFD_CLOEXEC), "w");
    FILE *const answer = fdopen(memfd_create("answer", MFD_CLOEXEC), "r");
    char line[64] = "";
    if (!text || !answer || fwrite(run->text.data, run->text.size, 1, text) != 1 ||
        fflush(text) != 0 || !run_script(run, text, answer) ||
        pread(fileno(answer), line, sizeof line - 1, 0) <= 0)
        bench_note("%s could not run", run->peer);
    if (text)
        fclose(text);
    if (answer)
        fclose(answer);
    char *rest;
    const double seconds = strtod(line, &rest);
    *ids_crc = (uint32_t)strtoul(rest, NULL, 10);
    return (bench_timing){seconds, seconds, seconds};
}
