/* A file descriptor that the library keeps open inside someone else's process. */
#ifndef FALLWAY_OS_DESCRIPTOR_H
#define FALLWAY_OS_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Below this are the standard descriptors, which an application may have closed and yet write to,
 * and the numbers at which a worker expects its own. */
#define FIRST_KEPT_DESCRIPTOR 5

/* Zeroed, it holds none. */
typedef struct descriptor {
    int fd;
    uint32_t generation;
    dev_t device;
    ino_t inode;
} descriptor;

/* Takes over `fd`, which may be the -1 of a failed call. On failure, errno says why. */
bool descriptor_keep(descriptor *self, int fd);

/* False also in a forked child that has closed it, and perhaps reused its number. */
bool descriptor_is_open(const descriptor *self);

void descriptor_close(descriptor *self);

#endif
