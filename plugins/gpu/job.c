#include "gpu/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* All of these are microseconds. */
#define SHORT_LAUNCH 250 /* even a launch with little to do takes as long as its slowest thread */
#define LONGEST_QUEUE 8000
#define LONGEST_PAUSE 25000
/* A launch ends with idle compute units, so a job that is alone makes few. */
#define LONE_LAUNCH 20000
#define SHARED_LAUNCH 6000

/* ---- From beginning to end ------------------------------------------------------------------ */

gpu_job *gpu_job_open(gpu_shared *shared, gpu_job_slot *slot, gpu_status *status)
{
    gpu_job *const gpu = gpu_status_calloc(status, sizeof *gpu);
    if (!gpu)
        return NULL;
    gpu->shared = shared;
    gpu->slot = slot;
    gpu->transfers.engine =
        (gpu_copy_engine){.queues = &gpu->queues, .pins = &shared->pins, .choices = &gpu->choices};
    if (gpu_queues_open(&gpu->queues, shared->device, status))
        return gpu;
    gpu_job_close(gpu);
    return NULL;
}

void gpu_job_close(gpu_job *gpu)
{
    gpu_transfers_close(&gpu->transfers);
    gpu_queues_close(&gpu->queues);
    free(gpu);
}

static void begin_run(gpu_job *gpu, gpu_progress *progress, const gpu_choices *choices)
{
    gpu->progress = gpu->transfers.engine.progress = progress;
    gpu->status = gpu->queues.status = progress->status;
    gpu->status->code = FWY_JOB_OK;
    gpu->queues.compute = QUEUE_COMPUTE;
    gpu->choices = *choices;
    gpu->partial_sums = (gpu_ref){0};
    gpu->queued_time = gpu->launch_time = 0;
    gpu->has_failed_to_launch = false;
    gpu_progress_step(progress);
}

/* Memory goes back only when no queued work can use it, since another job may take it at once. */
static void end_run(gpu_job *gpu)
{
    gpu_transfers_finish(&gpu->transfers);
    gpu_pool_give_back(&gpu->shared->pool, &gpu->scratch);
    while (gpu->table_count > 0)
        gpu_table_cache_release(&gpu->shared->tables, gpu->tables[--gpu->table_count]);
}

fwy_job_status gpu_job_run(gpu_job *gpu, const gpu_request *request, const gpu_choices *choices)
{
    fwy_job_result *const result = request->result;
    *result = (fwy_job_result){.struct_size = result->struct_size};
    begin_run(gpu, request->progress, choices);
    request->operation->run(gpu, request->progress->job, result);
    end_run(gpu);
    return gpu->status->code;
}

const gpu_traits *gpu_device_traits(const gpu_job *gpu)
{
    return &gpu->shared->device->traits;
}

uint64_t gpu_tuned(gpu_job *gpu, const gpu_tunable *tunable)
{
    return gpu_choices_get(&gpu->choices, tunable);
}

/* ---- Errors and progress -------------------------------------------------------------------- */

bool gpu_ok(const gpu_job *gpu)
{
    return gpu_status_ok(gpu->status);
}

void gpu_fail(gpu_job *gpu, fwy_job_status status, const char *format, ...)
{
    fwy_reason reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.message, sizeof reason.message, format, arguments);
    va_end(arguments);
    GPU_STATUS_FAIL(gpu->status, status, "%s", reason.message);
}

const fwy_host *gpu_host(const gpu_job *gpu)
{
    return gpu->progress->host;
}

bool gpu_continues(gpu_job *gpu, uint64_t done, uint64_t total)
{
    gpu->progress->done = done;
    gpu->progress->total = total;
    return gpu_progress_step(gpu->progress);
}

bool gpu_build_continues(void *gpu)
{
    return gpu_progress_step(((gpu_job *)gpu)->progress);
}

/* ---- Memory --------------------------------------------------------------------------------- */

gpu_ref gpu_scratch(gpu_job *gpu, uint64_t size)
{
    return gpu_table_cache_take_memory(&gpu->shared->tables, size, &gpu->scratch, gpu->status);
}

gpu_ref gpu_scratch_from(gpu_job *gpu, const void *data, uint64_t size)
{
    const gpu_ref memory = gpu_scratch(gpu, size);
    gpu_write(gpu, memory, data, size);
    return memory;
}

