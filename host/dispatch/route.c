#include "dispatch/route.h"

#include <inttypes.h>

#include "common/util.h"
#include "engine/engine.h"

/* A caller that asks for resident data means to do more with it, and pays for the bus only once. */
#define RESIDENT_WORK_FACTOR 64

static uint64_t weighed_work(const assignment *work)
{
    const uint64_t size = max_u64(work->task->work, work->call->expected_work);
    const bool is_resident = work->may_place_source || work->may_place_target;
    return is_resident ? min_u64(size, UINT64_MAX / RESIDENT_WORK_FACTOR) * RESIDENT_WORK_FACTOR
                       : size;
}

static bool holds_source(const backend *candidate, const assignment *work)
{
    const session *const holder = work->source->placed.session;
    return holder && holder->backend == candidate && session_is_alive(holder);
}

static bool is_below_floor(const backend *candidate, const assignment *work)
{
    return weighed_work(work) < candidate->settings->min_work[work->task->operation] &&
           !holds_source(candidate, work);
}

void route_plan(const assignment *work, route *planned)
{
    fwy_engine *const engine = work->call->engine;
    const operation_settings *const listed = &engine->settings.operations[work->task->operation];
    planned->count = listed->order_count;
    for (size_t i = 0; i < listed->order_count; i++) {
        backend *const candidate = &engine->backends[listed->order[i]];
        planned->stops[i] = (struct route_stop){candidate, is_below_floor(candidate, work)};
        if (planned->stops[i].is_passed_over)
            planned->stops[planned->count++] = (struct route_stop){candidate, false};
    }
}

void route_explain(const assignment *work, const backend *passed, setback *why_not)
{
    set_back(why_not, FWY_OUTCOME_PASSED_OVER, "the job is below its min_work of %" PRIu64,
             passed->settings->min_work[work->task->operation]);
}
