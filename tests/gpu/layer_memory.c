/* The pool, max_vram, and what is kept between jobs. */
#include "layer.h"

#define MAX_VRAM (16 * MIB)
#define TABLE_SIZE (3 * MIB)

static gpu_rig small;

static int start_small(void **state)
{
    (void)state;
    return rig_start(&small, MAX_VRAM) != FWY_JOB_OK;
}

static int stop_small(void **state)
{
    (void)state;
    rig_stop(&small);
    return 0;
}

typedef struct scratch_request {
    uint64_t size; /* 0: all that is left */
    gpu_ref got;
} scratch_request;

static void take_scratch(gpu_job *gpu, const fwy_job *job, void *context)
{
    (void)job;
    scratch_request *const asked = context;
    const uint64_t size = asked->size ? asked->size : gpu_memory_left(gpu);
    asked->got = gpu_scratch(gpu, size);
    gpu_zero(gpu, gpu_at(asked->got, size), GPU_SLACK);
}

static fwy_job_status ask(gpu_rig *subject, uint64_t size)
{
    return rig_run(subject, take_scratch, &(scratch_request){.size = size}, NULL, NULL);
}

static void scratch_is_reused(void **state)
{
    (void)state;
    assert_job_ok(&small, ask(&small, MIB + 100));
    const uint64_t held = small.shared->pool.held_bytes;
    for (uint64_t extra = 0; extra < 20000; extra += 1000)
        assert_job_ok(&small, ask(&small, MIB + extra));
    assert_int_equal(small.shared->pool.held_bytes, held);
}

static void ever_larger_jobs_do_not_pile_up_blocks(void **state)
{
    (void)state;
    gpu_rig roomy = {0};
    assert_job_ok(&roomy, rig_start(&roomy, 0));
    for (uint64_t size = 64 * KIB; size < 32 * MIB; size += size / 7) {
        assert_job_ok(&roomy, ask(&roomy, size));
        assert_in_range(roomy.shared->pool.held_bytes, size, size * 5 / 2);
    }
    rig_advance_clock(60000000);
    assert_job_ok(&roomy, ask(&roomy, 1));
    assert_in_range(roomy.shared->pool.held_bytes, 1, KIB);
    rig_stop(&roomy);
}

static void max_vram_is_a_limit_that_can_be_reached(void **state)
{
    (void)state;
    assert_job_ok(&small, ask(&small, 5 * MIB));
    assert_job(&small, ask(&small, MAX_VRAM), FWY_JOB_NO_MEMORY);
    assert_contains(small.watch.result.reason.message, "max_vram");
    assert_job(&small, ask(&small, UINT64_MAX), FWY_JOB_NO_MEMORY);
    assert_job_ok(&small, ask(&small, 0));
    assert_in_range(small.shared->pool.held_bytes, MAX_VRAM - KIB, MAX_VRAM);
}

static void resident_buffers_count_and_are_never_evicted(void **state)
{
    (void)state;
    uint64_t handle = 0;
    fwy_reason *const reason = &small.watch.result.reason;
    fwy_device_info info = {.struct_size = sizeof info};
    assert_job_ok(&small, small.resident->allocate(small.backend, 10 * MIB, &handle, reason));
    assert_job_ok(&small, small.backend->info(small.backend, &info, reason));
    assert_in_range(info.free_memory, 5 * MIB, 6 * MIB);
    assert_job(&small, ask(&small, 10 * MIB), FWY_JOB_NO_MEMORY);
    small.resident->free(small.backend, handle);
    assert_job_ok(&small, ask(&small, 12 * MIB));
}

static unsigned builds;

static void build_table(gpu_job *gpu, const void *prepared, uint64_t size, void *tables)
{
    builds++;
    *(gpu_ref *)tables = gpu_table_memory(gpu, prepared, size);
}

/* Derives a table, takes `*context` bytes of scratch, and checks that the table is still whole. */
static void use_table(gpu_job *gpu, const fwy_job *job, void *context)
{
    static const gpu_table_builder how = {sizeof(gpu_ref), build_table};
    const fwy_span *const span = &job->inputs[0];
    const gpu_ref *const table = gpu_tables(gpu, span, &how);
    const uint64_t scratch_size = *(const uint64_t *)context;
    gpu_zero(gpu, gpu_scratch(gpu, scratch_size), scratch_size);
    uint64_t last;
    const uint64_t offset = span->length - sizeof last;
    if (table && gpu_read(gpu, &last, gpu_at(*table, offset), sizeof last))
        assert_int_equal(last, load_u64(span->buffer->data + offset));
}

