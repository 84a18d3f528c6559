/* The line on a terminal that says how far a long job has come. */
#ifndef FALLWAY_PROGRAMS_CLI_PROGRESS_H
#define FALLWAY_PROGRAMS_CLI_PROGRESS_H

#include <stdint.h>

/* Turns it on if standard error is a terminal. */
void progress_start(void);
void progress_turn_off(void);

/* fwy_call.progress. The context is the call's report. */
void progress_show(void *report, uint64_t done, uint64_t total);

/* The calls that follow cover `size` bytes from `start`, of `total`, which is 0 if it is unknown.
 * With all three 0, each call stands alone again. */
void progress_set_piece(uint64_t start, uint64_t size, uint64_t total);

/* The calls that follow give their progress in the bytes of all the inputs. */
void progress_count_bytes(void);

/* Safe in a signal handler. */
void progress_erase(void);

#endif
