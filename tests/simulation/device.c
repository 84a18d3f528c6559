#include "device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "answers.h"

/* The ABI asks for 20 ms at most. */
#define POLL_INTERVAL (10 * MILLISECOND)
#define LONGEST_COMPILE (500 * MILLISECOND)
#define COPY_SPEED (10 * GIB)

#define LASTING_ODDS 20
#define MOST_JOBS 192
#define SCRIBBLE_SIZE 256

/* No self-test is larger. */
#define LARGEST_SELF_TEST (128 * KIB)

/* Stands for a slot in a job that copies. */
#define SLOT_COPY ((fwy_slot)(FWY_MAX_SLOTS - 1))

typedef struct resident_block {
    struct resident_block *next;
    uint64_t handle;
    uint64_t size;
    uint8_t data[];
} resident_block;

/* What a job is using. It is not on the job's stack, since it outlasts a killed worker's threads.
 */
typedef struct job_claims {
    bool is_running;
    uint64_t residents[2];
    uint64_t identities[FWY_JOB_MAX_INPUTS + FWY_JOB_MAX_OUTPUTS];
    uint8_t *outputs[FWY_JOB_MAX_OUTPUTS];
    uint64_t output_sizes[FWY_JOB_MAX_OUTPUTS];
} job_claims;

typedef struct stand_in {
    ComputeBackend table;
    const fwy_host *host;
    const device_model *model;
    device_history *history;
    ComputeBackend *reference;
    machine_driver driver;
    uint32_t calls_inside;
    bool has_failed;
    bool is_full; /* for good, as if another process had taken its memory */
    uint64_t busy_until;
    resident_block *blocks;
    uint64_t last_handle;
    job_claims jobs[MOST_JOBS];
} stand_in;

static uint32_t open_count;

uint32_t device_open_count(void)
{
    return open_count;
}

/* ---- Faults --------------------------------------------------------------------------------- */

static bool suffers(const device_model *model, mishap kind)
{
    return model->is_faulty && mishap_strikes(kind);
}

/* Only a worker can be got over these. */
static void risk_crash_or_hang(const device_model *model)
{
    machine_step();
    if (model->is_isolated && suffers(model, MISHAP_CRASH))
        machine_crash();
    if (model->is_isolated && suffers(model, MISHAP_HANG))
        fiber_sleep(FWY_FOREVER);
}

static fwy_job_status risk_refusal(stand_in *self, fwy_reason *reason)
{
    const device_model *const model = self->model;
    static const fwy_job_status refusals[] = {FWY_JOB_DECLINED, FWY_JOB_BAD_INPUT,
                                              FWY_JOB_CANCELLED};
    COPY_TEXT(reason->message, "a simulated fault");
    if (suffers(model, MISHAP_ERROR))
        return FWY_JOB_FAILED;
    if (self->is_full || suffers(model, MISHAP_DEVICE_FULL)) {
        self->is_full |= draw_one_in(LASTING_ODDS);
        return FWY_JOB_NO_MEMORY;
    }
    return suffers(model, MISHAP_REFUSAL) ? refusals[draw_below(COUNT_OF(refusals))] : FWY_JOB_OK;
}

/* ---- Every call ----------------------------------------------------------------------------- */

static stand_in *enter(ComputeBackend *table)
{
    stand_in *const self = CONTAINER_OF(table, stand_in, table);
    ENSURE(self->model->is_concurrent || self->calls_inside == 0,
           "a plugin that is not concurrent has two calls at once");
    ENSURE(self->model->is_concurrent || !self->has_failed, "a plugin is called after it failed");
    self->calls_inside++;
    risk_crash_or_hang(self->model);
    return self;
}

static fwy_job_status leave(stand_in *self, fwy_job_status status)
{
    self->has_failed |= status == FWY_JOB_FAILED;
    self->calls_inside--;
    return status;
}

/* ---- What the device holds ------------------------------------------------------------------ */

static resident_block **find_block(stand_in *self, uint64_t handle)
{
    resident_block **link = &self->blocks;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    ENSURE(*link, "resident buffer %" PRIu64 " is used after it was freed", handle);
    return link;
}

