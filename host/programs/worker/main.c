/* The worker: a process that hosts one backend, so that whatever befalls the backend befalls only
 * this. backend/wire.h says how the library starts it and talks to it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/pages.h"
#include "programs/worker/server.h"
#include "support/util.h"

#define EXIT_USAGE 2

/* Ends the worker when the application goes, even if the plugin is stuck. */
static void *follow_application(void *unused)
{
    socket_wait_for_parent_exit(WIRE_SOCKET_FD);
    _exit(EXIT_SUCCESS);
    return unused;
}

/* A line is lost if the socket is full. */
static void send_log(void *context, fwy_log_level level, const char *text)
{
    const wire_page *const page = context;
    if (level > page->log_level)
        return;
    wire_message message = {.log_level = (int)level};
    COPY_TEXT(message.log, text);
    socket_send(WIRE_SOCKET_FD, &message, sizeof message, NULL, 0, false);
}

/* Leaves only the socket and the standard descriptors, with all three of those open. */
static void tidy_descriptors(void)
{
    closefrom(WIRE_SOCKET_FD + 1);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        dup2(STDOUT_FILENO, STDERR_FILENO);
    fcntl(WIRE_SOCKET_FD, F_SETFD, FD_CLOEXEC);
}

static plugin_setting *split_settings(char **pairs, size_t count)
{
    plugin_setting *const split = calloc(count + 1, sizeof *split);
    for (size_t i = 0; split && i < count; i++) {
        split[i].value = pairs[i];
        split[i].key = strsep(&split[i].value, "=");
    }
    return split;
}

int main(int argc, char **argv)
{
    const bool is_ours =
        argc >= WIRE_ARGUMENT_SETTINGS && strcmp(argv[WIRE_ARGUMENT_VERSION], FALLWAY_VERSION) == 0;
    if (!is_ours) {
        fputs("fallway-worker: only libfallway " FALLWAY_VERSION " can start this program\n",
              stderr);
        return EXIT_USAGE;
    }
    wire_page *const page = pages_map(WIRE_MAILBOXES_FD, sizeof *page, true);
    tidy_descriptors();

    pool threads;
    pool_init(&threads, (uint32_t)strtoul(argv[WIRE_ARGUMENT_THREADS], NULL, 10));
    const logger log = {.level = FWY_LOG_DEBUG, .write = send_log, .context = page};
    const size_t setting_count = (size_t)(argc - WIRE_ARGUMENT_SETTINGS);
    const char *const cache_folder = argv[WIRE_ARGUMENT_CACHE_FOLDER];
    const plugin_setup setup = {
        .name = argv[WIRE_ARGUMENT_NAME],
        .file = argv[WIRE_ARGUMENT_FILE],
        .settings = split_settings(argv + WIRE_ARGUMENT_SETTINGS, setting_count),
        .setting_count = setting_count,
        .cache = {.folder = *cache_folder ? cache_folder : NULL,
                  .size_cap = strtoull(argv[WIRE_ARGUMENT_CACHE_SIZE], NULL, 10)},
        .pool = &threads,
        .logger = &log,
    };
    pthread_t follower;
    if (!page || !setup.settings ||
        !thread_start(&follower, "fallway-follow", follow_application, NULL))
        _exit(EXIT_FAILURE);

    wire_message probed = {0};
    plugin *const served = plugin_open(&setup, &probed.reply);
    socket_send(WIRE_SOCKET_FD, &probed, sizeof probed, NULL, 0, true);
    if (served) {
        const bool is_concurrent = probed.reply.description.device.flags & FWY_BACKEND_CONCURRENT;
        server_run(served, WIRE_SOCKET_FD, page, is_concurrent ? WIRE_THREADS : 1);
        plugin_close(served);
    }
    /* A driver's exit handlers have nothing left to do, and can only stall. */
    _exit(EXIT_SUCCESS);
}
