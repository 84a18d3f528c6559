/* examples/server.c, as its clients see it. Its only backend is the faulty plugin, which takes one
 * job at a time. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/rig.h"

#define AN_HOUR "3600000" /* in milliseconds */

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static pid_t server;

/* Gives the server the settings that name the rig's ledger and plugins, which are its first two. */
static void configure(const rig *rig)
{
    char *ini;
    const int size = asprintf(&ini,
                              "[faulty]\n%s\nplugin = faulty\ntimeout = never\n"
                              "[fallway]\n%s\nbackends = faulty\n",
                              strchr(rig->settings[0], '.') + 1, strchr(rig->settings[1], '.') + 1);
    assert_true(size > 0);
    char *const path = test_write_file("server.ini", ini, (size_t)size);
    setenv("FALLWAY_CONFIG", path, true);
    unsetenv("FALLWAY_BACKENDS");
    free(path);
    free(ini);
}

/* Returns -1 if the server is not listening. */
static int connect_to_server(void)
{
    const int client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_true(client >= 0);
    if (connect(client, (const struct sockaddr *)&address, sizeof address) == 0)
        return client;
    close(client);
    return -1;
}

/* Returns a client that has sent its whole request. */
static int ask(const char *text)
{
    int client;
    assert_eventually((client = connect_to_server()) >= 0);
    assert_int_equal(send(client, text, strlen(text), MSG_NOSIGNAL), strlen(text));
    assert_int_equal(shutdown(client, SHUT_WR), 0);
    return client;
}

static void expect_reply(int client, const char *expected)
{
    const size_t size = strlen(expected);
    char *const reply = calloc(size + 2, 1);
    assert_non_null(reply);
    assert_true(recv(client, reply, size + 1, MSG_WAITALL) >= 0);
    assert_string_equal(reply, expected);
    free(reply);
    close(client);
}

static rig *start_server(const char *milliseconds)
{
    rig *const rig = rig_start(NULL);
    rig->ledger->slow_milliseconds = strtoull(AN_HOUR, NULL, 10);
    configure(rig);
    char *const socket_path = test_scratch_path("socket");
    assert_true(strlen(socket_path) < sizeof address.sun_path);
    COPY_TEXT(address.sun_path, socket_path);
    free(socket_path);
    char *const rules = test_write_file("rules.tsv", "a\tbb\n", 5);
    char *const words[] = {"example-server", address.sun_path, rules, (char *)milliseconds, NULL};
    assert_int_equal(posix_spawnp(&server, words[0], NULL, NULL, words, environ), 0);
    free(rules);
    assert_eventually(access(address.sun_path, F_OK) == 0);
    return rig;
}

/* Fails unless the server ends well and removes its socket. */
static int stop_server(void **state)
{
    int status = -1;
    if (server > 0 && kill(server, SIGTERM) == 0)
        waitpid(server, &status, 0);
    server = 0;
    return rig_stop(state) || status != 0 || access(address.sun_path, F_OK) == 0;
}

static void it_is_warm_before_it_listens(void **state)
{
    (void)state;
    const rig *const rig = start_server(AN_HOUR);
    assert_int_equal(rig->ledger->probes, 1);
    const uint64_t jobs = rig->ledger->jobs;
    expect_reply(ask("cat"), "ok\ncbbt");
    assert_int_equal(rig->ledger->jobs, jobs + 1);
}

static void a_slow_reader_holds_up_nobody(void **state)
{
    (void)state;
    static char text[MIB + 1];
    static char reply[3 + 2 * MIB + 1] = "ok\n";
    memset(text, 'a', MIB);
    memset(reply + 3, 'b', 2 * MIB);
    start_server(AN_HOUR);
    const int slow = ask(text);
    for (int i = 0; i < 100; i++)
        expect_reply(ask(i % 2 ? "a" : ""), i % 2 ? "ok\nbb" : "ok\n");
    expect_reply(slow, reply);
}

static void a_late_request_gets_an_error(void **state)
{
    (void)state;
    rig_order(start_server("20"), FAULT_SLOW, 1);
    expect_reply(ask("cat"), "the deadline has passed\n");
}

static int ask_for_an_hour(rig *rig)
{
    rig_order(rig, FAULT_SLOW, 1);
    const int client = ask("cat");
    assert_eventually(rig->ledger->faults > 0);
    rig_order(rig, FAULT_NONE, 0);
    return client;
}

static void the_call_of_a_client_that_goes_is_cancelled(void **state)
{
    (void)state;
    close(ask_for_an_hour(start_server(AN_HOUR)));
    expect_reply(ask("rat"), "ok\nrbbt");
}

static void it_stops_in_the_middle_of_a_call(void **state)
{
    (void)state;
    const int client = ask_for_an_hour(start_server(AN_HOUR));
    kill(server, SIGTERM);
    expect_reply(client, "");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(it_is_warm_before_it_listens, stop_server),
        cmocka_unit_test_teardown(a_slow_reader_holds_up_nobody, stop_server),
        cmocka_unit_test_teardown(a_late_request_gets_an_error, stop_server),
        cmocka_unit_test_teardown(the_call_of_a_client_that_goes_is_cancelled, stop_server),
        cmocka_unit_test_teardown(it_stops_in_the_middle_of_a_call, stop_server),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
