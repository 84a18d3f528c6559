#include "common/cpu_backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "support/util.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* In nanoseconds: a second, and how long a job waits for tables before it asks whether to go on. */
#define ONE_SECOND 1000000000
#define WAIT_TIME 10000000

typedef struct cached_tables {
    struct cached_tables *next;
    uint64_t identity;
    uint64_t offset;
    const cpu_derivation *how;
    void *tables; /* NULL until a build has succeeded. */
    bool is_building;
} cached_tables;

static cpu_backend *cpu_backend_of(ComputeBackend *table)
{
    return CONTAINER_OF(table, cpu_backend, table);
}

/* With the lock held. Returns NULL if memory runs out. */
static cached_tables *find_or_add(cpu_backend *self, const fwy_span *prepared,
                                  const cpu_derivation *how)
{
    const uint64_t identity = prepared->buffer->identity;
    cached_tables *entry = self->cache;
    while (entry &&
           (entry->identity != identity || entry->offset != prepared->offset || entry->how != how))
        entry = entry->next;
    if (!entry && (entry = malloc(sizeof *entry))) {
        *entry = (cached_tables){self->cache, identity, prepared->offset, how};
        self->cache = entry;
    }
    return entry;
}

static void destroy_derived(cached_tables *entry)
{
    if (entry->tables)
        entry->how->destroy(entry->tables);
    free(entry);
}

typedef struct building_job {
    const fwy_host *host;
    const fwy_job *job;
    uint64_t reports;
} building_job;

/* None of the job itself is done yet, so it is the total that changes. */
static bool report_building(void *context)
{
    building_job *const self = context;
    return job_continues(self->host, self->job, 0, ++self->reports);
}

/* With the lock held. Returns false if the job is cancelled first. */
static bool wait_for_builder(cpu_backend *self, const cached_tables *entry,
                             build_progress *progress)
{
    bool goes_on = true;
    while (entry->is_building && goes_on) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_sec += (until.tv_nsec + WAIT_TIME) / ONE_SECOND;
        until.tv_nsec = (until.tv_nsec + WAIT_TIME) % ONE_SECOND;
        pthread_cond_clockwait(&self->build_ended, &self->lock, CLOCK_MONOTONIC, &until);
        /* The host may run the application's callbacks, which can take any time. */
        pthread_mutex_unlock(&self->lock);
        goes_on = build_continues(progress, BUILD_WORK_PER_REPORT);
        pthread_mutex_lock(&self->lock);
    }
    return goes_on;
}

void *cpu_derive(cpu_backend *self, const fwy_job *job, uint32_t input, const cpu_derivation *how,
                 fwy_job_status *failure)
{
    const fwy_span *const prepared = &job->inputs[input];
    build_progress progress = {report_building, &(building_job){self->host, job}};
    pthread_mutex_lock(&self->lock);
    cached_tables *const entry = find_or_add(self, prepared, how);
    const bool goes_on = entry && wait_for_builder(self, entry, &progress);
    void *tables = goes_on ? entry->tables : NULL;
    if (goes_on && !tables) {
        /* They are built outside the lock, so that jobs with other tables go on. */
        entry->is_building = true;
        pthread_mutex_unlock(&self->lock);
        tables = how->build(fwy_span_data(prepared), &progress);
        pthread_mutex_lock(&self->lock);
        entry->tables = tables;
        entry->is_building = false;
        pthread_cond_broadcast(&self->build_ended);
    }
    pthread_mutex_unlock(&self->lock);
    if (!tables)
        *failure = progress.is_cancelled ? FWY_JOB_CANCELLED : FWY_JOB_NO_MEMORY;
    return tables;
}

static void forget(ComputeBackend *table, uint64_t identity)
{
    cpu_backend *const self = cpu_backend_of(table);
    pthread_mutex_lock(&self->lock);
    for (cached_tables **link = &self->cache; *link;) {
        cached_tables *const entry = *link;
        if (entry->identity == identity) {
            *link = entry->next;
            destroy_derived(entry);
        } else {
            link = &entry->next;
        }
    }
    pthread_mutex_unlock(&self->lock);
}

