#include "programs/cli/job.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/util.h"

static const char *const *inputs;

static struct {
    fwy_call *call;
    uint64_t began;
    uint64_t bytes_read;
} job;

void cli_set_inputs(const char *const *paths)
{
    inputs = paths;
}

const char *const *job_inputs(void)
{
    return inputs;
}

void job_begin(fwy_call *call)
{
    job.call = call;
    job.began = fwy_now();
    job.bytes_read = 0;
}

static uint64_t size_of_inputs(void)
{
    uint64_t total = 0;
    struct stat about;
    for (const char *const *input = inputs; *input; input++)
        if ((cli_is_standard(*input) ? fstat(STDIN_FILENO, &about) : stat(*input, &about)) == 0 &&
            S_ISREG(about.st_mode))
            total += (uint64_t)about.st_size;
    return total;
}

/* The size of a pipe, or of a compressed file's text, is known only as it goes by. */
void job_count_input(uint64_t size)
{
    if (job.bytes_read == 0 && size > 0)
        job.call->job_size = size_of_inputs();
    job.bytes_read += size;
    job.call->job_size = max_u64(job.call->job_size, job.bytes_read);
}

fwy_status job_confirm(fwy_engine *engine)
{
    return fwy_engine_confirm(engine, job.began);
}
