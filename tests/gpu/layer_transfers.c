/* The main input and output, reads, writes and pinning. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "layer.h"
#include "stand-in/fault.h"

#define GUARD 64
#define GUARD_BYTE 0xa5
#define PINNABLE_OUTPUT (FWY_MEMORY_PINNABLE | FWY_MEMORY_WRITABLE)

extern const gpu_source gpu_source_invert;

/* Either side of each size at which a transfer changes its way. */
static const uint64_t lengths[] = {0,       1,           4097,        256 * KIB, 256 * KIB + 1,
                                   MIB - 1, 3 * MIB + 5, 18 * MIB + 3};

typedef struct invert_plan {
    uint64_t piece;
    bool waits;       /* after each piece, as a driver does that reads a count */
    uint64_t stop_at; /* 0: at the end */
    bool cancels;     /* once the first piece is under way */
} invert_plan;

static void invert(gpu_job *gpu, const fwy_job *job, void *context)
{
    const invert_plan *const how = context;
    gpu_kernel *const kernel =
        gpu_find_kernel(gpu, &(gpu_program){.source = &gpu_source_invert}, "invert");
    gpu_bulk_span *const in = gpu_open_input(gpu, &job->inputs[0]);
    gpu_bulk_span *const out = gpu_open_output(gpu, &job->outputs[0]);
    const uint64_t length = how->stop_at ? how->stop_at : in->length;
    for (uint64_t start = 0; start < length; start += how->piece) {
        const uint64_t size = min_u64(how->piece, length - start);
        gpu_await_input(in, start + size);
        GPU_LAUNCH(gpu, kernel, ((gpu_grid){divide_up(size, 1024), 256}),
                   GPU_SPAN(gpu_at(in->memory, start)), GPU_SPAN(gpu_at(out->memory, start)),
                   GPU_U64(size));
        gpu_send_output(out, start + size);
        if (how->cancels)
            shared_rig.watch.is_cancelled = true;
        if (how->waits)
            gpu_wait(gpu);
    }
}

static void assert_inverted(const uint8_t *in, const uint8_t *out, uint64_t length)
{
    uint64_t index = 0;
    while (index + 8 <= length && load_u64(in + index) == ~load_u64(out + index))
        index += 8;
    while (index < length && (in[index] ^ out[index]) == UINT8_MAX)
        index++;
    assert_int_equal(index, length);
}

static void check_transfer(const fwy_memory *source, const fwy_memory *target, uint64_t length,
                           invert_plan how)
{
    const fwy_span in = {source, length % 61, length};
    const fwy_span out = {target, GUARD + length % 7, length};
    const uint64_t produced = how.stop_at ? how.stop_at : length;
    uint8_t *const result = fwy_span_data(&out);
    uint8_t guard[GUARD];
    memset(guard, GUARD_BYTE, GUARD);
    memset(result - GUARD, GUARD_BYTE, length + 2 * GUARD);
    assert_job_ok(&shared_rig, rig_run(&shared_rig, invert, &how, &in, &out));
    assert_inverted(fwy_span_data(&in), result, produced);
    assert_memory_equal(result - GUARD, guard, GUARD);
    assert_memory_equal(result + produced, guard, GUARD);
}

static void check_transfers(uint64_t flags)
{
    const fwy_memory source = memory_open(19 * MIB, flags);
    const fwy_memory target = memory_open(19 * MIB, flags | FWY_MEMORY_WRITABLE);
    for (size_t index = 0; index < COUNT_OF(lengths); index++) {
        const uint64_t length = lengths[index];
        check_transfer(&source, &target, length, (invert_plan){.piece = length});
        check_transfer(&source, &target, length,
                       (invert_plan){.piece = length / 5 + 1, .waits = true});
        check_transfer(&source, &target, length, (invert_plan){.piece = length / 50 + 1});
    }
    check_transfer(&source, &target, 18 * MIB, (invert_plan){.piece = MIB, .stop_at = MIB + 9});
    memory_close(&shared_rig, &source);
    memory_close(&shared_rig, &target);
}

static void transfers_carry_plain_memory(void **state)
{
    (void)state;
    check_transfers(0);
    assert_int_equal(shared_rig.shared->pins.bytes, 0);
}

static void transfers_carry_pinnable_memory(void **state)
{
    (void)state;
    check_transfers(FWY_MEMORY_PINNABLE);
}

