/* The comparisons that cases ask for, and shrinking an input that fails one. */
#include <stdlib.h>

#include "os/clock.h"
#include "programs/conformance/comparison.h"

#define SHRINK_TIME (3 * SECOND)

/* A job that is long enough for threads to meet in it, and short enough to repeat. */
#define SHORTEST_TOGETHER (30 * MICROSECOND)
#define LONGEST_TOGETHER (10 * MILLISECOND)

static const char *const route_names[] = {
    [ROUTE_EXACT_MEMORY] = "caller's memory of exactly the result's size",
    [ROUTE_LIBRARY] = "library buffers",
    [ROUTE_ROOMY_MEMORY] = "caller's memory with room to spare",
    [ROUTE_RESIDENT] = "resident buffers",
    [ROUTE_SINK] = "a sink",
    [ROUTE_SHORT_MEMORY] = "caller's memory one byte too small",
    [ROUTE_STREAM] = "a stream",
};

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
    /* A backend that is resting or retired fails any input, which says nothing about this one. */
    const bool still_fails =
        comparison_run_on_reference(t, &candidate) && candidate.status == failing->status &&
        comparison_run_on_backend(t, &candidate) == VERDICT_WRONG && backend_took_part(t);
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

static void report_failure(case_state *t, job_comparison *failing)
{
    uint8_t *const kept = failing->size ? malloc(failing->size) : NULL;
    if (kept)
        shrink(t, failing, kept);
    t->description_is_used = false;
    case_describe_bytes(t, "input", failing->data, failing->size);
    if (comparison_run_on_reference(t, failing) && failing->status == FWY_OK)
        case_describe_bytes(t, "right output", failing->expected, failing->expected_size);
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
    if (!t->is_due_together || self->status != FWY_OK || !backend_took_part(t) ||
        time_alone < SHORTEST_TOGETHER || time_alone > LONGEST_TOGETHER)
        return;
    t->is_due_together = false;
    if (comparison_run_together(t, self) == VERDICT_WRONG)
        case_fail(t, "a job that is right alone is wrong from several threads at once: %s",
                  self->fault);
}

static bool ask_backend(case_state *t, job_comparison *self, buffer_route way)
{
    self->route = way;
    /* Not from t->random, so that a case makes the same jobs whatever the backend declines. */
    self->seed = rng_next(&(rng){t->random.state + way});
    const uint64_t start = clock_now();
    const comparison_verdict result = comparison_run_on_backend(t, self);
    t->declined += result == VERDICT_DECLINED;
    t->compared += result != VERDICT_DECLINED;
    if (result == VERDICT_WRONG)
        report_failure(t, self);
    else if (result == VERDICT_RIGHT)
        ask_together(t, self, clock_now() - start);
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