static void describe_processor(fwy_device_info *info)
{
    COPY_TEXT(info->device, "CPU");
#ifdef __x86_64__
    unsigned leaves;
    unsigned vendor[4] = {0};
    __get_cpuid(0, &leaves, &vendor[0], &vendor[2], &vendor[1]);
    COPY_TEXT(info->vendor, (const char *)vendor);

    unsigned brand[13] = {0};
    for (unsigned part = 0; part < 3; part++) {
        unsigned *const words = &brand[(size_t)part * 4];
        __get_cpuid(0x80000002 + part, &words[0], &words[1], &words[2], &words[3]);
    }
    char *const name = (char *)brand + strspn((const char *)brand, " ");
    for (size_t length = strlen(name); length > 0 && name[length - 1] == ' '; length--)
        name[length - 1] = '\0';
    if (*name)
        COPY_TEXT(info->device, name);
#endif
}

static fwy_job_status describe(ComputeBackend *table, fwy_device_info *info, fwy_reason *reason)
{
    (void)reason;
    const cpu_plugin *const plugin = cpu_backend_of(table)->plugin;
    describe_processor(info);
    COPY_TEXT(info->api, plugin->api);
    COPY_TEXT(info->cpu_features, plugin->cpu_features);
    info->flags = FWY_BACKEND_CONCURRENT;
    for (size_t slot = 0; slot < FWY_MAX_SLOTS; slot++)
        info->variants[slot] = plugin->operations[slot] ? plugin->operations[slot]->variants : 0;
    return FWY_JOB_OK;
}

#define DEFINE_SLOT(function, slot)                                           \
    static fwy_job_status function(ComputeBackend *table, const fwy_job *job, \
                                   fwy_job_result *result)                    \
    {                                                                         \
        cpu_backend *const self = cpu_backend_of(table);                      \
        return self->plugin->operations[slot]->run(self, job, result);        \
    }

DEFINE_SLOT(replace, FWY_SLOT_REPLACE)
DEFINE_SLOT(tokenize, FWY_SLOT_TOKENIZE)
DEFINE_SLOT(decompress_tiles, FWY_SLOT_DECOMPRESS_TILES)
DEFINE_SLOT(align, FWY_SLOT_ALIGN)

static void release(ComputeBackend *table)
{
    cpu_backend *const self = cpu_backend_of(table);
    while (self->cache) {
        cached_tables *const entry = self->cache;
        self->cache = entry->next;
        destroy_derived(entry);
    }
    pthread_cond_destroy(&self->build_ended);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static const void *extension(ComputeBackend *table, const char *name, uint32_t revision)
{
    static const fwy_retain_table retain = {.forget = forget};
    (void)table;
    return strcmp(name, FWY_RETAIN_TABLE) == 0 && revision == FWY_RETAIN_REVISION ? &retain : NULL;
}

fwy_job_status cpu_backend_open(const cpu_plugin *plugin, const fwy_host *host,
                                ComputeBackend **backend, fwy_reason *reason)
{
    cpu_backend *const self = malloc(sizeof *self);
    if (!self)
        return job_fail(reason, FWY_JOB_NO_MEMORY, "out of memory");
    *self = (cpu_backend){
        .table =
            {
                .struct_size = sizeof(ComputeBackend),
                .name = plugin->name,
                .info = describe,
                .replace = replace,
                .tokenize = tokenize,
                .decompress_tiles = decompress_tiles,
                .align = align,
                .release = release,
                .extension = extension,
            },
        .host = host,
        .plugin = plugin,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .build_ended = PTHREAD_COND_INITIALIZER,
    };
    *backend = &self->table;
    return FWY_JOB_OK;
}
