/* A service that applies a rule file to what its clients send, with one thread and one poll loop.
 *
 *     example-server rules.sock rules.tsv 500 &
 *     nc -NU rules.sock <letter.txt
 *
 * A client sends a text and shuts down its side for writing. It gets back a line, which is "ok" or
 * the error, and then the result. A request fails if it takes longer than the given milliseconds,
 * and is cancelled if its client goes away. SIGINT or SIGTERM stops the service.
 *
 * It trusts its clients: one that stalls while it sends or reads keeps one of the 64 places.
 */
#include <errno.h>
#include <fallway.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MOST_CLIENTS 64
#define LONGEST_REQUEST ((size_t)16 << 20)
#define READ_SIZE ((size_t)256 << 10)
#define MILLISECOND 1000000

typedef enum client_stage {
    CLIENT_NONE,
    CLIENT_SENDING,
    CLIENT_WAITING,
    CLIENT_GONE, /* but its call has not yet stopped */
    CLIENT_RECEIVING
} client_stage;

typedef struct service_client {
    client_stage stage;
    int socket;
    fwy_buffer *text; /* the request, and then the result */
    fwy_future *future;
    int future_fd;
    char first_line[256];
    size_t sent;
} service_client;

typedef struct rule_service {
    fwy_engine *engine;
    fwy_rules *rules;
    uint64_t time_limit; /* in nanoseconds */
    service_client clients[MOST_CLIENTS];
} rule_service;

static void drop(service_client *client)
{
    fwy_future_close(client->future); /* This comes first, since its call uses the buffer. */
    fwy_buffer_close(client->text);
    close(client->socket);
    *client = (service_client){.stage = CLIENT_NONE};
}

/* `error` is NULL if the buffer holds a result. */
static void begin_reply(service_client *client, const char *error)
{
    snprintf(client->first_line, sizeof client->first_line, "%.250s\n", error ? error : "ok");
    fwy_future_close(client->future);
    client->future = NULL;
    if (error) {
        fwy_buffer_close(client->text);
        client->text = NULL;
    }
    client->stage = CLIENT_RECEIVING;
}

static void submit(const rule_service *service, service_client *client)
{
    const fwy_call call = {.struct_size = sizeof call,
                           .deadline = fwy_now() + service->time_limit,
                           .future = &client->future};
    client->stage = CLIENT_WAITING;
    if (fwy_replace(service->engine, service->rules, fwy_from_buffer(client->text), NULL,
                    client->text, &call) != FWY_OK ||
        fwy_future_descriptor(client->future, &client->future_fd) != FWY_OK)
        begin_reply(client, fwy_error_message());
}

static void read_request(const rule_service *service, service_client *client)
{
    static char piece[READ_SIZE];
    const ssize_t size = recv(client->socket, piece, sizeof piece, 0);
    const size_t had = fwy_buffer_size(client->text);
    void *text;
    if (size < 0 && errno == EAGAIN)
        return;
    if (size < 0)
        drop(client);
    else if (size == 0)
        submit(service, client);
    else if (had + (size_t)size > LONGEST_REQUEST)
        begin_reply(client, "the request is longer than 16 MiB");
    else if (fwy_buffer_resize(client->text, had + (size_t)size, &text) != FWY_OK)
        begin_reply(client, fwy_error_message());
    else
        memcpy((char *)text + had, piece, (size_t)size);
}

static void write_reply(service_client *client)
{
    const size_t line_size = strlen(client->first_line);
    const size_t total = line_size + (client->text ? fwy_buffer_size(client->text) : 0);
    const void *result;
    ssize_t size = 0;
    if (client->sent < line_size)
        size = send(client->socket, client->first_line + client->sent, line_size - client->sent,
                    MSG_NOSIGNAL);
    else if (fwy_buffer_view(client->text, &result, NULL) == FWY_OK)
        size = send(client->socket, (const char *)result + (client->sent - line_size),
                    total - client->sent, MSG_NOSIGNAL);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0 || (client->sent += (size_t)size) == total)
        drop(client);
}

/* Each client has two entries in the poll set: its socket, and its future. */
static void watch(const service_client *client, struct pollfd entries[2])
{
    const client_stage stage = client->stage;
    entries[0].fd = stage == CLIENT_NONE || stage == CLIENT_GONE ? -1 : client->socket;
    /* With no events asked for, poll still reports a hang-up. */
    entries[0].events = (short)(stage == CLIENT_SENDING     ? POLLIN
                                : stage == CLIENT_RECEIVING ? POLLOUT
                                                            : 0);
    entries[1] = (struct pollfd){.fd = client->future ? client->future_fd : -1, .events = POLLIN};
}

