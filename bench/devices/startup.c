/* From a new process to its first GPU result, beside the time that the bare driver takes to start.
 * Every start is made in a child, and timed up to its result, which leaves out its exit. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/bench.h"

#define STARTS 5
#define ALLOWANCE_SECONDS 0.1

typedef struct start {
    const char *backend;
    const char *setting;
    double finished; /* 0 if it failed */
    unsigned compiles;
} start;

static void start_bare_cuda(start *self)
{
    void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return;
    int (*const init)(unsigned) = dlsym(driver, "cuInit");
    int (*const retain_context)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
    void *context;
    if (init && retain_context && init(0) == 0 && retain_context(&context, 0) == 0)
        self->finished = bench_now();
}

static void count_compiles(void *context, fwy_log_level level, const char *message)
{
    (void)level;
    ((start *)context)->compiles += strstr(message, "compiled kernels") != NULL;
}

static void start_fallway(start *self)
{
    const fwy_engine_options options = {
        .struct_size = sizeof options,
        .config_file = "",
        .backends = self->backend,
        .settings = SETTINGS("fallway.log=debug", self->setting),
        .log = count_compiles,
        .log_context = self,
    };
    fwy_engine *engine;
    fwy_rules *rules;
    fwy_buffer *output;
    bench_require(fwy_engine_open(&options, &engine));
    bench_require(fwy_rules_open_list(&(fwy_rule){"cat", 3, "tiger", 5}, 1, NULL, &rules));
    bench_require(fwy_buffer_open(&output));
    if (fwy_replace(engine, rules, fwy_from_memory("a cat", 5), NULL, output, NULL) == FWY_OK &&
        bench_check_buffer(output, "a tiger", 7, self->backend))
        self->finished = bench_now();
    fwy_buffer_close(output);
    fwy_rules_close(rules);
    fwy_engine_close(engine);
}

/* Returns the seconds that it took, or 0. */
static double time_in_child(void (*run)(start *), start *self)
{
    int ends[2];
    if (pipe(ends) != 0)
        return 0;
    start result = {self->backend, self->setting};
    const double began = bench_now();
    const pid_t child = fork();
    if (child == 0) {
        run(&result);
        _exit(write(ends[1], &result, sizeof result) != sizeof result);
    }
    close(ends[1]);
    const bool has_result = read(ends[0], &result, sizeof result) == sizeof result;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    self->compiles += result.compiles;
    return has_result && result.finished > 0 ? result.finished - began : 0;
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static bench_timing summarise(double seconds[STARTS], double cold)
{
    qsort(seconds, STARTS, sizeof *seconds, by_value);
    return (bench_timing){.median = seconds[STARTS / 2], .best = seconds[0], .cold = cold};
}

static void measure(const char *backend)
{
    const double uncached =
        time_in_child(start_fallway, &(start){backend, "fallway.cache_dir=off"});
    if (uncached == 0) {
        bench_note("%s: no GPU", backend);
        return;
    }
    time_in_child(start_fallway, &(start){backend});

    const bool has_peer = strcmp(backend, "cuda") == 0;
    start cached = {backend};
    double ours[STARTS];
    double bare[STARTS] = {0};
    for (size_t index = 0; index < STARTS; index++) {
        ours[index] = time_in_child(start_fallway, &cached);
        bench_check(ours[index] > 0, "a start with a warm cache");
        if (has_peer)
            bare[index] = time_in_child(start_bare_cuda, &(start){backend});
    }
    bench_check(cached.compiles == 0, "a second run compiles nothing");
    bench_row row = {"first-result", backend, .timing = summarise(ours, uncached)};
    if (has_peer) {
        row.peer = "bare driver";
        row.peer_timing = summarise(bare, 0);
        row.target = row.peer_timing.median + ALLOWANCE_SECONDS;
    }
    bench_print(&row);
}

int main(int argc, char **argv)
{
    bench_start(argc, argv, "time a new process's first GPU result; \"cold\" is with no cache",
                NULL);
    for (size_t index = 0; bench_backend(index); index++) {
        if (is_listed(bench_backend(index), "cuda, opencl"))
            measure(bench_backend(index));
    }
    return bench_finish();
}