uint64_t gpu_memory_left(gpu_job *gpu)
{
    gpu_shared *const shared = gpu->shared;
    const uint64_t available = gpu_pool_available(&shared->pool, false, gpu->status) +
                               gpu_table_cache_evictable_bytes(&shared->tables);
    return gpu_ok(gpu) ? gpu_pool_largest_request(&shared->pool, available) : 0;
}

void gpu_zero(gpu_job *gpu, gpu_ref target, uint64_t size)
{
    if (size > 0)
        (void)QUEUE_COMPUTE_CALL(&gpu->queues, zero, target, size);
}

void gpu_copy(gpu_job *gpu, gpu_ref target, gpu_ref source, uint64_t size)
{
    if (size > 0)
        (void)QUEUE_COMPUTE_CALL(&gpu->queues, copy, target, source, size);
}

void gpu_write(gpu_job *gpu, gpu_ref target, const void *data, uint64_t size)
{
    gpu_transfers_write(&gpu->transfers, target, data, size);
}

/* Finds the output buffer that holds `data`, if any, because it may be pinnable. */
static const fwy_memory *output_holding(const fwy_job *job, const void *data)
{
    for (uint32_t index = 0; index < job->output_count; index++) {
        const fwy_memory *const buffer = job->outputs[index].buffer;
        if (buffer->data && (uintptr_t)data - (uintptr_t)buffer->data < buffer->size)
            return buffer;
    }
    return NULL;
}

bool gpu_read(gpu_job *gpu, void *data, gpu_ref source, uint64_t size)
{
    gpu_transfers_read(&gpu->transfers, data, output_holding(gpu->progress->job, data), source,
                       size);
    if (!gpu_ok(gpu) && size > 0)
        memset(data, 0, size);
    return gpu_ok(gpu);
}

bool gpu_wait(gpu_job *gpu)
{
    return gpu_transfers_wait(&gpu->transfers);
}

/* ---- The main input and output -------------------------------------------------------------- */

gpu_bulk_span *gpu_open_input(gpu_job *gpu, const fwy_span *span)
{
    if (span->buffer->resident)
        return gpu_transfers_open_resident(&gpu->transfers, gpu_resident_memory(span),
                                           span->length);
    return gpu_transfers_open_upload(&gpu->transfers, gpu_scratch(gpu, span->length), span);
}

gpu_bulk_span *gpu_open_output(gpu_job *gpu, const fwy_span *span)
{
    if (span->buffer->resident)
        return gpu_transfers_open_resident(&gpu->transfers, gpu_resident_memory(span),
                                           span->length);
    return gpu_transfers_open_download(&gpu->transfers, span, gpu_scratch(gpu, span->length));
}

void gpu_await_input(gpu_bulk_span *in, uint64_t end)
{
    gpu_transfers_await(in, end);
}

void gpu_send_output(gpu_bulk_span *out, uint64_t end)
{
    gpu_transfers_send(out, end);
}

static void upload_span(gpu_job *gpu, gpu_ref target, const fwy_span *span)
{
    gpu_await_input(gpu_transfers_open_upload(&gpu->transfers, target, span), span->length);
}

static void copy_resident(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    const fwy_span *const source = &job->inputs[0];
    const fwy_span *const target = &job->outputs[0];
    if (!source->buffer->resident)
        upload_span(gpu, gpu_resident_memory(target), source);
    else if (!target->buffer->resident)
        gpu_send_output(
            gpu_transfers_open_download(&gpu->transfers, target, gpu_resident_memory(source)),
            target->length);
    else
        gpu_copy(gpu, gpu_resident_memory(target), gpu_resident_memory(source), source->length);
    result->consumed = result->produced[0] = source->length;
}

const gpu_operation gpu_resident_copy = {.run = copy_resident};

/* ---- Tables that outlive a job -------------------------------------------------------------- */

static bool is_prepared(const fwy_span *span)
{
    return span->buffer->flags & FWY_MEMORY_PREPARED;
}

