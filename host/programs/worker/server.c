/* Of the requests that have arrived, the one with the lowest turn goes next, and of equals the
 * earliest. A call's requests have rising turns, so calls alternate however many each has queued.
 */
#include "programs/worker/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "os/futex.h"
#include "programs/worker/mappings.h"

typedef struct server {
    plugin *plugin;
    int socket;
    wire_page *page;
    mappings mappings;
    _Atomic(const reply *) failure; /* the first, after which the plugin gets no more requests */

    monitor receiving; /* its holder reads the socket, and owns the rest */
    request waiting[WIRE_MAILBOXES];
    uint32_t waiting_count;
    atomic_bool is_ending;
} server;

static void receive(server *self)
{
    request *const arrived = &self->waiting[self->waiting_count];
    int fds[SOCKET_MAX_FDS];
    size_t fd_count;
    self->is_ending = !socket_receive(self->socket, arrived, sizeof *arrived, fds, &fd_count) ||
                      arrived->kind == REQUEST_RELEASE;
    if (self->is_ending)
        return;
    if (arrived->kind == REQUEST_IMPORT)
        arrived->descriptor = fd_count > 0 ? fds[0] : -1;
    mappings_add(&self->mappings, arrived, fds, fd_count);
    self->waiting_count++;
}

static bool take_next(server *self, bool may_wait, request *next)
{
    monitor_lock(&self->receiving);
    while (!self->is_ending && self->waiting_count < WIRE_MAILBOXES &&
           ((may_wait && self->waiting_count == 0) || socket_wait(self->socket, 0)))
        receive(self);
    const bool has_next = !self->is_ending && self->waiting_count > 0;
    if (has_next) {
        request *const end = self->waiting + self->waiting_count--;
        request *first = self->waiting;
        for (request *other = first + 1; other < end; other++)
            if (other->turn < first->turn)
                first = other;
        *next = *first;
        memmove(first, first + 1, (size_t)(end - first - 1) * sizeof *first);
    }
    monitor_unlock(&self->receiving);
    return has_next;
}

static void serve(server *self, request *asked)
{
    mailbox *const box = &self->page->mailboxes[asked->mailbox];
    box->is_running = true;
    const reply *const failure = self->failure;
    if (failure) {
        box->reply = *failure;
    } else if (mappings_resolve(&self->mappings, self->plugin, asked)) {
        const uint64_t started = clock_now();
        plugin_serve(self->plugin, asked, &(job_watch){.heartbeat = &box->heartbeat}, &box->reply);
        box->reply.started = started;
        box->reply.ended = clock_now();
        mappings_drop(&self->mappings, asked);
    } else {
        reply_refuse(&box->reply, FWY_JOB_FAILED, "its worker cannot map shared memory");
    }
    if (asked->kind == REQUEST_IMPORT)
        close(asked->descriptor);
    if (!failure && box->reply.status == FWY_JOB_FAILED)
        self->failure = &box->reply;
    futex_post(&box->state, MAILBOX_ANSWERED);
}

static void *assist(void *argument)
{
    server *const self = argument;
    _Atomic uint32_t *const doorbell = &self->page->doorbell;
    for (uint32_t seen = *doorbell; !self->is_ending; seen = *doorbell) {
        for (request asked; take_next(self, false, &asked);)
            serve(self, &asked);
        futex_wait(doorbell, seen, FWY_FOREVER);
    }
    return NULL;
}

void server_run(plugin *served, int socket, wire_page *page, uint32_t threads)
{
    server self = {.plugin = served, .socket = socket, .page = page};
    monitor_init(&self.receiving);
    monitor_init(&self.mappings.monitor);
    pthread_t others[WIRE_THREADS];
    uint32_t started = 0;
    while (started + 1 < threads && thread_start(&others[started], "fallway-serve", assist, &self))
        started++;
    for (request asked; take_next(&self, true, &asked);)
        serve(&self, &asked);
    for (uint32_t i = 0; i < started; i++)
        futex_raise(&page->doorbell);
    while (started > 0)
        thread_join(others[--started]);
    bytes_free(&self.mappings.table);
}