static fwy_job_status allocate(ComputeBackend *table, uint64_t size, uint64_t *handle,
                               fwy_reason *reason)
{
    stand_in *const self = enter(table);
    fiber_sleep(self->model->latency);
    const fwy_job_status status = risk_refusal(self, reason);
    if (status == FWY_JOB_OK) {
        resident_block *const block = heap_allocate(sizeof *block + size);
        *block = (resident_block){self->blocks, *handle = ++self->last_handle, size};
        self->blocks = block;
        self->history->resident_buffers++;
        trace("allocates buffer %" PRIu64, *handle);
    }
    return leave(self, status);
}

static void free_block(ComputeBackend *table, uint64_t handle)
{
    stand_in *const self = enter(table);
    trace("frees buffer %" PRIu64, handle);
    for (const job_claims *job = self->jobs; job < self->jobs + MOST_JOBS; job++)
        ENSURE(!job->is_running || (job->residents[0] != handle && job->residents[1] != handle),
               "a resident buffer is freed under a running job");
    resident_block **const link = find_block(self, handle);
    resident_block *const freed = *link;
    *link = freed->next;
    free(freed);
    self->history->resident_buffers--;
    leave(self, FWY_JOB_OK);
}

static void forget(ComputeBackend *table, uint64_t identity)
{
    stand_in *const self = enter(table);
    for (const job_claims *job = self->jobs; job < self->jobs + MOST_JOBS; job++)
        for (size_t i = 0; job->is_running && i < COUNT_OF(job->identities); i++)
            ENSURE(job->identities[i] != identity, "memory is forgotten under a running job");
    const fwy_retain_table *const retain =
        self->reference->extension(self->reference, FWY_RETAIN_TABLE, FWY_RETAIN_REVISION);
    retain->forget(self->reference, identity);
    leave(self, FWY_JOB_OK);
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

/* Checks that the job can use a span, and points a resident one at `exposed`. */
static void reach(stand_in *self, fwy_span *span, bool is_output, fwy_memory *exposed)
{
    if (span->buffer->resident) {
        resident_block *const block = *find_block(self, span->buffer->resident);
        *exposed = (fwy_memory){block->data, block->size};
        span->buffer = exposed;
    } else if (self->model->is_isolated && span->length > 0) {
        ENSURE(files_are_mapped(fwy_span_data(span), span->length, is_output),
               "a job's %s is not mapped for it", is_output ? "output" : "input");
    }
    ENSURE(span->offset + span->length <= span->buffer->size, "a span overruns its buffer");
}

static void reach_all(stand_in *self, const fwy_job *job, job_copy *on_host, fwy_memory exposed[2])
{
    job_copy_init(on_host, job);
    for (uint32_t i = 0; i < job->input_count; i++)
        reach(self, &on_host->inputs[i], false, &exposed[0]);
    for (uint32_t i = 0; i < job->output_count; i++)
        reach(self, &on_host->outputs[i], true, &exposed[1]);
}

static job_claims *claim(stand_in *self, const fwy_job *job)
{
    job_claims *claims = self->jobs;
    while (claims->is_running)
        ENSURE(++claims < self->jobs + MOST_JOBS, "too many jobs at once");
    *claims =
        (job_claims){true, {job->inputs[0].buffer->resident, job->outputs[0].buffer->resident}};
    job_copy on_host;
    fwy_memory exposed[2];
    reach_all(self, job, &on_host, exposed);
    for (uint32_t i = 0; i < job->input_count; i++)
        claims->identities[i] = job->inputs[i].buffer->identity;
    for (uint32_t i = 0; i < job->output_count; i++) {
        claims->identities[job->input_count + i] = job->outputs[i].buffer->identity;
        claims->outputs[i] = fwy_span_data(&on_host.outputs[i]);
        claims->output_sizes[i] = job->outputs[i].length;
    }
    return claims;
}

/* A job's outputs are its own until it returns, so the host must not mind this. */
static void scribble(const job_claims *claims)
{
    for (size_t i = 0; i < FWY_JOB_MAX_OUTPUTS; i++) {
        const uint64_t size = min_u64(claims->output_sizes[i], SCRIBBLE_SIZE);
        if (size == 0)
            continue;
        memset(claims->outputs[i], '!', size);
        memset(claims->outputs[i] + claims->output_sizes[i] - size, '!', size);
    }
}

/* Jobs have the device in order of arrival, and only their latencies overlap. Returns false if the
 * job is cancelled first. */
static bool spend_time(stand_in *self, const fwy_job *job, uint64_t speed)
{
    const uint64_t start = fiber_time();
    const uint64_t duration = job->inputs[0].length * SECOND / speed;
    self->busy_until = max_u64(self->busy_until, start) + duration;
    const uint64_t end = self->busy_until + self->model->latency;
    while (fiber_time() < end) {
        self->host->progress(job, fiber_time() - start, end - start);
        if (self->host->cancelled(job)) {
            self->busy_until -= min_u64(duration, end - min_u64(end, fiber_time()));
            return false;
        }
        fiber_sleep(min_u64(POLL_INTERVAL, end - min_u64(end, fiber_time())));
    }
    return true;
}

static fwy_job_status compute(stand_in *self, fwy_slot slot, const fwy_job *job,
                              fwy_job_result *result)
{
    const device_model *const model = self->model;
    if (slot == SLOT_COPY) {
        result->consumed = result->produced[0] = job->inputs[0].length;
        memcpy(fwy_span_data(&job->outputs[0]), fwy_span_data(&job->inputs[0]), result->consumed);
        return FWY_JOB_OK;
    }
    const bool stops_early = model->stops_early && draw_one_in(3);
    const fwy_job_status status =
        (stops_early ? answer_part : answer_whole)(self->reference, slot, job, result);
    if (model->may_lie && draw_one_in(chance.odds[MISHAP_LIE]) &&
        answer_falsify(slot, job, result)) {
        mishap_count(MISHAP_LIE);
        self->history->has_lied = true;
    }
    if (job->inputs[0].length > LARGEST_SELF_TEST) {
        self->history->bytes_done += result->consumed;
        if (job->inputs[0].offset > 0 && job->outputs[0].offset == 0)
            self->history->bytes_staged += result->produced[0];
        self->history->last_job_at = fiber_time();
        if (!self->history->first_job_at)
            self->history->first_job_at = fiber_time();
    }
    return status;
}

/* It reads and writes at the last moment, to catch a host that reuses memory too soon. */
static fwy_job_status work(stand_in *self, fwy_slot slot, const fwy_job *job,
                           const job_claims *claims, fwy_job_result *result)
{
    const device_model *const model = self->model;
    scribble(claims);
    if (slot != SLOT_COPY && model->memory > 0 && job->inputs[0].length > model->memory)
        return FWY_JOB_NO_MEMORY;
    if (model->is_isolated && suffers(model, MISHAP_COMPILING)) {
        self->host->preparing(job, true);
        fiber_sleep(draw_below(LONGEST_COMPILE));
        self->host->preparing(job, false);
    }
    const bool is_wanted = spend_time(self, job, slot == SLOT_COPY ? COPY_SPEED : model->speed);

    job_copy on_host;
    fwy_memory exposed[2];
    reach_all(self, job, &on_host, exposed);
    scribble(claims);
    const fwy_job_status status =
        is_wanted ? risk_refusal(self, &result->reason) : FWY_JOB_CANCELLED;
    return status == FWY_JOB_OK ? compute(self, slot, &on_host.job, result) : status;
}

static fwy_job_status run_job(ComputeBackend *table, fwy_slot slot, const fwy_job *job,
                              fwy_job_result *result)
{
    job_claims *const claims = claim(CONTAINER_OF(table, stand_in, table), job);
    trace("begins a job: slot %d, variant %u, %" PRIu64 " bytes at %" PRIu64 ", room %" PRIu64,
          (int)slot, job->variant, job->inputs[0].length, job->inputs[0].offset,
          job->outputs[0].length);
    stand_in *const self = enter(table);
    const fwy_job_status status = work(self, slot, job, claims, result);
    if (status == FWY_JOB_OK && suffers(self->model, MISHAP_IMPOSSIBLE))
        answer_spoil(slot, job, result);
    trace("ends a job: status %d, consumed %" PRIu64 ", produced %" PRIu64, (int)status,
          result->consumed, result->produced[0]);
    claims->is_running = false;
    return leave(self, status);
}

#define DEFINE_SLOT(name, slot)                                                                   \
    static fwy_job_status name(ComputeBackend *table, const fwy_job *job, fwy_job_result *result) \
    {                                                                                             \
        return run_job(table, slot, job, result);                                                 \
    }

DEFINE_SLOT(replace, FWY_SLOT_REPLACE)
DEFINE_SLOT(tokenize, FWY_SLOT_TOKENIZE)
DEFINE_SLOT(decompress_tiles, FWY_SLOT_DECOMPRESS_TILES)
DEFINE_SLOT(align, FWY_SLOT_ALIGN)
DEFINE_SLOT(copy, SLOT_COPY)

/* ---- From probe to release ------------------------------------------------------------------ */

static const void *extension(ComputeBackend *table, const char *name, uint32_t revision)
{
    static const fwy_retain_table retain = {forget};
    static const fwy_resident_table resident = {allocate, free_block, copy};
    (void)revision;
    if (strcmp(name, FWY_RETAIN_TABLE) == 0)
        return &retain;
    const bool has_resident = CONTAINER_OF(table, stand_in, table)->model->has_resident;
    return has_resident && strcmp(name, FWY_RESIDENT_TABLE) == 0 ? &resident : NULL;
}

static fwy_job_status describe(ComputeBackend *table, fwy_device_info *info, fwy_reason *reason)
{
    stand_in *const self = enter(table);
    self->reference->info(self->reference, info, reason);
    snprintf(info->device, sizeof info->device, "stand-in %u", self->model->card);
    info->flags = self->model->is_concurrent ? FWY_BACKEND_CONCURRENT : 0;
    for (size_t slot = 0; slot < FWY_MAX_SLOTS; slot++)
        info->variants[slot] &= ~self->model->lacked_variants;
    info->total_memory = info->free_memory = self->model->memory;
    return leave(self, suffers(self->model, MISHAP_ERROR) ? FWY_JOB_FAILED : FWY_JOB_OK);
}

static void go_on_writing(machine_driver *driver)
{
    const stand_in *const self = CONTAINER_OF(driver, stand_in, driver);
    for (const job_claims *job = self->jobs; job < self->jobs + MOST_JOBS; job++)
        if (job->is_running)
            scribble(job);
}

static void shut_down(machine_driver *driver)
{
    const stand_in *const self = CONTAINER_OF(driver, stand_in, driver);
    for (const resident_block *block = self->blocks; block; block = block->next)
        self->history->resident_buffers--;
    self->reference->release(self->reference);
    open_count--;
}

static void release(ComputeBackend *table)
{
    stand_in *const self = CONTAINER_OF(table, stand_in, table);
    ENSURE(self->calls_inside == 0, "a plugin is released during a call");
    risk_crash_or_hang(self->model);
    machine_set_driver(NULL);
    shut_down(&self->driver);
    for (resident_block *next, *block = self->blocks; block; block = next) {
        next = block->next;
        free(block);
    }
    free(self);
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    device_model *const model = plan_find_model(host->setting(host, "option.model"));
    const char *const device = host->setting(host, "device");
    const size_t index = device ? strtoul(device, NULL, 10) : 0;
    if (index >= model->count)
        return FWY_JOB_DECLINED;
    fiber_sleep(model->start_time);
    risk_crash_or_hang(model);
    if (suffers(model, MISHAP_ERROR)) {
        COPY_TEXT(reason->message, "a simulated fault");
        return FWY_JOB_FAILED;
    }

    stand_in *const self = heap_allocate(sizeof *self);
    *self = (stand_in){
        {sizeof self->table, "stand-in", describe, replace, tokenize, decompress_tiles, align,
         release, extension},
        host,
        model,
        &model->devices[index],
        answers_probe_reference(),
        {go_on_writing, shut_down},
    };
    open_count++;
    machine_set_driver(&self->driver);
    *backend = &self->table;
    return FWY_JOB_OK;
}

/* ---- Being found, whatever plugin is asked for ---------------------------------------------- */

static const fwy_plugin entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};

WRAP(fwy_status, settings_find_plugin,
     (const settings *self, const char *plugin, char *path, size_t path_size))
{
    answers_load_reference(self);
    copy_text(path, path_size, plugin);
    return FWY_OK;
}

WRAP(void *, dlopen, (const char *file, int flags))
{
    (void)file, (void)flags;
    return (void *)&entry;
}

WRAP(void *, dlsym, (void *library, const char *symbol))
{
    (void)symbol;
    return library;
}

WRAP(int, dlclose, (void *library))
{
    (void)library;
    return 0;
}