const void *gpu_tables(gpu_job *gpu, const fwy_span *prepared, const gpu_table_builder *builder)
{
    if (gpu->table_count == GPU_MAX_JOB_TABLES)
        gpu_fail(gpu, FWY_JOB_FAILED, "a job asked for too many tables");
    if (!gpu_ok(gpu))
        return NULL;
    gpu_table_cache *const cache = &gpu->shared->tables;
    const gpu_table_key key = {is_prepared(prepared) ? prepared->buffer->identity : 0,
                               prepared->offset, prepared->length, builder};
    gpu_table_entry *const entry =
        gpu_table_cache_acquire(cache, key, builder->size, gpu->progress);
    if (!entry)
        return NULL;
    gpu->tables[gpu->table_count++] = entry;
    if (entry->is_built)
        return entry->tables;

    gpu->building = entry;
    builder->build(gpu, fwy_span_data(prepared), prepared->length, entry->tables);
    /* Other jobs' queues know nothing of this job's uploads, so those must be over first. */
    if (!gpu_wait(gpu))
        return NULL;
    gpu_table_cache_publish(cache, entry);
    return entry->tables;
}

gpu_ref gpu_table_memory(gpu_job *gpu, const void *data, uint64_t size)
{
    const gpu_ref memory = gpu_table_cache_take_memory(&gpu->shared->tables, size,
                                                       &gpu->building->blocks, gpu->status);
    gpu_write(gpu, memory, data, size);
    return memory;
}

static void build_copy(gpu_job *gpu, const void *prepared, uint64_t size, void *tables)
{
    *(gpu_ref *)tables = gpu_table_memory(gpu, prepared, size);
}

gpu_ref gpu_side_input(gpu_job *gpu, const fwy_span *span)
{
    static const gpu_table_builder plain_copy = {sizeof(gpu_ref), build_copy};
    if (is_prepared(span)) {
        const gpu_ref *const copy = gpu_tables(gpu, span, &plain_copy);
        return copy ? *copy : (gpu_ref){0};
    }
    const gpu_ref memory = gpu_scratch(gpu, span->length);
    upload_span(gpu, memory, span);
    return memory;
}

/* ---- Kernels -------------------------------------------------------------------------------- */

gpu_kernel *gpu_find_kernel(gpu_job *gpu, const gpu_program *program, const char *name)
{
    return gpu_programs_find_kernel(&gpu->shared->programs, program, name, gpu->progress);
}

static void yield(gpu_job *gpu, uint64_t launch_time, uint64_t pause)
{
    gpu->launch_time = launch_time;
    gpu_scheduler_yield(&gpu->shared->scheduler, gpu->slot, launch_time, pause);
}

void gpu_pace(gpu_job *gpu, uint64_t work, uint64_t speed)
{
    const gpu_device *const device = gpu->shared->device;
    const uint64_t time = max_u64(work / speed / device->traits.compute_units, SHORT_LAUNCH);
    const bool is_long = time >= GPU_LONG_LAUNCH;
    const bool was_long = gpu->launch_time >= GPU_LONG_LAUNCH;
    if ((is_long != was_long || gpu->queued_time + time > LONGEST_QUEUE) && gpu_wait(gpu)) {
        /* The compute queue is empty, so another can take its place. */
        gpu->queues.compute = is_long && device->has_priorities ? QUEUE_BACKGROUND : QUEUE_COMPUTE;
        yield(gpu, is_long ? time : SHORT_LAUNCH,
              min_u64(max_u64(gpu->queued_time, time), LONGEST_PAUSE));
        gpu->queued_time = 0;
    }
    gpu->queued_time += time;
}

uint64_t gpu_launch_work(const gpu_job *gpu, uint64_t speed)
{
    const bool is_shared = gpu_scheduler_has_had_company(&gpu->shared->scheduler, gpu->slot);
    return speed * gpu_device_traits(gpu)->compute_units *
           (is_shared ? SHARED_LAUNCH : LONE_LAUNCH);
}

void gpu_launch(gpu_job *gpu, gpu_kernel *kernel, gpu_grid grid, const gpu_argument *arguments,
                size_t count)
{
    if (!gpu_ok(gpu) || grid.groups == 0)
        return;
    if (gpu->launch_time == 0)
        yield(gpu, SHORT_LAUNCH, 0);
    gpu_kernel_launch(kernel, &gpu->queues, grid, arguments, count);
    gpu->has_failed_to_launch = !gpu_ok(gpu) && gpu->status->code != FWY_JOB_NO_MEMORY;
}
