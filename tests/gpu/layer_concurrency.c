/* Several jobs at once on one backend. A test orders them by starting one job from inside another's
 * driver, and never by time. cmocka cannot fail on another thread, so jobs only note what they see.
 */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "layer.h"

#define MAX_VRAM (16 * MIB)
#define TABLE_SIZE (3 * MIB)

extern const gpu_source gpu_source_invert;

/* A job on a thread of its own. */
typedef struct parallel_job {
    rig_driver *driver;
    uint64_t size;              /* what it means is up to the driver */
    struct parallel_job *other; /* the job that the driver starts, if any */

    pthread_t thread;
    rig_watch watch;
    fwy_job_status status;
    atomic_uint runs;
    atomic_bool has_ended;
    uint64_t paused; /* microseconds */
} parallel_job;

static gpu_rig rig;
static fwy_memory prepared;
static atomic_uint builds;

static int start_rig(void **state)
{
    (void)state;
    builds = 0;
    prepared = memory_open(TABLE_SIZE, FWY_MEMORY_PREPARED);
    return rig_start(&rig, MAX_VRAM) != FWY_JOB_OK;
}

static int stop_rig(void **state)
{
    (void)state;
    memory_close(&rig, &prepared);
    rig_stop(&rig);
    return 0;
}

static void *run_job(void *context)
{
    parallel_job *const job = context;
    job->status = rig_run_watched(&rig, &job->watch, job->driver, job,
                                  &(fwy_span){&prepared, 0, TABLE_SIZE}, NULL);
    job->has_ended = true;
    return NULL;
}

static void start_job(parallel_job *job)
{
    if (pthread_create(&job->thread, NULL, run_job, job) != 0)
        abort();
}

/* Runs a job that starts another, and waits for both. */
static void run_both(parallel_job *first)
{
    run_job(first);
    pthread_join(first->other->thread, NULL);
}

#define WAIT_UNTIL(condition) \
    while (!(condition))      \
    sched_yield()

/* ---- Tables --------------------------------------------------------------------------------- */

static void build_table(gpu_job *gpu, const void *source, uint64_t size, void *tables)
{
    builds++;
    *(gpu_ref *)tables = gpu_table_memory(gpu, source, size);
}

static void check_table(gpu_job *gpu, const gpu_ref *table, const fwy_span *span)
{
    uint64_t last;
    const uint64_t offset = span->length - sizeof last;
    if (table && gpu_read(gpu, &last, gpu_at(*table, offset), sizeof last) &&
        last != load_u64(span->buffer->data + offset))
        gpu_fail(gpu, FWY_JOB_FAILED, "the table is damaged");
}

/* The first build starts this job's other one, and goes on once that is waiting for it. */
static parallel_job *slow_builder;

enum {
    CANCEL_NEITHER,
    CANCEL_BUILDER,
    CANCEL_WAITER
};

static void build_table_slowly(gpu_job *gpu, const void *source, uint64_t size, void *tables)
{
    if (builds == 0) {
        parallel_job *const waiter = slow_builder->other;
        start_job(waiter);
        WAIT_UNTIL(waiter->watch.is_preparing);
        slow_builder->watch.is_cancelled = slow_builder->size == CANCEL_BUILDER;
        waiter->watch.is_cancelled = slow_builder->size == CANCEL_WAITER;
        WAIT_UNTIL(waiter->has_ended || !waiter->watch.is_cancelled);
    }
    gpu_build_continues(gpu);
    build_table(gpu, source, size, tables);
}

static void use_slow_table(gpu_job *gpu, const fwy_job *job, void *context)
{
    static const gpu_table_builder builder = {sizeof(gpu_ref), build_table_slowly};
    (void)context;
    check_table(gpu, gpu_tables(gpu, &job->inputs[0], &builder), &job->inputs[0]);
}

static void concurrent_jobs_wait_for_one_build_of_a_table(void **state)
{
    (void)state;
    for (uint64_t cancelled = CANCEL_NEITHER; cancelled <= CANCEL_WAITER; cancelled++) {
        parallel_job waiter = {use_slow_table};
        parallel_job builder = {use_slow_table, .size = cancelled, .other = &waiter};
        slow_builder = &builder;
        builds = 0;
        run_both(&builder);
        assert_int_equal(builder.status,
                         cancelled == CANCEL_BUILDER ? FWY_JOB_CANCELLED : FWY_JOB_OK);
        assert_int_equal(waiter.status,
                         cancelled == CANCEL_WAITER ? FWY_JOB_CANCELLED : FWY_JOB_OK);
        assert_false(waiter.watch.is_preparing);
        assert_int_equal(builds, cancelled == CANCEL_BUILDER ? 2 : 1);
        rig.retain->forget(rig.backend, prepared.identity);
    }
}

