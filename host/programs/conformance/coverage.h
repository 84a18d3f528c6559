/* How much of each variant that a backend claims it really ran. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_COVERAGE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_COVERAGE_H

#include "programs/conformance/inspection.h"

/* Prints the table. Returns how many variants the backend mostly declined. */
unsigned coverage_print(const inspection *inspected);

#endif
