/* Calling a backend directly, as the inspector and a replay do. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_SLOTS_H
#define FALLWAY_PROGRAMS_CONFORMANCE_SLOTS_H

#include <fallway/plugin.h>

static inline fwy_operation_fn *backend_slot(const ComputeBackend *backend, fwy_slot slot)
{
    fwy_operation_fn *const functions[] = {backend->replace, backend->tokenize,
                                           backend->decompress_tiles, backend->align};
    return functions[slot];
}

/* Copies between two spans of one length, on behalf of `owner`. */
static inline fwy_job_status backend_copy(ComputeBackend *backend, const fwy_resident_table *table,
                                          const fwy_job *owner, fwy_span from, fwy_span to)
{
    const fwy_job job = {.struct_size = sizeof job,
                         .is_last = true,
                         .inputs = &from,
                         .outputs = &to,
                         .input_count = 1,
                         .output_count = 1,
                         .host_context = owner->host_context};
    fwy_job_result result = {.struct_size = sizeof result};
    return from.length > 0 ? table->copy(backend, &job, &result) : FWY_JOB_OK;
}

#endif
