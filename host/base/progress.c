#include "base/progress.h"

#include "os/thread.h"
#include "support/util.h"

/* Work that is redone after a failure is not shown as undone. */
static void show(progress *self, uint64_t done)
{
    self->shown = max_u64(self->shown, done);
    self->total = max_u64(self->total, self->shown);
    if (self->show && self->total > 0)
        self->show(self->context, self->shown, self->total);
}

bool progress_poll(progress *self, double fraction)
{
    if (self->is_cancelled || !progress_is_watched(self))
        return self->is_cancelled;
    const uint64_t now = self->polled_at = clock_now();
    self->is_late = self->deadline && now >= self->deadline;
    self->is_cancelled = self->is_late || (self->stop && *self->stop);
    if (self->is_cancelled || now < self->next_poll)
        return self->is_cancelled;
    /* A little under a tick, so that a wait of one tick never just misses. */
    self->next_poll = now + TICK * 3 / 4;
    show(self, self->completed + self->step_done +
                   min_u64((uint64_t)(fraction * (double)self->part), self->part));
    self->is_cancelled = self->cancelled && self->cancelled(self->context);
    return self->is_cancelled;
}

fwy_status progress_check(progress *self)
{
    if (!progress_poll(self, 0))
        return FWY_OK;
    return self->is_late ? fail(FWY_TIMED_OUT, "the deadline has passed")
                         : fail(FWY_CANCELLED, "cancelled");
}

uint64_t progress_patience(const progress *self, uint64_t usual)
{
    return self->deadline ? min_u64(usual, self->deadline - min_u64(self->deadline, clock_now()))
                          : usual;
}

void progress_expect(progress *self, uint64_t work)
{
    self->total = max_u64(self->total, self->completed + work);
}

void progress_complete(progress *self, uint64_t work)
{
    self->completed += work;
    self->step_done = self->part = 0;
    if (self->completed >= self->total)
        show(self, self->completed);
}

void progress_finish(progress *self)
{
    if (self->completed < self->total)
        progress_complete(self, self->total - self->completed);
}
