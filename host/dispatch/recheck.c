#include "dispatch/recheck.h"

#include <math.h>

#include "dispatch/resident.h"
#include "support/util.h"

#define SMALLEST_SAMPLE KIB
#define LARGEST_SAMPLE (4 * MIB)

/* In nanoseconds: what a unit of work is taken to cost until a sample has been timed. */
#define FIRST_COST_PER_WORK 100

/* A sample is charged at least this much, for the odd slices that are cut on its account. */
#define LEAST_BUDGET (2 * MILLISECOND)

/* Room enough that the reference does not stop short of what a backend complained of. */
#define LARGEST_CONFIRMING_ROOM GIB

/* ---- One slice of another task, as a task for the reference --------------------------------- */

typedef struct second_opinion {
    task base;
    task_run *doubted;
    const window_slice *answered; /* to compare with */
    const slice *question;
    bool agrees;
    bool covers;
} second_opinion;

static void rewind_opinion(task *base)
{
    base->position = 0;
}

static fwy_status cut_opinion(const task *base, const slice_bounds *bounds, slice *next)
{
    (void)bounds;
    const second_opinion *const self = CONTAINER_OF(base, const second_opinion, base);
    memcpy(next, self->question, offsetof(slice, room));
    next->start = 0;
    next->end = 1;
    if (self->doubted->reads_device)
        next->input_offset = 0;
    return FWY_OK;
}

static const char *check_opinion(task *base, call *call, const slice *answered)
{
    (void)base, (void)call, (void)answered;
    return NULL;
}

static fwy_status compare_output(second_opinion *self, const slice *right)
{
    task_run *const doubted = self->doubted;
    const slice *const theirs = &self->answered->slice;
    const uint64_t size = min_u64(right->result.produced[0], theirs->result.produced[0]);
    contents fetched = {0};
    fwy_status status = FWY_OK;
    if (size > 0 && doubted->writes_device)
        status = resident_read(doubted->call, self->answered->lane->session, doubted->target,
                               doubted->target->size, size, &fetched, &doubted->fallback);
    const void *const output =
        doubted->writes_device ? contents_data(&fetched) : theirs->outputs[0];
    self->agrees = status == FWY_OK && (size == 0 || memcmp(right->outputs[0], output, size) == 0);
    contents_free(&fetched);
    return status;
}

static fwy_status commit_opinion(task *base, const slice *right)
{
    second_opinion *const self = CONTAINER_OF(base, second_opinion, base);
    base->finished = true;
    if (self->answered->exchange.reply.status != FWY_JOB_OK)
        return FWY_OK;
    TRY(compare_output(self, right));

    /* The two may stop at different places, but the one that read further wrote no less. */
    const slice *const theirs = &self->answered->slice;
    const task *const doubted = self->doubted->task;
    const uint64_t margin = doubted->class->stops_within_bytes;
    if (theirs->result.consumed >= right->result.consumed + margin)
        self->agrees &= theirs->result.produced[0] >= right->result.produced[0];
    if (theirs->result.consumed + margin <= right->result.consumed)
        self->agrees &= theirs->result.produced[0] <= right->result.produced[0];
    self->agrees = self->agrees && doubted->class->agrees(doubted, theirs, right);
    self->covers = right->work >= theirs->work && right->result.consumed >= theirs->result.consumed;
    return FWY_OK;
}

/* Only the slice is read from a device. Fetching all of the source would cost far more, and would
 * end its journal, which is what redoes the steps of a backend that proves wrong. */
static fwy_status ask_reference(second_opinion *self)
{
    static const task_class class = {rewind_opinion, cut_opinion, check_opinion, commit_opinion};
    task_run *const doubted = self->doubted;
    self->base = (task){&class, doubted->task->operation, doubted->task->variant, .end = 1};
    counters_of(self->answered->lane->backend, doubted->task->operation->id)->rechecks++;
    contents input = {0};
    contents output = {0};
    fwy_status status = FWY_OK;
    if (doubted->reads_device)
        status = resident_read(doubted->call, self->answered->lane->session, doubted->source,
                               self->question->input_offset, self->question->input_length, &input,
                               &doubted->fallback);
    call checking = call_on_reference(doubted->call);
    task_run run;
    run_init(&run, &checking, &self->base, doubted->reads_device ? &input : doubted->source,
             doubted->target ? &output : NULL);
    if (status == FWY_OK)
        status = run_task(&run);
    contents_free(&input);
    contents_free(&output);
    return status;
}

