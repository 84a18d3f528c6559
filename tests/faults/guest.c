/* The library in applications that fork, ignore signals, close descriptors and die. Each
 * application is a child process of the test. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/rig.h"

typedef bool application(rig *rig);

static pid_t launch(application *run, rig *rig)
{
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(run(rig) ? EXIT_SUCCESS : EXIT_FAILURE);
    return child;
}

static void expect_success(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool is_answered_by(rig *rig, const char *backend)
{
    return scenarios[0].play(rig->engine, rig->answer, &rig->call) == FWY_OK &&
           scenario_is_right(&scenarios[0], rig->answer) &&
           strcmp(fwy_report_backend(rig->call.report), backend) == 0;
}

static bool survives_a_crash(rig *rig)
{
    if (!is_answered_by(rig, "faulty"))
        return false;
    rig_order(rig, FAULT_SEGFAULT, 1);
    return is_answered_by(rig, "reference");
}

/* This process adopts orphans, so a worker that has gone is one that it can reap. */
static void expect_orphan_to_go(pid_t worker)
{
    assert_true(worker > 0);
    assert_eventually(waitpid(worker, NULL, WNOHANG) == worker);
}

/* ---- Forking -------------------------------------------------------------------------------- */

static fwy_buffer *inherited;

static bool reuse_what_was_inherited(rig *rig)
{
    const fwy_input other =
        fwy_from_memory((const char *)scenario_text().data + 1, scenario_text().size - 1);
    bool is_right = scenario_is_right(&scenarios[0], inherited) &&
                    scenario_is_right(&scenarios[0], rig->answer);
    for (size_t i = 0; i < scenario_count; i++)
        is_right &= scenarios[i].play(rig->engine, rig->answer, NULL) == FWY_OK &&
                    scenario_is_right(&scenarios[i], rig->answer);
    is_right &= fwy_replace(rig->engine, scenario_rule(), other, NULL, rig->answer, NULL) == FWY_OK;
    fwy_buffer_close(inherited);
    rig_close_engine(rig);
    return is_right && rig->warnings == 0;
}

static void a_forked_child_is_right_and_leaves_its_parent_alone(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("fallway.threads=2"));
    assert_ok(fwy_buffer_open_resident(rig->engine, &inherited));
    assert_ok(scenarios[0].play(rig->engine, inherited, NULL));
    const pid_t worker = rig_faulty_info(rig).worker_pid;

    expect_success(launch(reuse_what_was_inherited, rig));
    assert_true(scenario_is_right(&scenarios[0], rig->answer));
    assert_true(scenario_is_right(&scenarios[0], inherited));
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig_faulty_info(rig).worker_pid, worker);
    assert_int_equal(rig->warnings, 0);
    fwy_buffer_close(inherited);
}

static bool read_after_the_parent_wrote(rig *rig)
{
    while (rig->ledger->slow_milliseconds == 0)
        pause_between_polls();
    return scenario_is_right(&scenarios[0], rig->answer);
}

static void a_parent_leaves_its_childs_buffers_alone(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    const pid_t child = launch(read_after_the_parent_wrote, rig);
    rig_expect_right_answer(rig, &scenarios[1]);
    rig->ledger->slow_milliseconds = 1;
    expect_success(child);
}

static bool close_and_reuse_every_descriptor(rig *rig)
{
    enum {
        REOPENED = 32
    };
    closefrom(STDERR_FILENO + 1);
    int fds[REOPENED];
    for (size_t i = 0; i < REOPENED; i++)
        fds[i] = open("/dev/null", O_RDWR);
    bool is_right = scenarios[1].play(rig->engine, rig->answer, NULL) == FWY_OK &&
                    scenario_is_right(&scenarios[1], rig->answer) && rig->warnings == 0;
    rig_close(rig);
    for (size_t i = 0; i < REOPENED; i++)
        is_right &= close(fds[i]) == 0;
    return is_right;
}

static void a_child_may_close_what_it_inherited(void **state)
{
    (void)state;
    expect_success(launch(close_and_reuse_every_descriptor, rig_start_warm(NULL)));
}

/* ---- Odd applications ----------------------------------------------------------------------- */

static bool ignore_children(rig *rig)
{
    signal(SIGCHLD, SIG_IGN);
    return survives_a_crash(rig);
}

static void sigchld_may_be_ignored(void **state)
{
    (void)state;
    expect_success(launch(ignore_children, rig_start(NULL)));
}

static bool close_standard_descriptors(rig *rig)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    bool is_right = is_answered_by(rig, "faulty");
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        is_right &= fcntl(fd, F_GETFD) < 0;
    return is_right && survives_a_crash(rig);
}

static void standard_descriptors_may_be_closed(void **state)
{
    (void)state;
    expect_success(launch(close_standard_descriptors, rig_start(NULL)));
}