/* ---- Memory --------------------------------------------------------------------------------- */

static const gpu_table_builder plain_builder = {sizeof(gpu_ref), build_table};

static void fill_scratch(gpu_job *gpu, const fwy_job *job, void *context)
{
    (void)job;
    parallel_job *const self = context;
    gpu_zero(gpu, gpu_scratch(gpu, self->size), self->size);
    self->runs++;
}

static void hold_table_beside_other(gpu_job *gpu, const fwy_job *job, void *context)
{
    parallel_job *const other = ((parallel_job *)context)->other;
    const gpu_ref *const table = gpu_tables(gpu, &job->inputs[0], &plain_builder);
    start_job(other);
    WAIT_UNTIL(other->runs > 0);
    /* It is alive while it waits, and the host must see that. */
    const uint64_t reports = other->watch.reports;
    WAIT_UNTIL(other->watch.reports > reports || other->has_ended);
    check_table(gpu, table, &job->inputs[0]);
}

static void concurrent_jobs_that_do_not_fit_together_run_in_turn(void **state)
{
    (void)state;
    parallel_job large = {fill_scratch, .size = MAX_VRAM - MIB};
    parallel_job holder = {hold_table_beside_other, .other = &large};
    run_both(&holder);
    assert_int_equal(holder.status, FWY_JOB_OK);
    assert_int_equal(large.status, FWY_JOB_OK);
    assert_int_equal(large.runs, 2);

    parallel_job too_large = {fill_scratch, .size = MAX_VRAM + 1};
    run_job(&too_large);
    assert_int_equal(too_large.status, FWY_JOB_NO_MEMORY);
    assert_int_equal(too_large.runs, 1);
}

/* ---- Taking turns --------------------------------------------------------------------------- */

#define LONG_TIME 20000

static void launch_for(gpu_job *gpu, const fwy_job *job, void *context)
{
    (void)job;
    parallel_job *const self = context;
    const uint64_t start = rig_advance_clock(0);
    gpu_pace(gpu, self->size * gpu_device_traits(gpu)->compute_units, 1);
    self->paused = rig_advance_clock(0) - start;
    const gpu_ref word = gpu_scratch(gpu, 2);
    GPU_LAUNCH(gpu, gpu_find_kernel(gpu, &(gpu_program){&gpu_source_invert}, "invert"),
               ((gpu_grid){1, 256}), GPU_SPAN(word), GPU_SPAN(gpu_at(word, 1)), GPU_U64(1));
    if (self->other) {
        start_job(self->other);
        WAIT_UNTIL(self->other->has_ended);
    }
}

/* The first job does not end before the long one, which must therefore not wait for it for ever. */
static bool long_launches_pause_beside(uint64_t launch_time)
{
    parallel_job long_job = {launch_for, .size = LONG_TIME};
    parallel_job first = {launch_for, .size = launch_time, .other = &long_job};
    run_both(&first);
    assert_int_equal(first.status, FWY_JOB_OK);
    assert_int_equal(long_job.status, FWY_JOB_OK);
    assert_in_range(first.paused, 0, LONG_TIME / 4);
    assert_in_range(long_job.paused, 0, LONG_TIME + LONG_TIME / 4);
    return long_job.paused >= LONG_TIME;
}

static void concurrent_long_launches_pause_but_not_for_ever(void **state)
{
    (void)state;
    assert_int_equal(long_launches_pause_beside(1), !rig.shared->device->has_priorities);
    assert_true(long_launches_pause_beside(GPU_LONG_LAUNCH));
    assert_false(long_launches_pause_beside(LONG_TIME));
}

/* ---- Everything at once --------------------------------------------------------------------- */

#define THREADS (GPU_MAX_JOBS + 2)
#define ROUNDS 8
#define LONGEST_INPUT (2 * MIB)

typedef struct busy_thread {
    pthread_t thread;
    uint64_t seed;
    const fwy_memory *source;
    fwy_memory target;
    unsigned right_answers;
} busy_thread;

