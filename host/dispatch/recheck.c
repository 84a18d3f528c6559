#include "dispatch/recheck.h"

#include <math.h>

#include "dispatch/engine.h"
#include "dispatch/resident.h"
#include "support/util.h"

#define SMALLEST_SAMPLE KIB
#define LARGEST_SAMPLE (4 * MIB)

/* In nanoseconds: what a unit of work is taken to cost until a sample has been timed. */
#define FIRST_COST_PER_WORK 100

/* Saving up this much for a sample keeps the cost of a further slice small beside it. */
#define LEAST_BUDGET (2 * MILLISECOND)

/* Room enough that the reference does not stop short of what a backend complained of. */
#define LARGEST_CONFIRMING_ROOM GIB

/* Only the slice is read from a device. Fetching all of the source would cost far more, and would
 * end its journal, which is what redoes the steps of a backend that proves wrong. */
static fwy_status run_on_reference(recheck *self, run *doubted)
{
    slice *const asked = &self->slice;
    const uint64_t offset = asked->input_offset;
    if (doubted->reads_device) {
        TRY(resident_read(doubted, doubted->source, offset, asked->input_length, &self->input));
        self->run.source = &self->input;
        asked->input_offset = 0;
    }
    TRY(backend_enter(self->call.only, self->call.progress, &self->run.session, &self->fallback));
    const fwy_status status = run_slice(&self->run, asked, &self->answer);
    asked->input_offset = offset;
    return status;
}

/* Runs self->slice. After any failure there is nothing to end. */
static fwy_status ask_reference(recheck *self, run *doubted)
{
    self->call = call_on_reference(doubted->call);
    self->fallback.outcome = FWY_OUTCOME_RAN;
    self->input = self->output = (contents){0};
    self->run = (run){.call = &self->call,
                      .task = doubted->task,
                      .fallback = &self->fallback,
                      .source = doubted->source,
                      .target = doubted->target ? &self->output : NULL,
                      /* The output is for this slice alone. */
                      .bytes_out = doubted->task->likely_output};
    const fwy_status status = run_on_reference(self, doubted);
    if (status != FWY_OK)
        recheck_end(self);
    return status;
}

void recheck_end(recheck *sample)
{
    staging_end(&sample->run, FWY_CANCELLED);
    if (sample->run.session)
        backend_leave(sample->run.session, &sample->fallback);
    contents_free(&sample->input);
    contents_free(&sample->output);
}

fwy_status recheck_complaint(run *doubted, const slice *rejected)
{
    const char *const complaint = rejected->result.reason.message;
    if (doubted->session->backend->is_reference)
        return fail(FWY_BAD_INPUT, "%s", complaint);

    recheck second = {.slice = *rejected};
    second.slice.likely_room = min_u64(rejected->most_room, LARGEST_CONFIRMING_ROOM);
    const fwy_status status = ask_reference(&second, doubted);
    if (status == FWY_OK)
        recheck_end(&second);
    else if (fallback_is_set(&second.fallback))
        second.answer = FWY_JOB_DECLINED;
    else
        return status;
    if (second.answer == FWY_JOB_BAD_INPUT)
        return fail(FWY_BAD_INPUT, "%s", second.slice.result.reason.message);
    return fallback_set(doubted->fallback,
                        second.answer == FWY_JOB_OK ? FWY_OUTCOME_FAILED : FWY_OUTCOME_DECLINED,
                        "it rejected input that the reference %s: %s",
                        second.answer == FWY_JOB_OK ? "accepts" : "could not check", complaint);
}

/* ---- Samples -------------------------------------------------------------------------------- */

static double share(const run *checked)
{
    return checked->session->backend->settings->verify;
}

static recheck_account *account_of(const run *checked)
{
    return &record_of(checked->session->backend)->rechecks[checked->task->operation->id];
}

bool recheck_applies(const run *checked)
{
    return share(checked) > 0 && !checked->is_copy && !checked->call->only &&
           !checked->session->backend->is_reference;
}

void recheck_credit(run *checked, uint64_t nanoseconds)
{
    account_of(checked)->working += nanoseconds;
}

