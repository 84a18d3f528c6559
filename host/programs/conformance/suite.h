/* Running the conformance cases on one backend. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_SUITE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_SUITE_H

#include <fallway.h>

typedef enum suite_setup {
    SETUP_MAIN,
    SETUP_TINY_SLICES,
    SETUP_OTHER_ISOLATION,
    SETUP_COUNT
} suite_setup;

/* "main", "tiny-slices" and "other-isolation", then NULL. */
extern const char *const suite_setup_names[];

typedef struct suite_options {
    const char *backend;
    bool reads_config;
    const char *config_file;
    const char *const *settings; /* as for engine_open_alone */
    const char *filter;          /* as for passes_filter, on "OPERATION/CASE" */
    uint64_t seed;
    double effort;    /* scales the number of rounds; 1 is usual */
    bool is_required; /* a declined job fails its case */
} suite_options;

typedef struct suite_tally {
    unsigned passed;
    unsigned skipped;
    unsigned failed;
} suite_tally;

fwy_status suite_open_engine(const suite_options *options, suite_setup setup, fwy_engine **engine);

/* Prints a line for each case on standard output, and adds to `tally`. Returns false, having
 * printed why, if the backend does not start. */
bool suite_run(const suite_options *options, suite_setup setup, suite_tally *tally);

#endif
