#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIPTORS "/proc/self/fd"
#define NEW_FILE (O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC)
#define COPY_STEP (1 << 30)
#define PIPE_SIZE (1 << 20)

bool os_file_temporary_path(char path[PATH_MAX], const char *folder)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) < 0)
        return false;
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/.fallway-%016" PRIx64, folder, number) < PATH_MAX;
}

int os_file_open_unnamed(int at, const char *folder, mode_t mode)
{
    int fd = openat(at, folder, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    char path[PATH_MAX];
    if (fd < 0 && errno == EOPNOTSUPP && os_file_temporary_path(path, folder)) {
        fd = openat(at, path, NEW_FILE, mode);
        if (fd >= 0)
            unlinkat(at, path, 0);
    }
    return fd;
}

bool os_file_can_link(int unnamed)
{
    return (fcntl(unnamed, F_GETFL) & O_TMPFILE) == O_TMPFILE && access(DESCRIPTORS, X_OK) == 0;
}

/* By way of /proc, since linking the descriptor itself needs privilege before Linux 6.10. */
bool os_file_link(int unnamed, int at, const char *path)
{
    char link[sizeof DESCRIPTORS "/2147483647"];
    snprintf(link, sizeof link, DESCRIPTORS "/%d", unnamed);
    return linkat(AT_FDCWD, link, at, path, AT_SYMLINK_FOLLOW) == 0;
}

int os_file_copy(int unnamed, int at, const char *path)
{
    const int copy = openat(at, path, NEW_FILE, S_IRUSR | S_IWUSR);
    if (copy < 0)
        return -1;
    /* The first call lets a file server do the copying, but not every file system has it. */
    off_t done = 0;
    ssize_t step = 1;
    while (step > 0)
        step = copy_file_range(unnamed, &done, copy, NULL, COPY_STEP, 0);
    while (step != 0 && (step = sendfile(copy, unnamed, &done, COPY_STEP)) > 0)
        continue;
    if (step == 0)
        return copy;
    const int cause = errno;
    close(copy);
    unlinkat(at, path, 0);
    errno = cause;
    return -1;
}

int os_file_open_input(const char *path)
{
    return strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC);
}

bool os_file_await_input(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

const void *os_file_map(int fd, off_t offset, size_t size)
{
    const off_t lead = offset % getpagesize();
    const char *const pages =
        mmap(NULL, (size_t)lead + size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, offset - lead);
    return pages == MAP_FAILED ? NULL : pages + lead;
}

void os_file_unmap(const void *data, size_t size)
{
    const size_t lead = (uintptr_t)data % (size_t)getpagesize();
    munmap((char *)data - lead, lead + size);
}

bool os_file_write(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t step = write(fd, (const char *)data + done, size - done);
        if (step >= 0)
            done += (size_t)step;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool os_file_write_at(int fd, const void *data, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t step =
            pwrite(fd, (const char *)data + done, size - done, offset + (off_t)done);
        if (step >= 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

int os_file_lock(const char *path)
{
    for (;;) {
        const int lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
        if (lock < 0)
            return -1;
        struct stat about;
        const bool is_held = flock(lock, LOCK_EX | LOCK_NB) == 0 && fstat(lock, &about) == 0;
        /* The holder before may have removed the file since it was opened. */
        if (is_held && about.st_nlink > 0)
            return lock;
        const int cause = errno;
        close(lock);
        errno = cause;
        if (!is_held)
            return -1;
    }
}

void os_file_unlock(int lock, const char *path)
{
    unlink(path);
    close(lock);
}

void os_file_widen_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
}
