/* What main does round a subcommand. */
#ifndef FALLWAY_CLI_FRAME_H
#define FALLWAY_CLI_FRAME_H

#include "cli/cli.h"

void signals_install(void);

/* fwy_engine_options.log. */
void log_print(void *context, fwy_log_level level, const char *message);

void report_print(const fwy_report *report);

/* Commits the outputs that have been closed if `status` is FWY_OK, and otherwise discards them.
 * Returns the final status. */
fwy_status outputs_finish(fwy_status status);

#endif
