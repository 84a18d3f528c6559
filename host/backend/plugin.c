#include "backend/plugin.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "support/util.h"

struct plugin {
    plugin_services services;
    void *library;
    ComputeBackend *backend;
    ComputeBackend slots; /* a copy, in which those that an older plugin lacks are NULL */
    const fwy_retain_table *retain;
    const fwy_resident_table *resident;
    const fwy_import_table *import;
    const fwy_excerpt_table *excerpts;
};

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
    device_description *const found = &answer->description;
    found->device = (fwy_device_info){.struct_size = sizeof found->device};
    found->has_resident = self->resident != NULL;
    found->has_retain = self->retain != NULL;
    found->has_excerpts = self->excerpts != NULL;
    found->has_import = self->import != NULL;
    if (self->import)
        found->uuid = self->import->uuid;
    answer->status = self->slots.info(self->backend, &found->device, &answer->result.reason);
    if (answer->status != FWY_JOB_OK)
        answer->status = FWY_JOB_FAILED;
    for (int slot = 0; slot < FWY_MAX_SLOTS; slot++)
        if (!slot_function(self, (fwy_slot)slot))
            found->device.variants[slot] = 0;
}

static void run_job(const plugin *self, fwy_operation_fn *function, const request *asked,
                    job_watch *watch, reply *answer)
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

    job_watch *const outer = services_enter_job(&job);
    answer->status = watch->heartbeat->is_cancelled
                         ? FWY_JOB_CANCELLED
                         : function(self->backend, &job, &answer->result);
    services_leave_job(&job, outer);
    answer->time_preparing = watch->time_preparing;
}

void plugin_forget(plugin *self, uint64_t identity)
{
    if (self->retain)
        self->retain->forget(self->backend, identity);
}

void plugin_serve(plugin *self, const request *asked, job_watch *watch, reply *answer)
{
    for (uint32_t i = 0; i < asked->drop_count; i++) {
        if (asked->drops[i].resident)
            self->resident->free(self->backend, asked->drops[i].resident);
        else
            plugin_forget(self, asked->drops[i].identity);
    }

    reply_clear(answer);
    switch (asked->kind) {
    case REQUEST_JOB:
        run_job(self, slot_function(self, asked->slot), asked, watch, answer);
        break;
    case REQUEST_COPY:
        run_job(self, asked->variant == COPY_EXCERPTS ? self->excerpts->find : self->resident->copy,
                asked, watch, answer);
        break;
    case REQUEST_ALLOCATE:
        answer->status = self->resident->allocate(self->backend, asked->size, &answer->resident,
                                                  &answer->result.reason);
        break;
    case REQUEST_IMPORT:
        answer->status = self->import->import(self->backend, asked->descriptor, asked->size,
                                              asked->flags & FWY_MEMORY_WRITABLE, &answer->resident,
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

/* A library that the plugin needs may be a driver, which a machine is free to lack. The wrong file
 * is a bad setting. */
static const fwy_plugin *load(plugin *self, reply *answer)
{
    /* Never unloaded: drivers leave threads and exit handlers behind. */
    self->library = dlopen(self->services.setup.file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!self->library) {
        reply_refuse(answer, FWY_JOB_DECLINED, "cannot load the plugin: %s", dlerror());
        COPY_TEXT(answer->result.reason.remedy, "install the libraries that it needs");
        return NULL;
    }
    const fwy_plugin *const entry = dlsym(self->library, FWY_PLUGIN_SYMBOL);
    if (!entry) {
        reply_refuse(answer, FWY_JOB_BAD_INPUT, "not a Fallway plugin: no %s in %s",
                     FWY_PLUGIN_SYMBOL, self->services.setup.file);
        return NULL;
    }
    if (entry->abi_major != FWY_ABI_MAJOR) {
        reply_refuse(answer, FWY_JOB_BAD_INPUT,
                     "the plugin is built for ABI %u.%u, and this library has ABI %u.%u",
                     entry->abi_major, entry->abi_minor, FWY_ABI_MAJOR, FWY_ABI_MINOR);
        COPY_TEXT(answer->result.reason.remedy, "use a Fallway and a plugin of the same major ABI");
        return NULL;
    }
    return entry;
}

static const void *find_table(const plugin *self, const char *name, uint32_t revision)
{
    return self->slots.extension ? self->slots.extension(self->backend, name, revision) : NULL;
}

static void adopt_tables(plugin *self, reply *answer)
{
    if (self->backend)
        memcpy(&self->slots, self->backend,
               min_u64(sizeof self->slots, self->backend->struct_size));
    if (!self->slots.name || !self->slots.info || !self->slots.release) {
        reply_refuse(answer, FWY_JOB_BAD_INPUT, "its ComputeBackend lacks name, info or release");
        answer->description.was_probed = false;
        return;
    }
    self->retain = find_table(self, FWY_RETAIN_TABLE, FWY_RETAIN_REVISION);
    self->resident = find_table(self, FWY_RESIDENT_TABLE, FWY_RESIDENT_REVISION);
    if (self->resident) {
        self->import = find_table(self, FWY_IMPORT_TABLE, FWY_IMPORT_REVISION);
        self->excerpts = find_table(self, FWY_EXCERPT_TABLE, FWY_EXCERPT_REVISION);
    }
    describe(self, answer);
}

plugin *plugin_open(const plugin_setup *setup, reply *answer)
{
    reply_clear(answer);
    answer->description = (device_description){0};
    plugin *const self = calloc(1, sizeof *self);
    if (!self) {
        reply_refuse(answer, FWY_JOB_NO_MEMORY, "out of memory");
        return NULL;
    }
    services_init(&self->services, setup);

    const fwy_plugin *const entry = load(self, answer);
    if (entry) {
        self->services.probing = &answer->description;
        answer->status =
            entry->probe(&self->services.table, &self->backend, &answer->result.reason);
        self->services.probing = NULL;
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
