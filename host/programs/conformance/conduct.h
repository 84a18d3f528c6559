/* What is asked of a backend besides right answers. Each takes a job that has just gone right, and
 * may run it again and fail the case. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_CONDUCT_H
#define FALLWAY_PROGRAMS_CONFORMANCE_CONDUCT_H

#include "programs/conformance/comparison.h"

/* Looks into any lapse in reporting progress or in cancelling that the inspector saw. */
void conduct_check_lapse(case_state *t, job_comparison *job);

/* Looks for leaks, if that is due and a job that took this long suits it. */
void conduct_check_leaks(case_state *t, job_comparison *job, uint64_t time);

/* The same for a job that is huge, or was cancelled and run again. The order to cancel must still
 * stand. */
void conduct_check_cancel_leaks(case_state *t, job_comparison *job, uint64_t time);

#endif
