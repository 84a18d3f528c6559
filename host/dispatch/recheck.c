#include "dispatch/recheck.h"

#include "common/util.h"
#include "dispatch/resident.h"
#include "engine/engine.h"

#define SMALLEST_SAMPLE KIB
#define LARGEST_SAMPLE (4 * MIB)

/* What a sample is taken to cost until one has been timed, the reference's start included. */
#define FIRST_COST_PER_KIB MILLISECOND

/* Slices are no smaller for the sake of spreading samples over the input. */
#define SMALLEST_VARIED_SLICE (4 * MIB)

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
    TRY(backend_enter(self->call.only, &self->call, &self->run.session, &self->setback));
    const fwy_status status = run_slice(&self->run, asked, &self->answer);
    asked->input_offset = offset;
    return status;
}

/* Runs self->slice. After any failure there is nothing to end. */
static fwy_status ask_reference(recheck *self, run *doubted)
{
    self->call = call_on_reference(doubted->call);
    self->setback.outcome = FWY_OUTCOME_RAN;
    self->input = self->output = (contents){0};
    self->run = (run){.call = &self->call,
                      .task = doubted->task,
                      .setback = &self->setback,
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
        backend_leave(sample->run.session, &sample->setback);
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
    else if (has_setback(&second.setback))
        second.answer = FWY_JOB_DECLINED;
    else
        return status;
    if (second.answer == FWY_JOB_BAD_INPUT)
        return fail(FWY_BAD_INPUT, "%s", second.slice.result.reason.message);
    return set_back(doubted->setback,
                    second.answer == FWY_JOB_OK ? FWY_OUTCOME_FAILED : FWY_OUTCOME_DECLINED,
                    "it rejected input that the reference %s: %s",
                    second.answer == FWY_JOB_OK ? "accepts" : "could not check", complaint);
}

/* ---- Samples -------------------------------------------------------------------------------- */

static double share(const run *checked)
{
    return checked->call->engine->settings.verify;
}

static recheck_account *account_of(const run *checked)
{
    return &checked->session->backend->rechecks[checked->task->operation];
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

/* The limit of the largest sample that keeps rechecking within its share of all the time. */
static uint64_t affordable_limit(const run *checked)
{
    const uint64_t largest = min_u64(checked->limit, LARGEST_SAMPLE);
    if (share(checked) >= 1)
        return largest;
    const recheck_account *const account = account_of(checked);
    const double earned = (double)account->working * share(checked) / (1 - share(checked));
    const uint64_t cost_per_kib =
        account->cost_per_kib ? account->cost_per_kib : FIRST_COST_PER_KIB;
    const double size = (earned - (double)account->rechecking) / (double)cost_per_kib * KIB;
    return size < SMALLEST_SAMPLE ? 0 : min_u64(largest, (uint64_t)size);
}

fwy_status recheck_sample(run *checked, recheck *sample, bool *is_sampled)
{
    *is_sampled = false;
    const uint64_t limit = affordable_limit(checked);
    if (limit == 0)
        return FWY_OK;

    const uint64_t start = clock_now();
    sample->slice = (slice){0};
    TRY(checked->task->class->cut(checked->task, limit, &sample->slice));
    const fwy_status status = ask_reference(sample, checked);
    const uint64_t cost = clock_now() - start;
    const uint64_t size = sample->slice.input_length ? sample->slice.input_length : limit;
    account_of(checked)->rechecking += cost;
    account_of(checked)->cost_per_kib = max_u64(cost / divide_up(min_u64(size, limit), KIB), 1);
    if (status != FWY_OK)
        return has_setback(&sample->setback) ? FWY_OK : status;
    *is_sampled = true;
    return FWY_OK;
}

/* A sample is the start of a slice, so slices vary in size, or only the start of each call would be
 * seen. The clock's low bits are random enough for that. */
uint64_t recheck_limit(const run *checked)
{
    if (share(checked) >= 1)
        return affordable_limit(checked);
    const uint64_t varied =
        clock_now() * UINT64_C(0x9e3779b97f4a7c15) % (checked->source->size + 1);
    return min_u64(checked->limit, max_u64(varied, SMALLEST_VARIED_SLICE));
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
    return set_back_as_wrong(checked->setback, "a sample that was rechecked on the reference");
}
