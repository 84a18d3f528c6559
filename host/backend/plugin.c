#include "backend/plugin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/util.h"

struct plugin {
    fwy_host services;
    plugin_setup setup;
    void *library;
    ComputeBackend *backend;
    ComputeBackend slots; /* a copy, in which those that an older plugin lacks are NULL */
    const fwy_retain_table *retain;
    const fwy_resident_table *resident;
    description *probing; /* where to note the options asked for, until the probe ends */
};

static _Thread_local plugin_watch *served_here;

/* ---- Services ------------------------------------------------------------------------------- */

static plugin *plugin_of(const fwy_host *host)
{
    return CONTAINER_OF(host, plugin, services);
}

static void serve_log(const fwy_host *host, fwy_plugin_log_level level, const char *message)
{
    const plugin_setup *const setup = &plugin_of(host)->setup;
    log_message(setup->logger, (fwy_log_level)level, "%s: %s", setup->name, message);
}

static const char *serve_setting(const fwy_host *host, const char *key)
{
    const plugin *const self = plugin_of(host);
    if (self->probing && is_plugin_option(key)) {
        char *const options = self->probing->options;
        const size_t used = strlen(options);
        snprintf(options + used, sizeof self->probing->options - used, "%s ", key);
    }
    for (size_t i = 0; i < self->setup.setting_count; i++)
        if (strcasecmp(self->setup.settings[i].key, key) == 0)
            return self->setup.settings[i].value;
    return NULL;
}

static void serve_parallel_for(const fwy_host *host, uint64_t count, fwy_loop_body *body,
                               void *context)
{
    pool_waiter *const waiter =
        served_here && served_here->waiter.tick ? &served_here->waiter : NULL;
    pool_run(plugin_of(host)->setup.pool, count, body, context, waiter);
}

/* Only a change counts as a sign of life: a plugin that repeats itself is getting nowhere. */
static void serve_progress(const fwy_job *job, uint64_t done, uint64_t total)
{
    pulse *const signs = ((plugin_watch *)job->host_context)->pulse;
    if (signs->done == done && signs->total == total)
        return;
    atomic_store_explicit(&signs->done, done, memory_order_relaxed);
    atomic_store_explicit(&signs->total, total, memory_order_relaxed);
    atomic_store_explicit(&signs->has_beaten, true, memory_order_relaxed);
}

static bool serve_cancelled(const fwy_job *job)
{
    plugin_watch *const watch = job->host_context;
    if (watch->waiter.tick && watch == served_here)
        watch->waiter.tick(&watch->waiter);
    return watch->pulse->cancelled_serial == watch->serial;
}

static void serve_preparing(const fwy_job *job, bool is_preparing)
{
    plugin_watch *const watch = job->host_context;
    if (atomic_exchange(&watch->pulse->is_preparing, is_preparing) == is_preparing)
        return;
    watch->pulse->has_beaten = true;
    watch->time_preparing += is_preparing ? -clock_now() : clock_now();
}

static void *serve_cache_load(const fwy_host *host, const fwy_cache_key *key, size_t *size)
{
    return cache_load(&plugin_of(host)->setup.cache, key, size);
}

static void serve_cache_store(const fwy_host *host, const fwy_cache_key *key, const void *data,
                              size_t size)
{
    cache_store(&plugin_of(host)->setup.cache, key, data, size);
}

/* ---- Replies -------------------------------------------------------------------------------- */

static void reply_clear(reply *self)
{
    self->status = FWY_JOB_OK;
    self->resident = 0;
    self->time_preparing = 0;
    self->result = (fwy_job_result){.struct_size = sizeof self->result};
}

void reply_refuse(reply *self, fwy_job_status status, const char *format, ...)
{
    reply_clear(self);
    self->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->result.reason.message, sizeof self->result.reason.message, format, arguments);
    va_end(arguments);
}

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

void reply_distrust(reply *self, bool has_description)
{
    if ((unsigned)self->status > FWY_JOB_CANCELLED)
        reply_refuse(self, FWY_JOB_FAILED, "it returned the unknown status %d", (int)self->status);
    TERMINATE(self->result.reason.message);
    TERMINATE(self->result.reason.remedy);
    if (self->status != FWY_JOB_OK && !self->result.reason.message[0])
        COPY_TEXT(self->result.reason.message, "it gave no reason");
    if (!has_description)
        return;
    TERMINATE(self->description.options);
    TERMINATE(self->description.device.device);
    TERMINATE(self->description.device.vendor);
    TERMINATE(self->description.device.api);
    TERMINATE(self->description.device.driver_version);
    TERMINATE(self->description.device.cpu_features);
}

/* ---- Calls into the plugin ------------------------------------------------------------------ */

static fwy_operation_fn *slot_function(const plugin *self, fwy_slot slot)
{
    switch (slot) {
    case FWY_SLOT_REPLACE:
        return self->slots.replace;
    case FWY_SLOT_TOKENIZE:
        return self->slots.tokenize;
    case FWY_SLOT_DECOMPRESS_TILES:
        return self->slots.decompress_tiles;
    case FWY_SLOT_ALIGN:
        return self->slots.align;
    }
    return NULL;
}

static void describe(const plugin *self, reply *answer)
{
    description *const found = &answer->description;
    found->device = (fwy_device_info){.struct_size = sizeof found->device};
    found->has_resident = self->resident != NULL;
    found->has_retain = self->retain != NULL;
    answer->status = self->slots.info(self->backend, &found->device, &answer->result.reason);
    if (answer->status != FWY_JOB_OK)
        answer->status = FWY_JOB_FAILED;
    for (int slot = 0; slot < FWY_MAX_SLOTS; slot++)
        if (!slot_function(self, (fwy_slot)slot))
            found->device.variants[slot] = 0;
}

