#include "support/bench.h"

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "support/source_text.h"

#define MAX_REPEATS 1000
#define MAX_SETTINGS (2 * OPTION_MAX_REPEATS)
#define MAX_BACKENDS 16

static struct {
    const char *rows;
    const char *backends;
    uint64_t size;
    uint64_t threads;
    uint64_t repeats;
    double seconds;
    option_values settings;
    bool cpu_time;
    bool strict;
    bool help;
} arguments = {.backends = "reference,cpu-avx2,opencl,cuda", .repeats = 5, .seconds = 2};

static const option_spec common_options[] = {
    {"rows", "A,B", "measure the rows whose names contain A or B", .text = &arguments.rows},
    {"backend", "A,B", "measure these backends", .text = &arguments.backends},
    {"size", "N", "the size of the workload, such as 500M", .number = &arguments.size},
    {"threads", "N", "CPU threads for a backend", .number = &arguments.threads},
    {"repeats", "N", "timed calls after the cold one; 5 by default", .number = &arguments.repeats,
     .least = 1, .most = MAX_REPEATS},
    {"seconds", "X", "stop repeating after this long; 2 by default", .real = &arguments.seconds},
    {"cpu-time", NULL, "on a busy machine: use one thread, and count only its CPU time",
     .flag = &arguments.cpu_time},
    {"text", "FILE", "the text that large inputs are made from", .text = &source_text_path},
    {"set", "SECTION.KEY=VALUE", "a setting for every engine", .values = &arguments.settings},
    {"strict", NULL, "fail if a target is missed", .flag = &arguments.strict},
    {"help", NULL, "show this help", 'h', .flag = &arguments.help},
    {0},
};

static char backend_names[MAX_BACKENDS][64];
static unsigned wrong_results;
static unsigned missed_targets;

