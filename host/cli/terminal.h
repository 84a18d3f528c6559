/* What the frame shows on standard error, and how it dies. */
#ifndef FALLWAY_CLI_TERMINAL_H
#define FALLWAY_CLI_TERMINAL_H

#include "cli/cli.h"

/* Installs the signal handlers, and turns progress on if standard error is a terminal. */
void terminal_start(void);

/* Adds a file for a fatal signal to remove, of two at most; and takes it off again, by its address.
 */
void remove_on_signal(const char *path);
void keep_on_signal(const char *path);

/* fwy_call.progress and fwy_engine_options.log. */
void progress_show(void *context, uint64_t done, uint64_t total);
void log_print(void *context, fwy_log_level level, const char *message);

/* The calls that follow cover `size` bytes from `start`, of `total`, which is 0 if it is unknown.
 * With all three 0, each call stands alone again. */
void progress_set_piece(uint64_t start, uint64_t size, uint64_t total);

void progress_erase(void);
void progress_turn_off(void);

/* A roomy pipe lets the program at its other end run on while we work. */
void widen_if_pipe(int fd);

void report_print(const fwy_report *report);

#endif
