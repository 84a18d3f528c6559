/* The engine as a service uses it: small calls beside long ones, many threads of medium calls, and
 * several backends on one job. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/bench.h"
#include "support/util.h"

#define TEXT_SIZE 1000000000
#define REQUEST_SIZE 1000000
#define REQUEST_THREADS 8
#define REQUESTS 480

#define DATABASE_LETTERS 100000000
#define QUERY_LETTERS 40000
#define MOST_SMALL_CALLS 400

#define STAND_INS 8
#define STAND_IN_SPEED "faulty.option.speed=20e6"
#define STAND_IN_TEXT_SIZE 160000000

static struct {
    const char *vocab;
    const char *encoding;
} arguments = {.encoding = "cl100k"};

typedef struct workload {
    fwy_engine *engine;
    fwy_buffer *output;
    fwy_rules *rules;
    fwy_vocab *vocab;
    fwy_input text;
    fwy_buffer *packed; /* the text as BGZF */
    fwy_sequences *queries;
    fwy_sequences *targets;
    double cells;
    _Atomic size_t next_request;
    fwy_operation operation; /* to warm: all of them take long to compile on a cold cache */
} workload;

/* ---- The jobs ------------------------------------------------------------------------------- */

static fwy_status replace_all(void *context)
{
    const workload *const self = context;
    return fwy_replace(self->engine, self->rules, self->text, NULL, self->output, NULL);
}

static fwy_status tokenize_all(void *context)
{
    const workload *const self = context;
    return fwy_tokenize(self->engine, self->vocab, self->text, NULL, self->output, NULL);
}

static fwy_status decompress_all(void *context)
{
    const workload *const self = context;
    return fwy_decompress(self->engine, fwy_from_buffer(self->packed), NULL, self->output, NULL);
}

static fwy_status search(const workload *self, const fwy_call *call)
{
    const fwy_align_options options = {sizeof options, .top = 10};
    return fwy_align(self->engine, self->queries, self->targets, &options, self->output, call);
}

static fwy_status search_all(void *context)
{
    return search(context, NULL);
}

/* Random proteins with log-normal lengths, as real ones roughly have. */
static fwy_sequences *make_proteins(rng *random, uint64_t letters, double median_length)
{
    char *const text = bench_allocate(2 * letters + MIB);
    char *end = text;
    for (uint64_t made = 0; made < letters;) {
        double normal = -6;
        for (int i = 0; i < 12; i++)
            normal += (double)rng_below(random, 1000) / 1000;
        const uint64_t length =
            min_u64((uint64_t)(median_length * exp(0.75 * normal)) + 10, letters - made);
        end = stpcpy(end, ">p\n");
        for (uint64_t i = 0; i < length; i++)
            *end++ = "ACDEFGHIKLMNPQRSTVWY"[rng_below(random, 20)];
        *end++ = '\n';
        made += length;
    }
    fwy_sequences *proteins;
    bench_require(fwy_sequences_open_memory(text, (size_t)(end - text), NULL, &proteins));
    free(text);
    return proteins;
}

/* ---- A small call beside a long one --------------------------------------------------------- */

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double time_small_call(const workload *self, fwy_buffer *output)
{
    const double start = bench_now();
    bench_require(
        fwy_replace(self->engine, self->rules, fwy_from_memory(" the ", 5), NULL, output, NULL));
    const double seconds = bench_now() - start;
    bench_check_buffer(output, " those ", 7, "a small call");
    return seconds;
}

static void measure_fairness(workload *self, const char *backend)
{
    fwy_buffer *small;
    bench_require(fwy_buffer_open(&small));
    time_small_call(self, small);
    fwy_future *long_job;
    const double start = bench_now();
    bench_require(search(self, &(fwy_call){sizeof(fwy_call), .future = &long_job}));

    double times[MOST_SMALL_CALLS];
    size_t count = 0;
    while (count < MOST_SMALL_CALLS && !fwy_future_wait(long_job, 3000000))
        times[count++] = time_small_call(self, small);
    const double seconds = bench_now() - start;
    fwy_future_close(long_job);
    fwy_buffer_close(small);
    if (count == 0)
        return;
    qsort(times, count, sizeof *times, compare_times);
    bench_note("%zu small calls in %.2f s of a search; the median took %.2f ms", count, seconds,
               times[count / 2] * 1e3);
    bench_print(&(bench_row){"fair/worst-small-call", backend,
                             .timing = {times[count - 1], times[0]}, .target = 0.025});
}

