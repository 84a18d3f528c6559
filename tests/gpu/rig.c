#include "rig.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct rig_params {
    rig_watch *watch;
    rig_driver *driver;
    void *context;
} rig_params;

static gpu_rig *rig_of(const fwy_host *host)
{
    return CONTAINER_OF(host, gpu_rig, host);
}

static void run_driver(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    (void)result;
    const rig_params *const params = job->params;
    params->driver(gpu, job, params->context);
}

const gpu_operation gpu_replace = {.run = run_driver};
const gpu_operation gpu_tokenize;
const gpu_operation gpu_decompress_tiles;
const gpu_operation gpu_align;

#define CLOCK_TICK 200

static atomic_uint_least64_t clock_now;

uint64_t __wrap_gpu_clock_microseconds(void);

/* The order is relaxed so that the clock hides no race from ThreadSanitizer. */
uint64_t __wrap_gpu_clock_microseconds(void)
{
    return atomic_fetch_add_explicit(&clock_now, CLOCK_TICK, memory_order_relaxed);
}

uint64_t rig_advance_clock(uint64_t microseconds)
{
    return atomic_fetch_add_explicit(&clock_now, microseconds, memory_order_relaxed) + microseconds;
}

static void print_log(const fwy_host *host, fwy_plugin_log_level level, const char *message)
{
    (void)host;
    if (level < FWY_PLUGIN_LOG_DEBUG)
        puts(message);
}

static const char *setting(const fwy_host *host, const char *key)
{
    if (strcmp(key, "max_vram") == 0)
        return rig_of(host)->max_vram;
    return strcmp(key, "device_type") == 0 ? "any" : NULL;
}

static void serial_for(const fwy_host *host, uint64_t count, fwy_loop_body *body, void *context)
{
    (void)host;
    for (uint64_t index = 0; index < count; index++)
        body(context, index, 0);
}

static rig_watch *watch_of(const fwy_job *job)
{
    return ((const rig_params *)job->params)->watch;
}

static void note_progress(const fwy_job *job, uint64_t done, uint64_t total)
{
    (void)done;
    rig_watch *const watch = watch_of(job);
    watch->stale_reports += total <= watch->total;
    watch->total = total;
    watch->reports++;
}

static bool is_cancelled(const fwy_job *job)
{
    return watch_of(job)->is_cancelled;
}

static void note_preparing(const fwy_job *job, bool is_preparing)
{
    watch_of(job)->is_preparing = is_preparing;
}

static void *duplicate(const void *data, size_t size)
{
    void *const copy = data ? malloc(size) : NULL;
    return copy ? memcpy(copy, data, size) : NULL;
}

static bool is_cached(const fwy_cache_key *key)
{
    return memmem(key->key, key->key_size, "CACHED", strlen("CACHED")) != NULL;
}

static void *load_entry(const fwy_host *host, const fwy_cache_key *key, size_t *size)
{
    const device_binary cached = rig_of(host)->cached;
    *size = cached.size;
    return is_cached(key) ? duplicate(cached.data, cached.size) : NULL;
}

static void store_entry(const fwy_host *host, const fwy_cache_key *key, const void *data,
                        size_t size)
{
    gpu_rig *const self = rig_of(host);
    if (!is_cached(key))
        return;
    free(self->cached.data);
    self->cached = (device_binary){duplicate(data, size), size};
    self->stores++;
}

fwy_job_status rig_start(gpu_rig *self, uint64_t max_vram)
{
    self->host = (fwy_host){
        .struct_size = sizeof(fwy_host),
        .threads = 1,
        .log = print_log,
        .setting = setting,
        .parallel_for = serial_for,
        .progress = note_progress,
        .cancelled = is_cancelled,
        .preparing = note_preparing,
        .cache_load = load_entry,
        .cache_store = store_entry,
    };
    snprintf(self->max_vram, sizeof self->max_vram, "%" PRIu64, max_vram);
    DEVICE_TRY(fwy_plugin_entry.probe(&self->host, &self->backend, &self->watch.result.reason));
    ComputeBackend *const backend = self->backend;
    self->shared = &CONTAINER_OF(backend, gpu_backend, table)->shared;
    self->resident = backend->extension(backend, FWY_RESIDENT_TABLE, FWY_RESIDENT_REVISION);
    self->retain = backend->extension(backend, FWY_RETAIN_TABLE, FWY_RETAIN_REVISION);
    return FWY_JOB_OK;
}

void rig_stop(gpu_rig *self)
{
    self->backend->release(self->backend);
}

static fwy_job_status call(gpu_rig *self, fwy_operation_fn *slot, rig_params params,
                           const fwy_span *input, const fwy_span *output)
{
    const fwy_job job = {.struct_size = sizeof job,
                         .params = &params,
                         .inputs = input,
                         .outputs = output,
                         .input_count = input != NULL,
                         .output_count = output != NULL,
                         .flags = self->job_flags};
    rig_watch *const watch = params.watch;
    watch->reports = watch->stale_reports = watch->total = 0;
    watch->result = (fwy_job_result){.struct_size = sizeof watch->result};
    return slot(self->backend, &job, &watch->result);
}

fwy_job_status rig_run_watched(gpu_rig *self, rig_watch *watch, rig_driver *driver, void *context,
                               const fwy_span *input, const fwy_span *output)
{
    return call(self, self->backend->replace, (rig_params){watch, driver, context}, input, output);
}

fwy_job_status rig_copy_watched(gpu_rig *self, rig_watch *watch, const fwy_span *source,
                                const fwy_span *target)
{
    return call(self, self->resident->copy, (rig_params){watch}, source, target);
}

fwy_job_status rig_run(gpu_rig *self, rig_driver *driver, void *context, const fwy_span *input,
                       const fwy_span *output)
{
    return rig_run_watched(self, &self->watch, driver, context, input, output);
}

fwy_job_status rig_copy(gpu_rig *self, const fwy_span *source, const fwy_span *target)
{
    return rig_copy_watched(self, &self->watch, source, target);
}