static void pins_stay_under_their_cap_until_forgotten(void **state)
{
    (void)state;
    gpu_pins *const held = &shared_rig.shared->pins;
    const fwy_memory source = memory_open(5 * GPU_PIN_SIZE, FWY_MEMORY_PINNABLE);
    const fwy_memory target = memory_open(5 * GPU_PIN_SIZE, PINNABLE_OUTPUT);
    const uint64_t limit = held->limit;
    held->limit = 3 * GPU_PIN_SIZE;

    check_transfer(&source, &target, MIB, (invert_plan){.piece = MIB});
    assert_int_equal(held->bytes, 2 * GPU_PIN_SIZE);
    check_transfer(&source, &target, 4 * GPU_PIN_SIZE, (invert_plan){.piece = 3 * MIB});
    assert_int_equal(held->bytes, 3 * GPU_PIN_SIZE);

    /* Newer memory takes the place of older. */
    const fwy_memory newer = memory_open(GPU_PIN_SIZE, PINNABLE_OUTPUT);
    check_transfer(&source, &newer, MIB, (invert_plan){.piece = MIB});
    memory_close(&shared_rig, &source);
    memory_close(&shared_rig, &target);
    assert_int_equal(held->bytes, GPU_PIN_SIZE);
    memory_close(&shared_rig, &newer);
    assert_int_equal(held->bytes, 0);
    held->limit = limit;
}

static fwy_memory resident_open(uint64_t size)
{
    fwy_memory memory = {.size = size};
    assert_job_ok(&shared_rig,
                  shared_rig.resident->allocate(shared_rig.backend, size, &memory.resident,
                                                &shared_rig.watch.result.reason));
    return memory;
}

static void resident_spans_are_copied_and_used_in_place(void **state)
{
    (void)state;
    const fwy_memory source = memory_open(19 * MIB, FWY_MEMORY_PINNABLE);
    const fwy_memory target = memory_open(19 * MIB, PINNABLE_OUTPUT);
    const fwy_memory first = resident_open(19 * MIB);
    const fwy_memory second = resident_open(19 * MIB);
    for (size_t index = 0; index < COUNT_OF(lengths); index++) {
        const uint64_t length = lengths[index];
        const fwy_span path[] = {{&source, index, length},
                                 {&first, 3, length},
                                 {&second, 5, length},
                                 {&first, 1, length},
                                 {&target, 7, length}};
        assert_job_ok(&shared_rig, rig_copy(&shared_rig, &path[0], &path[1]));
        assert_job_ok(&shared_rig, rig_run(&shared_rig, invert, &(invert_plan){.piece = length},
                                           &path[1], &path[2]));
        assert_job_ok(&shared_rig, rig_copy(&shared_rig, &path[2], &path[3]));
        assert_job_ok(&shared_rig, rig_copy(&shared_rig, &path[3], &path[4]));
        assert_int_equal(shared_rig.watch.result.produced[0], length);
        assert_inverted(source.data + index, target.data + 7, length);
    }
    shared_rig.resident->free(shared_rig.backend, first.resident);
    shared_rig.resident->free(shared_rig.backend, second.resident);
    memory_close(&shared_rig, &source);
    memory_close(&shared_rig, &target);
}

/* Writes the input in pieces from one reused buffer, zeroes a stripe, and reads it all back. */
static void write_and_read(gpu_job *gpu, const fwy_job *job, void *context)
{
    const uint64_t piece = *(const uint64_t *)context;
    const uint64_t length = job->inputs[0].length;
    const gpu_ref memory = gpu_scratch(gpu, length);
    uint8_t *const reused = malloc(piece);
    assert_non_null(reused);
    gpu_zero(gpu, memory, length);
    for (uint64_t start = 0; start < length; start += piece) {
        const uint64_t size = min_u64(piece, length - start);
        memcpy(reused, job->inputs[0].buffer->data + start, size);
        gpu_write(gpu, gpu_at(memory, start), reused, size);
    }
    free(reused);
    gpu_zero(gpu, gpu_at(memory, 1), 2);
    gpu_read(gpu, fwy_span_data(&job->outputs[0]), memory, length);
}

static void writes_take_their_data_at_once_and_keep_their_order(void **state)
{
    (void)state;
    const uint64_t length = 5 * MIB + 1;
    const fwy_memory source = memory_open(length, 0);
    uint64_t pieces[] = {3001, 256 * KIB, 256 * KIB + 1, length};
    for (size_t index = 0; index < COUNT_OF(pieces); index++) {
        const fwy_memory target = memory_open(length, PINNABLE_OUTPUT);
        assert_job_ok(&shared_rig,
                      rig_run(&shared_rig, write_and_read, &pieces[index],
                              &(fwy_span){&source, 0, length}, &(fwy_span){&target, 0, length}));
        assert_memory_equal(target.data, ((uint8_t[]){source.data[0], 0, 0}), 3);
        assert_int_equal(memcmp(target.data + 3, source.data + 3, length - 3), 0);
        memory_close(&shared_rig, &target);
    }
    memory_close(&shared_rig, &source);
}

