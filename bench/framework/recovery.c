/* How long a call takes to move on when its backend crashes, or when it is cancelled. Each time
 * runs from the moment of the fault to the end of the call. The backend is the tests' faulty one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults/ledger.h"
#include "os/clock.h"
#include "support/bench.h"

#define TRIALS 21

typedef struct recovery_fixture {
    ledger *orders;
    char ledger_setting[64];
    fwy_rules *rules;
    fwy_buffer *output;
} recovery_fixture;

static void open_ledger(recovery_fixture *self)
{
    const int fd = memfd_create("ledger", MFD_CLOEXEC);
    self->orders = ftruncate(fd, sizeof *self->orders) == 0
                       ? mmap(NULL, sizeof *self->orders, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (self->orders == MAP_FAILED) {
        perror("cannot map the ledger");
        exit(EXIT_FAILURE);
    }
    snprintf(self->ledger_setting, sizeof self->ledger_setting,
             "faulty.option.ledger=/proc/%d/fd/%d", getpid(), fd);
}

static bool has_fault_begun(void *orders)
{
    return ((ledger *)orders)->faults > 0;
}

static double time_recovery(const recovery_fixture *self, fault ordered, fwy_status expected)
{
    static const char path_setting[] = "fallway.plugin_path=" TEST_PLUGIN_DIR;
    const fwy_engine_options options = {
        .struct_size = sizeof options,
        .config_file = "",
        .backends = "faulty,reference",
        .settings = SETTINGS(path_setting, self->ledger_setting, "fallway.log=error")};
    const fwy_input text = fwy_from_memory("cat", 3);
    fwy_engine *engine;
    *self->orders = (ledger){.slow_milliseconds = 60000};
    bench_require(fwy_engine_open(&options, &engine));
    bench_require(fwy_replace(engine, self->rules, text, NULL, self->output, NULL));

    self->orders->first_call = self->orders->calls + 1;
    self->orders->fault = ordered;
    const fwy_call call = {sizeof call, expected == FWY_CANCELLED ? has_fault_begun : NULL,
                           .context = self->orders};
    const fwy_status status = fwy_replace(engine, self->rules, text, NULL, self->output, &call);
    const uint64_t delay = clock_now() - self->orders->last_fault_time;
    bench_check(status == expected && self->orders->faults == 1, fault_names[ordered]);
    fwy_engine_close(engine);
    return (double)delay / SECOND;
}

static int compare_delays(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const recovery_fixture *self, const char *row, fault ordered,
                    fwy_status expected, double target)
{
    if (!bench_wants(row))
        return;
    double delays[TRIALS];
    for (size_t i = 0; i < TRIALS; i++)
        delays[i] = time_recovery(self, ordered, expected);
    const double cold = delays[0];
    qsort(delays, TRIALS, sizeof *delays, compare_delays);
    bench_print(&(bench_row){row, "faulty", .timing = {delays[TRIALS / 2], delays[0], cold},
                             .target = target});
    bench_note("at worst %.1f ms", delays[TRIALS - 1] * 1e3);
}

int main(int argc, char **argv)
{
    bench_start(argc, argv, "the delay after a crash or a cancellation", NULL);
    recovery_fixture self;
    open_ledger(&self);
    bench_require(fwy_rules_open_list(&(fwy_rule){"cat", 3, "dog", 3}, 1, NULL, &self.rules));
    bench_require(fwy_buffer_open(&self.output));
    measure(&self, "crash/next-backend-answers", FAULT_SEGFAULT, FWY_OK, 50e-3);
    measure(&self, "cancel/working-backend", FAULT_SLOW, FWY_CANCELLED, 100e-3);
    measure(&self, "cancel/hung-backend", FAULT_HANG, FWY_CANCELLED, 100e-3);
    fwy_buffer_close(self.output);
    fwy_rules_close(self.rules);
    return bench_finish();
}
