/* Rows are named SETTING/WORKLOAD. The processors' results are checked against the reference, and
 * the GPUs' against cpu-avx2, which can keep up. */
#include <stdlib.h>

#include "peers.h"

#define GB 1e9
#define USUAL_SIZE 500000000
#define TEXT_SEED 1
#define MOST_BACKENDS 8
#define SEQUENTIAL_SHARE 20
#define MOST_GPU_PASSES 1000
#define TINY_SIZE 64
#define TINY_CALLS 100000

typedef enum setting {
    RESIDENT,
    LIBRARY_BUFFERS,
    ORDINARY_MEMORY,
    ONE_THREAD,
    ALL_THREADS,
    SETTING_COUNT
} setting;

static const char *const setting_names[] = {"resident", "library", "ordinary", "one-thread",
                                            "all-threads"};

typedef struct contender {
    const char *name;
    bool is_gpu;
    fwy_engine *engine;
    fwy_engine *one_thread;
} contender;

typedef struct timed_call {
    fwy_engine *engine;
    const fwy_rules *rules;
    fwy_input input;
    fwy_buffer *output;
} timed_call;

static contender contenders[MOST_BACKENDS];
static size_t contender_count;

static fwy_status call_replace(void *context)
{
    const timed_call *const call = context;
    return fwy_replace(call->engine, call->rules, call->input, NULL, call->output, NULL);
}

static bool is_measured(const contender *who, setting how, const workload *work, char name[64])
{
    snprintf(name, 64, "%s/%s", setting_names[how], work->name);
    /* A GPU makes a pass for each rule, which is only sensible for resident data and short lists.
     */
    if (who->is_gpu && work->is_sequential && (how != RESIDENT || work->count > MOST_GPU_PASSES))
        return false;
    return bench_wants(name) && who->is_gpu == (how < ONE_THREAD) &&
           (how != ALL_THREADS || strcmp(who->name, "reference") != 0);
}

/* Without a name, the result is not checked. */
static bench_timing time_setting(const contender *who, setting how, const fwy_rules *rules,
                                 const scene *data, const char *name)
{
    timed_call call = {how == ONE_THREAD ? who->one_thread : who->engine, rules,
                       fwy_from_memory(data->text, data->size)};
    fwy_buffer *input = NULL;
    if (how == RESIDENT) {
        bench_require(fwy_buffer_open_resident(call.engine, &input));
        bench_require(fwy_buffer_open_resident(call.engine, &call.output));
    } else if (how == LIBRARY_BUFFERS) {
        bench_require(fwy_buffer_open(&input));
        bench_require(fwy_buffer_open(&call.output));
    } else {
        bench_require(fwy_buffer_open_memory(data->output, 2 * data->size, &call.output));
    }
    if (input) {
        bench_require(fwy_buffer_assign(input, call.input, NULL));
        call.input = fwy_from_buffer(input);
    }
    const bench_timing timing = bench_time(call_replace, &call);
    if (timing.median > 0 && name)
        bench_check_buffer(call.output, data->expected, data->expected_size, name);
    fwy_buffer_close(input);
    fwy_buffer_close(call.output);
    return timing;
}

static fwy_rules *open_rules(const workload *work, uint64_t matching)
{
    const fwy_rules_options options = {sizeof options, !work->is_sequential, .flags = matching};
    fwy_rules *rules;
    bench_require(fwy_rules_open_list(work->list, work->count, &options, &rules));
    return rules;
}

static bench_timing time_as_plain_bytes(const contender *who, setting how, const scene *data)
{
    fwy_rules *const rules = open_rules(data->work, 0);
    const bench_timing timing = time_setting(who, how, rules, data, NULL);
    fwy_rules_close(rules);
    return timing;
}

static void set_peer(bench_row *row, const char *peer, bench_timing timing, double target_ratio)
{
    if (timing.median > 0) {
        row->peer = peer;
        row->peer_timing = timing;
        row->target_ratio = target_ratio;
    }
}

/* `cuda` is that backend's timing in the same setting, if it has run. */
static void add_peer_and_target(bench_row *row, const contender *who, setting how,
                                const scene *data, bench_timing cuda)
{
    const workload *const work = data->work;
    const bool is_cuda = strcmp(row->backend, "cuda") == 0;
    const bool is_prose_literal = work->count == 1 && !work->is_run;
    if (how == RESIDENT && work->matching) {
        set_peer(row, "as plain bytes", time_as_plain_bytes(who, how, data), 0.5);
    } else if (how == RESIDENT && is_cuda) {
        row->target = work->resident_rate;
        if (work->resident_ratio > 0)
            set_peer(row, "cuda_replace", time_cuda_replace(data), work->resident_ratio);
    } else if (how == RESIDENT) {
        set_peer(row, "cuda", cuda, 0.5);
    } else if (how < ONE_THREAD && is_prose_literal) {
        row->target = !is_cuda ? 10 : how == LIBRARY_BUFFERS ? 25 : 12;
    } else if (how == ONE_THREAD && strcmp(row->backend, "cpu-avx2") == 0) {
        if (work->count == 1)
            set_peer(row, "StringZilla", time_stringzilla(data), work->one_thread_ratio);
        else if (!work->is_sequential)
            set_peer(row, "Hyperscan, scan only", time_hyperscan(data), work->one_thread_ratio);
    } else if (how == ALL_THREADS && is_prose_literal) {
        set_peer(row, "memcpy", time_memcpy(data), work->list->pattern_size > 1 ? 0.7 : 0);
    }
}

