/* How the CPU drivers' threads take turns, on a quiet machine and on a busy one. */
#include "cpu/eventcount.h"

#include <pthread.h>
#include <sched.h>

#include "support/support.h"

#define THREADS 8
#define TURNS 2000

/* So many slow yields that every waiter sleeps. */
#define ON_A_BUSY_MACHINE   \
    {                       \
        .slow_yields = 1000 \
    }

typedef struct relay {
    eventcount turn;
    _Atomic uint32_t next_ticket;
    _Atomic uint32_t turned_away;
    uint32_t served; /* Only the thread whose turn it is may touch the last two. */
    uint32_t order[TURNS];
    pthread_t threads[THREADS];
} relay;

static void no_pause(void)
{
}

static void *take_turns(void *argument)
{
    relay *const self = argument;
    for (uint32_t ticket; (ticket = self->next_ticket++) < TURNS;) {
        if (!eventcount_await(&self->turn, ticket, no_pause)) {
            self->turned_away++;
            break;
        }
        self->order[self->served++] = ticket;
        eventcount_advance(&self->turn);
    }
    return NULL;
}

static void start(relay *self)
{
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&self->threads[i], NULL, take_turns, self), 0);
}

static void finish(relay *self)
{
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(self->threads[i], NULL), 0);
}

static void turns_come_in_order(void **state)
{
    (void)state;
    relay relays[] = {{.served = 0}, {.turn = ON_A_BUSY_MACHINE}};
    for (relay *each = relays; each < relays + COUNT_OF(relays); each++) {
        start(each);
        finish(each);
        assert_int_equal(each->served, TURNS);
        for (uint32_t i = 0; i < TURNS; i++)
            assert_int_equal(each->order[i], i);
    }
}

static void closing_wakes_every_sleeper(void **state)
{
    (void)state;
    relay stuck = {.turn = ON_A_BUSY_MACHINE, .next_ticket = 1};
    start(&stuck);
    while (stuck.turn.sleepers < THREADS)
        sched_yield();
    eventcount_close(&stuck.turn);
    finish(&stuck);
    assert_int_equal(stuck.turned_away, THREADS);
    assert_int_equal(stuck.served, 0);
}

static void a_turn_that_has_come_outlasts_closing(void **state)
{
    (void)state;
    eventcount turn = {0};
    eventcount_advance(&turn);
    eventcount_close(&turn);
    assert_true(eventcount_await(&turn, 1, no_pause));
    assert_false(eventcount_await(&turn, 2, no_pause));
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(turns_come_in_order),
        cmocka_unit_test(closing_wakes_every_sleeper),
        cmocka_unit_test(a_turn_that_has_come_outlasts_closing),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
