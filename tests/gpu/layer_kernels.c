/* Programs, the scans and the prefix sum. */
#include <stdio.h>
#include <stdlib.h>

#include "layer.h"

#define LARGEST_GROUP 1024

extern const gpu_source gpu_source_broken;
extern const gpu_source gpu_source_scans;

static void sum_prefixes(gpu_job *gpu, const fwy_job *job, void *context)
{
    (void)context;
    const uint64_t size = job->inputs[0].length;
    const gpu_ref values = gpu_at(gpu_scratch(gpu, size + 16), 8);
    gpu_write(gpu, values, fwy_span_data(&job->inputs[0]), size);
    gpu_prefix_sum(gpu, values, size / 8);
    gpu_read(gpu, fwy_span_data(&job->outputs[0]), values, size + 8);
}

static void prefix_sums_are_exact(void **state)
{
    (void)state;
    const uint64_t counts[] = {0, 1, 1023, 1024, 4095, 4096, 70001, MIB - 1, MIB, MIB + 4097};
    const fwy_memory values = memory_open(9 * MIB, 0);
    const fwy_memory sums = memory_open(9 * MIB, FWY_MEMORY_WRITABLE);
    for (const uint64_t *count = counts; count < counts + COUNT_OF(counts); count++) {
        assert_job_ok(&shared_rig,
                      rig_run(&shared_rig, sum_prefixes, NULL, &(fwy_span){&values, 0, *count * 8},
                              &(fwy_span){&sums, 0, *count * 8 + 8}));
        uint64_t sum = 0;
        for (uint64_t index = 0; index <= *count; index++) {
            assert_int_equal(load_u64(sums.data + index * 8), sum);
            sum += load_u64(values.data + index * 8);
        }
    }
    memory_close(&shared_rig, &values);
    memory_close(&shared_rig, &sums);
}

typedef struct scan_trial {
    uint32_t group_size;
    const char *defines;
    uint32_t words[LARGEST_GROUP][4];
} scan_trial;

static void run_scans(gpu_job *gpu, const fwy_job *job, void *context)
{
    (void)job;
    scan_trial *const trial = context;
    char defines[64];
    snprintf(defines, sizeof defines, "-DGROUP=%u %s", trial->group_size, trial->defines);
    const gpu_ref words = gpu_scratch_from(gpu, trial->words, sizeof trial->words);
    GPU_LAUNCH(gpu, gpu_find_kernel(gpu, &(gpu_program){&gpu_source_scans, defines}, "scans"),
               ((gpu_grid){1, trial->group_size}), GPU_BUFFER(words));
    gpu_read(gpu, trial->words, words, sizeof trial->words);
}

static void check_scans(gpu_rig *subject, uint32_t group_size, const char *defines)
{
    scan_trial trial = {group_size, defines};
    for (uint32_t thread = 0; thread < group_size; thread++)
        trial.words[thread][0] = thread * 7919 % (thread * 3 + 101);
    assert_job_ok(subject, rig_run(subject, run_scans, &trial, NULL, NULL));
    uint32_t sum = 0;
    uint32_t greatest = 0;
    for (uint32_t thread = 0; thread < group_size; thread++) {
        assert_int_equal(trial.words[thread][1], sum);
        assert_int_equal(trial.words[thread][2], greatest);
        sum += trial.words[thread][0];
        greatest = (uint32_t)max_u64(greatest, trial.words[thread][0]);
    }
    for (uint32_t thread = 0; thread < group_size; thread++)
        assert_int_equal(trial.words[thread][3], sum);
}

static void groups_of_any_size_scan(void **state)
{
    (void)state;
    const uint32_t sizes[] = {32, 96, LARGEST_GROUP};
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        if (sizes[index] <= shared_rig.shared->device->traits.max_group_size)
            check_scans(&shared_rig, sizes[index], "");
    }
}

static void scan_on_a_fresh_backend(gpu_rig *subject)
{
    assert_job_ok(subject, rig_start(subject, 0));
    check_scans(subject, 64, "-DCACHED");
    rig_stop(subject);
}

static void a_cached_program_is_compiled_again_only_if_refused(void **state)
{
    (void)state;
    gpu_rig subject = {0};
    scan_on_a_fresh_backend(&subject);
    assert_int_equal(subject.stores, 1);
    scan_on_a_fresh_backend(&subject);
    assert_int_equal(subject.stores, 1);
    memset(subject.cached.data, '?', subject.cached.size - 1);
    scan_on_a_fresh_backend(&subject);
    assert_int_equal(subject.stores, 2);
    free(subject.cached.data);
}

static void use_broken_program(gpu_job *gpu, const fwy_job *job, void *context)
{
    (void)job;
    (void)context;
    gpu_kernel *const kernel = gpu_find_kernel(gpu, &(gpu_program){&gpu_source_broken}, "none");
    GPU_LAUNCH(gpu, kernel, ((gpu_grid){1, 32}), GPU_U32(0));
    uint32_t word = 1;
    assert_false(gpu_read(gpu, &word, gpu_scratch(gpu, sizeof word), sizeof word));
    assert_int_equal(word, 0);
}

static void a_compiler_error_sticks_and_names_its_place(void **state)
{
    (void)state;
    assert_job(&shared_rig, rig_run(&shared_rig, use_broken_program, NULL, NULL, NULL),
               FWY_JOB_FAILED);
    const char *const message = shared_rig.watch.result.reason.message;
    assert_contains(message, "broken on purpose");
    /* NVIDIA's OpenCL compiler ignores #line. */
    if (!strstr(message, "<kernel>:"))
        assert_true(strstr(message, "broken.cl:4") || strstr(message, "broken.cl(4)"));
}

int run_kernel_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefix_sums_are_exact),
        cmocka_unit_test(groups_of_any_size_scan),
        cmocka_unit_test(a_cached_program_is_compiled_again_only_if_refused),
        cmocka_unit_test(a_compiler_error_sticks_and_names_its_place),
    };
    return cmocka_run_group_tests_name("kernels", tests, NULL, NULL);
}
