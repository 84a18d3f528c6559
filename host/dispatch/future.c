/* A call that was submitted. It is the same frame as a blocking call, run by one of the engine's
 * threads in place of the caller's. */
#include "dispatch/future.h"

#include <stdlib.h>

#include "base/options.h"
#include "dispatch/engine.h"
#include "os/event.h"
#include "os/fork.h"
#include "support/util.h"

struct fwy_future {
    runner_job job;
    uint32_t generation;
    fwy_call user;
    atomic_bool is_cancelled;

    monitor monitor; /* guards the rest */
    bool is_done;
    fwy_status status;
    char *message;
    descriptor event; /* made when it is first asked for */

    /* The frame, with the rest of the operation's arguments and then its options after it. */
    call_frame frame;
};

static void run(runner_job *job)
{
    fwy_future *const self = CONTAINER_OF(job, fwy_future, job);
    const fwy_status status = frame_run(&self->frame, 0);
    char *const message = status == FWY_OK ? NULL : strdup(fwy_error_message());
    monitor_lock(&self->monitor);
    self->is_done = true;
    self->status = status;
    self->message = message;
    if (descriptor_is_open(&self->event))
        event_raise(&self->event);
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
}

static void destroy(fwy_future *self)
{
    descriptor_close(&self->event);
    fwy_engine_close(self->frame.engine);
    if (self->generation == fork_generation())
        monitor_destroy(&self->monitor);
    free(self->message);
    free(self);
}

fwy_status future_submit(const call_frame *given, size_t frame_size, const fwy_call *user)
{
    *user->future = NULL;
    fwy_call own = *user;
    own.struct_size = sizeof own;
    own.future = NULL;
    call submitting;
    TRY(call_begin(&submitting, given->engine, &own));
    size_t options_size = 0;
    if (given->options)
        TRY(options_read_size(given->options, &options_size));

    fwy_future *const self = calloc(1, offsetof(fwy_future, frame) + frame_size + options_size);
    if (!self)
        return fail_no_memory();
    self->job = (runner_job){run, own.deadline};
    self->generation = fork_generation();
    self->user = own;
    monitor_init(&self->monitor);
    char *const arguments = memcpy((char *)self + offsetof(fwy_future, frame), given, frame_size);
    if (given->options)
        self->frame.options = memcpy(arguments + frame_size, given->options, options_size);
    self->frame.user = &self->user;
    self->frame.stop = &self->is_cancelled;
    engine_retain(given->engine);

    /* The callbacks belong to the thread that runs the call, so only the deadline ends this wait.
     */
    const fwy_status status =
        runners_post(&given->engine->runners, &self->job, &(progress){.deadline = own.deadline});
    if (status == FWY_OK)
        *user->future = self;
    else
        destroy(self);
    return status;
}

/* In a forked child, no thread is running the parent's calls. */
static bool is_inherited(const fwy_future *self)
{
    return self->generation != fork_generation();
}

bool fwy_future_wait(fwy_future *future, uint64_t nanoseconds)
{
    if (is_inherited(future))
        return true;
    const uint64_t start = clock_now();
    monitor_lock(&future->monitor);
    for (uint64_t waited = 0; !future->is_done && waited < nanoseconds;
         waited = clock_now() - start)
        monitor_wait_for(&future->monitor, min_u64(nanoseconds - waited, SECOND));
    const bool is_done = future->is_done;
    monitor_unlock(&future->monitor);
    return is_done;
}

fwy_status fwy_future_result(fwy_future *future)
{
    REQUIRE(future);
    fwy_future_wait(future, FWY_FOREVER);
    if (!future->is_done)
        return fail(FWY_CANCELLED, "the call belongs to the parent process");
    if (future->status == FWY_OK)
        return FWY_OK;
    return fail(future->status, "%s",
                future->message ? future->message : fwy_status_name(future->status));
}

fwy_status fwy_future_descriptor(fwy_future *future, int *fd)
{
    REQUIRE(future && fd && !is_inherited(future));
    monitor_lock(&future->monitor);
    const bool has_event = descriptor_is_open(&future->event) || event_open(&future->event);
    const fwy_status status = has_event ? FWY_OK : fail_errno("cannot make a descriptor");
    if (has_event && future->is_done)
        event_raise(&future->event);
    *fd = has_event ? future->event.fd : -1;
    monitor_unlock(&future->monitor);
    return status;
}

void fwy_future_cancel(fwy_future *future)
{
    future->is_cancelled = true;
    future->job.expiry = 1;
}

void fwy_future_close(fwy_future *future)
{
    if (!future)
        return;
    fwy_future_cancel(future);
    fwy_future_wait(future, FWY_FOREVER);
    destroy(future);
}

uint64_t fwy_now(void)
{
    return clock_now();
}
