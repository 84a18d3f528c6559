/* What the tests of the GPU layer share. */
#ifndef FALLWAY_TESTS_GPU_LAYER_H
#define FALLWAY_TESTS_GPU_LAYER_H

#include "rig.h"
#include "support/support.h"

/* Started with no max_vram, for the whole run. */
extern gpu_rig shared_rig;

/* Whether the driver is the stand-in libcuda, which can inject faults but runs only one kernel. */
bool has_stand_in(void);

#define assert_job(subject, status, expected) \
    check_job(subject, status, expected, __FILE__, __LINE__)
#define assert_job_ok(subject, status) assert_job(subject, status, FWY_JOB_OK)

void check_job(const gpu_rig *subject, fwy_job_status status, fwy_job_status expected,
               const char *file, int line);

/* Pages of random bytes, with an identity of their own. Without FWY_MEMORY_WRITABLE they are
 * read-only. */
fwy_memory memory_open(uint64_t size, uint64_t flags);
void memory_close(const gpu_rig *user, const fwy_memory *memory);

int run_transfer_tests(void);
int run_memory_tests(void);
int run_tuning_tests(void);
int run_concurrency_tests(void);
int run_kernel_tests(void);

#endif
