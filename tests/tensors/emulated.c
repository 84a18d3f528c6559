/* Linked round gpu_backend_open, this gives the CUDA plugin working operations on the stand-in
 * driver, whose device memory is host memory: the reference plugin does them there. Allocating,
 * importing and copying remain the CUDA plugin's own. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "../gpu/stand-in/fault.h"
#include "../gpu/trap/trap.h"
#include "gpu/backend.h"

static ComputeBackend *reference;
static void (*release_cuda)(ComputeBackend *self);

static void expose(fwy_span *span, fwy_memory *memory)
{
    if (!span->buffer->resident)
        return;
    const uintptr_t address = gpu_resident_memory(span).handle;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    *memory = (fwy_memory){.data = (uint8_t *)address, .size = span->buffer->size};
    span->buffer = memory;
}

static fwy_job_status run(fwy_operation_fn *compute, const fwy_job *job, fwy_job_result *result)
{
    fwy_span inputs[FWY_JOB_MAX_INPUTS];
    fwy_span outputs[FWY_JOB_MAX_OUTPUTS];
    fwy_memory exposed[2];
    memcpy(inputs, job->inputs, job->input_count * sizeof *inputs);
    memcpy(outputs, job->outputs, job->output_count * sizeof *outputs);
    expose(inputs, &exposed[0]);
    expose(outputs, &exposed[1]);

    /* Here the trap is a kernel that writes to its input. */
    const char *const trigger = getenv(TRAP_VARIABLE);
    if (trigger && unlink(trigger) == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGSEGV, SIG_DFL);
        memset(fwy_span_data(inputs), '!', inputs->length);
    }
    fwy_job on_host = *job;
    on_host.inputs = inputs;
    on_host.outputs = outputs;
    return compute(reference, &on_host, result);
}

#define DEFINE_SLOT(slot)                                                                        \
    static fwy_job_status slot(ComputeBackend *self, const fwy_job *job, fwy_job_result *result) \
    {                                                                                            \
        (void)self;                                                                              \
        return run(reference->slot, job, result);                                                \
    }

DEFINE_SLOT(replace)
DEFINE_SLOT(tokenize)
DEFINE_SLOT(decompress_tiles)
DEFINE_SLOT(align)

static void release(ComputeBackend *self)
{
    reference->release(reference);
    release_cuda(self);
}

__typeof__(gpu_backend_open) __real_gpu_backend_open, __wrap_gpu_backend_open;

fwy_job_status __wrap_gpu_backend_open(const device_table *table, device_start_fn *start,
                                       const fwy_host *host, ComputeBackend **backend,
                                       fwy_reason *reason)
{
    DEVICE_TRY(__real_gpu_backend_open(table, start, host, backend, reason));
    void *const library = dlopen(REFERENCE_FILE, RTLD_NOW);
    const fwy_plugin *const entry = library ? dlsym(library, FWY_PLUGIN_SYMBOL) : NULL;
    if (!entry || entry->probe(host, &reference, reason) != FWY_JOB_OK)
        abort();
    ComputeBackend *const self = *backend;
    release_cuda = self->release;
    self->replace = replace;
    self->tokenize = tokenize;
    self->decompress_tiles = decompress_tiles;
    self->align = align;
    self->release = release;
    return FWY_JOB_OK;
}
