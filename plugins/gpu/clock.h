/* The layer's only source of time. It is a function in a file of its own, so that a test can link
 * another in its place. */
#ifndef FALLWAY_GPU_CLOCK_H
#define FALLWAY_GPU_CLOCK_H

#include <stdint.h>

uint64_t gpu_clock_microseconds(void);

#endif
