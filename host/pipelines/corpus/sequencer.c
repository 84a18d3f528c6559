#include "pipelines/corpus/sequencer.h"

void sequencer_open(sequencer *self)
{
    *self = (sequencer){.share_count = UINT64_MAX};
    monitor_init(&self->monitor);
}

void sequencer_close(sequencer *self)
{
    monitor_destroy(&self->monitor);
}

static bool is_due(const sequencer *self, const ordered_step *step)
{
    return step->share == self->turns[step->queue];
}

fwy_status sequencer_submit(sequencer *self, ordered_step *step)
{
    condition_init(&step->woken);
    monitor_lock(&self->monitor);
    step->is_done = false;
    if (!self->has_stopped) {
        step->next = self->waiting;
        self->waiting = step;
        if (is_due(self, step))
            monitor_notify(&self->monitor);
    }
    while (!step->is_done && !self->has_stopped)
        pthread_cond_wait(&step->woken, &self->monitor.lock);
    monitor_unlock(&self->monitor);
    pthread_cond_destroy(&step->woken);
    return step->is_done ? FWY_OK : fail(FWY_CANCELLED, "cancelled");
}

void sequencer_expect(sequencer *self, uint64_t share_count)
{
    monitor_lock(&self->monitor);
    self->share_count = share_count;
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
}

static ordered_step *find_due(const sequencer *self)
{
    ordered_step *step = self->waiting;
    while (step && !is_due(self, step))
        step = step->next;
    return step;
}

static void finish_step(sequencer *self, ordered_step *step)
{
    ordered_step **link = &self->waiting;
    while (*link != step)
        link = &(*link)->next;
    *link = step->next;
    self->turns[step->queue] += step->is_last;
    step->is_done = true;
    pthread_cond_signal(&step->woken);
}

fwy_status sequencer_run(sequencer *self, progress *watch)
{
    fwy_status status = FWY_OK;
    monitor_lock(&self->monitor);
    while (status == FWY_OK && self->turns[QUEUE_LATE] < self->share_count) {
        ordered_step *const step = find_due(self);
        if (!step)
            monitor_wait_for(&self->monitor, progress_patience(watch, TICK));
        monitor_unlock(&self->monitor);
        status = progress_check(watch);
        if (step && status == FWY_OK)
            status = step->run(step);
        monitor_lock(&self->monitor);
        if (step && status == FWY_OK)
            finish_step(self, step);
    }
    self->has_stopped = true;
    for (ordered_step *each = self->waiting; each; each = each->next)
        pthread_cond_signal(&each->woken);
    monitor_unlock(&self->monitor);
    return status;
}
