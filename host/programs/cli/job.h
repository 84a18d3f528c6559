/* One run of a subcommand as a whole, over all the library calls that it makes. */
#ifndef FALLWAY_PROGRAMS_CLI_JOB_H
#define FALLWAY_PROGRAMS_CLI_JOB_H

#include "programs/cli/cli.h"

/* Keeps the job_size of `call` up to date from now on. */
void job_begin(fwy_call *call);

/* What cli_set_inputs was given. */
const char *const *job_inputs(void);

void job_count_input(uint64_t size);

/* fwy_engine_confirm, for the results since job_begin. */
fwy_status job_confirm(fwy_engine *engine);

#endif
