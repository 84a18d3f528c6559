/* The ComputeBackend of both GPU plugins. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/internal.h"

/* Pinned pages cannot be swapped out, so no more than one part in this many of RAM is pinned. */
#define PINNED_SHARE 4

static const gpu_operation *const operations[FWY_MAX_SLOTS] = {
    [FWY_SLOT_REPLACE] = &gpu_replace,
    [FWY_SLOT_TOKENIZE] = &gpu_tokenize,
    [FWY_SLOT_DECOMPRESS_TILES] = &gpu_decompress_tiles,
    [FWY_SLOT_ALIGN] = &gpu_align,
};

/* ---- Operations ----------------------------------------------------------------------------- */

static gpu_job *backend_of(ComputeBackend *table)
{
    return CONTAINER_OF(table, gpu_job, table);
}

#define DEFINE_SLOT(function, slot)                                           \
    static fwy_job_status function(ComputeBackend *table, const fwy_job *job, \
                                   fwy_job_result *result)                    \
    {                                                                         \
        return run_tuned(backend_of(table), operations[slot], job, result);   \
    }

DEFINE_SLOT(replace, FWY_SLOT_REPLACE)
DEFINE_SLOT(tokenize, FWY_SLOT_TOKENIZE)
DEFINE_SLOT(decompress_tiles, FWY_SLOT_DECOMPRESS_TILES)
DEFINE_SLOT(align, FWY_SLOT_ALIGN)

/* ---- Resident buffers and retained memory --------------------------------------------------- */

static fwy_job_status allocate_resident(ComputeBackend *table, uint64_t size, uint64_t *handle,
                                        fwy_reason *reason)
{
    gpu_job *const gpu = backend_of(table);
    gpu_begin_call(gpu, NULL, reason);
    block *resident = NULL;
    pool_take(gpu, size, &resident);
    *handle = (uintptr_t)resident;
    return gpu_end_call(gpu);
}

static void free_resident(ComputeBackend *table, uint64_t handle)
{
    block *resident = resident_block(handle);
    pool_give_back(backend_of(table), &resident);
}

static void run_copy(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    const fwy_span *const source = &job->inputs[0];
    const fwy_span *const target = &job->outputs[0];
    if (!source->buffer->resident)
        transfer_span_up(gpu, resident_memory(target), source);
    else if (!target->buffer->resident)
        transfer_span_down(gpu, target, resident_memory(source));
    else
        gpu_copy(gpu, resident_memory(target), resident_memory(source), source->length);
    result->consumed = result->produced[0] = source->length;
}

static fwy_job_status copy(ComputeBackend *table, const fwy_job *job, fwy_job_result *result)
{
    return gpu_run(backend_of(table), &(gpu_operation){.run = run_copy}, job, result);
}

static void forget(ComputeBackend *table, uint64_t identity)
{
    fwy_reason ignored;
    gpu_job *const gpu = backend_of(table);
    gpu_begin_call(gpu, NULL, &ignored);
    kept_forget(gpu, identity);
    pins_forget(gpu, identity);
    gpu_end_call(gpu);
}

static const void *extension(ComputeBackend *table, const char *name, uint32_t revision)
{
    static const fwy_retain_table retain = {forget};
    static const fwy_resident_table resident = {allocate_resident, free_resident, copy};
    (void)table;
    if (strcmp(name, FWY_RETAIN_TABLE) == 0 && revision == FWY_RETAIN_REVISION)
        return &retain;
    if (strcmp(name, FWY_RESIDENT_TABLE) == 0 && revision == FWY_RESIDENT_REVISION)
        return &resident;
    return NULL;
}

/* ---- From probe to release ------------------------------------------------------------------ */

static fwy_job_status describe(ComputeBackend *table, fwy_device_info *info, fwy_reason *reason)
{
    gpu_job *const gpu = backend_of(table);
    gpu_begin_call(gpu, NULL, reason);
    fwy_device_info ours = gpu->device->info;
    ours.struct_size = info->struct_size;
    gpu->pool.device_free_expires = 0;
    ours.free_memory = pool_available(gpu);
    for (size_t slot = 0; slot < FWY_MAX_SLOTS && operations[slot]; slot++)
        ours.variants[slot] = operations[slot]->variants;
    memcpy(info, &ours, min_u64(sizeof ours, info->struct_size));
    return gpu_end_call(gpu);
}

static void close_device(device *closed)
{
    closed->table->close(closed);
    free(closed);
}

static void release(ComputeBackend *table)
{
    fwy_reason ignored;
    gpu_job *const gpu = backend_of(table);
    gpu_begin_call(gpu, NULL, &ignored);
    device *const closed = gpu->device;
    programs_close(gpu);
    kept_close(gpu);
    pool_close(gpu);
    pins_close(gpu);
    bus_close(gpu);
    if (gpu->mailbox.memory.data)
        closed->table->free_pinned(closed, gpu->mailbox.memory);
    gpu_end_call(gpu);
    close_device(closed);
    free(gpu);
}

fwy_job_status gpu_number_setting(const fwy_host *host, const char *key, uint64_t *number,
                                  fwy_reason *reason)
{
    const char *const text = host->setting(host, key);
    if (!text || !*text)
        return FWY_JOB_OK;
    errno = 0;
    *number = strtoull(text, NULL, 10);
    if (errno != 0 || text[strspn(text, "0123456789")] != '\0')
        return explain(reason, FWY_JOB_BAD_INPUT, "%s must be a whole number, not '%s'", key, text);
    return FWY_JOB_OK;
}

static fwy_job_status open_device(const device_kind *kind, const fwy_host *host, device **opened,
                                  fwy_reason *reason)
{
    device *const self = calloc(1, kind->size);
    if (!self)
        return explain(reason, FWY_JOB_NO_MEMORY, "out of host memory");
    self->table = kind->table;
    const fwy_job_status status = kind->start(self, host);
    if (status == FWY_JOB_OK) {
        *opened = self;
    } else {
        *reason = self->reason;
        close_device(self);
    }
    return status;
}

fwy_job_status gpu_backend_open(const device_kind *kind, const fwy_host *host,
                                ComputeBackend **backend, fwy_reason *reason)
{
    uint64_t max_vram = 0;
    device *opened = NULL;
    DEVICE_TRY(gpu_number_setting(host, "max_vram", &max_vram, reason));
    const fwy_job_status status = open_device(kind, host, &opened, reason);
    if (!opened)
        return status;
    gpu_job *const gpu = malloc(sizeof *gpu);
    if (!gpu) {
        close_device(opened);
        return explain(reason, FWY_JOB_NO_MEMORY, "out of host memory");
    }
    const uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    *gpu = (gpu_job){
        .table =
            {
                .struct_size = sizeof(ComputeBackend),
                .name = opened->table->name,
                .info = describe,
                .replace = replace,
                .tokenize = tokenize,
                .decompress_tiles = decompress_tiles,
                .align = align,
                .release = release,
                .extension = extension,
            },
        .host = host,
        .device = opened,
        .pool.limit = min_u64(max_vram ? max_vram : UINT64_MAX, opened->info.total_memory),
        .pins.limit = ram / PINNED_SHARE,
    };
    *backend = &gpu->table;
    return FWY_JOB_OK;
}
