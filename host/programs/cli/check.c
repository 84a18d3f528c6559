/* The conformance suite, for a vendor's plugin. */
#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/commands.h"
#include "programs/conformance/suite.h"
#include "support/util.h"

#define MAX_NAME_LENGTH 48

static suite_options suite = {.seed = 1, .effort = 1};

static const option_spec options[] = {
    {"filter", "A,B", "run the cases whose OPERATION/NAME contains A or B", .text = &suite.filter},
    {"seed", "N", "make other random jobs; 1 by default", .number = &suite.seed},
    {"effort", "X", "scale the number of jobs; 1 by default", .real = &suite.effort},
    {0},
};

/* The backend's name, and for a file the setting that points the backend at it. */
typedef struct checked_plugin {
    char name[MAX_NAME_LENGTH + 1];
    char plugin_setting[sizeof ".plugin=" + PATH_MAX];
} checked_plugin;

static fwy_status identify(const char *operand, checked_plugin *found)
{
    *found = (checked_plugin){0};
    const bool is_file = strpbrk(operand, "/.");
    const char *const base = basename(operand);
    copy_text(found->name, min_u64(sizeof found->name, strcspn(base, ".") + 1), base);
    for (char *c = found->name; *c; c++)
        *c = isalnum((unsigned char)*c) || *c == '_' ? (char)tolower(*c) : '-';
    if (!is_file)
        return FWY_OK;
    char path[PATH_MAX];
    if (!realpath(operand, path))
        return cli_fail_errno(operand);
    snprintf(found->plugin_setting, sizeof found->plugin_setting, ".plugin=%s", path);
    return FWY_OK;
}

/* Each set-up runs in a child process. The last one loads the plugin in process, so that a stray
 * write lands on the guard bytes, and a crash must not end the command. `tally` is shared memory.
 */
static fwy_status run_setup(suite_setup setup, suite_tally *tally)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGBUS, SIG_DFL);
        const bool has_started = suite_run(&suite, setup, tally);
        fflush(stdout);
        _exit(has_started ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return cli_fail_errno("cannot run the suite");
    if (WIFSIGNALED(status)) {
        printf("FAILED: %s\n", strsignal(WTERMSIG(status)));
        tally->failed++;
    } else if (WEXITSTATUS(status) != EXIT_SUCCESS && setup != SETUP_MAIN) {
        printf("FAILED: the plugin ended its process, or did not start again\n");
        tally->failed++;
    } else if (WEXITSTATUS(status) != EXIT_SUCCESS) {
        return cli_fail(FWY_NO_BACKEND, "%s did not start", suite.backend);
    }
    return FWY_OK;
}

static fwy_status run_setups(suite_tally *tally)
{
    for (suite_setup setup = 0; setup < SETUP_COUNT && !tally->failed; setup++)
        CLI_TRY(run_setup(setup, tally));
    printf("%u passed, %u skipped, %u failed\n", tally->passed, tally->skipped, tally->failed);
    fflush(stdout);
    if (tally->failed)
        return cli_fail(FWY_BAD_INPUT, "%s does not conform", suite.backend);
    if (!tally->passed)
        return cli_fail(FWY_NO_BACKEND, "%s ran none of the cases", suite.backend);
    return FWY_OK;
}

static fwy_status run(const cli *self)
{
    static checked_plugin plugin;
    CLI_TRY(identify(self->operands[0], &plugin));
    static const char *settings[OPTION_MAX_REPEATS + 4];
    size_t count = 0;
    for (const char *const *given = self->engine_options->settings; *given; given++)
        settings[count++] = *given;
    settings[count++] = ".isolation=process";
    if (*plugin.plugin_setting)
        settings[count] = plugin.plugin_setting;
    suite.backend = plugin.name;
    suite.settings = settings;
    suite.reads_config = true;
    suite.config_file = self->engine_options->config_file;

    fwy_engine *engine;
    CLI_TRY(suite_open_engine(&suite, SETUP_MAIN, &engine));
    fwy_engine_close(engine);

    suite_tally *const tally =
        mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED)
        return cli_fail_no_memory();
    const fwy_status status = run_setups(tally);
    munmap(tally, sizeof *tally);
    return status;
}

const cli_command check_command = {
    .name = "check",
    .usage = "PLUGIN",
    .summary = "run the conformance suite on a plugin",
    .description =
        "PLUGIN is a plugin's file or a backend's name. Whatever it supports is compared\n"
        "with the reference on seeded random jobs: in a worker, then with tiny slices,\n"
        "then between guard bytes in a process of its own. Each failure is printed with\n"
        "a small input that reproduces it, and the exit status is then 1.",
    .examples = "fallway check build/acme.so\n"
                "fallway check cuda --filter align/ --effort 10 --seed 7",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .needs_no_engine = true,
    .run = run,
};
