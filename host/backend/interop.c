#include "backend/interop.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "os/fork.h"

static fwy_status outcome(const interop *self, fwy_job_status status, const fwy_reason *reason)
{
    if (status == FWY_JOB_OK)
        return FWY_OK;
    return fail(status == FWY_JOB_NO_MEMORY   ? FWY_NO_MEMORY
                : status == FWY_JOB_BAD_INPUT ? FWY_BAD_ARGUMENT
                                              : FWY_NO_BACKEND,
                "%s: %.*s%s%.*s", self->name, (int)sizeof reason->message, reason->message,
                *reason->remedy ? "; " : "", (int)sizeof reason->remedy, reason->remedy);
}

static fwy_status load(interop *self, const settings *configured, const char *plugin)
{
    char file[PATH_MAX];
    const fwy_status status = settings_find_plugin(configured, plugin, file, sizeof file);
    if (status != FWY_OK)
        return fail_within(status, "%s", self->name);
    /* Never unloaded: drivers leave threads and exit handlers behind. */
    void *const library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return fail(FWY_NO_BACKEND, "%s: cannot load the plugin: %s", self->name, dlerror());
    self->table = dlsym(library, FWY_INTEROP_SYMBOL);
    dlclose(library);
    if (!self->table || self->table->struct_size < sizeof *self->table)
        return fail(FWY_NO_BACKEND, "%s: %s cannot reach the application's device memory",
                    self->name, file);
    return FWY_OK;
}

fwy_status interop_open(const settings *configured, const char *plugin, uint32_t ordinal,
                        interop **opened)
{
    interop *const self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = (interop){.generation = fork_generation(), .references = 1};
    snprintf(self->name, sizeof self->name, "%s:%u", plugin, ordinal);
    fwy_reason reason = {0};
    fwy_status status = load(self, configured, plugin);
    if (status == FWY_OK)
        status = outcome(self, self->table->open(ordinal, &self->device, &reason), &reason);
    if (status == FWY_OK)
        *opened = self;
    else
        free(self);
    return status;
}

static bool is_inherited(const interop *self)
{
    return self->generation != fork_generation();
}

static fwy_status refuse_if_inherited(const interop *self)
{
    return is_inherited(self)
               ? fail(FWY_BAD_ARGUMENT, "%s: device memory does not survive a fork", self->name)
               : FWY_OK;
}

interop *interop_retain(interop *self)
{
    self->references++;
    return self;
}

void interop_release(interop *self)
{
    if (--self->references > 0)
        return;
    if (!is_inherited(self))
        self->table->close(self->device);
    free(self);
}

fwy_status interop_allocate(const interop *self, fwy_interop_memory *memory)
{
    TRY(refuse_if_inherited(self));
    fwy_reason reason = {0};
    return outcome(self, self->table->allocate(self->device, memory, &reason), &reason);
}

void interop_free(const interop *self, const fwy_interop_memory *memory)
{
    if (!is_inherited(self))
        self->table->free(self->device, memory);
}

fwy_status interop_share(const interop *self, const fwy_interop_memory *memory, int *descriptor)
{
    TRY(refuse_if_inherited(self));
    fwy_reason reason = {0};
    return outcome(self, self->table->share(self->device, memory, descriptor, &reason), &reason);
}

fwy_status interop_copy(const interop *self, fwy_interop_copy copy)
{
    TRY(refuse_if_inherited(self));
    fwy_reason reason = {0};
    return copy.size == 0 ? FWY_OK
                          : outcome(self, self->table->copy(self->device, &copy, &reason), &reason);
}
