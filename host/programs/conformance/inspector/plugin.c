/* The inspector's entry, and the calls that it passes on. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "programs/conformance/inspector/inspector.h"
#include "programs/conformance/inspector/usage.h"
#include "programs/conformance/slots.h"
#include "support/scoped.h"

static inspector *inspector_of(ComputeBackend *table)
{
    return CONTAINER_OF(table, inspector, table);
}

/* Returns the lock that it took, if it needed one. */
static pthread_mutex_t *take_turn(inspector *self)
{
    if (self->is_concurrent && !self->ledger->orders.judges)
        return NULL;
    pthread_mutex_lock(&self->turn);
    return &self->turn;
}

static void end_turn(pthread_mutex_t **turn)
{
    if (*turn)
        pthread_mutex_unlock(*turn);
}

/* Declares `self`, whose plugin may then be called until the function returns. */
#define ENTER(table)                             \
    inspector *const self = inspector_of(table); \
    __attribute__((unused)) SCOPED(end_turn) pthread_mutex_t *turn = take_turn(self)

#define DEFINE_SLOT(function, slot)                                           \
    static fwy_job_status function(ComputeBackend *table, const fwy_job *job, \
                                   fwy_job_result *result)                    \
    {                                                                         \
        ENTER(table);                                                         \
        return inspector_run(self, slot, job, result);                        \
    }

DEFINE_SLOT(replace, FWY_SLOT_REPLACE)
DEFINE_SLOT(tokenize, FWY_SLOT_TOKENIZE)
DEFINE_SLOT(decompress_tiles, FWY_SLOT_DECOMPRESS_TILES)
DEFINE_SLOT(align, FWY_SLOT_ALIGN)

static fwy_job_status describe(ComputeBackend *table, fwy_device_info *info, fwy_reason *reason)
{
    ENTER(table);
    const fwy_job_status status = self->slots.info(self->plugin, info, reason);
    for (fwy_slot slot = 0; slot < LEDGER_SLOTS; slot++)
        self->ledger->claimed[slot] = info->variants[slot] =
            backend_slot(&self->slots, slot) ? info->variants[slot] : 0;
    if (!self->is_concurrent && info->flags & FWY_BACKEND_CONCURRENT)
        self->is_concurrent = true;
    self->host.has_device = info->total_memory > 0;
    info->flags |= FWY_BACKEND_CONCURRENT;
    if (self->ledger->orders.measures_usage)
        usage_measure(info, self->ledger->usage);
    return status;
}

/* ---- The optional tables -------------------------------------------------------------------- */

static void forget(ComputeBackend *table, uint64_t identity)
{
    ENTER(table);
    if (self->retain)
        self->retain->forget(self->plugin, identity);
    if (self->reference_retain)
        self->reference_retain->forget(self->reference, identity);
}

static fwy_job_status allocate(ComputeBackend *table, uint64_t size, uint64_t *handle,
                               fwy_reason *reason)
{
    ENTER(table);
    return self->resident->allocate(self->plugin, size, handle, reason);
}

static void free_resident(ComputeBackend *table, uint64_t handle)
{
    ENTER(table);
    self->resident->free(self->plugin, handle);
}

static fwy_job_status copy(ComputeBackend *table, const fwy_job *job, fwy_job_result *result)
{
    ENTER(table);
    watched_job watched;
    watch_begin(&watched, &self->host, job);
    return self->resident->copy(self->plugin, &watched.job, result);
}

static const void *extension(ComputeBackend *table, const char *name, uint32_t revision)
{
    static const fwy_retain_table retain = {forget};
    static const fwy_resident_table resident = {allocate, free_resident, copy};
    if (strcmp(name, FWY_RETAIN_TABLE) == 0 && revision == FWY_RETAIN_REVISION)
        return &retain;
    if (strcmp(name, FWY_RESIDENT_TABLE) == 0 && revision == FWY_RESIDENT_REVISION)
        return inspector_of(table)->resident ? &resident : NULL;
    return NULL;
}

/* ---- From probe to release ------------------------------------------------------------------ */

static void release(ComputeBackend *table)
{
    inspector *const self = inspector_of(table);
    if (self->slots.release)
        self->slots.release(self->plugin);
    if (self->reference)
        self->reference->release(self->reference);
    if (self->ledger != MAP_FAILED)
        munmap(self->ledger, sizeof *self->ledger);
    if (self->ledger_file >= 0)
        close(self->ledger_file);
    free(self);
}

static fwy_job_status refuse(fwy_reason *reason, fwy_job_status status, const char *message)
{
    COPY_TEXT(reason->message, message);
    return status;
}

/* The suite has had the host start both files already, so their versions and tables are sound. */
static fwy_job_status start_plugin(inspector *self, const char *file, ComputeBackend **backend,
                                   fwy_reason *reason)
{
    void *const library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const fwy_plugin *const entry = library ? dlsym(library, FWY_PLUGIN_SYMBOL) : NULL;
    return entry ? entry->probe(&self->host.table, backend, reason)
                 : refuse(reason, FWY_JOB_FAILED, dlerror());
}

static const void *find_table(ComputeBackend *backend, const ComputeBackend *slots,
                              const char *name, uint32_t revision)
{
    return slots->extension ? slots->extension(backend, name, revision) : NULL;
}

static fwy_job_status start(inspector *self, const char *ledger_path, fwy_reason *reason)
{
    self->ledger_file = open(ledger_path, O_RDWR | O_CLOEXEC);
    self->ledger =
        mmap(NULL, sizeof *self->ledger, PROT_READ | PROT_WRITE, MAP_SHARED, self->ledger_file, 0);
    if (self->ledger == MAP_FAILED)
        return refuse(reason, FWY_JOB_FAILED, "cannot share memory with the suite through /proc");
    fwy_job_status status =
        start_plugin(self, self->ledger->reference_file, &self->reference, reason);
    if (status == FWY_JOB_OK)
        status = start_plugin(self, self->ledger->plugin_file, &self->plugin, reason);
    if (status != FWY_JOB_OK)
        return status;
    memcpy(&self->slots, self->plugin, min_u64(sizeof self->slots, self->plugin->struct_size));
    self->retain = find_table(self->plugin, &self->slots, FWY_RETAIN_TABLE, FWY_RETAIN_REVISION);
    self->resident =
        find_table(self->plugin, &self->slots, FWY_RESIDENT_TABLE, FWY_RESIDENT_REVISION);
    self->reference_retain =
        find_table(self->reference, self->reference, FWY_RETAIN_TABLE, FWY_RETAIN_REVISION);
    self->table.name = self->slots.name;
    self->ledger->inspector = &self->table;
    return FWY_JOB_OK;
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    const char *const ledger_path = host->setting(host, LEDGER_OPTION);
    if (!ledger_path)
        return refuse(reason, FWY_JOB_DECLINED, "this is a part of fallway check, not a backend");
    inspector *const self = malloc(sizeof *self);
    if (!self)
        return refuse(reason, FWY_JOB_FAILED, "out of memory");
    *self = (inspector){
        .table = {sizeof self->table, NULL, describe, replace, tokenize, decompress_tiles, align,
                  release, extension},
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .evidence_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    watching_host_init(&self->host, host);
    const fwy_job_status status = start(self, ledger_path, reason);
    if (status == FWY_JOB_OK)
        *backend = &self->table;
    else
        release(&self->table);
    return status;
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
