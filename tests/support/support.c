#include "support/support.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/options.h"

#define MAX_OPEN_FOLDERS 16

static struct {
    const char *backend;
    const char *cases;
    const char *clients;
    const char *filter;
    option_values settings;
    bool help;
} arguments = {.backend = "reference"};

static char *scratch_folder;
static pid_t stopped_child;

void test_start(int argc, char **argv)
{
    static const option_spec options[] = {
        {"backend", "NAME", "the backend to test", .text = &arguments.backend},
        {"cases", "FOLDER", "the outside cases; default $FALLWAY_CASES", .text = &arguments.cases},
        {"clients", "FOLDER", "the outside clients; default $FALLWAY_CLIENTS",
         .text = &arguments.clients},
        {"filter", "PATTERN", "run the tests whose names match, with * and ?",
         .text = &arguments.filter},
        {"set", "SECTION.KEY=VALUE", "a setting for every engine", .values = &arguments.settings},
        {"help", NULL, "show this help", 'h', .flag = &arguments.help},
        {0},
    };
    arguments.cases = getenv("FALLWAY_CASES");
    arguments.clients = getenv("FALLWAY_CLIENTS");
    const int end = options_parse(argv[0], argc, argv, (const option_spec *[]){options, NULL});
    if (end != argc || arguments.help) {
        options_print(stdout, options);
        exit(arguments.help ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (arguments.filter)
        cmocka_set_test_filter(arguments.filter);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int test_finish(int failures)
{
    test_resume_child();
    if (scratch_folder)
        nftw(scratch_folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(scratch_folder);
    scratch_folder = NULL;
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* _exit, since a test that is cut short has not freed its memory. */
static _Noreturn void end_early(int status)
{
    test_finish(0);
    fflush(NULL);
    _exit(status);
}

void test_skip(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    printf("skipped: ");
    vprintf(format, values);
    printf("\n");
    va_end(values);
    end_early(EXIT_SKIPPED);
}

/* ---- Assertions ----------------------------------------------------------------------------- */

void check_status(fwy_status status, fwy_status expected, const char *text, const char *file,
                  int line)
{
    if (status != expected) {
        print_error("the status is \"%s\", not \"%s\": %s\n", fwy_status_name(status),
                    fwy_status_name(expected), status == FWY_OK ? "" : fwy_error_message());
        _fail(file, line);
    }
    if (text)
        check_contains(fwy_error_message(), text, file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part)) {
        print_error("\"%s\" does not contain \"%s\"\n", text, part);
        _fail(file, line);
    }
}

void check_buffer(fwy_buffer *buffer, const void *data, size_t size, const char *file, int line)
{
    const void *contents;
    check_status(fwy_buffer_view(buffer, &contents, NULL), FWY_OK, NULL, file, line);
    _assert_int_equal(fwy_buffer_size(buffer), size, file, line);
    for (size_t i = 0; i < size; i++) {
        const uint8_t got = ((const uint8_t *)contents)[i];
        const uint8_t expected = ((const uint8_t *)data)[i];
        if (got != expected) {
            print_error("byte %zu of %zu is 0x%02x, not 0x%02x\n", i, size, got, expected);
            _fail(file, line);
        }
    }
}

/* ---- Backends ------------------------------------------------------------------------------- */

const char *test_backend(void)
{
    return arguments.backend;
}

bool test_backend_is_required(const char *backend)
{
    return is_listed(backend, getenv("FALLWAY_REQUIRED_BACKENDS"));
}

fwy_engine *test_engine_on(const char *backend, const char *const *settings)
{
    static char announced[sizeof((fwy_backend_info){0}).name];
    fwy_engine *engine;
    assert_ok(engine_open_alone(backend, arguments.settings.items, settings, &engine));
    fwy_backend_info info;
    if (backend_starts(engine, &info)) {
        if (strcmp(announced, backend) != 0 && strcmp(backend, test_backend()) == 0) {
            printf("%s is on %s\n", backend, info.device);
            COPY_TEXT(announced, backend);
        }
        return engine;
    }
    fwy_engine_close(engine);
    if (info.state == FWY_BACKEND_UNAVAILABLE && !test_backend_is_required(backend))
        test_skip("%s is not available: %s", backend, info.reason);
    printf("FAILED: %s does not start: %s\n", backend, info.reason);
    end_early(EXIT_FAILURE);
}

fwy_engine *test_engine(const char *const *settings)
{
    return test_engine_on(test_backend(), settings);
}

fwy_backend_counters test_counters(fwy_engine *engine, size_t index)
{
    fwy_backend_counters counters = {.struct_size = sizeof counters};
    assert_ok(fwy_engine_backend_counters(engine, index, &counters));
    return counters;
}

/* ---- Child processes ------------------------------------------------------------------------ */

/* The library reaps its own workers, and may have done so already. */
static void signal_and_wait(pid_t child, int signal, int event)
{
    siginfo_t ignored;
    assert_true(child > 0 && kill(child, signal) == 0);
    assert_true(waitid(P_PID, (id_t)child, &ignored, event | WNOWAIT) == 0 || errno == ECHILD);
}

void test_stop_child(pid_t child)
{
    test_resume_child();
    stopped_child = child;
    signal_and_wait(child, SIGSTOP, WSTOPPED);
}

void test_resume_child(void)
{
    if (stopped_child > 0)
        kill(stopped_child, SIGCONT);
    stopped_child = 0;
}

void test_kill_child(pid_t child)
{
    signal_and_wait(child, SIGKILL, WEXITED);
}

/* ---- Paths ---------------------------------------------------------------------------------- */

static char *join(const char *folder, const char *name)
{
    char *path;
    assert_true(asprintf(&path, "%s/%s", folder, name) > 0);
    return path;
}

static char *outside_path(const char *folder, const char *what, const char *name)
{
    if (!folder || access(folder, R_OK) != 0)
        test_skip("the outside %s are not here", what);
    return join(folder, name);
}

char *test_case_path(const char *format, ...)
{
    char name[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(name, sizeof name, format, values);
    va_end(values);
    return outside_path(arguments.cases, "cases", name);
}

char *test_client_path(const char *name)
{
    return outside_path(arguments.clients, "clients", name);
}

char *test_scratch_path(const char *name)
{
    if (!scratch_folder) {
        const char *const base = getenv("TMPDIR");
        scratch_folder = join(base && *base ? base : P_tmpdir, "fallway-test-XXXXXX");
        assert_non_null(mkdtemp(scratch_folder));
    }
    return join(scratch_folder, name);
}
