#include "pipelines/rewrite/subcalls.h"

#include <stdlib.h>

#include "dispatch/engine.h"
#include "dispatch/report.h"
#include "support/util.h"

#define MOST_WAITING_THREADS 16
#define STEPS_PER_WAITING_THREAD 8

typedef struct subcall_loop {
    pool_waiter waiter;
    call *parent;
    subcall_step *step;
    void *context;
    subcall *subcalls;
    _Atomic uint64_t unreported_work;
    _Atomic uint64_t wanted; /* the steps before this one */

    pthread_mutex_t failing;
    fwy_status status; /* of step `wanted` */
    char message[ERROR_MESSAGE_SIZE];
} subcall_loop;

static void note_failure(subcall_loop *self, uint64_t index, fwy_status status)
{
    pthread_mutex_lock(&self->failing);
    if (index < self->wanted) {
        self->wanted = index;
        self->status = status;
        COPY_TEXT(self->message, fwy_error_message());
    }
    pthread_mutex_unlock(&self->failing);
}

/* On the calling thread. */
static void watch_parent(pool_waiter *waiter)
{
    subcall_loop *const self = CONTAINER_OF(waiter, subcall_loop, waiter);
    const fwy_status status =
        call_advance(self->parent, atomic_exchange(&self->unreported_work, 0));
    if (status != FWY_OK)
        note_failure(self, 0, status);
}

static bool is_unwanted(void *context)
{
    const subcall *const self = context;
    if (self->thread == 0)
        watch_parent(&self->loop->waiter);
    return self->index >= self->loop->wanted;
}

fwy_status subcall_advance(subcall *self, uint64_t work)
{
    self->loop->unreported_work += work;
    return is_unwanted(self) ? fail(FWY_CANCELLED, "cancelled") : FWY_OK;
}

static void run_step(void *context, uint64_t index, uint32_t thread)
{
    subcall_loop *const self = context;
    subcall *const own = &self->subcalls[thread];
    own->index = index;
    own->call.expected_work = 0;
    const fwy_status status = is_unwanted(own) ? FWY_OK : self->step(self->context, index, own);
    if (status != FWY_OK)
        note_failure(self, index, status);
}

static fwy_status begin_subcall(subcall_loop *self, uint32_t thread)
{
    const call *const parent = self->parent;
    subcall *const own = &self->subcalls[thread];
    *own = (subcall){.thread = thread, .loop = self};
    own->user = (fwy_call){sizeof own->user, is_unwanted, .context = own,
                           .job_size = max_u64(parent->job_size, parent->expected_work)};
    /* The calling thread keeps the caller's report, so that progress can name the backend. */
    if (thread == 0)
        own->user.report = parent->report;
    else if (parent->report)
        TRY(fwy_report_open(&own->user.report));
    return call_begin(&own->call, parent->engine, &own->user);
}

static void end_subcall(call *parent, subcall *own)
{
    call_root(parent)->relied_on |= own->call.relied_on;
    if (own->thread == 0)
        return;
    report_take(parent->report, own->user.report);
    fwy_report_close(own->user.report);
}

static fwy_status run_on(pool *pool, call *call, uint64_t count, subcall_step *step, void *context)
{
    const uint32_t threads = count > 1 ? pool->threads : 1;
    subcall_loop self = {{watch_parent},
                         call,
                         step,
                         context,
                         calloc(threads, sizeof(subcall)),
                         .wanted = count,
                         .failing = PTHREAD_MUTEX_INITIALIZER};
    if (!self.subcalls)
        return fail_no_memory();
    fwy_status status = FWY_OK;
    for (uint32_t i = 0; i < threads && status == FWY_OK; i++)
        status = begin_subcall(&self, i);
    if (status == FWY_OK)
        pool_run(pool, count, run_step, &self, &self.waiter);
    for (uint32_t i = 0; i < threads; i++)
        end_subcall(call, &self.subcalls[i]);
    free(self.subcalls);
    TRY(status);
    if (self.status != FWY_OK)
        return fail(self.status, "%s", self.message);
    if (self.unreported_work > 0)
        progress_complete(call->progress, self.unreported_work);
    return FWY_OK;
}

fwy_status subcalls_run(call *call, uint64_t count, subcall_step *step, void *context)
{
    return run_on(&call->engine->pool, call, count, step, context);
}

fwy_status subcalls_run_waiting(call *call, uint64_t count, subcall_step *step, void *context)
{
    pool waiting;
    pool_init(&waiting, min_u64(count / STEPS_PER_WAITING_THREAD + 1, MOST_WAITING_THREADS));
    const fwy_status status = run_on(&waiting, call, count, step, context);
    pool_destroy(&waiting);
    return status;
}
