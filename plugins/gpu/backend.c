#include "gpu/backend.h"

#include <errno.h>
#include <fallway/plugin/excerpts.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/calibration.h"

/* Pinned pages cannot be swapped out, so no more than one part in this many of RAM is pinned. */
#define PINNED_SHARE 4

static const gpu_operation *const operations[FWY_MAX_SLOTS] = {
    [FWY_SLOT_REPLACE] = &gpu_replace,
    [FWY_SLOT_TOKENIZE] = &gpu_tokenize,
    [FWY_SLOT_DECOMPRESS_TILES] = &gpu_decompress_tiles,
    [FWY_SLOT_ALIGN] = &gpu_align,
};

static gpu_backend *backend_of(ComputeBackend *table)
{
    return CONTAINER_OF(table, gpu_backend, table);
}

/* Comes before every use of the device. If it returns true, leave_device follows. */
static bool enter_device(gpu_backend *self, gpu_status *status)
{
    gpu_device *const device = self->shared.device;
    return !device->table->enter ||
           gpu_status_accept(status, device->table->enter(device, &status->device_reason),
                             &status->device_reason);
}

static void leave_device(gpu_backend *self)
{
    gpu_device *const device = self->shared.device;
    /* Freeing memory waits for every kernel on the device. */
    if (!gpu_scheduler_has_long_launches(&self->shared.scheduler))
        gpu_pool_trim(&self->shared.pool);
    if (device->table->leave)
        device->table->leave(device);
}

/* ---- Operations ----------------------------------------------------------------------------- */

static void run_in_slot(gpu_backend *self, gpu_job_slot *slot, const gpu_request *request)
{
    gpu_scheduler *const scheduler = &self->shared.scheduler;
    gpu_job **const gpu = &self->jobs[slot - scheduler->slots];
    if (!*gpu)
        *gpu = gpu_job_open(&self->shared, slot, request->progress->status);
    if (*gpu && gpu_run_tuned(*gpu, request) == FWY_JOB_NO_MEMORY &&
        gpu_scheduler_isolate(scheduler, slot, request->progress))
        gpu_run_tuned(*gpu, request);
}

static fwy_job_status run_job(gpu_backend *self, const gpu_operation *operation, const fwy_job *job,
                              fwy_job_result *result)
{
    gpu_status status = {.reason = &result->reason};
    gpu_progress progress = {self->host, job, &status};
    if (!enter_device(self, &status))
        return status.code;
    gpu_job_slot *const slot = gpu_scheduler_admit(&self->shared.scheduler, &progress);
    if (slot) {
        run_in_slot(self, slot, &(gpu_request){operation, &progress, result});
        gpu_scheduler_dismiss(&self->shared.scheduler, slot);
    }
    leave_device(self);
    return status.code;
}

#define DEFINE_SLOT(function, operation)                                      \
    static fwy_job_status function(ComputeBackend *table, const fwy_job *job, \
                                   fwy_job_result *result)                    \
    {                                                                         \
        return run_job(backend_of(table), &(operation), job, result);         \
    }

DEFINE_SLOT(replace, gpu_replace)
DEFINE_SLOT(tokenize, gpu_tokenize)
DEFINE_SLOT(decompress_tiles, gpu_decompress_tiles)
DEFINE_SLOT(align, gpu_align)
DEFINE_SLOT(copy, gpu_resident_copy)
DEFINE_SLOT(find_excerpts, gpu_excerpts)

/* ---- Resident buffers and retained memory --------------------------------------------------- */

static fwy_job_status allocate_resident(ComputeBackend *table, uint64_t size, uint64_t *handle,
                                        fwy_reason *reason)
{
    gpu_backend *const self = backend_of(table);
    gpu_status status = {.reason = reason};
    gpu_block_list resident = {0};
    if (enter_device(self, &status)) {
        gpu_table_cache_take_memory(&self->shared.tables, size, &resident, &status);
        leave_device(self);
    }
    *handle = (uintptr_t)resident.first;
    return status.code;
}

static fwy_job_status import(ComputeBackend *table, int descriptor, uint64_t size, bool is_writable,
                             uint64_t *handle, fwy_reason *reason)
{
    gpu_backend *const self = backend_of(table);
    gpu_status status = {.reason = reason};
    if (enter_device(self, &status)) {
        *handle =
            (uintptr_t)gpu_pool_import(&self->shared.pool, descriptor, size, is_writable, &status);
        leave_device(self);
    }
    return status.code;
}

static void free_resident(ComputeBackend *table, uint64_t handle)
{
    gpu_backend *const self = backend_of(table);
    gpu_block *const block = gpu_resident_block(handle);
    if (!block->is_imported) {
        gpu_pool_give_back(&self->shared.pool, &(gpu_block_list){block, block->size});
    } else if (enter_device(self, &(gpu_status){.reason = &(fwy_reason){.message = ""}})) {
        gpu_pool_drop_import(&self->shared.pool, block);
        leave_device(self);
    }
}

/* It cannot fail, so it goes on even if the device cannot be entered. */
static void forget(ComputeBackend *table, uint64_t identity)
{
    gpu_backend *const self = backend_of(table);
    const bool has_entered =
        enter_device(self, &(gpu_status){.reason = &(fwy_reason){.message = ""}});
    gpu_table_cache_forget(&self->shared.tables, identity);
    gpu_pins_forget(&self->shared.pins, identity);
    if (has_entered)
        leave_device(self);
}

