#include "gpu/programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CACHE_LAYOUT 1
#define MAX_GROUPS INT32_MAX

extern const gpu_source gpu_source_portable;

struct gpu_kernel {
    gpu_kernel *next;
    device_function function;
    char name[];
};

typedef struct gpu_loaded_program {
    struct gpu_loaded_program *next;
    const gpu_source *source;
    bool is_ready; /* false while a job is compiling or loading it */
    device_module module;
    gpu_kernel *kernels;
    char defines[];
} gpu_loaded_program;

char *gpu_source_text(const gpu_source *source)
{
    char *text;
    return asprintf(&text, "%s%s", gpu_source_portable.text, source->text) < 0 ? NULL : text;
}

/* ---- Compiling and loading ------------------------------------------------------------------ */

static void log_program(const fwy_host *host, const gpu_loaded_program *subject, const char *event)
{
    char message[256];
    snprintf(message, sizeof message, "%s kernels %s %s", event, subject->source->name,
             subject->defines);
    host->log(host, FWY_PLUGIN_LOG_DEBUG, message);
}

/* An entry that the driver refuses is a miss like any other. */
static bool load_cached(const gpu_programs *self, gpu_loaded_program *wanted,
                        const fwy_cache_key *key)
{
    device_binary binary = {0};
    fwy_reason ignored;
    binary.data = self->host->cache_load(self->host, key, &binary.size);
    const bool is_loaded =
        binary.data && self->device->table->load(self->device, binary, wanted->defines,
                                                 &wanted->module, &ignored) == FWY_JOB_OK;
    free(binary.data);
    if (is_loaded)
        log_program(self->host, wanted, "loaded cached");
    return is_loaded;
}

static void explain_first_error(const gpu_loaded_program *wanted, const char *log,
                                fwy_reason *reason)
{
    const char *line = strstr(log, "error");
    if (!line)
        line = log;
    while (line > log && line[-1] != '\n')
        line--;
    job_fail(reason, FWY_JOB_FAILED, "the %s kernels do not compile: %.*s", wanted->source->name,
             (int)strcspn(line, "\n"), line);
}

static void build(const gpu_programs *self, gpu_loaded_program *wanted, const char *text,
                  const fwy_cache_key *key, gpu_status *status)
{
    const fwy_host *const host = self->host;
    device_binary binary = {0};
    char *log = NULL;
    if (DEVICE_CALL(status, self->device, build, text, wanted->defines, &wanted->module, &binary,
                    &log)) {
        log_program(host, wanted, "compiled");
        if (binary.data)
            host->cache_store(host, key, binary.data, binary.size);
    } else if (log) {
        host->log(host, FWY_PLUGIN_LOG_INFO, log);
        explain_first_error(wanted, log, status->reason);
    }
    free(binary.data);
    free(log);
}

static void load_or_build(const gpu_programs *self, gpu_loaded_program *wanted, gpu_status *status)
{
    const gpu_device *const device = self->device;
    char *const text = gpu_source_text(wanted->source);
    char *recipe;
    if (!text || asprintf(&recipe, "%s\n%s\n%s", device->compiler, wanted->defines, text) < 0) {
        GPU_STATUS_FAIL(status, FWY_JOB_NO_MEMORY, "out of host memory");
        free(text);
        return;
    }
    const fwy_cache_key key = {device->table->cache_scope, CACHE_LAYOUT, device->identity, recipe,
                               strlen(recipe)};
    if (!load_cached(self, wanted, &key))
        build(self, wanted, text, &key, status);
    free(recipe);
    free(text);
}

static void load_prebuilt(const gpu_programs *self, gpu_loaded_program *wanted, gpu_status *status)
{
    if (DEVICE_CALL(status, self->device, load_prebuilt, wanted->source->name, wanted->defines,
                    &wanted->module))
        log_program(self->host, wanted, "loaded prebuilt");
}

/* ---- The list, under its lock --------------------------------------------------------------- */

/* Returns the link that points to the program, or else the one that ends the list. */
static gpu_loaded_program **find(gpu_programs *self, const gpu_source *source, const char *defines)
{
    gpu_loaded_program **link = &self->loaded;
    while (*link && ((*link)->source != source || strcmp((*link)->defines, defines) != 0))
        link = &(*link)->next;
    return link;
}

