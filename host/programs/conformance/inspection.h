/* The suite's side of the ledger: starting a backend under the inspector, and saving its jobs. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_INSPECTION_H
#define FALLWAY_PROGRAMS_CONFORMANCE_INSPECTION_H

#include <fallway.h>

#include "programs/conformance/ledger.h"

typedef struct inspected_backend {
    const char *name;
    const char *config_file;     /* as for engine_open_alone_over */
    const char *const *settings; /* as for engine_open_alone */
} inspected_backend;

/* Which of an operation's jobs have been repeated in search of leaks. */
typedef struct leak_checks {
    uint32_t finished; /* FWY_VARIANT_BIT of each variant */
    uint32_t cancelled;
    bool has_had_huge;
} leak_checks;

/* It lies in shared memory, so what a child process does with it shows in the parent. */
typedef struct inspection {
    inspected_backend backend;
    ledger *ledger;
    int ledger_file;
    char ledger_setting[128];
    fwy_backend_info plain; /* of the backend by itself, once it has been started */
    uint64_t calls;
    leak_checks leak_checks[LEDGER_SLOTS];
    bool has_leaked;
} inspection;

/* Returns NULL, with errno set, if there is no memory. */
inspection *inspection_open(inspected_backend backend);
void inspection_close(inspection *self);

typedef enum start_outcome {
    START_RUNNING,
    START_ABSENT, /* it found nothing to run on */
    START_BROKEN
} start_outcome;

/* Starts the backend by itself, unless that has been done, to learn its file and its isolation.
 * These two print why a backend did not start. */
start_outcome inspection_meet(inspection *self);

/* Starts it under the inspector, with one more setting. Close the engine whatever the outcome. */
start_outcome inspection_start(inspection *self, bool is_isolated, const char *setting,
                               fwy_engine **engine);

/* Writes the kept job, if there is one, to a file in `folder`, and prints how that went. */
void inspection_save_job(const inspection *self, const char *folder, const char *case_name,
                         uint64_t seed);

#endif
