/* The comparisons that cases ask for, and shrinking an input that fails one. */
#include <stdlib.h>

#include "os/clock.h"
#include "programs/conformance/conduct.h"
#include "programs/conformance/inspection.h"

#define SHRINK_TIME (3 * SECOND)

/* A job that is long enough for threads to meet in it, and short enough to repeat. */
#define SHORTEST_TOGETHER (30 * MICROSECOND)
#define LONGEST_TOGETHER (10 * MILLISECOND)

/* One call in this many has its jobs cancelled, at one of their first questions, and redone. */
#define CALLS_PER_CANCEL 4
#define LATEST_CANCEL 24

static const char *const route_names[] = {
    [ROUTE_EXACT_MEMORY] = "caller's memory of exactly the result's size",
    [ROUTE_LIBRARY] = "library buffers",
    [ROUTE_ROOMY_MEMORY] = "caller's memory with room to spare",
    [ROUTE_RESIDENT] = "resident buffers",
    [ROUTE_SINK] = "a sink",
    [ROUTE_SHORT_MEMORY] = "caller's memory one byte too small",
    [ROUTE_STREAM] = "a stream",
};

static bool fails_alike(case_state *t, job_comparison *candidate)
{
    const fwy_status status = candidate->status;
    /* A backend that is resting or retired fails any input, which says nothing about this one. */
    return comparison_run_on_reference(t, candidate) && candidate->status == status &&
           comparison_run_on_backend(t, candidate) == VERDICT_WRONG && backend_took_part(t);
}

/* If the input still fails without those bytes, drops them from `kept`, which `failing` reads. */
static bool try_without(case_state *t, job_comparison *failing, uint8_t *kept, size_t start,
                        size_t count)
{
    uint8_t *const shorter = malloc(failing->size);
    if (!shorter)
        return false;
    job_comparison candidate = *failing;
    candidate.data = shorter;
    candidate.size = failing->size - count;
    memcpy(shorter, kept, start);
    memcpy(shorter + start, kept + start + count, candidate.size - start);
    const bool still_fails = fails_alike(t, &candidate);
    if (still_fails) {
        memcpy(kept, shorter, candidate.size);
        *failing = candidate;
        failing->data = kept;
    }
    free(shorter);
    return still_fails;
}

/* Drops ever smaller runs of bytes for as long as the failure stays. */
static void shrink(case_state *t, job_comparison *failing, uint8_t *kept)
{
    const uint64_t deadline = clock_now() + SHRINK_TIME;
    memcpy(kept, failing->data, failing->size);
    for (size_t run = divide_up(failing->size, 2); run > 0; run = run > 1 ? divide_up(run, 2) : 0) {
        for (size_t start = 0; start < failing->size && clock_now() < deadline;)
            if (!try_without(t, failing, kept, start, min_u64(run, failing->size - start)))
                start += run;
    }
}

static bool try_parts(case_state *t, job_comparison *failing, case_parts fewer)
{
    const case_parts before = *t->parts;
    job_comparison candidate = *failing;
    *t->parts = fewer;
    if (fails_alike(t, &candidate))
        *failing = candidate;
    else
        *t->parts = before;
    return t->parts->count == fewer.count;
}

/* Drops ever fewer parts from either end for as long as the failure stays. */
static void narrow(case_state *t, job_comparison *failing)
{
    const uint64_t deadline = clock_now() + SHRINK_TIME;
    const case_parts *const parts = t->parts;
    for (size_t run = parts->count / 2; run > 0 && clock_now() < deadline;) {
        const size_t left = parts->count - run;
        if (!try_parts(t, failing, (case_parts){parts->first, left}) &&
            !try_parts(t, failing, (case_parts){parts->first + run, left}))
            run /= 2;
        run = min_u64(run, parts->count / 2);
    }
    case_describe(t, "narrowed to %zu of them, from number %zu", parts->count, parts->first);
}

/* A call may be many jobs. This leaves the inspector with the first that is wrong by itself. */
static void single_out_job(case_state *t, job_comparison failing)
{
    inspector_orders *const orders = &t->inspection->ledger->orders;
    orders->judges = orders->keeps_job;
    if (orders->judges)
        comparison_run_on_backend(t, &failing);
    orders->judges = false;
}

static void report_failure(case_state *t, job_comparison *failing)
{
    t->description_is_used = false;
    uint8_t *const kept = failing->size && !t->parts ? malloc(failing->size) : NULL;
    if (kept)
        shrink(t, failing, kept);
    if (t->parts)
        narrow(t, failing);
    else
        case_describe_bytes(t, "input", failing->data, failing->size);
    if (comparison_run_on_reference(t, failing) && failing->status == FWY_OK)
        case_describe_bytes(t, "right output", failing->expected, failing->expected_size);
    single_out_job(t, *failing);
    case_fail(t, "through %s, %s", route_names[failing->route], failing->fault);
    free(kept);
}

static bool ask_reference(case_state *t, job_comparison *self)
{
    t->description_is_used = true;
    if (!t->failed && !comparison_run_on_reference(t, self))
        case_fail(t, "the reference gave no answer: %s", self->message);
    return !t->failed;
}

static void ask_together(case_state *t, job_comparison *self, uint64_t time_alone)
{
    if (!t->is_due_together || t->failed || self->status != FWY_OK ||
        time_alone < SHORTEST_TOGETHER || time_alone > LONGEST_TOGETHER)
        return;
    t->is_due_together = false;
    if (comparison_run_together(t, self) == VERDICT_WRONG)
        case_fail(t, "a job that is right alone is wrong from several threads at once: %s",
                  self->fault);
}

