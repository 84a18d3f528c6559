/* Running the conformance cases on one backend. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_SUITE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_SUITE_H

#include "programs/conformance/inspection.h"

typedef enum suite_setup {
    SETUP_MAIN,
    SETUP_TINY_SLICES,
    SETUP_OTHER_ISOLATION,
    SETUP_COUNT
} suite_setup;

/* "main", "tiny-slices" and "other-isolation", then NULL. */
extern const char *const suite_setup_names[];

typedef struct suite_options {
    const char *filter; /* as for passes_filter, on "OPERATION/CASE" */
    const char *skip;   /* the same, for cases to leave out */
    uint64_t seed;
    double effort;              /* scales the number of rounds; 1 is usual */
    bool is_required;           /* a declined job fails its case */
    bool is_exacting;           /* as in case_state */
    const char *failure_folder; /* where to save the job of each case that fails, or NULL */
} suite_options;

typedef struct suite_tally {
    unsigned passed;
    unsigned skipped;
    unsigned failed;
    char latest_case[128];
} suite_tally;

/* Prints a line for each case on standard output, and adds to `tally`. Returns false, having
 * printed why, if the backend does not start. */
bool suite_run(const suite_options *options, inspection *inspected, suite_setup setup,
               suite_tally *tally);

/* Counts the latest case as failed, and saves its job if that is asked for. */
void suite_count_failure(const suite_options *options, const inspection *inspected,
                         suite_tally *tally);

/* Prints what share of each variant was run, which may add failures, and then the totals. */
void suite_conclude(const inspection *inspected, suite_tally *tally);

#endif
