/* The conformance suite, for a vendor's plugin. */
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/commands.h"
#include "programs/conformance/alone.h"
#include "programs/conformance/replay.h"
#include "programs/conformance/suite.h"
#include "support/util.h"

#define MAX_NAME_LENGTH 48

static suite_options suite = {.seed = 1, .effort = 1};
static const char *replay_path;

DEFINE_SCOPED_HANDLE(inspection)

static const option_spec options[] = {
    {"filter", "A,B", "run the cases whose OPERATION/NAME contains A or B", .text = &suite.filter},
    {"skip", "A,B", "leave out the cases whose OPERATION/NAME contains A or B",
     .text = &suite.skip},
    {"seed", "N", "make other random jobs; 1 by default", .number = &suite.seed},
    {"effort", "X", "scale the number of jobs; 1 by default", .real = &suite.effort},
    {"save-failures", "FOLDER", "write a small job there for each case that fails",
     .text = &suite.failure_folder},
    {"replay", "FILE", "run only that saved job, in this process", .text = &replay_path,
     .is_single = true},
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
static fwy_status run_setup(inspection *inspected, suite_setup setup, suite_tally *tally)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGBUS, SIG_DFL);
        const bool has_started = suite_run(&suite, inspected, setup, tally);
        fflush(stdout);
        _exit(has_started ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return cli_fail_errno("cannot run the suite");
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS)
        return FWY_OK;
    if (WIFEXITED(status) && setup == SETUP_MAIN)
        return cli_fail(FWY_NO_BACKEND, "%s did not start", inspected->backend.name);
    printf("FAILED: %s\n", WIFSIGNALED(status)
                               ? strsignal(WTERMSIG(status))
                               : "the plugin ended its process, or did not start again");
    suite_count_failure(&suite, inspected, tally);
    return FWY_OK;
}

static fwy_status run_setups(inspection *inspected, suite_tally *tally)
{
    for (suite_setup setup = 0; setup < SETUP_COUNT && !tally->failed; setup++)
        CLI_TRY(run_setup(inspected, setup, tally));
    suite_conclude(inspected, tally);
    if (tally->failed)
        return cli_fail(FWY_BAD_INPUT, "%s does not conform", inspected->backend.name);
    if (!tally->passed)
        return cli_fail(FWY_NO_BACKEND, "%s ran none of the cases", inspected->backend.name);
    return FWY_OK;
}

static fwy_status run_suite(inspection *inspected)
{
    const char *const folder = suite.failure_folder;
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/.", folder ? folder : "");
    if (folder && ((mkdir(folder, 0777) != 0 && errno != EEXIST) || access(inside, W_OK) != 0))
        return cli_fail_errno(folder);
    suite_tally *const tally =
        mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED)
        return cli_fail_no_memory();
    const fwy_status status = run_setups(inspected, tally);
    munmap(tally, sizeof *tally);
    return status;
}

static fwy_status read_whole(const char *path, fwy_buffer *contents)
{
    SCOPED(cli_input_close) cli_input input = {0};
    CLI_TRY(cli_input_open(path, CLI_INPUT_RAW, &input));
    for (;;) {
        fwy_input piece;
        CLI_TRY(cli_input_next(&input, &piece));
        const void *bytes = piece.data;
        const size_t size = piece.buffer ? fwy_buffer_size(piece.buffer) : piece.size;
        if (size == 0)
            return FWY_OK;
        if (piece.buffer)
            CLI_TRY(fwy_buffer_view(piece.buffer, &bytes, NULL));
        const size_t before = fwy_buffer_size(contents);
        void *all;
        CLI_TRY(fwy_buffer_resize(contents, before + size, &all));
        memcpy((char *)all + before, bytes, size);
    }
}

static fwy_status replay(inspection *inspected)
{
    SCOPED_HANDLE(fwy_buffer) contents = NULL;
    const void *data;
    CLI_TRY(fwy_buffer_open(&contents));
    CLI_TRY(read_whole(replay_path, contents));
    CLI_TRY(fwy_buffer_view(contents, &data, NULL));
    signal(SIGBUS, SIG_DFL);
    char message[LEDGER_MESSAGE_SIZE];
    const fwy_status status = replay_saved_job(inspected, data, fwy_buffer_size(contents), message);
    if (status == FWY_OK) {
        printf("  the answer is right\n");
        return FWY_OK;
    }
    /* FWY_WRONG_ANSWER would have the command run again. */
    return cli_fail(status == FWY_WRONG_ANSWER ? FWY_BAD_INPUT : status, "%s: %s", replay_path,
                    message);
}

static fwy_status run(const cli *self)
{
    if (replay_path && (suite.filter || suite.skip || suite.failure_folder))
        return cli_fail(
            FWY_BAD_ARGUMENT,
            "--replay runs no cases, so it takes no --filter, --skip or --save-failures");
    static checked_plugin plugin;
    CLI_TRY(identify(self->operands[0], &plugin));
    static const char *settings[OPTION_MAX_REPEATS + 4];
    size_t count = 0;
    for (const char *const *given = self->engine_options->settings; *given; given++)
        settings[count++] = *given;
    settings[count++] = replay_path ? ".isolation=none" : ".isolation=process";
    if (*plugin.plugin_setting)
        settings[count] = plugin.plugin_setting;
    const inspected_backend backend = {plugin.name, self->engine_options->config_file, settings};

    fwy_engine *engine;
    CLI_TRY(engine_open_alone_over(backend.config_file, backend.name, settings, NULL, &engine));
    fwy_engine_close(engine);

    SCOPED_HANDLE(inspection) inspected = inspection_open(backend);
    if (!inspected)
        return cli_fail_errno("cannot run the suite");
    return replay_path ? replay(inspected) : run_suite(inspected);
}

const cli_command check_command = {
    .name = "check",
    .usage = "PLUGIN",
    .summary = "run the conformance suite on a plugin",
    .description =
        "PLUGIN is a plugin's file or a backend's name. Whatever it supports is compared\n"
        "with the reference on seeded random jobs: in a worker, then with tiny slices,\n"
        "then between guard bytes in a process of its own. It must also report progress,\n"
        "stop when cancelled, leak nothing, and run at least half of each variant that\n"
        "it claims. Each failure is printed with a small input that reproduces it, and\n"
        "the exit status is then 1.",
    .examples = "fallway check build/acme.so --save-failures failures\n"
                "fallway check build/acme.so --replay failures/replace-set-short-1.fwyjob\n"
                "fallway check cuda --filter align/ --effort 10 --seed 7",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .needs_no_engine = true,
    .run = run,
};