static fwy_job_status use(const fwy_memory *prepared, uint64_t scratch_size)
{
    return rig_run(&small, use_table, &scratch_size, &(fwy_span){prepared, 0, TABLE_SIZE}, NULL);
}

static bool is_built_by_use(const fwy_memory *prepared)
{
    const unsigned before = builds;
    assert_job_ok(&small, use(prepared, 0));
    return builds > before;
}

static void the_least_recently_used_table_makes_room(void **state)
{
    (void)state;
    fwy_memory prepared[3];
    for (size_t index = 0; index < COUNT_OF(prepared); index++) {
        prepared[index] = memory_open(TABLE_SIZE, FWY_MEMORY_PREPARED);
        assert_true(is_built_by_use(&prepared[index]));
    }
    assert_false(is_built_by_use(&prepared[0]));
    /* A request that can never fit evicts nothing, least of all the job's own table. */
    assert_job(&small, use(&prepared[2], 14 * MIB), FWY_JOB_NO_MEMORY);
    assert_job_ok(&small, ask(&small, 8 * MIB));
    assert_false(is_built_by_use(&prepared[0]));
    assert_false(is_built_by_use(&prepared[2]));
    assert_true(is_built_by_use(&prepared[1]));

    small.retain->forget(small.backend, prepared[1].identity);
    assert_true(is_built_by_use(&prepared[1]));
    for (size_t index = 0; index < COUNT_OF(prepared); index++)
        memory_close(&small, &prepared[index]);
    assert_int_equal(small.shared->pool.held_bytes, small.shared->pool.idle_bytes);
}

static void read_side_input(gpu_job *gpu, const fwy_job *job, void *word)
{
    gpu_read(gpu, word, gpu_side_input(gpu, &job->inputs[0]), sizeof(uint64_t));
}

static void only_prepared_memory_is_kept(void **state)
{
    (void)state;
    const uint64_t kinds[] = {FWY_MEMORY_PINNABLE, FWY_MEMORY_PREPARED};
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        const fwy_memory memory = memory_open(TABLE_SIZE, kinds[index] | FWY_MEMORY_WRITABLE);
        const fwy_span span = {&memory, 64, MIB};
        uint64_t word = 0;
        for (uint64_t round = 1; round <= 2; round++) {
            store_u64(fwy_span_data(&span), round);
            assert_job_ok(&small, rig_run(&small, read_side_input, &word, &span, NULL));
        }
        const bool is_prepared = kinds[index] == FWY_MEMORY_PREPARED;
        assert_int_equal(word, is_prepared ? 1 : 2);
        assert_true(is_built_by_use(&memory));
        assert_int_equal(is_built_by_use(&memory), !is_prepared);
        memory_close(&small, &memory);
    }
}

static void copies_of_slices_stay_unless_cut_differently(void **state)
{
    (void)state;
    const fwy_memory database = memory_open(TABLE_SIZE, FWY_MEMORY_PREPARED);
    const uint64_t slice = TABLE_SIZE / 4;
    for (uint64_t shift = 0; shift < 64; shift += 8) {
        /* Neighbours share a word, as the host's slices do. */
        for (uint64_t start = shift; start + slice < TABLE_SIZE; start += slice - 8)
            assert_job_ok(&small, rig_run(&small, read_side_input, &(uint64_t){0},
                                          &(fwy_span){&database, start, slice}, NULL));
        assert_in_range(small.shared->tables.evictable_bytes, 3 * slice, TABLE_SIZE + slice);
    }
    memory_close(&small, &database);
}

int run_memory_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(scratch_is_reused, start_small, stop_small),
        cmocka_unit_test(ever_larger_jobs_do_not_pile_up_blocks),
        cmocka_unit_test_setup_teardown(max_vram_is_a_limit_that_can_be_reached, start_small,
                                        stop_small),
        cmocka_unit_test_setup_teardown(resident_buffers_count_and_are_never_evicted, start_small,
                                        stop_small),
        cmocka_unit_test_setup_teardown(the_least_recently_used_table_makes_room, start_small,
                                        stop_small),
        cmocka_unit_test_setup_teardown(only_prepared_memory_is_kept, start_small, stop_small),
        cmocka_unit_test_setup_teardown(copies_of_slices_stay_unless_cut_differently, start_small,
                                        stop_small),
    };
    return cmocka_run_group_tests_name("memory", tests, NULL, NULL);
}