/* ---- Requests of 1 MB, each on text that no other has --------------------------------------- */

static fwy_status tokenize_request(workload *self, fwy_buffer *ids)
{
    const size_t size = min_u64(REQUEST_SIZE, self->text.size);
    const size_t start = self->next_request++ % (self->text.size / size) * size;
    return fwy_tokenize(self->engine, self->vocab,
                        fwy_from_memory((const char *)self->text.data + start, size), NULL, ids,
                        NULL);
}

static fwy_status one_request(void *context)
{
    workload *const self = context;
    return tokenize_request(self, self->output);
}

static void *serve_requests(void *context)
{
    fwy_buffer *ids;
    bench_require(fwy_buffer_open(&ids));
    for (int i = 0; i < REQUESTS / REQUEST_THREADS; i++)
        bench_require(tokenize_request(context, ids));
    fwy_buffer_close(ids);
    return NULL;
}

static fwy_status many_requests(void *context)
{
    pthread_t threads[REQUEST_THREADS];
    for (size_t i = 0; i < REQUEST_THREADS; i++)
        if (pthread_create(&threads[i], NULL, serve_requests, context) != 0)
            return FWY_NO_MEMORY;
    for (size_t i = 0; i < REQUEST_THREADS; i++)
        pthread_join(threads[i], NULL);
    return FWY_OK;
}

static void measure_service(workload *self, const char *backend)
{
    self->engine = bench_engine(backend, SETTINGS(".isolation=process"));
    if (!self->engine)
        return;
    if (bench_wants("fair/") || bench_wants("requests/one") ||
        bench_wants("requests/eight-threads"))
        bench_require(fwy_engine_warm(self->engine, NULL, NULL));
    const bool is_cuda = strcmp(backend, "cuda") == 0;
    if (bench_wants("fair/"))
        measure_fairness(self, backend);
    if (self->vocab && bench_wants("requests/one"))
        bench_print(&(bench_row){"requests/one", backend, .timing = bench_time(one_request, self),
                                 .target = is_cuda ? 1e-3 : 0});
    if (self->vocab && bench_wants("requests/eight-threads"))
        bench_print(&(bench_row){"requests/eight-threads", backend, REQUESTS * 1e-9 * REQUEST_SIZE,
                                 "GB/s", bench_time(many_requests, self),
                                 .target = is_cuda ? 4 : 0});
    fwy_engine_close(self->engine);
}

/* ---- Several backends on one job ------------------------------------------------------------ */

static bench_timing time_with(workload *self, bench_fn *job, const char *backends,
                              const char *const *settings)
{
    self->engine = bench_engine_of(backends, settings);
    const fwy_warm_options warming = {sizeof warming, 1U << self->operation};
    bench_require(fwy_engine_warm(self->engine, &warming, NULL));
    const bench_timing timing = bench_time(job, self);
    fwy_engine_close(self->engine);
    return timing;
}

/* Times the team, and checks its result against the one in self->output. */
static void compare_team(workload *self, bench_fn *job, const char *backends,
                         const char *const *settings, bench_row row)
{
    const void *view;
    const size_t size = fwy_buffer_size(self->output);
    bench_require(fwy_buffer_view(self->output, &view, NULL));
    void *const expected = memcpy(bench_allocate(size + 1), view, size);
    row.timing = time_with(self, job, backends, settings);
    bench_check_buffer(self->output, expected, size, row.name);
    bench_print(&row);
    free(expected);
}