/* How much work the reference can do, with rechecking kept within its share of all the time. */
static double affordable_work(const run *checked)
{
    if (share(checked) >= 1)
        return INFINITY;
    const recheck_account *const account = account_of(checked);
    const double budget = (double)account->working * share(checked) / (1 - share(checked)) -
                          (double)account->rechecking;
    const double cost = account->cost_per_work;
    return budget < LEAST_BUDGET ? 0 : budget / (cost > 0 ? cost : FIRST_COST_PER_WORK);
}

/* Cuts the largest sample of at most that work, and sets *limit to 0 if there is none. */
static fwy_status cut_sample(const run *checked, double work, slice *sample, uint64_t *limit)
{
    *limit = min_u64(checked->limit, LARGEST_SAMPLE);
    do {
        *sample = (slice){0};
        TRY(checked->task->class->cut(checked->task, *limit, sample));
        if ((double)sample->work <= work)
            return FWY_OK;
        *limit /= 2;
    } while (*limit >= SMALLEST_SAMPLE);
    *limit = 0;
    return FWY_OK;
}

/* A sample is the start of a slice. So that not only the starts of calls are seen, a slice of
 * random size goes before each. Every other sampled slice is as short as its sample, so that the
 * ends of slices are seen too. The clock's low bits are random enough for both. */
fwy_status recheck_sample(run *checked, recheck *sample, uint64_t *limit)
{
    sample->is_taken = false;
    *limit = checked->limit;
    const double work = affordable_work(checked);
    if (work == 0)
        return FWY_OK;
    recheck_account *const account = account_of(checked);
    const uint64_t start = clock_now();
    const uint64_t random = start * UINT64_C(0x9e3779b97f4a7c15) >> 24;
    const uint64_t lead = random % (checked->task->work - checked->task->done + 1);
    if (share(checked) < 1 && lead > LARGEST_SAMPLE && !atomic_exchange(&account->has_led, true)) {
        *limit = min_u64(*limit, lead);
        return FWY_OK;
    }

    uint64_t sample_limit;
    TRY(cut_sample(checked, work, &sample->slice, &sample_limit));
    if (sample_limit == 0)
        return FWY_OK;
    const fwy_status status = ask_reference(sample, checked);
    const uint64_t cost = clock_now() - start;
    account->has_led = false;
    account->rechecking += cost;
    account->cost_per_work = (double)cost / (double)max_u64(sample->slice.work, 1);
    if (status != FWY_OK)
        return fallback_is_set(&sample->fallback) ? FWY_OK : status;
    sample->is_taken = true;
    if (share(checked) >= 1 || random % 2)
        *limit = sample_limit;
    return FWY_OK;
}

bool recheck_covers(const recheck *sample, const slice *answered)
{
    return sample->answer == FWY_JOB_OK && sample->slice.work >= answered->work &&
           sample->slice.result.consumed >= answered->result.consumed;
}

static fwy_status compare_output(run *checked, const slice *sample, const slice *answered,
                                 bool *is_same)
{
    const uint64_t size = min_u64(sample->result.produced[0], answered->result.produced[0]);
    if (size == 0 || !checked->writes_device) {
        *is_same = size == 0 || memcmp(sample->outputs[0], answered->outputs[0], size) == 0;
        return FWY_OK;
    }
    contents fetched = {0};
    const fwy_status status =
        resident_read(checked, checked->target, checked->target->size, size, &fetched);
    *is_same = status == FWY_OK && memcmp(sample->outputs[0], contents_data(&fetched), size) == 0;
    contents_free(&fetched);
    return status;
}

fwy_status recheck_compare(run *checked, const recheck *sample, const slice *answered)
{
    const slice *const right = &sample->slice;
    if (sample->answer != FWY_JOB_OK)
        return FWY_OK;
    bool is_same;
    TRY(compare_output(checked, right, answered, &is_same));

    /* The two may stop at different places, but the one that read further wrote no less. */
    if (answered->result.consumed >= right->result.consumed)
        is_same &= answered->result.produced[0] >= right->result.produced[0];
    if (answered->result.consumed <= right->result.consumed)
        is_same &= answered->result.produced[0] <= right->result.produced[0];
    const task_class *const class = checked->task->class;
    if (is_same && (!class->agrees || class->agrees(checked->task, answered, right)))
        return FWY_OK;
    return fallback_for_wrong_answer(checked->fallback,
                                     "a sample that was rechecked on the reference");
}
