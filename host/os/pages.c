#include "os/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "os/limits.h"
#include "support/util.h"

int pages_create(void)
{
    return memfd_create("fallway", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

void *pages_map(int fd, uint64_t size, bool is_writable)
{
    void *const data =
        mmap(NULL, size, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    return data == MAP_FAILED ? NULL : data;
}

/* A memfd of any size can be made, and would fail later with a signal, so we refuse what can never
 * fit. Passing the limit on file size raises a signal too. */
void *pages_grow(int fd, uint64_t *size)
{
    struct sysinfo machine;
    if (sysinfo(&machine) != 0 || *size >= limit_on_file_size() ||
        *size / machine.mem_unit > (uint64_t)machine.totalram + machine.totalswap)
        return NULL;
    *size = round_up(max_u64(*size, 1), (uint64_t)getpagesize());
    void *const data = ftruncate(fd, (off_t)*size) == 0 ? pages_map(fd, *size, true) : NULL;
    /* Where the system allows them, huge pages fill and pin several times faster. */
    if (data)
        madvise(data, *size, MADV_HUGEPAGE);
    return data;
}

bool pages_protect(void *data, uint64_t size, bool is_writable)
{
    return mprotect(data, size, PROT_READ | (is_writable ? PROT_WRITE : 0)) == 0;
}

/* It is mapped elsewhere first, since a failed MAP_FIXED may leave nothing at the address. */
bool pages_make_private(int fd, void *data, uint64_t size)
{
    void *const view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (view == MAP_FAILED)
        return false;
    if (mremap(view, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, data) != MAP_FAILED)
        return true;
    munmap(view, size);
    return false;
}

/* F_SEAL_WRITE would need our mapping gone first, and its pages faulted in again. */
void pages_seal(int fd, void *data, uint64_t size)
{
    pages_protect(data, size, false);
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE);
}

void pages_unmap(void *data, uint64_t size)
{
    munmap(data, size);
}
