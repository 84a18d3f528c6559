/* The staging memory of one task: where data goes that a backend cannot use where it lies. It is
 * kept from task to task, since fresh pages and pinning cost more than most jobs. */
#ifndef FALLWAY_MEMORY_STAGING_AREA_H
#define FALLWAY_MEMORY_STAGING_AREA_H

#include "memory/segment.h"

/* Inputs and outputs come in pairs, so that one is filled or emptied while the backend has the
 * other. */
typedef enum workspace_part {
    WORKSPACE_INPUT = 0,
    WORKSPACE_OUTPUT = WORKSPACE_INPUT + 2,
    WORKSPACE_SIDE_INPUTS = WORKSPACE_OUTPUT + 2,
    WORKSPACE_SIDE_OUTPUTS,
    WORKSPACE_PART_COUNT
} workspace_part;

typedef struct workspace {
    struct workspace *next;
    bool is_shared; /* with a worker */
    segment *parts[WORKSPACE_PART_COUNT];
} workspace;

/* Makes a part at least `size` bytes. Its contents may be lost. */
fwy_status workspace_reserve(workspace *self, workspace_part part, uint64_t size,
                             segment **reserved);

void workspace_free(workspace *self);

#endif