fwy_status recheck_complaint(task_run *run, const window_slice *rejected)
{
    const char *const complaint = rejected->exchange.reply.result.reason.message;
    if (rejected->lane->backend->is_reference)
        return fail(FWY_BAD_INPUT, "%s", complaint);
    slice question = rejected->slice;
    question.likely_room = min_u64(question.most_room, LARGEST_CONFIRMING_ROOM);
    const fwy_status status = ask_reference(
        &(second_opinion){.doubted = run, .answered = rejected, .question = &question});
    if (fallback_is_set(&run->fallback) || (status != FWY_OK && status != FWY_NO_BACKEND))
        return status;
    return fallback_set(&run->fallback,
                        status == FWY_OK ? FWY_OUTCOME_FAILED : FWY_OUTCOME_DECLINED,
                        "it rejected input that the reference %s: %s",
                        status == FWY_OK ? "accepts" : "could not check", complaint);
}

/* ---- Samples -------------------------------------------------------------------------------- */

static recheck_account *account_of(const task_run *run, const lane *worker)
{
    return &record_of(worker->backend)->rechecks[run->task->operation->id];
}

void recheck_credit(const task_run *run, const lane *worker, uint64_t nanoseconds)
{
    account_of(run, worker)->working += nanoseconds;
}

/* How much work the reference can do, with rechecking kept within its share of all the time. */
static double affordable_work(const task_run *run, const lane *worker)
{
    const double share = worker->backend->settings->verify;
    if (share >= 1)
        return INFINITY;
    const recheck_account *const account = account_of(run, worker);
    const double budget =
        (double)account->working * share / (1 - share) - (double)account->rechecking;
    const double cost = account->cost_per_work;
    return budget < LEAST_BUDGET ? 0 : budget / (cost > 0 ? cost : FIRST_COST_PER_WORK);
}

/* The clock's low bits are random enough for spreading samples. */
static uint64_t random_bits(void)
{
    return clock_now() * UINT64_C(0x9e3779b97f4a7c15) >> 16;
}

/* A sample is the start of a slice. So slices of random length let samples start anywhere, and
 * slices as short as a sample let their ends be seen too. */
void recheck_vary_limits(const task_run *run, const lane *worker, slice_bounds *bounds)
{
    const double work = affordable_work(run, worker);
    if (work == 0)
        return;
    const uint64_t random = isinf(work) ? 0 : random_bits();
    if (random % 2) {
        const uint64_t left = run->task->work - run->task->done;
        bounds->work = min_u64(bounds->work, max_u64(random / 2 % (left + 1), LARGEST_SAMPLE));
    } else {
        bounds->size = min_u64(bounds->size, LARGEST_SAMPLE);
    }
}

fwy_status recheck_answer(task_run *run, const window_slice *answered, bool *is_covered)
{
    lane *const worker = answered->lane;
    const double work = affordable_work(run, worker);
    if (work < SMALLEST_SAMPLE || (!isinf(work) && random_bits() % 2))
        return FWY_OK;

    const uint64_t start = clock_now();
    const slice *const theirs = &answered->slice;
    const bool is_whole = (double)theirs->work <= work && answered->size_limit <= LARGEST_SAMPLE;
    const slice_bounds bounds = {theirs->start, run->task->end, LARGEST_SAMPLE,
                                 (uint64_t)fmin(work, (double)theirs->work)};
    slice sample = {0};
    second_opinion opinion = {.doubted = run,
                              .answered = answered,
                              .question = is_whole ? theirs : &sample,
                              .agrees = true};
    fwy_status status = is_whole ? FWY_OK : task_cut(run->task, &bounds, &sample);
    /* Even the smallest slice of a search can be far too much work. */
    const bool is_affordable = (double)opinion.question->work <= 2 * work;
    if (status == FWY_OK && is_affordable)
        status = ask_reference(&opinion);
    bytes_free(&sample.scratch);

    const uint64_t cost = clock_now() - start;
    worker->time_aside += cost;
    account_of(run, worker)->rechecking += max_u64(cost, LEAST_BUDGET);
    if (is_affordable)
        account_of(run, worker)->cost_per_work =
            (double)cost / (double)max_u64(opinion.question->work, 1);
    if (fallback_is_set(&run->fallback) || (status != FWY_NO_BACKEND && status != FWY_BAD_INPUT))
        TRY(status);
    *is_covered = opinion.covers;
    if (opinion.agrees)
        return FWY_OK;
    counters_of(worker->backend, run->task->operation->id)->wrong_answers++;
    return fallback_for_wrong_answer(&run->fallback,
                                     "a sample that was rechecked on the reference");
}
