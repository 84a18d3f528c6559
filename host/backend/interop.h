/* A device as the application sees it: the one caller of a plugin's fwy_interop_table. */
#ifndef FALLWAY_BACKEND_INTEROP_H
#define FALLWAY_BACKEND_INTEROP_H

#include <fallway/plugin/interop.h>
#include <stdatomic.h>

#include "config/settings.h"

typedef struct interop {
    const fwy_interop_table *table;
    fwy_interop_device *device;
    char name[32]; /* such as "cuda:0" */
    uint32_t generation;
    _Atomic uint32_t references;
} interop;

fwy_status interop_open(const settings *configured, const char *plugin, uint32_t ordinal,
                        interop **opened);

interop *interop_retain(interop *self);
void interop_release(interop *self);

/* A full device is FWY_NO_MEMORY. In a forked child, the parent's device does nothing but fail. */
fwy_status interop_allocate(const interop *self, fwy_interop_memory *memory);
void interop_free(const interop *self, const fwy_interop_memory *memory);
fwy_status interop_share(const interop *self, const fwy_interop_memory *memory, int *descriptor);
fwy_status interop_copy(const interop *self, fwy_interop_copy copy);

#endif
