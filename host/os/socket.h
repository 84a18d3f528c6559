/* A connected pair of packet sockets, which can carry descriptors between processes. */
#ifndef FALLWAY_OS_SOCKET_H
#define FALLWAY_OS_SOCKET_H

#include "os/descriptor.h"

#define SOCKET_MAX_FDS 16

/* On failure errno says why. Close both ends whatever the outcome. */
bool socket_open_pair(descriptor *near_end, descriptor *far_end);

/* Sends one packet, with no SIGPIPE. Unless it `may_block`, a full socket is a failure. */
bool socket_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count,
                 bool may_block);

/* Waits for one packet, and returns whether it has exactly `size` bytes. `fds` has room for
 * SOCKET_MAX_FDS, or is NULL if none are wanted. */
bool socket_receive(int socket, void *data, size_t size, int *fds, size_t *fd_count);

/* Returns whether a packet, or the end of the connection, came within that time. */
bool socket_wait(int socket, uint64_t nanoseconds);

/* Ends the connection for both sides, whoever else holds a copy of the descriptor. */
void socket_disconnect(int socket);

/* Returns once the far end has gone, or the parent process that made the pair has. */
void socket_wait_for_parent_exit(int socket);

#endif
