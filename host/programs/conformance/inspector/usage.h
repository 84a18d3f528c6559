/* What this process holds, for finding leaks. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_USAGE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_USAGE_H

#include "programs/conformance/ledger.h"

/* Only the differences between two measurements mean anything. */
void usage_measure(const fwy_device_info *device, int64_t usage[RESOURCE_COUNT]);

#endif