static void run_job(const plugin *self, fwy_operation_fn *function, const request *asked,
                    plugin_watch *watch, reply *answer)
{
    fwy_span spans[REQUEST_MAX_SPANS];
    for (uint32_t i = 0; i < asked->input_count + asked->output_count; i++)
        spans[i] =
            (fwy_span){&asked->spans[i].memory, asked->spans[i].offset, asked->spans[i].length};
    fwy_job job = {
        .struct_size = sizeof job,
        .variant = asked->variant,
        .params = asked->params,
        .params_size = asked->params_size,
        .is_last = asked->is_last,
        .inputs = spans,
        .outputs = spans + asked->input_count,
        .input_count = asked->input_count,
        .output_count = asked->output_count,
        .host_context = watch,
        .flags = asked->flags,
    };
    memcpy(job.state, asked->state, sizeof job.state);

    plugin_watch *const outer = served_here;
    served_here = watch;
    answer->status = function(self->backend, &job, &answer->result);
    served_here = outer;
    if (watch->pulse->is_preparing)
        serve_preparing(&job, false);
    answer->time_preparing = watch->time_preparing;
}

void plugin_serve(plugin *self, const request *asked, plugin_watch *watch, reply *answer)
{
    for (uint32_t i = 0; i < asked->drop_count; i++) {
        if (asked->drops[i].resident)
            self->resident->free(self->backend, asked->drops[i].resident);
        else if (self->retain)
            self->retain->forget(self->backend, asked->drops[i].identity);
    }

    reply_clear(answer);
    switch (asked->kind) {
    case REQUEST_JOB:
        run_job(self, slot_function(self, asked->slot), asked, watch, answer);
        break;
    case REQUEST_COPY:
        run_job(self, self->resident->copy, asked, watch, answer);
        break;
    case REQUEST_ALLOCATE:
        answer->status = self->resident->allocate(self->backend, asked->size, &answer->resident,
                                                  &answer->result.reason);
        break;
    case REQUEST_INFO:
        describe(self, answer);
        break;
    case REQUEST_NOTHING:
    case REQUEST_RELEASE:
        break;
    }
}

static const fwy_plugin *load(plugin *self, reply *answer)
{
    /* Never unloaded: drivers leave threads and exit handlers behind. */
    self->library = dlopen(self->setup.file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!self->library) {
        reply_refuse(answer, FWY_JOB_DECLINED, "cannot load the plugin: %s", dlerror());
        COPY_TEXT(answer->result.reason.remedy, "install the libraries that it needs");
        return NULL;
    }
    const fwy_plugin *const entry = dlsym(self->library, FWY_PLUGIN_SYMBOL);
    if (!entry) {
        reply_refuse(answer, FWY_JOB_DECLINED, "not a Fallway plugin: no %s in %s",
                     FWY_PLUGIN_SYMBOL, self->setup.file);
        return NULL;
    }
    if (entry->abi_major != FWY_ABI_MAJOR) {
        reply_refuse(answer, FWY_JOB_DECLINED,
                     "the plugin is built for ABI %u.%u, and this library has ABI %u.%u",
                     entry->abi_major, entry->abi_minor, FWY_ABI_MAJOR, FWY_ABI_MINOR);
        COPY_TEXT(answer->result.reason.remedy, "use a Fallway and a plugin of the same major ABI");
        return NULL;
    }
    return entry;
}

static void adopt_tables(plugin *self, reply *answer)
{
    if (self->backend)
        memcpy(&self->slots, self->backend,
               min_u64(sizeof self->slots, self->backend->struct_size));
    if (!self->slots.name || !self->slots.info || !self->slots.release) {
        reply_refuse(answer, FWY_JOB_DECLINED, "its ComputeBackend lacks name, info or release");
        answer->description.was_probed = false;
        return;
    }
    if (self->slots.extension) {
        self->retain = self->slots.extension(self->backend, FWY_RETAIN_TABLE, FWY_RETAIN_REVISION);
        self->resident =
            self->slots.extension(self->backend, FWY_RESIDENT_TABLE, FWY_RESIDENT_REVISION);
    }
    describe(self, answer);
}

plugin *plugin_open(const plugin_setup *setup, reply *answer)
{
    reply_clear(answer);
    answer->description = (description){0};
    plugin *const self = calloc(1, sizeof *self);
    if (!self) {
        reply_refuse(answer, FWY_JOB_NO_MEMORY, "out of memory");
        return NULL;
    }
    self->setup = *setup;
    self->services = (fwy_host){
        .struct_size = sizeof self->services,
        .abi_major = FWY_ABI_MAJOR,
        .abi_minor = FWY_ABI_MINOR,
        .threads = setup->pool->threads,
        .log = serve_log,
        .setting = serve_setting,
        .parallel_for = serve_parallel_for,
        .progress = serve_progress,
        .cancelled = serve_cancelled,
        .preparing = serve_preparing,
        .cache_load = serve_cache_load,
        .cache_store = serve_cache_store,
    };

    const fwy_plugin *const entry = load(self, answer);
    if (entry) {
        self->probing = &answer->description;
        answer->status = entry->probe(&self->services, &self->backend, &answer->result.reason);
        self->probing = NULL;
        answer->description.was_probed = true;
    }
    if (answer->status == FWY_JOB_OK)
        adopt_tables(self, answer);
    if (answer->status == FWY_JOB_OK)
        return self;
    plugin_close(self);
    return NULL;
}

void plugin_close(plugin *self)
{
    if (self->slots.release)
        self->slots.release(self->backend);
    if (self->library)
        dlclose(self->library);
    free(self);
}
