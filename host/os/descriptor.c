#include "os/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/fork.h"

bool descriptor_keep(descriptor *self, int fd)
{
    *self = (descriptor){0};
    if (fd >= 0 && fd < FIRST_KEPT_DESCRIPTOR) {
        const int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, FIRST_KEPT_DESCRIPTOR);
        close(low);
    }
    if (fd < 0)
        return false;
    struct stat file = {0};
    fstat(fd, &file);
    *self = (descriptor){fd, fork_generation(), file.st_dev, file.st_ino};
    return true;
}

bool descriptor_is_open(const descriptor *self)
{
    if (self->fd == 0)
        return false;
    if (self->generation == fork_generation())
        return true;
    struct stat file;
    return fstat(self->fd, &file) == 0 && file.st_dev == self->device && file.st_ino == self->inode;
}

void descriptor_close(descriptor *self)
{
    if (descriptor_is_open(self))
        close(self->fd);
    *self = (descriptor){0};
}
