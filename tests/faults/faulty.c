/*
 * A real plugin that misbehaves to order. It pretends to be a device with memory of its own, and
 * has the reference plugin do the computing.
 *
 * option.ledger names the file of its orders. With option.fault instead, every job suffers that.
 * option.devices is how many devices there are, and option.speed how many bytes each does a second.
 */
#include <dlfcn.h>
#include <fallway/plugin/tiles.h>
#include <fallway/plugin/tokenize.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "common/job.h"
#include "ledger.h"
#include "support/util.h"

/* The probe, and the info call that follows it. */
#define CALLS_TO_START 2

typedef struct device_buffer {
    struct device_buffer *next;
    uint64_t size;
    uint8_t data[];
} device_buffer;

typedef struct faulty {
    ComputeBackend table;
    const fwy_host *host;
    ComputeBackend *reference;
    ledger *ledger;
    device_buffer *buffers;
    double speed; /* 0: as fast as the reference */
} faulty;

static faulty *faulty_of(ComputeBackend *table)
{
    return CONTAINER_OF(table, faulty, table);
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void die_of(int signal_number)
{
    /* No core file, and no report from a sanitizer. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Counts a call, and returns its fault unless that is beyond `worst`. It may not return. */
static fault begin_call(ledger *orders, fault worst)
{
    const uint64_t call = ++orders->calls;
    const uint64_t first = orders->first_call;
    const uint64_t period = orders->period;
    const fault planned = orders->fault;
    const bool is_due = call == first || (period && call > first && (call - first) % period == 0);
    if (!is_due || planned == FAULT_NONE || planned > worst)
        return FAULT_NONE;
    orders->last_fault_time = now();
    orders->faults++;
    if (planned == FAULT_SEGFAULT || planned == FAULT_ABORT || planned == FAULT_KILL)
        die_of(planned == FAULT_SEGFAULT ? SIGSEGV : planned == FAULT_ABORT ? SIGABRT : SIGKILL);
    if (planned == FAULT_EXIT)
        _exit(EXIT_SUCCESS);
    if (planned == FAULT_HANG)
        for (;;)
            pause();
    return planned;
}

static fwy_job_status status_of(fault suffered, fwy_reason *reason)
{
    static const fwy_job_status statuses[FAULT_COUNT] = {
        [FAULT_ERROR] = FWY_JOB_FAILED,      [FAULT_NO_MEMORY] = FWY_JOB_NO_MEMORY,
        [FAULT_DECLINE] = FWY_JOB_DECLINED,  [FAULT_REJECT] = FWY_JOB_BAD_INPUT,
        [FAULT_GIVE_UP] = FWY_JOB_CANCELLED, [FAULT_NONSENSE] = (fwy_job_status)-7,
    };
    return statuses[suffered] == FWY_JOB_OK
               ? FWY_JOB_OK
               : job_fail(reason, statuses[suffered], "ordered: %s", fault_names[suffered]);
}

/* ---- The pretended device ------------------------------------------------------------------- */

static bool has_room(const faulty *self, uint64_t size)
{
    return self->ledger->total_memory == 0 ||
           self->ledger->resident_bytes + size <= self->ledger->free_memory;
}

static fwy_job_status allocate(ComputeBackend *table, uint64_t size, uint64_t *handle,
                               fwy_reason *reason)
{
    faulty *const self = faulty_of(table);
    const fwy_job_status status = status_of(begin_call(self->ledger, FAULT_NONSENSE), reason);
    if (status != FWY_JOB_OK)
        return status;
    device_buffer *const buffer = has_room(self, size) ? malloc(sizeof *buffer + size) : NULL;
    if (!buffer)
        return job_fail(reason, FWY_JOB_NO_MEMORY, "the device is full");
    buffer->next = self->buffers;
    buffer->size = size;
    self->buffers = buffer;
    self->ledger->resident_bytes += size;
    *handle = (uintptr_t)buffer;
    return FWY_JOB_OK;
}

/* A handle that the host made up, or has freed, ends the test. */
static device_buffer **find_buffer(faulty *self, uint64_t handle)
{
    device_buffer **link = &self->buffers;
    while (*link && (uintptr_t)*link != handle)
        link = &(*link)->next;
    if (!*link)
        abort();
    return link;
}

static void destroy_buffer(faulty *self, device_buffer **link)
{
    device_buffer *const buffer = *link;
    *link = buffer->next;
    self->ledger->resident_bytes -= buffer->size;
    free(buffer);
}

static void free_buffer(ComputeBackend *table, uint64_t handle)
{
    faulty *const self = faulty_of(table);
    begin_call(self->ledger, FAULT_HANG);
    destroy_buffer(self, find_buffer(self, handle));
}

/* Makes a resident span one that the reference can use. Returns the device memory that it needs. */
static uint64_t expose(faulty *self, fwy_span *span, fwy_memory *memory)
{
    if (!span->buffer->resident)
        return span->length;
    device_buffer *const buffer = *find_buffer(self, span->buffer->resident);
    if (span->offset + span->length > buffer->size)
        abort();
    *memory = (fwy_memory){.data = buffer->data, .size = buffer->size};
    span->buffer = memory;
    return 0;
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void pace(uint64_t end)
{
    const struct timespec until = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void compile(const faulty *self, const fwy_job *job)
{
    self->host->preparing(job, true);
    while (!self->ledger->has_compiled)
        nap();
    self->host->preparing(job, false);
}

static fwy_job_status dawdle(const faulty *self, const fwy_job *job)
{
    const uint64_t start = now();
    const uint64_t total = self->ledger->slow_milliseconds * 1000000;
    for (uint64_t spent = 0; spent < total; spent = now() - start) {
        if (!job_continues(self->host, job, spent, total))
            return FWY_JOB_CANCELLED;
        nap();
    }
    return FWY_JOB_OK;
}

static void scribble(const fwy_job *job)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGSEGV, SIG_DFL);
    for (uint32_t i = 0; i < job->input_count; i++)
        if (!job->inputs[i].buffer->resident)
            memset(fwy_span_data(&job->inputs[i]), '!', job->inputs[i].length);
}

static void spoil(fault suffered, const fwy_job *job, fwy_job_result *result)
{
    uint32_t filled = 0;
    while (filled + 1 < job->output_count && result->produced[filled] == 0)
        filled++;
    uint8_t *const output = fwy_span_data(&job->outputs[filled]);
    if (suffered == FAULT_OVERCLAIM)
        result->produced[filled] = job->outputs[filled].length + 1;
    if (suffered == FAULT_BLAME && job->output_count > FWY_TILES_OUT_VERDICTS)
        memset(fwy_span_data(&job->outputs[FWY_TILES_OUT_VERDICTS]), FWY_VERDICT_DAMAGED, 1);
    if (suffered == FAULT_OVERRUN)
        output[job->outputs[filled].length] ^= 1;
    if (suffered == FAULT_WRONG && result->produced[filled] > 0) {
        output[0] ^= 1;
        output[result->produced[filled] - 1] ^= 2;
    }
}

static fwy_job_status copy_bytes(ComputeBackend *unused, const fwy_job *job, fwy_job_result *result)
{
    (void)unused;
    result->consumed = result->produced[0] = job->inputs[0].length;
    memcpy(fwy_span_data(&job->outputs[0]), fwy_span_data(&job->inputs[0]), result->consumed);
    return FWY_JOB_OK;
}

static fwy_job_status run(faulty *self, fwy_operation_fn *compute, const fwy_job *job,
                          fwy_job_result *result)
{
    self->ledger->jobs++;
    if (self->ledger->during_job)
        self->ledger->during_job();
    fault suffered = begin_call(self->ledger, FAULT_COUNT);
    /* These may rightly take nothing, so a stall would be a wrong answer and not a failure. */
    if (suffered == FAULT_STALL && compute == self->reference->tokenize &&
        (job->variant == FWY_TOKENIZE_SURVEY || job->variant == FWY_TOKENIZE_EDIT))
        suffered = FAULT_ERROR;
    if (suffered == FAULT_BUSY_HANG)
        for (;; nap())
            self->host->progress(job, 1, 2);
    if (suffered == FAULT_COMPILE)
        compile(self, job);
    fwy_job_status status =
        suffered == FAULT_SLOW ? dawdle(self, job) : status_of(suffered, &result->reason);
    if (status != FWY_JOB_OK || suffered == FAULT_STALL)
        return status;
    if (suffered == FAULT_SCRIBBLE)
        scribble(job);

    fwy_span inputs[FWY_JOB_MAX_INPUTS];
    fwy_span outputs[FWY_JOB_MAX_OUTPUTS];
    fwy_memory exposed[2];
    inputs[0] = job->inputs[0];
    outputs[0] = job->outputs[0];
    for (uint32_t i = 1; i < job->input_count; i++)
        inputs[i] = job->inputs[i];
    for (uint32_t i = 1; i < job->output_count; i++)
        outputs[i] = job->outputs[i];
    const uint64_t needed = expose(self, inputs, &exposed[0]) + expose(self, outputs, &exposed[1]);
    if (compute != copy_bytes && !has_room(self, needed))
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "the device is full");

    fwy_job on_host = *job;
    on_host.inputs = inputs;
    on_host.outputs = outputs;
    const uint64_t start = now();
    status = compute(self->reference, &on_host, result);
    if (self->speed > 0)
        pace(start + (uint64_t)((double)result->consumed / self->speed * 1e9));
    /* A copy that is as wrong as the job before it would put the answer right again. */
    if (compute != copy_bytes || suffered != FAULT_WRONG)
        spoil(suffered, &on_host, result);
    return status;
}

#define DEFINE_SLOT(name, compute)                                                                \
    static fwy_job_status name(ComputeBackend *table, const fwy_job *job, fwy_job_result *result) \
    {                                                                                             \
        faulty *const self = faulty_of(table);                                                    \
        return run(self, compute, job, result);                                                   \
    }

DEFINE_SLOT(replace, self->reference->replace)
DEFINE_SLOT(tokenize, self->reference->tokenize)
DEFINE_SLOT(decompress_tiles, self->reference->decompress_tiles)
DEFINE_SLOT(align, self->reference->align)
DEFINE_SLOT(copy, copy_bytes)

/* ---- From probe to release ------------------------------------------------------------------ */

static void forget(ComputeBackend *table, uint64_t identity)
{
    faulty *const self = faulty_of(table);
    begin_call(self->ledger, FAULT_HANG);
    self->ledger->forgets++;
    const fwy_retain_table *const retain =
        self->reference->extension(self->reference, FWY_RETAIN_TABLE, FWY_RETAIN_REVISION);
    retain->forget(self->reference, identity);
}

static const void *extension(ComputeBackend *table, const char *name, uint32_t revision)
{
    static const fwy_retain_table retain = {forget};
    static const fwy_resident_table resident = {allocate, free_buffer, copy};
    if (strcmp(name, FWY_RETAIN_TABLE) == 0 && revision == FWY_RETAIN_REVISION)
        return &retain;
    const bool is_resident =
        strcmp(name, FWY_RESIDENT_TABLE) == 0 && revision == FWY_RESIDENT_REVISION;
    return is_resident && faulty_of(table)->ledger->total_memory > 0 ? &resident : NULL;
}

static fwy_job_status describe(ComputeBackend *table, fwy_device_info *info, fwy_reason *reason)
{
    const faulty *const self = faulty_of(table);
    self->reference->info(self->reference, info, reason);
    snprintf(info->device, sizeof info->device, "pretended device %u", self->ledger->model);
    info->flags = 0;
    info->total_memory = self->ledger->total_memory;
    info->free_memory = self->ledger->free_memory - self->ledger->resident_bytes;
    return status_of(begin_call(self->ledger, FAULT_NONSENSE), reason);
}

static void release(ComputeBackend *table)
{
    faulty *const self = faulty_of(table);
    self->host->log(self->host, FWY_PLUGIN_LOG_DEBUG, "releasing the device");
    self->host->log(self->host, FWY_PLUGIN_LOG_DEBUG, "goodbye from the plugin");
    begin_call(self->ledger, FAULT_HANG);
    while (self->buffers)
        destroy_buffer(self, &self->buffers);
    self->reference->release(self->reference);
    self->ledger->releases++;
    munmap(self->ledger, sizeof *self->ledger);
    free(self);
}

static ledger *open_ledger(const fwy_host *host, fwy_reason *reason)
{
    const char *const path = host->setting(host, "option.ledger");
    const char *const name = host->setting(host, "option.fault");
    fault named = FAULT_NONE;
    while (name && named < FAULT_COUNT && strcmp(name, fault_names[named]) != 0)
        named++;
    if (named == FAULT_COUNT) {
        job_fail(reason, FWY_JOB_BAD_INPUT, "there is no fault called %s", name);
        return NULL;
    }

    const int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    ledger *const opened = mmap(NULL, sizeof *opened, PROT_READ | PROT_WRITE,
                                path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    if (fd >= 0)
        close(fd);
    if (opened == MAP_FAILED) {
        job_fail(reason, FWY_JOB_BAD_INPUT, "cannot map the ledger");
        return NULL;
    }
    if (!path)
        *opened = (ledger){.fault = named, .first_call = CALLS_TO_START + 1, .period = 1};
    return opened;
}

static fwy_job_status probe_reference(const fwy_host *host, ComputeBackend **backend,
                                      fwy_reason *reason)
{
    static const char anchor;
    Dl_info here;
    dladdr(&anchor, &here);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/../fallway/reference.so",
             (int)(strrchr(here.dli_fname, '/') - here.dli_fname), here.dli_fname);
    void *const library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return job_fail(reason, FWY_JOB_DECLINED, "%s", dlerror());
    const fwy_plugin *const entry = dlsym(library, FWY_PLUGIN_SYMBOL);
    dlclose(library);
    return entry->probe(host, backend, reason);
}

static double number_setting(const fwy_host *host, const char *key)
{
    const char *const text = host->setting(host, key);
    return text ? strtod(text, NULL) : 0;
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    const double speed = number_setting(host, "option.speed");
    const double devices = number_setting(host, "option.devices");
    const bool has_device = number_setting(host, "device") < (devices > 0 ? devices : 1);
    ledger *const orders = open_ledger(host, reason);
    if (!orders)
        return FWY_JOB_BAD_INPUT;
    if (!has_device) {
        munmap(orders, sizeof *orders);
        return job_fail(reason, FWY_JOB_DECLINED, "there is no such device");
    }
    orders->probes++;
    orders->pid = getpid();
    orders->resident_bytes = 0;
    host->log(host, FWY_PLUGIN_LOG_INFO, "hello from the plugin");

    while (orders->holds_probe)
        nap();
    const fault worst = orders->spares_probe ? FAULT_NONE : FAULT_NONSENSE;
    fwy_job_status status = status_of(begin_call(orders, worst), reason);
    faulty *const self = calloc(1, sizeof *self);
    if (status == FWY_JOB_OK)
        status = self ? probe_reference(host, &self->reference, reason) : FWY_JOB_NO_MEMORY;
    if (status != FWY_JOB_OK) {
        munmap(orders, sizeof *orders);
        free(self);
        return status;
    }
    self->table = (ComputeBackend){sizeof self->table, "faulty", describe, replace,  tokenize,
                                   decompress_tiles,   align,    release,  extension};
    self->host = host;
    self->ledger = orders;
    self->speed = speed;
    *backend = &self->table;
    return FWY_JOB_OK;
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
