/* Runs the conformance suite on a bundled backend. */
#include <stdlib.h>

#include "programs/cli/options.h"
#include "programs/conformance/suite.h"
#include "support/support.h"

static suite_options suite = {.seed = 1, .effort = 1, .is_exacting = true};
static const char *backend;
static option_values settings;
static int only_setup = -1;

static const option_spec options[] = {
    {"backend", "NAME", "the backend to test", .text = &backend},
    {"filter", "A,B", "run the cases whose OPERATION/NAME contains A or B", .text = &suite.filter},
    {"skip", "A,B", "leave out such cases", .text = &suite.skip},
    {"setup", "NAME", "run one set-up: main, tiny-slices or other-isolation", .choice = &only_setup,
     .choices = suite_setup_names},
    {"seed", "N", "make other jobs", .number = &suite.seed},
    {"effort", "X", "scale the number of jobs", .real = &suite.effort},
    {"required", NULL, "fail if the backend is absent or declines", .flag = &suite.is_required},
    {"set", "SECTION.KEY=VALUE", "a setting for the backend's engine", .values = &settings},
    {0},
};

int main(int argc, char **argv)
{
    if (options_parse(argv[0], argc, argv, (const option_spec *[]){options, NULL}) != argc ||
        !backend) {
        printf("Usage: %s --backend NAME [OPTION...]\n", argv[0]);
        options_print(stdout, options);
        return EXIT_FAILURE;
    }
    suite.is_required |= test_backend_is_required(backend);
    inspection *const inspected = inspection_open((inspected_backend){backend, "", settings.items});
    if (!inspected) {
        perror(argv[0]);
        return EXIT_FAILURE;
    }

    suite_tally tally = {0};
    bool has_started = true;
    for (int setup = 0; setup < SETUP_COUNT && has_started; setup++)
        if (only_setup < 0 || setup == only_setup)
            has_started = suite_run(&suite, inspected, (suite_setup)setup, &tally);
    suite_conclude(inspected, &tally);
    inspection_close(inspected);

    /* A backend that stops starting part of the way is broken, not absent. */
    if (tally.failed || (!has_started && tally.passed))
        return EXIT_FAILURE;
    if (tally.passed)
        return EXIT_SUCCESS;
    return suite.is_required ? EXIT_FAILURE : EXIT_SKIPPED;
}
