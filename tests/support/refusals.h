/* Refuses an INTERNAL test's requests for memory, descriptors, mappings and threads. Link
 * fallway-test-refusals. */
#ifndef FALLWAY_TESTS_SUPPORT_REFUSALS_H
#define FALLWAY_TESTS_SUPPORT_REFUSALS_H

#include <stdbool.h>
#include <stdint.h>

/* Refuses that request, counting from 1, and if it `lasts`, all after it. */
void refusals_plan(int64_t request, bool lasts);

/* Returns whether any was refused. */
bool refusals_end(void);

#endif
