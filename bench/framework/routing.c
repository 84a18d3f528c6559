/*
 * policy = fastest against each backend alone, for every operation from 100 bytes to 4 GB, and how
 * soon each backend can be cancelled. Alignment counts 100 cells to the byte.
 *
 * With --table FILE it also writes the times, for routing.gnuplot.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "dispatch/engine.h"
#include "dispatch/task.h"
#include "engine/operations.h"
#include "support/bench.h"

#define SMALLEST 100
#define LARGEST 4000000000
#define SIZES_PER_DECADE 2
#define CELLS_PER_BYTE 100

/* The target: within this factor and this margin of the best backend alone. */
#define TOLERANCE 1.2
#define MARGIN 5e-6
#define CANCEL_TARGET 0.1

/* A backend is left out once it is this slow and this far behind. */
#define HOPELESS_SECONDS 0.03
#define HOPELESS_FACTOR 5

/* Calls shorter than this are noisy, so every contender has its better median of two rounds. */
#define NOISY_SECONDS 0.02
#define ROUNDS 2

/* Each contender first runs untimed for this long, or once. */
#define WARMING_SECONDS 0.02
#define MOST_CALLS 41
#define FEWEST_CALLS 3
#define SECONDS_PER_POINT 0.04

typedef struct contest {
    fwy_engine *engine;
    fwy_buffer *output;
    fwy_report *report;
    fwy_operation operation;
    uint64_t work;
    void *fixture;
    bool has_dropped_out[MAX_BACKENDS];
    FILE *table;
} contest;

static const char *table_path;