static void *run_transfer(void *spans)
{
    const fwy_span *const both = spans;
    const invert_plan how = {.piece = MIB};
    return rig_run(&shared_rig, invert, (void *)&how, &both[0], &both[1]) == FWY_JOB_OK ? spans
                                                                                        : NULL;
}

static void a_cancelled_transfer_leaves_the_backend_fit_for_any_thread(void **state)
{
    (void)state;
    const uint64_t length = 12 * MIB;
    const fwy_memory source = memory_open(length, FWY_MEMORY_PINNABLE);
    const fwy_memory target = memory_open(length, PINNABLE_OUTPUT);
    fwy_span spans[] = {{&source, 0, length}, {&target, 0, length}};
    const fwy_job_status status = rig_run(
        &shared_rig, invert, &(invert_plan){.piece = MIB, .cancels = true}, &spans[0], &spans[1]);
    shared_rig.watch.is_cancelled = false;
    assert_job(&shared_rig, status, FWY_JOB_CANCELLED);

    pthread_t thread;
    void *result = NULL;
    assert_int_equal(pthread_create(&thread, NULL, run_transfer, spans), 0);
    pthread_join(thread, &result);
    assert_non_null(result);
    assert_inverted(source.data, target.data, length);
    memory_close(&shared_rig, &source);
    memory_close(&shared_rig, &target);
}

/* Returns whether the fault came in time to end the job. */
static bool survives_fault(const char *fault, fwy_job_status expected, const fwy_span spans[2])
{
    gpu_rig subject = {0};
    invert_plan how = {.piece = 300 * KIB, .waits = true};
    uint8_t *const result = fwy_span_data(&spans[1]);
    assert_job_ok(&subject, rig_start(&subject, 0));
    setenv(FAULT_VARIABLE, fault, true);
    const fwy_job_status status = rig_run(&subject, invert, &how, &spans[0], &spans[1]);
    unsetenv(FAULT_VARIABLE);
    if (status != FWY_JOB_OK)
        assert_job(&subject, status, expected);
    if (status == FWY_JOB_NO_MEMORY)
        assert_job_ok(&subject, rig_run(&subject, invert, &how, &spans[0], &spans[1]));
    if (status != FWY_JOB_FAILED)
        assert_inverted(fwy_span_data(&spans[0]), result, spans[1].length);
    rig_stop(&subject);
    memset(result, 0, spans[1].length);
    return status != FWY_JOB_OK;
}

static void walk_fault(const char *kind, fwy_job_status expected, const fwy_span spans[2])
{
    unsigned call = 0;
    char fault[32];
    do
        snprintf(fault, sizeof fault, "%s %u", kind, ++call);
    while (survives_fault(fault, expected, spans));
    assert_true(call > 10);
}

static void a_transfer_meets_a_fault_at_each_driver_call(void **state)
{
    (void)state;
    if (!has_stand_in())
        skip();
    for (uint64_t flags = 0; flags <= FWY_MEMORY_PINNABLE; flags += FWY_MEMORY_PINNABLE) {
        const fwy_memory source = memory_open(MIB + 1, flags);
        const fwy_memory target = memory_open(MIB + 1, flags | FWY_MEMORY_WRITABLE);
        const fwy_span spans[] = {{&source, 0, MIB + 1}, {&target, 0, MIB + 1}};
        walk_fault("no-memory", FWY_JOB_NO_MEMORY, spans);
        walk_fault("fatal", FWY_JOB_FAILED, spans);
        memory_close(&shared_rig, &source);
        memory_close(&shared_rig, &target);
    }
}

int run_transfer_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transfers_carry_plain_memory),
        cmocka_unit_test(transfers_carry_pinnable_memory),
        cmocka_unit_test(pins_stay_under_their_cap_until_forgotten),
        cmocka_unit_test(resident_spans_are_copied_and_used_in_place),
        cmocka_unit_test(writes_take_their_data_at_once_and_keep_their_order),
        cmocka_unit_test(a_cancelled_transfer_leaves_the_backend_fit_for_any_thread),
        cmocka_unit_test(a_transfer_meets_a_fault_at_each_driver_call),
    };
    return cmocka_run_group_tests_name("transfers", tests, NULL, NULL);
}
