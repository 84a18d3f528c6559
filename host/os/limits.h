/* What the system allows this process. */
#ifndef FALLWAY_OS_LIMITS_H
#define FALLWAY_OS_LIMITS_H

#include <stdint.h>

uint64_t limit_on_file_size(void);
uint64_t limit_on_descriptors(void);

/* The processors that the affinity mask and the cgroup quota allow; at least 1. */
uint32_t limit_on_processors(void);

/* The CPUs' worth of time, rounded up, that `group` and those above it allow in the cgroup file
 * system at `root`; UINT64_MAX for no limit. */
uint64_t cgroup_cpu_limit(const char *root, const char *group);

#endif
