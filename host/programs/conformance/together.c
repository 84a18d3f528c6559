/* One job from several threads at once, which is what a FWY_BACKEND_CONCURRENT backend must allow.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "os/clock.h"
#include "programs/conformance/comparison.h"
#include "support/util.h"

#define THREADS 4
#define DURATION (15 * MILLISECOND)

typedef struct concurrent_job {
    fwy_engine *engine;
    job_comparison *job;
    uint64_t deadline;
    atomic_bool has_failed;
} concurrent_job;

/* NULL if the job went right. */
static const char *run_once(const concurrent_job *self, fwy_buffer *output)
{
    const job_comparison *const job = self->job;
    const void *got;
    if (job->job(self->engine, job->context, fwy_from_memory(job->data, job->size), output, NULL) !=
            FWY_OK ||
        fwy_buffer_view(output, &got, NULL) != FWY_OK)
        return fwy_error_message();
    const bool is_right = fwy_buffer_size(output) == job->expected_size &&
                          memcmp(got, job->expected, job->expected_size) == 0;
    return is_right ? NULL : "its output is wrong";
}

static void *repeat(void *context)
{
    concurrent_job *const self = context;
    fwy_buffer *output;
    const char *fault =
        fwy_buffer_open(&output) == FWY_OK ? run_once(self, output) : fwy_error_message();
    while (!fault && !self->has_failed && clock_now() < self->deadline)
        fault = run_once(self, output);
    if (fault && !atomic_exchange(&self->has_failed, true))
        COPY_TEXT(self->job->fault, fault);
    fwy_buffer_close(output);
    return NULL;
}

comparison_verdict comparison_run_together(const case_state *t, job_comparison *self)
{
    concurrent_job all = {t->engine, self, clock_now() + DURATION};
    pthread_t others[THREADS - 1];
    size_t started = 0;
    while (started < COUNT_OF(others) && pthread_create(&others[started], NULL, repeat, &all) == 0)
        started++;
    repeat(&all);
    while (started > 0)
        pthread_join(others[--started], NULL);
    return all.has_failed ? VERDICT_WRONG : VERDICT_RIGHT;
}