static void find_expected(const contender *who, const fwy_rules *rules, scene *data,
                          fwy_buffer *answer)
{
    fwy_engine *oracle = who->is_gpu ? bench_engine("cpu-avx2", NULL) : NULL;
    if (!oracle)
        oracle = bench_engine("reference", NULL);
    bench_require(
        fwy_replace(oracle, rules, fwy_from_memory(data->text, data->size), NULL, answer, NULL));
    bench_require(fwy_buffer_view(answer, &data->expected, NULL));
    data->expected_size = fwy_buffer_size(answer);
    fwy_engine_close(oracle);
}

static void measure_workload(scene data, fwy_buffer *answer)
{
    data.size /= data.work->is_sequential ? SEQUENTIAL_SHARE : 1;
    fwy_rules *const rules = open_rules(data.work, data.work->matching);
    for (setting how = 0; how < SETTING_COUNT; how++) {
        bench_timing cuda = {0};
        for (const contender *who = contenders; who < contenders + contender_count; who++) {
            char name[64];
            if (!is_measured(who, how, data.work, name))
                continue;
            if (!data.expected)
                find_expected(who, rules, &data, answer);
            bench_row row = {name, who->name, (double)data.size / GB, "GB/s",
                             time_setting(who, how, rules, &data, name)};
            add_peer_and_target(&row, who, how, &data, cuda);
            bench_print(&row);
            if (strcmp(who->name, "cuda") == 0)
                cuda = row.timing;
        }
    }
    fwy_rules_close(rules);
}

static fwy_status call_often(void *context)
{
    fwy_status status = FWY_OK;
    for (unsigned i = 0; i < TINY_CALLS && status == FWY_OK; i++)
        status = call_replace(context);
    return status;
}

static void measure_tiny_call(const contender *who, const scene *data)
{
    fwy_rules *rules;
    bench_require(fwy_rules_open_list(&(fwy_rule){"e", 1, "EE", 2}, 1, NULL, &rules));
    timed_call call = {who->engine, rules, fwy_from_memory(data->text, TINY_SIZE)};
    bench_require(fwy_buffer_open_memory(data->output, 2 * data->size, &call.output));
    bench_print(&(bench_row){"tiny-call", who->name, TINY_CALLS / 1e6, "calls/us",
                             bench_time(call_often, &call), .target = 1});
    fwy_buffer_close(call.output);
    fwy_rules_close(rules);
}

static void open_contenders(void)
{
    const char *name;
    for (size_t i = 0; i < MOST_BACKENDS && (name = bench_backend(i)); i++) {
        contender who = {name, .engine = bench_engine(name, NULL)};
        if (!who.engine)
            continue;
        fwy_backend_info info = {.struct_size = sizeof info};
        bench_require(fwy_engine_backend_info(who.engine, 0, true, &info));
        who.is_gpu = info.total_memory > 0;
        who.one_thread = who.is_gpu ? NULL : bench_engine(name, SETTINGS("fallway.threads=1"));
        contenders[contender_count++] = who;
    }
}

int main(int argc, char **argv)
{
    bench_start(argc, argv, "Times replace beside cuda_replace, StringZilla, Hyperscan and memcpy.",
                peer_options);
    open_contenders();
    const size_t size = max_u64(bench_size(USUAL_SIZE), TINY_SIZE);
    char *const text = bench_allocate(size);
    bench_make_text(text, size, TEXT_SEED);
    scene data = {.text = text, .size = size, .output = bench_allocate(2 * size)};
    for (const contender *who = contenders; who < contenders + contender_count; who++)
        if (!who->is_gpu && bench_wants("tiny-call"))
            measure_tiny_call(who, &data);

    fwy_buffer *answer;
    bench_require(fwy_buffer_open(&answer));
    /* The runs come last, so the prose can be overwritten. */
    for (size_t i = 0; (data.work = workload_get(i)); i++) {
        if (data.work->is_run)
            memset(text, 'a', size);
        measure_workload(data, answer);
    }
    fwy_buffer_close(answer);
    for (const contender *who = contenders; who < contenders + contender_count; who++) {
        fwy_engine_close(who->engine);
        fwy_engine_close(who->one_thread);
    }
    free(data.output);
    free(text);
    return bench_finish();
}