/* The lock is let go while the program compiles, so that jobs which use others carry on. */
static void add_program(gpu_programs *self, const gpu_source *source, const char *defines,
                        gpu_status *status)
{
    if (source->is_cuda_only && !self->device->traits.is_cuda)
        GPU_STATUS_FAIL(status, FWY_JOB_DECLINED, "the %s kernels need CUDA", source->name);
    const size_t defines_size = strlen(defines) + 1;
    gpu_loaded_program *const added = gpu_status_calloc(status, sizeof *added + defines_size);
    if (!added)
        return;
    added->source = source;
    memcpy(added->defines, defines, defines_size);
    added->next = self->loaded;
    self->loaded = added;

    gpu_monitor_unlock(&self->monitor);
    if (self->device->has_prebuilt_programs)
        load_prebuilt(self, added, status);
    else
        load_or_build(self, added, status);
    gpu_monitor_lock(&self->monitor);

    added->is_ready = gpu_status_ok(status);
    if (!added->is_ready) {
        *find(self, source, defines) = added->next;
        free(added);
    }
    gpu_monitor_notify(&self->monitor);
}

static gpu_loaded_program *await_program(gpu_programs *self, const gpu_source *source,
                                         const char *defines, gpu_progress *progress)
{
    gpu_loaded_program *found = *find(self, source, defines);
    if (found && found->is_ready)
        return found;
    gpu_progress_preparing(progress, true);
    while (gpu_status_ok(progress->status) && !(found && found->is_ready)) {
        if (found)
            gpu_progress_wait(progress, &self->monitor);
        else
            add_program(self, source, defines, progress->status);
        found = *find(self, source, defines);
    }
    gpu_progress_preparing(progress, false);
    return gpu_status_ok(progress->status) ? found : NULL;
}

static gpu_kernel *find_kernel(gpu_device *device, gpu_loaded_program *owner, const char *name,
                               gpu_status *status)
{
    for (gpu_kernel *each = owner->kernels; each; each = each->next) {
        if (strcmp(each->name, name) == 0)
            return each;
    }
    const size_t name_size = strlen(name) + 1;
    gpu_kernel *const added = gpu_status_calloc(status, sizeof *added + name_size);
    if (!added ||
        !DEVICE_CALL(status, device, find_function, owner->module, name, &added->function)) {
        free(added);
        return NULL;
    }
    memcpy(added->name, name, name_size);
    added->next = owner->kernels;
    owner->kernels = added;
    return added;
}

gpu_kernel *gpu_programs_find_kernel(gpu_programs *self, const gpu_program *program,
                                     const char *name, gpu_progress *progress)
{
    if (!gpu_status_ok(progress->status))
        return NULL;
    gpu_monitor_lock(&self->monitor);
    gpu_loaded_program *const owner =
        await_program(self, program->source, program->defines ? program->defines : "", progress);
    gpu_kernel *const kernel =
        owner ? find_kernel(self->device, owner, name, progress->status) : NULL;
    gpu_monitor_unlock(&self->monitor);
    return kernel;
}

void gpu_programs_close(gpu_programs *self)
{
    gpu_device *const device = self->device;
    while (self->loaded) {
        gpu_loaded_program *const closed = self->loaded;
        self->loaded = closed->next;
        while (closed->kernels) {
            gpu_kernel *const kernel = closed->kernels;
            closed->kernels = kernel->next;
            if (device->table->free_function)
                device->table->free_function(device, kernel->function);
            free(kernel);
        }
        device->table->unload(device, closed->module);
        free(closed);
    }
}

/* ---- Launching ------------------------------------------------------------------------------ */

/* These are rules that one API would enforce and the other let pass. */
static const char *launch_fault(gpu_grid grid, const gpu_argument *arguments, size_t count)
{
    if (grid.groups > MAX_GROUPS)
        return "too many groups";
    if (count > DEVICE_MAX_ARGUMENTS)
        return "too many arguments";
    for (size_t index = 0; index < count; index++) {
        if (arguments[index].kind == GPU_ARGUMENT_BUFFER && arguments[index].memory.offset != 0)
            return "a buffer argument has an offset";
    }
    return NULL;
}

void gpu_kernel_launch(const gpu_kernel *kernel, gpu_queues *queues, gpu_grid grid,
                       const gpu_argument *arguments, size_t count)
{
    gpu_status *const status = queues->status;
    const uint32_t max_group_size = queues->device->traits.max_group_size;
    const char *const fault = launch_fault(grid, arguments, count);
    if (fault)
        GPU_STATUS_FAIL(status, FWY_JOB_FAILED, "cannot launch %s: %s", kernel->name, fault);
    else if (grid.group_size > max_group_size)
        GPU_STATUS_FAIL(status, FWY_JOB_DECLINED, "%s needs groups of %u, and the device allows %u",
                        kernel->name, grid.group_size, max_group_size);
    else if (!QUEUE_COMPUTE_CALL(queues, launch, kernel->function, grid, arguments, count))
        job_fail(status->reason, status->code, "cannot launch %s: %s", kernel->name,
                 queues->handle->reason.message);
}
