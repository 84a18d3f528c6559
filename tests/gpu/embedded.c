/* Which embedded code a card and its driver are given. */
#include "cuda/embedded.h"

#include <stdio.h>

#include "support/support.h"

#define CODE(architecture, is_ptx) (&(const cuda_embedded_code){{architecture, is_ptx, 12090}})

static const cuda_embedded_code *const codes[] = {
    CODE(90, true),   CODE(75, true), CODE(86, false), CODE(80, false), CODE(90, false),
    CODE(100, false), NULL,
};

static void expect_choice(int driver_version, uint32_t architecture, const char *expected)
{
    fwy_reason outcome = {.message = ""};
    const cuda_embedded_code *const code =
        cuda_embedded_choose(codes, driver_version, architecture, &outcome);
    if (code)
        snprintf(outcome.message, sizeof outcome.message, "%s%u", cuda_target_prefix(code->target),
                 code->target.architecture);
    assert_string_equal(outcome.message, expected);
}

static void machine_code_of_the_same_generation_comes_first(void **state)
{
    (void)state;
    expect_choice(13000, 80, "sm_80");
    expect_choice(13000, 89, "sm_86");
    expect_choice(13000, 90, "sm_90");
    expect_choice(13000, 103, "sm_100");
}

static void other_cards_get_the_nearest_earlier_ptx(void **state)
{
    (void)state;
    expect_choice(13000, 75, "compute_75");
    expect_choice(12090, 120, "compute_90");
    expect_choice(13000, 70, "no code is embedded for sm_70");
}

static void no_driver_is_given_code_that_is_too_new_for_it(void **state)
{
    (void)state;
    expect_choice(12000, 90, "sm_90");
    expect_choice(12080, 120, "the embedded code needs a driver for CUDA 12.9");
    expect_choice(11080, 90, "the embedded code needs a driver for CUDA 12.0");
}

static void a_program_that_is_not_listed_is_named(void **state)
{
    (void)state;
    const cuda_embedded_code code = {.programs = &(cuda_embedded_program){"sweep", "-DA=1"},
                                     .program_count = 1};
    device_binary binary = {0};
    fwy_reason reason = {.message = ""};
    assert_int_equal(cuda_embedded_unpack(&code, "sweep", "-DA=2", &binary, &reason),
                     FWY_JOB_FAILED);
    assert_contains(reason.message, "sweep -DA=2 is not embedded");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machine_code_of_the_same_generation_comes_first),
        cmocka_unit_test(other_cards_get_the_nearest_earlier_ptx),
        cmocka_unit_test(no_driver_is_given_code_that_is_too_new_for_it),
        cmocka_unit_test(a_program_that_is_not_listed_is_named),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
