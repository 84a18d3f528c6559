/* Files that have no name, and so vanish with the process that is writing them. Folders are given
 * as openat takes them. After a failure, errno says why. */
#ifndef FALLWAY_OS_FILE_H
#define FALLWAY_OS_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Makes up the path of a hidden file in `folder`, which no other process will choose. */
bool os_file_temporary_path(char path[PATH_MAX], const char *folder);

/* Returns a descriptor for reading and writing, or -1. */
int os_file_open_unnamed(int at, const char *folder, mode_t mode);

/* False where the file system lacks O_TMPFILE, as NFS does. Only a copy can then have a name. */
bool os_file_can_link(int unnamed);

/* `path` must be new, for both of these. The second makes a private file, and returns its
 * descriptor or -1. */
bool os_file_link(int unnamed, int at, const char *path);
int os_file_copy(int unnamed, int at, const char *path);

/* Writes all of it, waiting if the descriptor is one that does not block. */
bool os_file_write(int fd, const void *data, size_t size);

/* Lets the program at a pipe's other end run on while we work. Anything else is left alone. */
void os_file_widen_pipe(int fd);

#endif
