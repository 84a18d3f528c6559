#include "base/pool.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "support/bulk_copy.h"

/* Loops come in quick succession, and waking a sleeping thread takes about this long. */
#define LINGER (50 * MICROSECOND)

typedef struct loop {
    struct loop *next;
    fwy_loop_body *body;
    void *context;
    uint64_t count;
    _Atomic uint64_t next_index;
    uint32_t lanes_given;
    _Atomic uint32_t helpers_inside;
} loop;

static void run_steps(loop *self, uint32_t lane)
{
    for (uint64_t index; (index = self->next_index++) < self->count;)
        self->body(self->context, index, lane);
}

/* A helper leaves a loop only when no step is left, so it joins each at most once. */
static loop *find_open_loop(const pool *self)
{
    loop *candidate = self->busy < self->threads ? self->loops : NULL;
    while (candidate && candidate->next_index >= candidate->count)
        candidate = candidate->next;
    return candidate;
}

static void await_loop(pool *self)
{
    const uint64_t seen = self->loops_posted;
    monitor_unlock(&self->monitor);
    for (const uint64_t end = clock_now() + LINGER;
         self->loops_posted == seen && clock_now() < end;)
        thread_yield();
    monitor_lock(&self->monitor);
    while (self->loops_posted == seen && !self->is_closing)
        monitor_wait(&self->monitor);
}

static void *help(void *argument)
{
    pool *const self = argument;
    monitor_lock(&self->monitor);
    while (!self->is_closing) {
        loop *const joined = find_open_loop(self);
        if (!joined) {
            await_loop(self);
            continue;
        }
        const uint32_t lane = joined->lanes_given++;
        joined->helpers_inside++;
        self->busy++;
        monitor_unlock(&self->monitor);
        run_steps(joined, lane);
        monitor_lock(&self->monitor);
        self->busy--;
        if (--joined->helpers_inside == 0)
            pthread_cond_broadcast(&self->left);
    }
    monitor_unlock(&self->monitor);
    return NULL;
}

static void post(pool *self, loop *posted)
{
    const uint64_t usable = min_u64(posted->count, self->threads) - 1;
    monitor_lock(&self->monitor);
    posted->next = self->loops;
    self->loops = posted;
    self->loops_posted++;
    if (!self->helpers)
        self->helpers = calloc(self->threads, sizeof *self->helpers);
    while (self->helpers && self->helper_count < usable &&
           thread_start(&self->helpers[self->helper_count], "fallway-pool", help, self))
        self->helper_count++;
    self->busy++;
    const uint64_t wanted = min_u64(usable, self->threads - min_u64(self->busy, self->threads));
    monitor_unlock(&self->monitor);

    if (wanted * 2 >= self->threads)
        monitor_notify(&self->monitor);
    else
        for (uint64_t i = 0; i < wanted; i++)
            pthread_cond_signal(&self->monitor.changed);
}

static void withdraw(pool *self, loop *posted, pool_waiter *waiter)
{
    for (const uint64_t end = clock_now() + LINGER; posted->helpers_inside && clock_now() < end;)
        thread_yield();

    monitor_lock(&self->monitor);
    loop **link = &self->loops;
    while (*link != posted)
        link = &(*link)->next;
    *link = posted->next;
    self->busy--;
    if (find_open_loop(self)) {
        self->loops_posted++;
        pthread_cond_signal(&self->monitor.changed);
    }
    while (posted->helpers_inside) {
        const struct timespec deadline = clock_deadline(TICK);
        pthread_cond_timedwait(&self->left, &self->monitor.lock, &deadline);
        if (waiter) {
            monitor_unlock(&self->monitor);
            waiter->tick(waiter);
            monitor_lock(&self->monitor);
        }
    }
    monitor_unlock(&self->monitor);
}

void pool_run(pool *self, uint64_t count, fwy_loop_body *body, void *context, pool_waiter *waiter)
{
    if (count < 2 || self->threads < 2) {
        for (uint64_t index = 0; index < count; index++)
            body(context, index, 0);
        return;
    }
    loop posted = {.body = body, .context = context, .count = count, .lanes_given = 1};
    post(self, &posted);
    run_steps(&posted, 0);
    withdraw(self, &posted, waiter);
}

void pool_copy(pool *self, void *target, const void *source, size_t size)
{
    bulk_copy whole = {target, source, size};
    pool_run(self, bulk_copy_steps(&whole), bulk_copy_step, &whole, NULL);
}

void pool_init(pool *self, uint32_t threads)
{
    *self = (pool){.threads = threads};
    monitor_init(&self->monitor);
    condition_init(&self->left);
}

void pool_destroy(pool *self)
{
    monitor_lock(&self->monitor);
    self->is_closing = true;
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
    for (uint32_t i = 0; i < self->helper_count; i++)
        pthread_join(self->helpers[i], NULL);
    free(self->helpers);
    pthread_cond_destroy(&self->left);
    monitor_destroy(&self->monitor);
}