void bench_start(int argc, char **argv, const char *summary, const option_spec *options)
{
    const option_spec *const tables[] = {common_options, options, NULL};
    if (options_parse(argv[0], argc, argv, tables) != argc || arguments.help) {
        printf("%s\n\nUsage: %s [OPTION...]\n", summary, argv[0]);
        if (options)
            options_print(stdout, options);
        options_print(stdout, common_options);
        exit(arguments.help ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    const char *rest = arguments.backends;
    for (size_t i = 0; i < MAX_BACKENDS && *(rest += strspn(rest, ", ")); i++) {
        const size_t length = strcspn(rest, ", ");
        snprintf(backend_names[i], sizeof backend_names[i], "%.*s", (int)length, rest);
        rest += length;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%-36s %-10s %16s %10s  %-20s %10s %8s  %s\n", "row", "backend", "median", "cold call",
           "peer", "median", "ratio", "target");
}

int bench_finish(void)
{
    if (wrong_results || missed_targets)
        bench_note("%u wrong results, %u missed targets", wrong_results, missed_targets);
    return wrong_results || (arguments.strict && missed_targets) ? EXIT_FAILURE : EXIT_SUCCESS;
}

bool bench_wants(const char *row)
{
    return passes_filter(row, arguments.rows);
}

const char *bench_backend(size_t index)
{
    return index < MAX_BACKENDS && *backend_names[index] ? backend_names[index] : NULL;
}

uint64_t bench_size(uint64_t usual)
{
    return arguments.size ? arguments.size : usual;
}

/* What --threads and --set ask of every engine, ended by NULL. */
static const char *const *common_settings(void)
{
    static char threads[64];
    snprintf(threads, sizeof threads, "fallway.threads=%u",
             arguments.cpu_time ? 1 : (unsigned)arguments.threads);
    /* OpenCL on a CPU is measured only on request: --set opencl.device_type=any. */
    static const char *common[OPTION_MAX_REPEATS + 3] = {threads, "opencl.device_type=gpu"};
    memcpy(common + 2, arguments.settings.items, sizeof arguments.settings.items);
    return common;
}

fwy_engine *bench_engine_of(const char *backends, const char *const *settings)
{
    const char *const *const lists[] = {common_settings(), settings};
    const char *all[MAX_SETTINGS + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *each = lists[i]; each && *each && count < MAX_SETTINGS; each++)
            all[count++] = *each;
    const fwy_engine_options options = {sizeof options, "", backends, all};
    fwy_engine *engine;
    bench_require(fwy_engine_open(&options, &engine));
    return engine;
}

fwy_engine *bench_engine(const char *backend, const char *const *settings)
{
    static char announced[1024];
    fwy_engine *engine;
    bench_require(engine_open_alone(backend, common_settings(), settings, &engine));
    fwy_backend_info info;
    const double start = bench_now();
    const bool has_started = backend_starts(engine, &info);
    if (!is_listed(backend, announced)) {
        snprintf(strchr(announced, '\0'), sizeof announced - strlen(announced), "%s,", backend);
        if (has_started)
            bench_note("%s: %s, started in %.0f ms", backend, info.device,
                       (bench_now() - start) * 1e3);
        else
            bench_note("%s is not available: %s", backend, info.reason);
    }
    if (has_started)
        return engine;
    fwy_engine_close(engine);
    return NULL;
}

/* ---- Timing --------------------------------------------------------------------------------- */

double bench_now(void)
{
    struct timespec now;
    clock_gettime(arguments.cpu_time ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int compare_seconds(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static fwy_status time_once(bench_fn *prepare, bench_fn *run, void *context, double *seconds)
{
    fwy_status status = prepare ? prepare(context) : FWY_OK;
    const double start = bench_now();
    if (status == FWY_OK)
        status = run(context);
    *seconds = bench_now() - start;
    return status;
}

bench_timing bench_time_prepared(bench_fn *prepare, bench_fn *run, void *context)
{
    double cold;
    const fwy_status status = time_once(prepare, run, context, &cold);
    if (!bench_check(status != FWY_NO_BACKEND, fwy_error_message()))
        return (bench_timing){0};
    bench_require(status);

    double times[MAX_REPEATS];
    size_t count = 0;
    const double deadline = bench_now() + arguments.seconds;
    do
        bench_require(time_once(prepare, run, context, &times[count++]));
    while (count < arguments.repeats && bench_now() < deadline);
    qsort(times, count, sizeof *times, compare_seconds);
    return (bench_timing){
        .median = (times[(count - 1) / 2] + times[count / 2]) / 2, .best = times[0], .cold = cold};
}

bench_timing bench_time(bench_fn *run, void *context)
{
    return bench_time_prepared(NULL, run, context);
}

/* ---- Results -------------------------------------------------------------------------------- */

typedef struct cell {
    char text[64];
} cell;

static cell time_cell(double seconds)
{
    cell made = {""};
    if (seconds >= 1)
        snprintf(made.text, sizeof made.text, "%.2f s", seconds);
    else if (seconds >= 1e-3)
        snprintf(made.text, sizeof made.text, "%.4g ms", seconds * 1e3);
    else if (seconds > 0)
        snprintf(made.text, sizeof made.text, "%.4g us", seconds * 1e6);
    return made;
}

static cell figure_cell(double work, double seconds, const char *unit)
{
    if (work <= 0)
        return time_cell(seconds);
    cell made;
    const double figure = work / seconds;
    snprintf(made.text, sizeof made.text, figure < 1000 ? "%.4g%s%s" : "%.0f%s%s", figure,
             unit ? " " : "", unit ? unit : "");
    return made;
}

static cell target_cell(const bench_row *row, double ratio)
{
    cell made = {""};
    bool is_met = true;
    int length = 0;
    if (row->target_ratio > 0) {
        length = snprintf(made.text, sizeof made.text, "%gx ", row->target_ratio);
        is_met = ratio <= 0 || ratio >= row->target_ratio;
    }
    if (row->target > 0) {
        const double seconds = row->work > 0 ? row->work / row->target : row->target;
        length += snprintf(made.text + length, sizeof made.text - (size_t)length, "%.24s ",
                           figure_cell(row->work, seconds, row->unit).text);
        is_met &= row->timing.median <= seconds;
    }
    const char *verdict = row->target_ratio > 0 && ratio <= 0 ? "needs the peer" : "met";
    if (!is_met)
        verdict = "MISSED";
    if (length)
        snprintf(made.text + length, sizeof made.text - (size_t)length, "%s", verdict);
    missed_targets += !is_met;
    return made;
}

void bench_print(const bench_row *row)
{
    if (row->timing.median <= 0) {
        printf("%-36s %-10s %16s\n", row->name, row->backend, "no result");
        return;
    }
    cell peer = {""};
    cell ratio_text = {""};
    double ratio = 0;
    if (row->peer && row->peer_timing.median > 0) {
        const double work = row->peer_work > 0 ? row->peer_work : row->work;
        ratio = row->peer_timing.median / row->timing.median * (work > 0 ? row->work / work : 1);
        peer = figure_cell(work, row->peer_timing.median, NULL);
        snprintf(ratio_text.text, sizeof ratio_text.text, "%.2fx", ratio);
    }
    printf("%-36s %-10s %16s %10s  %-20s %10s %8s  %s\n", row->name, row->backend,
           figure_cell(row->work, row->timing.median, row->unit).text,
           time_cell(row->timing.cold).text, ratio > 0 ? row->peer : "", peer.text, ratio_text.text,
           target_cell(row, ratio).text);
}

void bench_note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    printf("# ");
    vprintf(format, values);
    printf("\n");
    va_end(values);
}

bool bench_check(bool is_right, const char *what)
{
    if (!is_right) {
        bench_note("WRONG RESULT: %s", what);
        wrong_results++;
    }
    return is_right;
}

bool bench_check_buffer(fwy_buffer *buffer, const void *expected, size_t size, const char *what)
{
    const void *contents;
    bench_require(fwy_buffer_view(buffer, &contents, NULL));
    return bench_check(fwy_buffer_size(buffer) == size &&
                           (size == 0 || memcmp(contents, expected, size) == 0),
                       what);
}

void bench_require(fwy_status status)
{
    if (status == FWY_OK)
        return;
    fprintf(stderr, "%s: %s\n", fwy_status_name(status), fwy_error_message());
    exit(EXIT_FAILURE);
}
