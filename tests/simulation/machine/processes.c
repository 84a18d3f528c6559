/* Workers. Each runs the real worker's main on a fiber, and ends as a process does: its threads
 * stop wherever they are, and then its memory and descriptors go. */
#include <errno.h>
#include <stdio.h>

#include "machine.h"
#include "os/process.h"

#define MOST_ARGUMENTS 24
#define ARGUMENT_SIZE 256
#define SPAWN_TIME (2 * MILLISECOND)

/* One killed worker in this many is inside a driver, and dies slowly. */
#define LINGER_ODDS 2
#define MOST_OVERSTAY_STEPS 100

int worker_main(int argc, char **argv);

typedef struct child_process {
    enum {
        CHILD_UNUSED,
        CHILD_RUNNING,
        CHILD_DEAD
    } state;
    bool is_detached;
    uint64_t wait_time; /* before it starts to die */
    machine_driver *driver;
    int argument_count;
    char *arguments[MOST_ARGUMENTS + 1];
    char texts[MOST_ARGUMENTS][ARGUMENT_SIZE];
} child_process;

static child_process children[MOST_PROCESSES];

static void die(int pid)
{
    child_process *const self = &children[pid];
    trace("process %d is gone", pid);
    fibers_stop(pid);
    if (self->driver) {
        self->driver->transfer(self->driver);
        self->driver->close(self->driver);
    }
    files_close_all(pid);
    heap_free_all(pid);
    self->state = self->is_detached ? CHILD_UNUSED : CHILD_DEAD;
    fiber_wake(self);
}

void machine_crash(void)
{
    die(fiber_owner());
    fiber_leave();
}

WRAP(_Noreturn void, _exit, (int status))
{
    (void)status;
    machine_crash();
}

void machine_step(void)
{
    if (fiber_owner() != APPLICATION && mishap_strikes(MISHAP_KILL))
        machine_crash();
    fiber_step();
}

void machine_set_driver(machine_driver *driver)
{
    children[fiber_owner()].driver = driver;
}

static void *run_worker(void *unused)
{
    (void)unused;
    child_process *const self = &children[fiber_owner()];
    fiber_sleep(SPAWN_TIME);
    worker_main(self->argument_count, self->arguments);
    machine_crash();
}

int process_spawn(process *self, char *const *arguments, const int *fds, int fd_count)
{
    *self = (process){.status = -1};
    if (mishap_strikes(MISHAP_SHORTAGE))
        return EAGAIN;
    int pid = APPLICATION + 1;
    while (pid < MOST_PROCESSES && children[pid].state != CHILD_UNUSED)
        pid++;
    ENSURE(pid < MOST_PROCESSES, "too many processes");
    child_process *const child = &children[pid];
    *child = (child_process){CHILD_RUNNING};
    for (int i = 0; arguments[i]; child->argument_count = ++i) {
        ENSURE(i < MOST_ARGUMENTS, "too many arguments");
        COPY_TEXT(child->texts[i], arguments[i]);
        child->arguments[i] = child->texts[i];
    }
    for (int i = 0; i < fd_count; i++)
        files_inherit(pid, PROCESS_FIRST_FD + i, fds[i]);
    fiber_start(pid, arguments[1], run_worker, NULL);
    self->pid = pid;
    return 0;
}

bool process_reap(process *self, uint64_t patience)
{
    machine_step();
    child_process *const child = &children[self->pid];
    if (self->pid && child->state != CHILD_DEAD && patience > 0)
        fiber_wait(child, patience);
    if (self->pid && child->state == CHILD_DEAD) {
        child->state = CHILD_UNUSED;
        self->pid = 0;
    }
    return !self->pid;
}

static void *linger(void *unused)
{
    (void)unused;
    const child_process *const self = &children[fiber_owner()];
    fiber_sleep(self->wait_time);
    for (uint64_t left = draw_below(MOST_OVERSTAY_STEPS); left > 0; left--) {
        fiber_sleep(MILLISECOND);
        if (self->driver)
            self->driver->transfer(self->driver);
    }
    machine_crash();
}

bool process_kill(process *self, uint64_t patience)
{
    if (process_reap(self, 0) || self->is_killed)
        return !self->pid;
    self->is_killed = true;
    if (draw_one_in(LINGER_ODDS)) {
        /* It does most harm just after its parent has stopped waiting. */
        children[self->pid].wait_time = draw_one_in(4) ? draw_below(patience) : patience;
        fibers_stop(self->pid);
        fiber_start(self->pid, "dying", linger, NULL);
    } else {
        die(self->pid);
    }
    return process_reap(self, patience);
}

void process_detach(process *self)
{
    if (!process_reap(self, 0))
        children[self->pid].is_detached = true;
    self->pid = 0;
}

void process_describe_end(const process *self, char *text, size_t size)
{
    (void)self;
    snprintf(text, size, "died");
}

machine_usage machine_measure(void)
{
    machine_usage found = {fiber_count(), 0, heap_block_count(APPLICATION),
                           files_descriptor_count(APPLICATION), files_mapping_count(APPLICATION)};
    for (int pid = APPLICATION + 1; pid < MOST_PROCESSES; pid++)
        found.workers += children[pid].state != CHILD_UNUSED;
    return found;
}