static void invert_with_table(gpu_job *gpu, const fwy_job *job, void *context)
{
    (void)context;
    const fwy_span table_span = {&prepared, 0, MIB};
    const gpu_ref *const table = gpu_tables(gpu, &table_span, &plain_builder);
    gpu_kernel *const kernel = gpu_find_kernel(gpu, &(gpu_program){&gpu_source_invert}, "invert");
    gpu_bulk_span *const in = gpu_open_input(gpu, &job->inputs[0]);
    gpu_bulk_span *const out = gpu_open_output(gpu, &job->outputs[0]);
    for (uint64_t start = 0; start < in->length; start += MIB) {
        const uint64_t size = min_u64(MIB, in->length - start);
        /* This makes a whole piece a long launch, so the job changes queues for its last. */
        gpu_pace(gpu, size * gpu_device_traits(gpu)->compute_units, MIB / GPU_LONG_LAUNCH);
        gpu_await_input(in, start + size);
        GPU_LAUNCH(gpu, kernel, ((gpu_grid){divide_up(size, 1024), 256}),
                   GPU_SPAN(gpu_at(in->memory, start)), GPU_SPAN(gpu_at(out->memory, start)),
                   GPU_U64(size));
        gpu_send_output(out, start + size);
    }
    check_table(gpu, table, &table_span);
}

static bool is_inverted(const uint8_t *in, const uint8_t *out, uint64_t length)
{
    for (uint64_t index = 0; index < length; index += sizeof(uint64_t)) {
        if (load_u64(in + index) != ~load_u64(out + index))
            return false;
    }
    return true;
}

/* Goes by way of a resident buffer, if the input is small and the other jobs leave room for one. */
static bool inverts(busy_thread *self, uint64_t length)
{
    ComputeBackend *const backend = rig.backend;
    const fwy_span in = {self->source, self->seed % KIB, length};
    const fwy_span out = {&self->target, 0, length};
    fwy_memory resident = {.size = length};
    const fwy_span between = {&resident, 0, length};
    rig_watch watch = {0};
    if (length < MIB / 2)
        rig.resident->allocate(backend, length, &resident.resident, &watch.result.reason);
    bool is_done = rig_run_watched(&rig, &watch, invert_with_table, NULL, &in,
                                   resident.resident ? &between : &out) == FWY_JOB_OK;
    if (resident.resident) {
        is_done &= rig_copy_watched(&rig, &watch, &between, &out) == FWY_JOB_OK;
        rig.resident->free(backend, resident.resident);
    }
    rig.retain->forget(backend, self->target.identity);
    fwy_device_info info = {.struct_size = sizeof info};
    return is_done && is_inverted(fwy_span_data(&in), self->target.data, length) &&
           backend->info(backend, &info, &watch.result.reason) == FWY_JOB_OK &&
           info.flags & FWY_BACKEND_CONCURRENT;
}

static void *keep_busy(void *context)
{
    busy_thread *const self = context;
    for (unsigned round = 0; round < ROUNDS; round++) {
        self->seed = self->seed * UINT64_C(6364136223846793005) + 1;
        const uint64_t most = round % 2 ? LONGEST_INPUT : LONGEST_INPUT / 8;
        self->right_answers +=
            inverts(self, round_up((self->seed >> 32) % most + 1, sizeof(uint64_t)));
    }
    return NULL;
}

/* There are more threads than slots, and together they want more than max_vram. */
static void concurrent_calls_of_every_kind_are_right(void **state)
{
    (void)state;
    const fwy_memory source = memory_open(LONGEST_INPUT + KIB, FWY_MEMORY_PINNABLE);
    busy_thread threads[THREADS];
    for (size_t index = 0; index < THREADS; index++) {
        const uint64_t flags = FWY_MEMORY_WRITABLE | (index % 2 ? FWY_MEMORY_PINNABLE : 0);
        threads[index] = (busy_thread){
            .seed = index + 1, .source = &source, .target = memory_open(LONGEST_INPUT, flags)};
        assert_int_equal(pthread_create(&threads[index].thread, NULL, keep_busy, &threads[index]),
                         0);
    }
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index].thread, NULL);
    for (size_t index = 0; index < THREADS; index++) {
        assert_int_equal(threads[index].right_answers, ROUNDS);
        memory_close(&rig, &threads[index].target);
    }
    memory_close(&rig, &source);
    const gpu_shared *const shared = rig.shared;
    assert_in_range(shared->pool.peak_bytes, MIB, MAX_VRAM);
    assert_int_equal(shared->pool.held_bytes,
                     shared->pool.idle_bytes + shared->tables.evictable_bytes);
    assert_int_equal(shared->pins.bytes, 0);
}

#define RIG_TEST(function) cmocka_unit_test_setup_teardown(function, start_rig, stop_rig)

int run_concurrency_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(concurrent_jobs_wait_for_one_build_of_a_table),
        RIG_TEST(concurrent_jobs_that_do_not_fit_together_run_in_turn),
        RIG_TEST(concurrent_long_launches_pause_but_not_for_ever),
        RIG_TEST(concurrent_calls_of_every_kind_are_right),
    };
    return cmocka_run_group_tests_name("concurrency", tests, NULL, NULL);
}
