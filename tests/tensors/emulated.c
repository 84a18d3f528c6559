/* Linked round gpu_backend_open, this gives the CUDA plugin working operations on the stand-in
 * driver, whose device memory is host memory: the reference plugin does them there. Allocating,
 * importing and copying remain the CUDA plugin's own. */
#include <dlfcn.h>
#include <fallway/plugin/excerpts.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "../gpu/stand-in/fault.h"
#include "../gpu/trap/trap.h"
#include "gpu/backend.h"

static ComputeBackend *reference;
static ComputeBackend cuda;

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

static fwy_job_status find_excerpts(ComputeBackend *self, const fwy_job *job,
                                    fwy_job_result *result)
{
    (void)self;
    fwy_span input = job->inputs[0];
    fwy_memory exposed;
    expose(&input, &exposed);
    const uint8_t *const data = fwy_span_data(&input);
    const fwy_excerpt_params *const wanted = job->params;
    const fwy_span *const output = &job->outputs[FWY_EXCERPTS_OUT_FOUND];
    fwy_excerpt *const found = fwy_span_data(output);
    size_t count = 0;
    for (uint64_t at = 0; at + 4 <= input.length && count < output->length / sizeof *found; at++) {
        if ((load_u32(data + at) & wanted->mask) != wanted->signature)
            continue;
        const size_t before = min_u64(at, sizeof found->before);
        found[count] = (fwy_excerpt){at};
        memcpy(found[count].before + sizeof found->before - before, data + at - before, before);
        memcpy(found[count++].bytes, data + at, min_u64(input.length - at, sizeof found->bytes));
    }
    result->consumed = input.length;
    result->produced[FWY_EXCERPTS_OUT_FOUND] = count * sizeof *found;
    return FWY_JOB_OK;
}

static const void *extension(ComputeBackend *self, const char *name, uint32_t revision)
{
    static const fwy_excerpt_table excerpts = {find_excerpts};
    return strcmp(name, FWY_EXCERPT_TABLE) == 0 ? &excerpts : cuda.extension(self, name, revision);
}

static void release(ComputeBackend *self)
{
    reference->release(reference);
    cuda.release(self);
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
    cuda = *self;
    self->replace = replace;
    self->tokenize = tokenize;
    self->decompress_tiles = decompress_tiles;
    self->align = align;
    self->release = release;
    self->extension = extension;
    return FWY_JOB_OK;
}
