/* Measuring every backend on each operation's own typical job, up a ladder of sizes. */
#include <math.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/costs.h"
#include "dispatch/engine.h"
#include "dispatch/resident.h"
#include "engine/operations.h"

/* The ladders get shorter if time is short. The rest of 30 s is for the step under way. */
#define TIME_ALLOWED (22 * SECOND)

#define SMALLEST_WORK 256
#define LADDER_FACTOR 4
#define LARGEST_BYTES (256 * MIB)
#define LARGEST_CELLS (256 * GIB)

/* A call this long is all throughput, so larger ones would teach nothing. */
#define LONG_CALL 0.04

/* A size is timed by the best of this many calls, or of two if they are long. */
#define MOST_REPEATS 8
#define REPEAT_SECONDS 0.01

#define BUS_SAMPLE (64 * MIB)

typedef struct subject {
    backend *backend;
    calibration figures;
    bool is_climbing;
} subject;

typedef struct calibration_run {
    call call;
    fwy_buffer *output;
    subject subjects[MAX_BACKENDS];
    size_t subject_count;

    fwy_operation operation;
    uint64_t work;
    void *fixture;
} calibration_run;

static double seconds_since(uint64_t start)
{
    return (double)(clock_now() - start) / (double)SECOND;
}

/* A backend that cannot do what is measured just gets no figures for it. */
static fwy_status excuse(fwy_status status)
{
    return status == FWY_NO_BACKEND ? FWY_OK : status;
}

static void set_size(calibration_run *self, uint64_t work)
{
    if (self->fixture)
        operations[self->operation]->release_fixture(self->fixture);
    self->fixture = NULL;
    self->work = work;
}

static fwy_status time_call(calibration_run *self, const subject *timed, bool is_tuning,
                            double *seconds)
{
    call tied = call_within(&self->call);
    tied.only = timed->backend;
    tied.is_tuning = is_tuning;
    const uint64_t start = clock_now();
    const fwy_status status =
        operations[self->operation]->exercise(&tied, self->work, &self->fixture, self->output);
    *seconds = seconds_since(start);
    return status;
}

static fwy_status time_best(calibration_run *self, const subject *timed, double *best)
{
    *best = INFINITY;
    double spent = 0;
    for (int calls = 0; calls < 2 || (calls < MOST_REPEATS && spent < REPEAT_SECONDS); calls++) {
        double seconds;
        TRY(time_call(self, timed, false, &seconds));
        *best = fmin(*best, seconds);
        /* The first call is slowed by whatever it had to set up. */
        spent += calls > 0 ? seconds : 0;
    }
    return FWY_OK;
}

static fwy_status climb_one_rung(calibration_run *self, subject *timed, bool is_top)
{
    timed->is_climbing = false;
    double seconds;
    TRY(time_best(self, timed, &seconds));
    timed->is_climbing = !is_top && seconds < LONG_CALL;
    if (!timed->is_climbing && timed->figures.bus_rate > 0 && seconds < LADDER_FACTOR * LONG_CALL) {
        TRY(time_call(self, timed, true, &seconds));
        TRY(time_best(self, timed, &seconds));
    }
    curve_set(&timed->figures.curves[self->operation], self->work, seconds);
    return FWY_OK;
}

static bool is_listed(const calibration_run *self, const subject *candidate)
{
    const operation_settings *const listed =
        &call_settings(&self->call)->operations[self->operation];
    return candidate->figures.start_seconds > 0 &&
           memchr(listed->order, (int)(candidate - self->subjects), listed->order_count);
}

static fwy_status climb(calibration_run *self, uint64_t deadline)
{
    const uint64_t largest = self->operation == FWY_OPERATION_ALIGN ? LARGEST_CELLS : LARGEST_BYTES;
    for (size_t i = 0; i < self->subject_count; i++)
        self->subjects[i].is_climbing = is_listed(self, &self->subjects[i]);

    bool is_anyone_climbing = true;
    for (uint64_t work = SMALLEST_WORK; is_anyone_climbing; work *= LADDER_FACTOR) {
        set_size(self, work);
        const bool is_top = work >= largest || clock_now() >= deadline;
        is_anyone_climbing = false;
        for (subject *timed = self->subjects; timed < self->subjects + self->subject_count;
             timed++) {
            if (timed->is_climbing)
                TRY(excuse(climb_one_rung(self, timed, is_top)));
            is_anyone_climbing |= timed->is_climbing;
        }
    }
    set_size(self, SMALLEST_WORK);
    return FWY_OK;
}

/* The second upload is timed, since the first has to pin the memory. */
static fwy_status time_bus(call *call, session *user, contents *sample, fallback *why_not,
                           float *rate)
{
    TRY(contents_reserve(sample, call, BUS_SAMPLE));
    sample->size = BUS_SAMPLE;
    memset(contents_data(sample), 1, BUS_SAMPLE);
    TRY(resident_place(call, user, sample, why_not));
    placement_drop(&sample->placed);
    const uint64_t start = clock_now();
    TRY(resident_place(call, user, sample, why_not));
    *rate = (float)(BUS_SAMPLE / seconds_since(start));
    return FWY_OK;
}

