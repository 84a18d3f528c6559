#include "backend/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

typedef union control {
    char space[CMSG_SPACE(REQUEST_MAX_SPANS * sizeof(int))];
    struct cmsghdr header;
} control;

bool wire_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count,
               int flags)
{
    struct iovec part = {(void *)data, size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    control rights = {{0}};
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
        sent = sendmsg(socket, &message, flags | MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    return sent >= 0;
}

bool wire_receive(int socket, void *data, size_t size, int *fds, size_t *fd_count)
{
    struct iovec part = {data, size};
    control rights;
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
