#include "cpu/align/context.h"

#include <stdlib.h>

bool align_context_open(align_context *self, const fwy_host *host, const fwy_job *job,
                        const struct align_kernels *kernels)
{
    *self = (align_context){
        host, job, kernels, job_cells(job),
        .threads = aligned_alloc(_Alignof(align_thread), host->threads * sizeof(align_thread))};
    for (uint32_t thread_index = 0; self->threads && thread_index < host->threads; thread_index++)
        self->threads[thread_index] = (align_thread){.context = self};
    return self->threads;
}

void align_context_close(align_context *self)
{
    for (uint32_t thread_index = 0; thread_index < self->host->threads; thread_index++)
        for (size_t which = 0; which < SCRATCH_COUNT; which++)
            free(self->threads[thread_index].scratch[which]);
    free(self->threads);
}

void *align_thread_scratch(align_thread *self, align_scratch which, size_t size)
{
    if (size > self->scratch_sizes[which] || !self->scratch[which]) {
        free(self->scratch[which]);
        self->scratch_sizes[which] = round_up(size + size / 8 + 1, ALIGN_MAX_VECTOR_SIZE);
        self->scratch[which] = aligned_alloc(ALIGN_MAX_VECTOR_SIZE, self->scratch_sizes[which]);
        if (!self->scratch[which])
            self->context->status = FWY_JOB_NO_MEMORY;
    }
    return self->scratch[which];
}

void align_thread_report(align_thread *self)
{
    align_context *const context = self->context;
    const uint64_t done = atomic_fetch_add(&context->done, self->unreported) + self->unreported;
    self->unreported = 0;
    /* A traceback takes `done` past the total. Held there, it would look like a hang. */
    if (!job_continues(context->host, context->job, done, context->total))
        context->status = FWY_JOB_CANCELLED;
}
