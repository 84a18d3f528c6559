/* The system calls for files that need more than one line. A folder is given as openat takes it.
 * After a failure, errno says why. */
#ifndef FALLWAY_OS_FILE_H
#define FALLWAY_OS_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Makes up the path of a hidden file in `folder`, which no other process will choose. */
bool os_file_temporary_path(char path[PATH_MAX], const char *folder);

/* Makes a file with no name, which vanishes if the process dies before naming it. Returns a
 * descriptor for reading and writing, or -1. */
int os_file_open_unnamed(int at, const char *folder, mode_t mode);

/* False where the file system lacks O_TMPFILE, as NFS does. Only a copy can then have a name. */
bool os_file_can_link(int unnamed);

/* `path` must be new, for both of these. The second makes a private file, and returns its
 * descriptor or -1. */
bool os_file_link(int unnamed, int at, const char *path);
int os_file_copy(int unnamed, int at, const char *path);

/* Returns a new descriptor for reading `path`, where "-" is standard input, or -1. */
int os_file_open_input(const char *path);

/* Waits until a read would not block, and returns whether that is so. -1 waits for ever. */
bool os_file_await_input(int fd, int timeout_ms);

/* Maps part of a file, from any offset, and reads it in. Returns NULL if it cannot. */
const void *os_file_map(int fd, off_t offset, size_t size);
void os_file_unmap(const void *data, size_t size);

/* Writes all of it, waiting if the descriptor is one that does not block. */
bool os_file_write(int fd, const void *data, size_t size);

bool os_file_write_at(int fd, const void *data, size_t size, off_t offset);

/* Takes a lock, which lasts until os_file_unlock or the end of the process, on a file that is made
 * for it. Returns its descriptor, or -1 with EWOULDBLOCK if another has it. */
int os_file_lock(const char *path);
void os_file_unlock(int lock, const char *path);

/* Lets the program at a pipe's other end run on while we work. Anything else is left alone. */
void os_file_widen_pipe(int fd);

#endif
