/* An engine with the faulty plugin first and the reference behind it, and all that a test needs to
 * see what happened. */
#ifndef FALLWAY_TESTS_FAULTS_RIG_H
#define FALLWAY_TESTS_FAULTS_RIG_H

#include "faults/ledger.h"
#include "faults/scenarios.h"
#include "support/support.h"

#define RIG_DEVICE_MEMORY (4 * GIB)
#define RIG_MOST_SETTINGS 32

typedef struct rig {
    fwy_engine_options options;
    char *settings[RIG_MOST_SETTINGS];
    fwy_engine *engine;
    ledger *ledger;
    fwy_call call; /* with a report */
    fwy_buffer *answer;
    _Atomic unsigned warnings;
    char log[4096]; /* its start */
    _Atomic size_t log_size;
} rig;

/* `settings` come after the rig's own, and may be NULL. */
void rig_open(rig *self, const char *const *settings);

/* Closes the engine early, keeping the ledger. */
void rig_close_engine(rig *self);
void rig_close(rig *self);

/* For cmocka tests that use one rig at a time, which is closed for them. */
rig *rig_start(const char *const *settings);
int rig_stop(void **state);
#define RIG_TEST(function) cmocka_unit_test_teardown(function, rig_stop)

/* With the backend running, proven and with nothing left to drop, so its next call is a job. */
rig *rig_start_warm(const char *const *settings);

/* Orders a fault in the plugin's next call, and in every `period`th after it unless that is 0. */
void rig_order(rig *self, fault ordered, uint64_t period);

/* A call that is cancelled as soon as a fault has begun. */
fwy_call rig_impatient_call(const rig *self);

/* Runs a scenario with a fresh report, and asserts that it gets the reference's answer. */
void rig_expect_right_answer(rig *self, const scenario *played);

/* The same, and returns whether `backend` did the last of the work. */
bool rig_is_answered_by(rig *self, const scenario *played, const char *backend);

/* The same on the plainest scenario, and that `backend` gave the answer. */
void rig_expect_answer_from(rig *self, const char *backend);

/* The report's entry for that backend and outcome, or NULL. */
const fwy_report_entry *rig_entry(const rig *self, const char *backend, fwy_outcome outcome);

/* Asserts that there is one, and that its reason contains `text`. */
void rig_expect_entry(const rig *self, const char *backend, fwy_outcome outcome, const char *text);

fwy_backend_info rig_faulty_info(const rig *self);

/* What the process holds that an engine must give back. */
typedef struct census {
    size_t descriptors;
    size_t shared_mappings;
    size_t threads;
    bool has_children;
} census;

census take_census(void);
void assert_census_returns_to(census before);

/* Lets other threads and processes get on, between two looks at what they have done. */
void pause_between_polls(void);

/* Waits for what another thread or process must soon do. It gives up after 20 s of pauses, which a
 * loaded machine only stretches. */
#define assert_eventually(condition)                              \
    do {                                                          \
        for (int polls_ = 0; !(condition); pause_between_polls()) \
            assert_true(++polls_ < 20000);                        \
    } while (0)

#endif