static void advance(const rule_service *service, service_client *client,
                    const struct pollfd entries[2])
{
    const bool has_socket_event = entries[0].revents != 0;
    const bool is_call_done = entries[1].revents != 0;
    if (client->stage == CLIENT_SENDING && has_socket_event) {
        read_request(service, client);
    } else if (client->stage == CLIENT_WAITING && has_socket_event) {
        /* Closing the future now would hold up the loop until the call had stopped. */
        fwy_future_cancel(client->future);
        client->stage = CLIENT_GONE;
    } else if (client->stage == CLIENT_WAITING && is_call_done) {
        const fwy_status status = fwy_future_result(client->future);
        begin_reply(client, status == FWY_OK ? NULL : fwy_error_message());
    } else if (client->stage == CLIENT_GONE && is_call_done) {
        drop(client);
    } else if (client->stage == CLIENT_RECEIVING && has_socket_event) {
        write_reply(client);
    }
}

static void admit(int listener, service_client *client)
{
    client->socket = accept(listener, NULL, NULL);
    if (client->socket < 0)
        return;
    fcntl(client->socket, F_SETFL, O_NONBLOCK);
    client->stage = CLIENT_SENDING;
    if (fwy_buffer_open(&client->text) != FWY_OK)
        begin_reply(client, fwy_error_message());
}

/* Returns true once a signal asks it to stop, or false with errno set. */
static bool serve(rule_service *service, int listener, int signals)
{
    struct pollfd entries[MOST_CLIENTS + 1][2];
    struct pollfd *const own = entries[MOST_CLIENTS];
    for (;;) {
        service_client *vacancy = NULL;
        for (size_t i = 0; i < MOST_CLIENTS; i++) {
            watch(&service->clients[i], entries[i]);
            if (service->clients[i].stage == CLIENT_NONE)
                vacancy = &service->clients[i];
        }
        own[0] = (struct pollfd){.fd = vacancy ? listener : -1, .events = POLLIN};
        own[1] = (struct pollfd){.fd = signals, .events = POLLIN};
        if (poll((struct pollfd *)entries, sizeof entries / sizeof *own, -1) < 0)
            return false;
        if (own[1].revents)
            return true;
        for (size_t i = 0; i < MOST_CLIENTS; i++)
            advance(service, &service->clients[i], entries[i]);
        if (vacancy && own[0].revents)
            admit(listener, vacancy);
    }
}

static bool serve_at(rule_service *service, const struct sockaddr_un *address)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    const int signals = signalfd(-1, &stopping, SFD_CLOEXEC);
    const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const bool is_bound = signals >= 0 && listener >= 0 &&
                          bind(listener, (const struct sockaddr *)address, sizeof *address) == 0;
    const bool is_served =
        is_bound && listen(listener, SOMAXCONN) == 0 && serve(service, listener, signals);
    if (!is_served)
        perror(address->sun_path);
    if (is_bound)
        unlink(address->sun_path);
    for (size_t i = 0; i < MOST_CLIENTS; i++)
        if (service->clients[i].stage != CLIENT_NONE)
            drop(&service->clients[i]);
    return is_served;
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *end = NULL;
    const long long milliseconds = argc == 4 ? strtoll(argv[3], &end, 10) : 0;
    if (milliseconds < 1 || milliseconds > INT32_MAX || *end ||
        strlen(argv[1]) >= sizeof address.sun_path) {
        fprintf(stderr, "usage: %s SOCKET RULES MILLISECONDS\n", argv[0]);
        return 2;
    }
    memcpy(address.sun_path, argv[1], strlen(argv[1]));

    /* The backends start before the socket exists, so that no request waits for them. */
    const fwy_warm_options warming = {sizeof warming, 1 << FWY_OPERATION_REPLACE};
    static rule_service service;
    service.time_limit = (uint64_t)milliseconds * MILLISECOND;
    const bool is_ready = fwy_engine_open(NULL, &service.engine) == FWY_OK &&
                          fwy_rules_open(argv[2], NULL, &service.rules) == FWY_OK &&
                          fwy_engine_warm(service.engine, &warming, NULL) == FWY_OK;
    if (!is_ready)
        fprintf(stderr, "%s\n", fwy_error_message());
    const bool is_served = is_ready && serve_at(&service, &address);
    fwy_rules_close(service.rules);
    fwy_engine_close(service.engine);
    return !is_served;
}