static uint64_t choose_cancel(const job_comparison *self)
{
    rng random = {self->seed};
    /* At its first question a huge job may have started nothing. */
    if (comparison_is_huge(self))
        return rng_between(&random, 2, 4);
    return rng_one_in(&random, CALLS_PER_CANCEL) ? 1 + rng_size(&random, LATEST_CANCEL - 1) : 0;
}

static bool ask_backend(case_state *t, job_comparison *self, buffer_route way)
{
    self->route = way;
    /* Not from t->random, so that a case makes the same jobs whatever the backend declines. */
    self->seed = rng_next(&(rng){t->random.state + way});
    ledger *const book = t->inspection->ledger;
    const uint64_t jobs_before = book->jobs;
    const uint64_t cancelled_before = book->jobs_cancelled;
    book->lapse = LAPSE_NONE;
    book->orders.cancel_at = choose_cancel(self);
    book->orders.call = ++t->inspection->calls;
    const uint64_t start = clock_now();
    const comparison_verdict result = comparison_run_on_backend(t, self);
    const uint64_t time = clock_now() - start;
    const bool was_cancelled = book->jobs_cancelled != cancelled_before;
    book->orders.call = 0;
    t->declined += result == VERDICT_DECLINED;
    t->compared += result != VERDICT_DECLINED;

    if (result == VERDICT_WRONG) {
        report_failure(t, self);
        if (was_cancelled)
            fputs("    the suite had cancelled a job of this call, and run it again\n",
                  t->findings);
    }
    const bool has_run = result == VERDICT_RIGHT && book->jobs != jobs_before;
    if (has_run)
        conduct_check_lapse(t, self);
    if (has_run && (was_cancelled || comparison_is_huge(self)))
        conduct_check_cancel_leaks(t, self, time);
    book->orders.cancel_at = 0;
    if (has_run) {
        conduct_check_leaks(t, self, time);
        ask_together(t, self, time);
    }
    return !t->failed;
}

/* Uses the next kind of buffer. One that is too small shows no bytes, so an exact one follows. */
static bool ask_backend_in_turn(case_state *t, job_comparison *self)
{
    const buffer_route way = (buffer_route)((t->compared + t->declined) % ROUTE_STREAM);
    return ask_backend(t, self, way) &&
           (way != ROUTE_SHORT_MEMORY || ask_backend(t, self, ROUTE_EXACT_MEMORY));
}

bool case_compare(case_state *t, case_job *job, const void *context, const void *data, size_t size)
{
    job_comparison self = {.job = job, .context = context, .data = data, .size = size};
    return ask_reference(t, &self) && ask_backend_in_turn(t, &self);
}

bool case_compare_all(case_state *t, case_job *job, const void *context, const void *data,
                      size_t size)
{
    job_comparison self = {.job = job, .context = context, .data = data, .size = size};
    bool is_right = ask_reference(t, &self);
    for (buffer_route way = 0; is_right && way < ROUTE_STREAM; way++)
        is_right = ask_backend(t, &self, way);
    return is_right;
}

bool case_expect(case_state *t, case_job *job, const void *context, const void *data, size_t size,
                 const void *answer, size_t answer_size)
{
    job_comparison self = {.job = job, .context = context, .data = data, .size = size};
    if (!ask_reference(t, &self))
        return false;
    if (self.status != FWY_OK || self.expected_size != answer_size ||
        (answer_size > 0 && memcmp(self.expected, answer, answer_size) != 0)) {
        t->description_is_used = false;
        case_describe_bytes(t, "input", data, size);
        case_describe_bytes(t, "known answer", answer, answer_size);
        case_describe_bytes(t, "reference's answer", self.expected, self.expected_size);
        case_fail(t, "the reference does not give the known answer. %s", self.message);
        return false;
    }
    return ask_backend_in_turn(t, &self);
}

static uint8_t *repeat_bytes(case_state *t, const uint8_t *unit, size_t size, size_t copies)
{
    uint8_t *const all = case_allocate(t, size * copies);
    for (size_t copy = 0; all && copy < copies; copy++)
        memcpy(all + copy * size, unit, size);
    return all;
}

bool case_compare_huge(case_state *t, case_job *job, const void *context, const void *unit,
                       size_t unit_size, size_t least)
{
    job_comparison self = {.job = job, .context = context, .data = unit, .size = unit_size};
    /* If one copy is wrong already, that is the better example. */
    const unsigned declined_before = t->declined;
    if (!ask_reference(t, &self) || !case_ok(t, self.status) ||
        !ask_backend(t, &self, ROUTE_LIBRARY) || t->declined > declined_before)
        return !t->failed;
    const bool is_decoder = t->inspection->ledger->latest_slot == FWY_SLOT_DECOMPRESS_TILES;
    const size_t copies = divide_up(least, is_decoder ? self.expected_size : unit_size);
    uint8_t *const input = repeat_bytes(t, unit, unit_size, copies);
    uint8_t *const answer = repeat_bytes(t, self.expected, self.expected_size, copies);
    self.data = input;
    self.size *= copies;
    self.expected = answer;
    self.expected_size *= copies;
    /* The host cuts what it has to copy into small slices, so only library buffers will do. */
    if (input && answer)
        ask_backend(t, &self, ROUTE_LIBRARY);
    free(answer);
    free(input);
    return !t->failed;
}

bool case_compare_stream(case_state *t, case_job *job, case_stream_opener *open,
                         const void *context, const void *data, size_t size)
{
    job_comparison self = {
        .job = job, .open_stream = open, .context = context, .data = data, .size = size};
    return ask_reference(t, &self) && ask_backend(t, &self, ROUTE_STREAM);
}

bool case_was_answered(case_state *t, fwy_status status)
{
    t->description_is_used = true;
    if (was_declined(t, status)) {
        t->declined++;
        return false;
    }
    t->compared++;
    return status != FWY_NO_BACKEND || case_ok(t, status);
}
