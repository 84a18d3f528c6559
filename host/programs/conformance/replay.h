/* Running a saved job again; see job_file.h. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_REPLAY_H
#define FALLWAY_PROGRAMS_CONFORMANCE_REPLAY_H

#include "programs/conformance/inspection.h"

/* Runs the job on the calling thread, between unreadable pages and guard bytes, and judges the
 * answer. After a failure `message` says what went wrong: FWY_WRONG_ANSWER is the
 * plugin's fault, FWY_BAD_INPUT the file's, and FWY_NO_BACKEND means that the job was not run. */
fwy_status replay_saved_job(inspection *inspected, const void *file, size_t size,
                            char message[LEDGER_MESSAGE_SIZE]);

#endif
