/* What the framework adds to a call: the whole time of a replace that has almost nothing to do. */
#include "support/bench.h"

#define CALLS 2000

typedef struct fixture {
    fwy_engine *engine;
    fwy_rules *rules;
    fwy_buffer *output;
} fixture;

static const char text[] = "the cat sat on it";

static fwy_status call_many_times(void *context)
{
    const fixture *const self = context;
    fwy_status status = FWY_OK;
    for (int call = 0; call < CALLS && status == FWY_OK; call++)
        status = fwy_replace(self->engine, self->rules, fwy_from_memory(text, sizeof text), NULL,
                             self->output, NULL);
    return status;
}

static void measure(fixture *self, const char *row, const char *const *settings, double target)
{
    self->engine = bench_wants(row) ? bench_engine("cpu-avx2", settings) : NULL;
    if (!self->engine)
        return;
    bench_timing timing = bench_time(call_many_times, self);
    timing = (bench_timing){timing.median / CALLS, timing.best / CALLS, timing.cold / CALLS};
    bench_check_buffer(self->output, "the dog sat on it", sizeof text, row);
    bench_print(&(bench_row){row, "cpu-avx2", .timing = timing, .target = target});
    fwy_engine_close(self->engine);
}

int main(int argc, char **argv)
{
    bench_start(argc, argv, "the time of the smallest call", NULL);
    fixture self;
    bench_require(fwy_rules_open_list(&(fwy_rule){"cat", 3, "dog", 3}, 1, NULL, &self.rules));
    bench_require(fwy_buffer_open(&self.output));
    measure(&self, "call/in-process", SETTINGS(".isolation=none"), 1e-6);
    measure(&self, "call/in-process-fastest", SETTINGS(".isolation=none", "fallway.policy=fastest"),
            0);
    measure(&self, "call/isolated", SETTINGS(".isolation=process"), 50e-6);
    fwy_buffer_close(self.output);
    fwy_rules_close(self.rules);
    return bench_finish();
}