/* With `only` NULL, the policy chooses. */
static fwy_status run_once(contest *self, backend *only, const fwy_call *user)
{
    call call;
    TRY(call_begin(&call, self->engine, user));
    call.only = only;
    return operations[self->operation]->exercise(&call, self->work, &self->fixture, self->output);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Once it is warm. 0 if the backend cannot run it. */
static double median_seconds(contest *self, backend *only)
{
    const fwy_call reported = {sizeof reported, .report = self->report};
    const double warm_at = bench_now() + WARMING_SECONDS;
    do {
        fwy_report_clear(self->report);
        const fwy_status status = run_once(self, only, &reported);
        if (status == FWY_NO_BACKEND)
            return 0;
        bench_require(status);
    } while (bench_now() < warm_at);
    double times[MOST_CALLS];
    size_t calls = 0;
    double spent = 0;
    while (calls < FEWEST_CALLS || (calls < MOST_CALLS && spent < SECONDS_PER_POINT)) {
        const double start = bench_now();
        bench_require(run_once(self, only, NULL));
        times[calls] = bench_now() - start;
        spent += times[calls++];
    }
    qsort(times, calls, sizeof *times, compare_times);
    return times[calls / 2];
}

static void tabulate(const contest *self, const char *who, double seconds)
{
    if (self->table && seconds > 0)
        fprintf(self->table, "%s\t%s\t%llu\t%g\n", fwy_operation_name(self->operation), who,
                (unsigned long long)self->work, seconds);
}

static void keep_lower(double *kept, double seconds)
{
    *kept = *kept > 0 ? fmin(*kept, seconds) : seconds;
}

static void compare_at_one_size(contest *self)
{
    const size_t count = fwy_engine_backend_count(self->engine);
    double alone[MAX_BACKENDS] = {0};
    bench_row row = {.peer_timing = {INFINITY}};
    for (int round = 0; round < ROUNDS && row.timing.median < NOISY_SECONDS; round++) {
        for (size_t i = 0; i < count; i++)
            if (!self->has_dropped_out[i])
                keep_lower(&alone[i],
                           median_seconds(self, lineup_backend_at(self->engine->lineup, i)));
        keep_lower(&row.timing.median, median_seconds(self, NULL));
    }
    for (size_t i = 0; i < count; i++) {
        const char *const name = lineup_backend_at(self->engine->lineup, i)->settings->name;
        tabulate(self, name, alone[i]);
        if (alone[i] > 0 && alone[i] < row.peer_timing.median) {
            row.peer_timing.median = alone[i];
            row.peer = name;
        }
    }
    const double best = row.peer_timing.median;
    for (size_t i = 0; i < count; i++)
        self->has_dropped_out[i] =
            alone[i] == 0 || alone[i] > fmax(HOPELESS_SECONDS, best * HOPELESS_FACTOR);

    char name[64];
    snprintf(name, sizeof name, "fastest/%s/%.1e", fwy_operation_name(self->operation),
             (double)self->work);
    row.name = name;
    row.backend = fwy_report_backend(self->report);
    row.target = best * TOLERANCE + MARGIN;
    tabulate(self, "fastest", row.timing.median);
    bench_print(&row);
}

static bool is_past(void *deadline)
{
    return bench_now() >= *(const double *)deadline;
}

/* On the largest job, which is cancelled a few milliseconds in. */
static void time_cancelling(contest *self)
{
    for (size_t i = 0; i < fwy_engine_backend_count(self->engine); i++) {
        backend *const timed = lineup_backend_at(self->engine->lineup, i);
        double deadline = bench_now() + 0.005;
        const fwy_call impatient = {sizeof impatient, is_past, .context = &deadline};
        if (run_once(self, timed, &impatient) != FWY_CANCELLED)
            continue;
        char name[64];
        snprintf(name, sizeof name, "cancel/%s", fwy_operation_name(self->operation));
        bench_print(&(bench_row){name, timed->settings->name, .timing = {bench_now() - deadline},
                                 .target = CANCEL_TARGET});
    }
}

static void sweep(contest *self)
{
    const uint64_t largest = bench_size(LARGEST);
    const uint64_t scale = self->operation == FWY_OPERATION_ALIGN ? CELLS_PER_BYTE : 1;
    bench_require(fwy_engine_check(self->engine));
    memset(self->has_dropped_out, 0, sizeof self->has_dropped_out);
    for (uint64_t step = 0, size = 0; size < largest; step++) {
        size = min_u64((uint64_t)(SMALLEST * pow(10, (double)step / SIZES_PER_DECADE)), largest);
        /* The last step is stretched rather than followed by a short one. */
        size = size * 2 > largest ? largest : size;
        self->work = size * scale;
        compare_at_one_size(self);
        if (size == largest)
            time_cancelling(self);
        if (self->fixture)
            operations[self->operation]->release_fixture(self->fixture);
        self->fixture = NULL;
    }
}

int main(int argc, char **argv)
{
    static const option_spec options[] = {
        {"table", "FILE", "write every time measured here", .text = &table_path}, {0}};
    bench_start(argc, argv, "policy = fastest against each backend alone", options);
    contest self = {.table = table_path ? fopen(table_path, "we") : NULL};
    bench_check(self.table || !table_path, "opening the table");
    self.engine = bench_engine_of(NULL, SETTINGS("fallway.policy=fastest"));
    bench_require(fwy_buffer_open(&self.output));
    bench_require(fwy_report_open(&self.report));

    fwy_backend_cost cost = {.struct_size = sizeof cost};
    bench_require(fwy_engine_backend_cost(self.engine, fwy_engine_backend_count(self.engine) - 1,
                                          FWY_OPERATION_REPLACE, &cost));
    if (cost.throughput == 0)
        bench_require(fwy_engine_calibrate(self.engine, NULL));
    for (self.operation = 0; fwy_operation_name(self.operation); self.operation++)
        if (bench_wants(fwy_operation_name(self.operation)))
            sweep(&self);

    if (self.table)
        fclose(self.table);
    fwy_report_close(self.report);
    fwy_buffer_close(self.output);
    fwy_engine_close(self.engine);
    return bench_finish();
}
