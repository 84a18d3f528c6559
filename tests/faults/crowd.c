#include "faults/crowd.h"

#include <stdio.h>

static bool count_down(void *polls_left)
{
    return (*(uint64_t *)polls_left)-- == 0;
}

static void play_one(crowd *self, rng *random, fwy_buffer *answer)
{
    const scenario *const played = &scenarios[rng_below(random, scenario_count)];
    const bool is_cancelled = self->cancel_one_in && rng_one_in(random, self->cancel_one_in);
    uint64_t polls_left = rng_below(random, 3);
    const fwy_call call = {sizeof call, is_cancelled ? count_down : NULL, .context = &polls_left};
    const fwy_status status = played->play(self->engine, answer, &call);
    if (status == FWY_OK && scenario_is_right(played, answer)) {
        self->right++;
    } else if (status == FWY_CANCELLED && is_cancelled) {
        self->cancelled++;
    } else {
        fprintf(stderr, "%s: %s\n", played->name,
                status == FWY_OK ? "a wrong answer" : fwy_error_message());
        self->wrong++;
    }
}

static void *play(void *argument)
{
    crowd *const self = argument;
    rng random = {++self->seeds};
    fwy_buffer *answer;
    fwy_buffer_open(&answer);
    do
        play_one(self, &random, answer);
    while (!self->is_stopping);
    fwy_buffer_close(answer);
    return NULL;
}

void crowd_start(crowd *self, size_t thread_count)
{
    self->is_stopping = false;
    self->thread_count = thread_count;
    for (size_t i = 0; i < thread_count; i++)
        assert_int_equal(pthread_create(&self->threads[i], NULL, play, self), 0);
}

void crowd_stop(crowd *self)
{
    self->is_stopping = true;
    for (size_t i = 0; i < self->thread_count; i++)
        pthread_join(self->threads[i], NULL);
}