static void measure_together(workload *self, const char *gpu)
{
    const struct {
        const char *name;
        bench_fn *job;
        fwy_operation operation;
    } jobs[] = {{"together/replace", replace_all, FWY_OPERATION_REPLACE},
                {"together/tokenize", self->vocab ? tokenize_all : NULL, FWY_OPERATION_TOKENIZE},
                {"together/decompress", decompress_all, FWY_OPERATION_DECOMPRESS},
                {"together/align", search_all, FWY_OPERATION_ALIGN}};
    char team[128];
    char no_floor[128];
    snprintf(team, sizeof team, "%s,cpu-avx2", gpu);
    snprintf(no_floor, sizeof no_floor, "%s.min_work=0", gpu);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        if (!jobs[i].job || !bench_wants(jobs[i].name))
            continue;
        if (jobs[i].job == decompress_all && fwy_buffer_size(self->packed) == 0) {
            bench_require(fwy_engine_open(NULL, &self->engine));
            bench_require(fwy_compress(self->engine, self->text, NULL, self->packed, NULL));
            fwy_engine_close(self->engine);
        }
        self->operation = jobs[i].operation;
        const bool is_search = jobs[i].job == search_all;
        bench_row row = {jobs[i].name, team,
                         (is_search ? self->cells : (double)self->text.size) / 1e9,
                         is_search ? "GCUPS" : "GB/s", .target_ratio = 0.95};
        const bench_timing on_cpu = time_with(self, jobs[i].job, "cpu-avx2", NULL);
        const bench_timing on_gpu = time_with(self, jobs[i].job, gpu, NULL);
        bench_note("alone: cpu-avx2 %.3g, %s %.3g %s", row.work / on_cpu.median, gpu,
                   row.work / on_gpu.median, row.unit);
        row.peer = on_cpu.median < on_gpu.median ? "cpu-avx2" : gpu;
        row.peer_timing = on_cpu.median < on_gpu.median ? on_cpu : on_gpu;
        compare_team(self, jobs[i].job, team, SETTINGS("fallway.policy=together", no_floor), row);
    }
}

static void measure_stand_ins(workload *self)
{
    const char *const plugins = "fallway.plugin_path=" TEST_PLUGIN_DIR;
    const fwy_input whole = self->text;
    self->operation = FWY_OPERATION_REPLACE;
    self->text.size = min_u64(whole.size, STAND_IN_TEXT_SIZE);
    char count[64];
    snprintf(count, sizeof count, "faulty.option.devices=%d", STAND_INS);
    bench_row row = {"stand-ins/eight", "faulty",         (double)self->text.size / 1e6, "MB/s",
                     .peer = "one",     .target_ratio = 7};
    row.peer_timing = time_with(self, replace_all, "faulty",
                                SETTINGS(plugins, STAND_IN_SPEED, "faulty.plugin=faulty"));
    compare_team(self, replace_all, "faulty",
                 SETTINGS(plugins, STAND_IN_SPEED, count, "faulty.device=all"), row);
    self->text = whole;
}

int main(int argc, char **argv)
{
    bench_start(argc, argv, "fairness, concurrent calls, and several backends on one job",
                (const option_spec[]){
                    {"vocab", "FILE", "for the rows that tokenize", .text = &arguments.vocab},
                    {"encoding", "NAME", "of that .tiktoken file", .text = &arguments.encoding},
                    {0}});
    const size_t size = bench_size(TEXT_SIZE);
    void *const text = bench_allocate(size);
    bench_make_text(text, size, 1);
    rng random = {1};
    const uint64_t letters = DATABASE_LETTERS / (TEXT_SIZE / min_u64(size, TEXT_SIZE));
    workload self = {.text = fwy_from_memory(text, size),
                     .queries = make_proteins(&random, QUERY_LETTERS, 1500),
                     .targets = make_proteins(&random, letters, 280),
                     .cells = (double)QUERY_LETTERS * (double)letters};
    bench_require(fwy_rules_open_list(&(fwy_rule){" the ", 5, " those ", 7}, 1, NULL, &self.rules));
    bench_require(fwy_buffer_open(&self.output));
    bench_require(fwy_buffer_open(&self.packed));
    if (arguments.vocab)
        bench_require(fwy_vocab_open(
            arguments.vocab, &(fwy_vocab_options){sizeof(fwy_vocab_options), arguments.encoding},
            &self.vocab));

    const char *backend;
    for (size_t i = 0; (backend = bench_backend(i)); i++) {
        if (strcmp(backend, "reference") == 0)
            continue;
        measure_service(&self, backend);
        if (self.engine && strcmp(backend, "cpu-avx2") != 0)
            measure_together(&self, backend);
    }
    if (bench_wants("stand-ins/"))
        measure_stand_ins(&self);

    fwy_vocab_close(self.vocab);
    fwy_buffer_close(self.packed);
    fwy_buffer_close(self.output);
    fwy_rules_close(self.rules);
    fwy_sequences_close(self.targets);
    fwy_sequences_close(self.queries);
    free(text);
    return bench_finish();
}
