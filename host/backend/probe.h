/* Starting a backend, and judging whether what its plugin found will do. */
#ifndef FALLWAY_BACKEND_PROBE_H
#define FALLWAY_BACKEND_PROBE_H

#include "backend/backend.h"

typedef struct probe {
    session *session; /* NULL unless it will do */
    device_description description;
    bool has_bad_setting;
    char plugin_file[PATH_MAX];
} probe;

fwy_status probe_backend(backend *probed, progress *caller, probe *found, fallback *why_not);

#endif