static const void *extension(ComputeBackend *table, const char *name, uint32_t revision)
{
    static const fwy_retain_table retain = {forget};
    static const fwy_resident_table resident = {allocate_resident, free_resident, copy};
    static const fwy_excerpt_table excerpts = {find_excerpts};
    gpu_backend *const self = backend_of(table);
    gpu_device *const device = self->shared.device;
    if (strcmp(name, FWY_RETAIN_TABLE) == 0 && revision == FWY_RETAIN_REVISION)
        return &retain;
    if (strcmp(name, FWY_RESIDENT_TABLE) == 0 && revision == FWY_RESIDENT_REVISION)
        return &resident;
    if (strcmp(name, FWY_EXCERPT_TABLE) == 0 && revision == FWY_EXCERPT_REVISION)
        return &excerpts;
    if (strcmp(name, FWY_IMPORT_TABLE) == 0 && revision == FWY_IMPORT_REVISION &&
        device->table->identify && device->table->identify(device, &self->import.uuid))
        return &self->import;
    return NULL;
}

/* ---- From probe to release ------------------------------------------------------------------ */

static fwy_job_status describe(ComputeBackend *table, fwy_device_info *info, fwy_reason *reason)
{
    gpu_backend *const self = backend_of(table);
    gpu_status status = {.reason = reason};
    if (!enter_device(self, &status))
        return status.code;
    fwy_device_info ours = self->shared.device->info;
    ours.struct_size = info->struct_size;
    ours.flags = FWY_BACKEND_CONCURRENT;
    ours.free_memory = gpu_pool_available(&self->shared.pool, true, &status) +
                       gpu_table_cache_evictable_bytes(&self->shared.tables);
    for (size_t slot = 0; slot < FWY_MAX_SLOTS && operations[slot]; slot++)
        ours.variants[slot] = operations[slot]->variants;
    memcpy(info, &ours, min_u64(sizeof ours, info->struct_size));
    leave_device(self);
    return status.code;
}

static void close_device(gpu_device *device)
{
    device->table->close(device);
    free(device);
}

static void release(ComputeBackend *table)
{
    gpu_backend *const self = backend_of(table);
    gpu_shared *const shared = &self->shared;
    const bool has_entered =
        enter_device(self, &(gpu_status){.reason = &(fwy_reason){.message = ""}});
    for (size_t index = 0; index < GPU_MAX_JOBS; index++) {
        if (self->jobs[index])
            gpu_job_close(self->jobs[index]);
    }
    gpu_programs_close(&shared->programs);
    gpu_table_cache_close(&shared->tables);
    gpu_pool_close(&shared->pool);
    gpu_pins_close(&shared->pins);
    if (has_entered)
        leave_device(self);
    close_device(shared->device);
    free(self);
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
        return job_fail(reason, FWY_JOB_BAD_INPUT, "%s must be a whole number, not '%s'", key,
                        text);
    return FWY_JOB_OK;
}

/* Returns NULL after an error. */
static gpu_device *open_device(const device_table *table, device_start_fn *start,
                               const fwy_host *host, gpu_status *status)
{
    gpu_device *const device = gpu_status_calloc(status, table->device_size);
    if (!device)
        return NULL;
    device->table = table;
    status->code = start(device, host, status->reason);
    if (gpu_status_ok(status))
        return device;
    close_device(device);
    return NULL;
}

static void share_device(gpu_shared *shared, gpu_device *device, const fwy_host *host,
                         uint64_t max_vram)
{
    const uint64_t vram = min_u64(max_vram ? max_vram : UINT64_MAX, device->info.total_memory);
    const uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    *shared = (gpu_shared){
        .device = device,
        .pool = {device, vram, PTHREAD_MUTEX_INITIALIZER},
        .tables = {&shared->pool, GPU_MONITOR_INITIALIZER},
        .pins = {device, ram / PINNED_SHARE, PTHREAD_MUTEX_INITIALIZER},
        .programs = {host, device, GPU_MONITOR_INITIALIZER},
        .tuning = {host, device, PTHREAD_MUTEX_INITIALIZER},
        .scheduler = {device->has_priorities, GPU_MONITOR_INITIALIZER},
    };
}

fwy_job_status gpu_backend_open(const device_table *table, device_start_fn *start,
                                const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    uint64_t max_vram = 0;
    DEVICE_TRY(gpu_number_setting(host, "max_vram", &max_vram, reason));
    gpu_status status = {.reason = reason};
    gpu_backend *const self = gpu_status_calloc(&status, sizeof *self);
    gpu_device *const device = self ? open_device(table, start, host, &status) : NULL;
    if (!device) {
        free(self);
        return status.code;
    }
    self->table = (ComputeBackend){
        .struct_size = sizeof(ComputeBackend),
        .name = table->name,
        .info = describe,
        .replace = replace,
        .tokenize = tokenize,
        .decompress_tiles = decompress_tiles,
        .align = align,
        .release = release,
        .extension = extension,
    };
    self->host = host;
    self->import.import = import;
    share_device(&self->shared, device, host, max_vram);

    /* A device that cannot make one job's queues is of no use, so the probe finds that out. */
    if (enter_device(self, &status)) {
        self->jobs[0] = gpu_job_open(&self->shared, self->shared.scheduler.slots, &status);
        leave_device(self);
    }
    if (gpu_status_ok(&status))
        *backend = &self->table;
    else
        release(&self->table);
    return status.code;
}
