#include "engine/counters.h"

#include "base/options.h"
#include "dispatch/engine.h"

#define MEMBER(name) offsetof(fwy_backend_counters, name), #name

// clang-format off
const counter_name counter_names[] = {
    {MEMBER(calls), "jobs_total", "Jobs that the backend did work for.", true},
    {MEMBER(bytes_in), "input_bytes_total", "Input that the backend consumed.", true},
    {MEMBER(bytes_out), "output_bytes_total", "Output that the backend produced.", true},
    {MEMBER(bytes_uploaded), "uploaded_bytes_total", "Bulk data sent to the device."},
    {MEMBER(bytes_downloaded), "downloaded_bytes_total", "Bulk data fetched from the device."},
    {MEMBER(nanoseconds), "job_seconds_total", "Time spent on jobs, start-up aside.", true},
    {MEMBER(restarts), "restarts_total", "Starts of the backend after a failure."},
    {MEMBER(cancels), "cancels_total", "Jobs that were cancelled or timed out.", true},
    {MEMBER(rechecks), "rechecks_total", "Answers that were rechecked on the reference.", true},
    {MEMBER(wrong_answers), "wrong_answers_total", "Answers that proved wrong.", true},
    {0},
};
// clang-format on

const char *const fallback_names[FWY_OUTCOME_NOTE] = {
    [FWY_OUTCOME_UNAVAILABLE] = "unavailable",
    [FWY_OUTCOME_LOW_VRAM] = "low_vram",
    [FWY_OUTCOME_PASSED_OVER] = "passed_over",
    [FWY_OUTCOME_DECLINED] = "declined",
    [FWY_OUTCOME_OUT_OF_MEMORY] = "out_of_memory",
    [FWY_OUTCOME_FAILED] = "failed",
    [FWY_OUTCOME_RESTING] = "resting",
};

static void add(fwy_backend_counters *sum, const backend_counters *live)
{
    sum->calls += live->calls;
    sum->bytes_in += live->bytes_in;
    sum->bytes_out += live->bytes_out;
    sum->bytes_uploaded += live->bytes_uploaded;
    sum->bytes_downloaded += live->bytes_downloaded;
    sum->nanoseconds += live->nanoseconds;
    sum->cancels += live->cancels;
    sum->rechecks += live->rechecks;
    sum->wrong_answers += live->wrong_answers;
    for (size_t outcome = 0; outcome < COUNT_OF(live->fallbacks); outcome++)
        sum->fallbacks[outcome] += live->fallbacks[outcome];
}

fwy_backend_counters counters_read(const backend *counted, fwy_operation operation)
{
    fwy_backend_counters sum = {0};
    add(&sum, counters_of(counted, operation));
    return sum;
}

fwy_backend_counters counters_read_total(const backend *counted)
{
    fwy_backend_counters sum = {.restarts = counted->history->restarts};
    for (size_t i = 0; i <= COPY_COUNTERS; i++)
        add(&sum, counters_of(counted, i));
    return sum;
}

fwy_status fwy_engine_backend_counters(fwy_engine *engine, size_t index,
                                       fwy_backend_counters *counters)
{
    REQUIRE(counters);
    backend *asked;
    TRY(engine_find_backend(engine, index, &asked));
    const fwy_backend_counters whole = counters_read_total(asked);
    return RESULT_WRITE(counters, &whole);
}

fwy_status fwy_engine_operation_counters(fwy_engine *engine, size_t index, fwy_operation operation,
                                         fwy_backend_counters *counters)
{
    REQUIRE(counters && fwy_operation_name(operation));
    backend *asked;
    TRY(engine_find_backend(engine, index, &asked));
    const fwy_backend_counters whole = counters_read(asked, operation);
    return RESULT_WRITE(counters, &whole);
}
