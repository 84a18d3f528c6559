/* What main.c does before and after a subcommand. */
#ifndef FALLWAY_PROGRAMS_CLI_FRAME_H
#define FALLWAY_PROGRAMS_CLI_FRAME_H

#include "programs/cli/cli.h"

void signals_install(void);

fwy_log_record_fn log_print;

void report_print(const fwy_report *report);

/* For --metrics. The file is opened before the subcommand runs, so that a bad path costs no work.
 * With no engine it is left empty, so that an earlier run's figures do not pass for this one's. */
fwy_status metrics_open(const cli *self, const char *path, fwy_output **output);
fwy_status metrics_write(const cli *self, const char *path, fwy_output *output);

/* Commits the outputs that have been closed if `status` is FWY_OK and `engine`, which may be NULL,
 * confirms its results. Otherwise it discards them. Returns the final status. */
fwy_status outputs_finish(fwy_engine *engine, fwy_status status);

/* Whether the subcommand can be run again: nothing is published yet, and its inputs can be read
 * twice. */
bool outputs_can_be_redone(void);

#endif
