/* Programs and their kernels: compiled on first use, or taken from the host's cache. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/internal.h"

#define CACHE_LAYOUT 1
#define MAX_GROUPS INT32_MAX

extern const gpu_source gpu_source_portable;

struct gpu_kernel {
    gpu_kernel *next;
    device_function function;
    char name[];
};

typedef struct built_program {
    struct built_program *next;
    const gpu_source *source;
    device_module module;
    gpu_kernel *kernels;
    char defines[];
} built_program;

char *gpu_source_text(const gpu_source *source)
{
    char *text;
    return asprintf(&text, "%s%s", gpu_source_portable.text, source->text) < 0 ? NULL : text;
}

static void log_program(const gpu_job *gpu, const built_program *subject, const char *event)
{
    char message[256];
    snprintf(message, sizeof message, "%s kernels %s %s", event, subject->source->name,
             subject->defines);
    gpu->host->log(gpu->host, FWY_PLUGIN_LOG_DEBUG, message);
}

/* An entry that the driver refuses is a miss like any other. */
static bool load_cached(gpu_job *gpu, built_program *wanted, const fwy_cache_key *key)
{
    device_binary binary = {0};
    binary.data = gpu->host->cache_load(gpu->host, key, &binary.size);
    const bool is_loaded =
        binary.data && gpu->device->table->load(gpu->device, binary, wanted->defines,
                                                &wanted->module) == FWY_JOB_OK;
    free(binary.data);
    if (is_loaded)
        log_program(gpu, wanted, "loaded cached");
    return is_loaded;
}

static void fail_to_build(gpu_job *gpu, const built_program *wanted, const char *log)
{
    gpu->host->log(gpu->host, FWY_PLUGIN_LOG_INFO, log);
    const char *line = strstr(log, "error");
    if (!line)
        line = log;
    while (line > log && line[-1] != '\n')
        line--;
    explain(gpu->now.reason, FWY_JOB_FAILED, "the %s kernels do not compile: %.*s",
            wanted->source->name, (int)strcspn(line, "\n"), line);
}

static void build(gpu_job *gpu, built_program *wanted, const char *text, const fwy_cache_key *key)
{
    device_binary binary = {0};
    char *log = NULL;
    if (DEVICE_CALL(gpu, build, text, wanted->defines, &wanted->module, &binary, &log)) {
        log_program(gpu, wanted, "compiled");
        if (binary.data)
            gpu->host->cache_store(gpu->host, key, binary.data, binary.size);
    } else if (log) {
        fail_to_build(gpu, wanted, log);
    }
    free(binary.data);
    free(log);
}

static void load_or_build(gpu_job *gpu, built_program *wanted)
{
    const device *const target = gpu->device;
    char *const text = gpu_source_text(wanted->source);
    char *recipe;
    if (!text || asprintf(&recipe, "%s\n%s\n%s", target->compiler, wanted->defines, text) < 0) {
        gpu_fail(gpu, FWY_JOB_NO_MEMORY, "out of host memory");
        free(text);
        return;
    }
    const fwy_cache_key key = {target->table->cache_scope, CACHE_LAYOUT, target->identity, recipe,
                               strlen(recipe)};
    gpu->host->preparing(gpu->now.job, true);
    if (!load_cached(gpu, wanted, &key))
        build(gpu, wanted, text, &key);
    gpu->host->preparing(gpu->now.job, false);
    free(recipe);
    free(text);
}

static built_program *find_program(gpu_job *gpu, const gpu_source *source, const char *defines)
{
    for (built_program *each = gpu->programs; each; each = each->next) {
        if (each->source == source && strcmp(each->defines, defines) == 0)
            return each;
    }
    if (source->is_cuda_only && !gpu_device(gpu)->is_cuda)
        gpu_fail(gpu, FWY_JOB_DECLINED, "the %s kernels need CUDA", source->name);
    const size_t defines_size = strlen(defines) + 1;
    built_program *const added = gpu_calloc(gpu, sizeof *added + defines_size);
    if (!added)
        return NULL;
    added->source = source;
    memcpy(added->defines, defines, defines_size);
    load_or_build(gpu, added);
    if (!gpu_ok(gpu)) {
        free(added);
        return NULL;
    }
    added->next = gpu->programs;
    gpu->programs = added;
    return added;
}

gpu_kernel *gpu_find_kernel(gpu_job *gpu, const gpu_program *program, const char *name)
{
    built_program *const owner =
        gpu_ok(gpu) ? find_program(gpu, program->source, program->defines ? program->defines : "")
                    : NULL;
    if (!owner)
        return NULL;
    for (gpu_kernel *each = owner->kernels; each; each = each->next) {
        if (strcmp(each->name, name) == 0)
            return each;
    }
    const size_t name_size = strlen(name) + 1;
    gpu_kernel *const added = gpu_calloc(gpu, sizeof *added + name_size);
    if (!added || !DEVICE_CALL(gpu, find_function, owner->module, name, &added->function)) {
        free(added);
        return NULL;
    }
    memcpy(added->name, name, name_size);
    added->next = owner->kernels;
    owner->kernels = added;
    return added;
}

/* Rules that one API would enforce and the other let pass. */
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

void gpu_launch(gpu_job *gpu, gpu_kernel *kernel, gpu_grid grid, const gpu_argument *arguments,
                size_t count)
{
    if (!gpu_ok(gpu) || grid.groups == 0)
        return;
    const char *const fault = launch_fault(grid, arguments, count);
    if (fault)
        gpu_fail(gpu, FWY_JOB_FAILED, "cannot launch %s: %s", kernel->name, fault);
    else if (grid.group_size > gpu_device(gpu)->max_group_size)
        gpu_fail(gpu, FWY_JOB_DECLINED, "%s needs groups of %u, and the device allows %u",
                 kernel->name, grid.group_size, gpu_device(gpu)->max_group_size);
    else if (!DEVICE_QUEUE(gpu, launch, &kernel->function, grid, arguments, count))
        explain(gpu->now.reason, gpu->now.status, "cannot launch %s: %s", kernel->name,
                gpu->device->reason.message);
    gpu->now.has_failed_to_launch = !gpu_ok(gpu) && gpu->now.status != FWY_JOB_NO_MEMORY;
}

void programs_close(gpu_job *gpu)
{
    device *const owner = gpu->device;
    while (gpu->programs) {
        built_program *const closed = gpu->programs;
        gpu->programs = closed->next;
        while (closed->kernels) {
            gpu_kernel *const kernel = closed->kernels;
            closed->kernels = kernel->next;
            if (owner->table->free_function)
                owner->table->free_function(owner, kernel->function);
            free(kernel);
        }
        owner->table->unload(owner, closed->module);
        free(closed);
    }
}