static bool write_to_the_dead(rig *rig)
{
    int unread[2];
    if (pipe(unread) != 0 || close(unread[0]) != 0 || dup2(unread[1], STDERR_FILENO) < 0)
        return false;
    signal(SIGPIPE, SIG_DFL);

    /* This engine has no log callback, so its warning goes to the broken pipe. */
    const fwy_engine_options options = {
        .struct_size = sizeof options,
        .config_file = "",
        .backends = "reference",
        .settings = SETTINGS("reference.isolation=process", "reference.restart_delay=1h")};
    fwy_backend_info info = {.struct_size = sizeof info};
    fwy_engine *engine;
    if (fwy_engine_open(&options, &engine) != FWY_OK || !backend_starts(engine, &info))
        return false;
    test_kill_child(info.worker_pid);
    return scenarios[0].play(engine, rig->answer, NULL) == FWY_NO_BACKEND;
}

static void there_is_no_sigpipe(void **state)
{
    (void)state;
    expect_success(launch(write_to_the_dead, rig_start(NULL)));
}

static bool limit_file_size(rig *rig)
{
    /* Enough to start a worker, but not to stage a job for it. */
    const struct rlimit small = {100 * KIB, 100 * KIB};
    return setrlimit(RLIMIT_FSIZE, &small) == 0 && is_answered_by(rig, "reference");
}

static void a_limit_on_file_size_raises_no_signal(void **state)
{
    (void)state;
    expect_success(launch(limit_file_size, rig_start(NULL)));
}

static void ignore_signal(int number)
{
    (void)number;
}

static bool work_through_signals(rig *rig)
{
    const struct sigaction interrupting = {.sa_handler = ignore_signal};
    if (setpgid(0, 0) != 0 || sigaction(SIGINT, &interrupting, NULL) != 0 ||
        !is_answered_by(rig, "faulty"))
        return false;
    rig->ledger->slow_milliseconds = 300;
    rig_order(rig, FAULT_SLOW, 0);
    rig->ledger->period = 1;
    return is_answered_by(rig, "faulty") && rig->warnings == 0;
}

static void ctrl_c_is_not_a_crash(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    const pid_t child = launch(work_through_signals, rig);
    assert_eventually(rig->ledger->faults > 0);
    assert_int_equal(kill(-child, SIGINT), 0);
    expect_success(child);
    expect_orphan_to_go(rig->ledger->pid);
}

/* The time here is real, since the system also times the waits that a suspension stretches. */
static void suspension_is_not_a_hang(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.timeout=500ms"));
    const pid_t child = launch(work_through_signals, rig);
    assert_eventually(rig->ledger->faults > 0);
    const pid_t worker = rig->ledger->pid;
    kill(child, SIGSTOP);
    kill(worker, SIGSTOP);
    sleep(1);
    kill(child, SIGCONT);
    usleep(30000);
    kill(worker, SIGCONT);
    expect_success(child);
    expect_orphan_to_go(worker);
}

/* ---- Dying ---------------------------------------------------------------------------------- */

static bool exit_with_the_engine_open(rig *rig)
{
    exit(is_answered_by(rig, "faulty") ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void an_application_may_exit_with_an_engine_open(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    expect_success(launch(exit_with_the_engine_open, rig));
    expect_orphan_to_go(rig->ledger->pid);
}

static bool hang_with_a_child_that_holds_the_socket(rig *rig)
{
    if (setpgid(0, 0) != 0 || !is_answered_by(rig, "faulty"))
        return false;
    if (fork() == 0) {
        pause();
        _exit(EXIT_SUCCESS);
    }
    rig_order(rig, FAULT_HANG, 0);
    return is_answered_by(rig, "faulty");
}

static void no_worker_outlives_a_killed_application(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.timeout=1h"));
    const pid_t child = launch(hang_with_a_child_that_holds_the_socket, rig);
    assert_eventually(rig->ledger->faults > 0);
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
    expect_orphan_to_go(rig->ledger->pid);
    assert_int_equal(kill(-child, SIGKILL), 0);
}

static char starter_entry[64]; /* in /proc */

static void *start_backend(void *rig)
{
    snprintf(starter_entry, sizeof starter_entry, "/proc/self/task/%d", gettid());
    return is_answered_by(rig, "faulty") ? rig : NULL;
}

static void a_worker_outlives_the_thread_that_started_it(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, start_backend, rig), 0);
    pthread_join(thread, &result);
    assert_non_null(result);
    /* By the time a thread is unlisted, any signal that its death sends has been sent. */
    assert_eventually(access(starter_entry, F_OK) != 0);
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig->ledger->probes, 1);
}

static void an_engine_starts_nothing_until_it_is_needed(void **state)
{
    (void)state;
    const census before = take_census();
    rig_start(NULL);
    assert_census_returns_to(before);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(an_engine_starts_nothing_until_it_is_needed),
        RIG_TEST(a_forked_child_is_right_and_leaves_its_parent_alone),
        RIG_TEST(a_parent_leaves_its_childs_buffers_alone),
        RIG_TEST(a_child_may_close_what_it_inherited),
        RIG_TEST(sigchld_may_be_ignored),
        RIG_TEST(standard_descriptors_may_be_closed),
        RIG_TEST(there_is_no_sigpipe),
        RIG_TEST(a_limit_on_file_size_raises_no_signal),
        RIG_TEST(ctrl_c_is_not_a_crash),
        RIG_TEST(suspension_is_not_a_hang),
        RIG_TEST(an_application_may_exit_with_an_engine_open),
        RIG_TEST(no_worker_outlives_a_killed_application),
        RIG_TEST(a_worker_outlives_the_thread_that_started_it),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
