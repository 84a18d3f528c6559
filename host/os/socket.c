#include "os/socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/clock.h"

#define PARENT_CHECK_MILLISECONDS 200

typedef union control_message {
    char space[CMSG_SPACE(SOCKET_MAX_FDS * sizeof(int))];
    struct cmsghdr header;
} control_message;

bool socket_open_pair(descriptor *near_end, descriptor *far_end)
{
    int ends[2];
    *near_end = *far_end = (descriptor){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    const bool has_near_end = descriptor_keep(near_end, ends[0]);
    return descriptor_keep(far_end, ends[1]) && has_near_end;
}

bool socket_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count,
                 bool may_block)
{
    struct iovec part = {(void *)data, size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    control_message rights = {{0}};
    if (fd_count > 0) {
        rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof *fds);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(rights.space + CMSG_LEN(0), fds, fd_count * sizeof *fds);
        message.msg_control = &rights;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof *fds);
    }
    ssize_t sent;
    do
        sent = sendmsg(socket, &message, MSG_NOSIGNAL | (may_block ? 0 : MSG_DONTWAIT));
    while (sent < 0 && errno == EINTR);
    return sent >= 0;
}

bool socket_receive(int socket, void *data, size_t size, int *fds, size_t *fd_count)
{
    struct iovec part = {data, size};
    control_message rights;
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = fds ? &rights : NULL,
                             .msg_controllen = fds ? sizeof rights : 0};
    ssize_t received;
    do
        received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_TRUNC);
    while (received < 0 && errno == EINTR);

    if (fds) {
        const bool has_rights = received > 0 && message.msg_controllen >= CMSG_LEN(0);
        *fd_count = has_rights ? (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof *fds : 0;
        memcpy(fds, rights.space + CMSG_LEN(0), *fd_count * sizeof *fds);
    }
    return received == (ssize_t)size;
}

bool socket_wait(int socket, uint64_t nanoseconds)
{
    const struct timespec limit = clock_timespec(nanoseconds);
    return ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &limit, NULL) > 0;
}

void socket_disconnect(int socket)
{
    shutdown(socket, SHUT_RDWR);
}

/* The socket alone will not do, since a forked child of the parent holds it open too. Nor will
 * PR_SET_PDEATHSIG, which fires when the spawning thread ends. */
void socket_wait_for_parent_exit(int socket)
{
    struct ucred parent = {0};
    socklen_t size = sizeof parent;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &parent, &size) != 0 || parent.pid == getpid())
        parent.pid = getppid();
    struct pollfd watched = {.fd = socket, .events = POLLRDHUP};
    while (poll(&watched, 1, PARENT_CHECK_MILLISECONDS) <= 0 && getppid() == parent.pid)
        continue;
}