static fwy_status start_subject(calibration_run *self, subject *started)
{
    call tied = call_within(&self->call);
    tied.only = started->backend;
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    contents sample = {0};
    session *entered;
    TRY(backend_enter(started->backend, tied.progress, &entered, &why_not));
    started->figures.start_seconds = (float)backend_start_seconds(started->backend);

    const bool needs_bus = entered->description.has_resident && !started->figures.bus_rate;
    const fwy_status status =
        needs_bus ? time_bus(&tied, entered, &sample, &why_not, &started->figures.bus_rate)
                  : FWY_OK;
    contents_free(&sample);
    backend_leave(entered, &why_not);
    return status;
}

static fwy_status time_loading(calibration_run *self, subject *timed)
{
    const double warm = curve_at(&timed->figures.curves[self->operation], 0);
    if (warm == 0)
        return FWY_OK;
    /* The reference goes first, so that making the job's data is not timed. */
    double first;
    TRY(excuse(time_call(self, &(subject){.backend = self->call.lineup->checker}, false, &first)));
    TRY(time_call(self, timed, false, &first));
    timed->figures.load_seconds[self->operation] = (float)fmax(first - warm, 0);
    return FWY_OK;
}

/* Start-up is timed last, when the kernels are in the cache as they will be from now on. */
static fwy_status time_start(calibration_run *self, subject *timed)
{
    if (timed->figures.start_seconds == 0)
        return FWY_OK;
    if (backend_stop_if_unused(timed->backend))
        TRY(start_subject(self, timed));
    for (self->operation = 0; self->operation < OPERATION_COUNT; self->operation++) {
        const fwy_status status = time_loading(self, timed);
        set_size(self, SMALLEST_WORK);
        TRY(status);
    }
    return costs_save_calibration(timed->backend, &timed->figures);
}

static fwy_status calibrate_all(calibration_run *self)
{
    const uint64_t end = clock_now() + TIME_ALLOWED;
    progress_expect(self->call.progress, OPERATION_COUNT + 1);
    TRY(fwy_buffer_open(&self->output));
    bool has_started_any = false;
    for (; self->subject_count < call_settings(&self->call)->backend_count; self->subject_count++) {
        subject *const added = &self->subjects[self->subject_count];
        added->backend = self->call.lineup->backends[self->subject_count];
        TRY(excuse(start_subject(self, added)));
        if (added->figures.start_seconds > 0) {
            has_started_any = true;
            TRY(costs_save_calibration(added->backend, NULL));
        }
    }
    if (!has_started_any)
        return fail(FWY_NO_BACKEND, "no listed backend can run here, so none was measured");
    for (self->operation = 0; self->operation < OPERATION_COUNT; self->operation++) {
        const uint64_t now = clock_now();
        const uint64_t share = (end - min_u64(end, now)) / (OPERATION_COUNT - self->operation);
        TRY(climb(self, now + share));
        TRY(call_advance(&self->call, 1));
    }
    for (size_t i = 0; i < self->subject_count; i++)
        TRY(excuse(time_start(self, &self->subjects[i])));
    progress_complete(self->call.progress, 1);
    return FWY_OK;
}

fwy_status fwy_engine_calibrate(fwy_engine *engine, const fwy_call *user)
{
    calibration_run *const self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    fwy_status status = call_begin(&self->call, engine, user);
    if (status == FWY_OK)
        status = calibrate_all(self);
    set_size(self, 0);
    fwy_buffer_close(self->output);
    free(self);
    return status;
}

/* ---- Reading the figures -------------------------------------------------------------------- */

static double cpu_seconds(const calibration *all, size_t count, fwy_operation operation,
                          double work)
{
    double best = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const double seconds = curve_at(&all[i].curves[operation], work);
        if (all[i].bus_rate == 0 && seconds > 0)
            best = fmin(best, seconds);
    }
    return best;
}

/* The least work from which on the backend is always ahead, to within a few percent. */
static uint64_t overtaking_work(const calibration *all, size_t count, size_t index,
                                fwy_operation operation, double handicap)
{
    enum {
        STEPS_PER_DOUBLING = 16
    };
    uint64_t least = 0;
    for (int step = CURVE_POINTS * STEPS_PER_DOUBLING; step >= 0; step--) {
        const double work = exp2((double)step / STEPS_PER_DOUBLING);
        if (curve_at(&all[index].curves[operation], work) + handicap >=
            cpu_seconds(all, count, operation, work))
            break;
        least = (uint64_t)work;
    }
    return least;
}

fwy_status fwy_engine_backend_cost(fwy_engine *engine, size_t index, fwy_operation operation,
                                   fwy_backend_cost *cost)
{
    REQUIRE(index < fwy_engine_backend_count(engine) && fwy_operation_name(operation));
    const lineup *const listed = engine->lineup;
    const size_t count = listed->settings.backend_count;
    REQUIRE(cost);
    engine_follow_fork(engine);
    calibration all[MAX_BACKENDS];
    for (size_t i = 0; i < count; i++)
        costs_get_calibration(listed->backends[i], &all[i]);

    /* A section is calibrated on its first device alone. */
    const calibration *const own = index < count ? &all[index] : &(calibration){0};
    fwy_backend_cost whole = {.call_seconds = curve_at(&own->curves[operation], 0),
                              .throughput = curve_throughput(&own->curves[operation])};
    if (whole.throughput > 0) {
        whole.start_seconds = own->start_seconds + own->load_seconds[operation];
        whole.overtakes_warm = overtaking_work(all, count, index, operation, 0);
        whole.overtakes_cold = overtaking_work(all, count, index, operation, whole.start_seconds);
    }
    return RESULT_WRITE(cost, &whole);
}
