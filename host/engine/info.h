/* Asking backends how they are, for an engine's status and for checking its settings. */
#ifndef FALLWAY_ENGINE_INFO_H
#define FALLWAY_ENGINE_INFO_H

#include "base/bytes.h"
#include "dispatch/call.h"
#include "dispatch/record.h"

typedef struct backend_status {
    fwy_backend_info info;
    health_verdict health;
    fwy_backend_counters total;
    fwy_backend_counters by_operation[OPERATION_COUNT];
} backend_status;

/* Appends a backend_status for each backend that an operator sees. */
fwy_status info_gather(call *call, bool start, bytes *statuses);

/* The two halves of fwy_engine_check. The second starts the backend. */
fwy_status info_check_plugins(const settings *configured);
fwy_status info_check_options(call *call, backend *asked);

#endif
