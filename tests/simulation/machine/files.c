/* Each process's descriptors, and what they stand for: shared memory, sockets and events. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "machine.h"
#include "os/event.h"
#include "os/pages.h"
#include "os/socket.h"

#define MOST_DESCRIPTORS 1024
#define MOST_MAPPINGS 1024
#define PAGE_SIZE (4 * KIB)

/* These belong to the machine, and to no process's heap. */
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);

/* Every process sees them at the same address. */
typedef struct shared_pages {
    uint32_t references;
    uint64_t size;
    uint8_t *data;
} shared_pages;

typedef struct socket_packet {
    struct socket_packet *next;
    struct open_file *files[SOCKET_MAX_FDS];
    size_t file_count;
    size_t size;
    uint8_t data[];
} socket_packet;

typedef struct open_file {
    uint32_t references;
    shared_pages *pages;
    bool is_raised;
    struct open_file *peer; /* of a socket, until the connection ends */
    socket_packet *arrived;
} open_file;

typedef struct page_mapping {
    shared_pages *pages;
    bool is_writable;
} page_mapping;

static struct {
    open_file *files[MOST_DESCRIPTORS];
    page_mapping mappings[MOST_MAPPINGS];
    size_t mapping_count;
} tables[MOST_PROCESSES];

static uint64_t shared_size;
static uint64_t peak_shared_size;

static void *allocate_zeros(size_t size)
{
    void *const block = __real_calloc(1, size);
    ENSURE(block, "the real machine is out of memory");
    return block;
}

static void release_pages(shared_pages *self)
{
    if (!self || --self->references > 0)
        return;
    shared_size -= self->size;
    __real_free(self);
}

static void hang_up(open_file *end)
{
    if (!end->peer)
        return;
    fiber_wake(end);
    fiber_wake(end->peer);
    end->peer->peer = NULL;
    end->peer = NULL;
}

static void release_file(open_file *self) /* NOLINT(misc-no-recursion) */
{
    if (--self->references > 0)
        return;
    hang_up(self);
    release_pages(self->pages);
    for (socket_packet *next, *unread = self->arrived; unread; unread = next) {
        next = unread->next;
        for (size_t i = 0; i < unread->file_count; i++)
            release_file(unread->files[i]);
        __real_free(unread);
    }
    __real_free(self);
}

/* ---- Descriptors ---------------------------------------------------------------------------- */

static open_file *file_at(int fd)
{
    open_file *const found = fd >= 0 ? tables[fiber_owner()].files[fd] : NULL;
    ENSURE(found, "descriptor %d is used, but is not open", fd);
    return found;
}

static int install(open_file *file)
{
    open_file **const files = tables[fiber_owner()].files;
    int fd = FIRST_KEPT_DESCRIPTOR;
    while (fd < MOST_DESCRIPTORS && files[fd])
        fd++;
    ENSURE(fd < MOST_DESCRIPTORS, "too many descriptors are open");
    files[fd] = file;
    file->references++;
    return fd;
}

static int open_new_file(void)
{
    errno = EMFILE;
    return mishap_strikes(MISHAP_SHORTAGE) ? -1 : install(allocate_zeros(sizeof(open_file)));
}

WRAP(int, close, (int fd))
{
    release_file(file_at(fd));
    tables[fiber_owner()].files[fd] = NULL;
    return 0;
}

WRAP(void, closefrom, (int first))
{
    for (int fd = first; fd < MOST_DESCRIPTORS; fd++)
        if (tables[fiber_owner()].files[fd])
            __wrap_close(fd);
}

WRAP(int, fcntl, (int fd, int command, ...))
{
    return command == F_DUPFD_CLOEXEC ? install(file_at(fd)) : 0;
}

WRAP(uint64_t, limit_on_descriptors, (void))
{
    return MOST_DESCRIPTORS;
}

bool descriptor_keep(descriptor *self, int fd)
{
    *self = (descriptor){fd < 0 ? 0 : fd};
    return fd >= 0;
}

bool descriptor_is_open(const descriptor *self)
{
    return self->fd != 0;
}

void descriptor_close(descriptor *self)
{
    if (descriptor_is_open(self))
        __wrap_close(self->fd);
    *self = (descriptor){0};
}

void files_inherit(int child, int child_fd, int fd)
{
    tables[child].files[child_fd] = file_at(fd);
    file_at(fd)->references++;
}

void files_close_all(int owner)
{
    for (open_file **file = tables[owner].files; file < tables[owner].files + MOST_DESCRIPTORS;
         *file++ = NULL)
        if (*file)
            release_file(*file);
    while (tables[owner].mapping_count > 0)
        release_pages(tables[owner].mappings[--tables[owner].mapping_count].pages);
}

size_t files_descriptor_count(int owner)
{
    size_t count = 0;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        count += tables[owner].files[fd] != NULL;
    return count;
}

/* ---- Events --------------------------------------------------------------------------------- */

bool event_open(descriptor *event)
{
    return descriptor_keep(event, open_new_file());
}

void event_raise(const descriptor *event)
{
    file_at(event->fd)->is_raised = true;
}

bool files_is_readable(int fd)
{
    return file_at(fd)->is_raised;
}

/* ---- Shared memory -------------------------------------------------------------------------- */

static page_mapping *find_mapping(const void *data, uint64_t size)
{
    const int owner = fiber_owner();
    for (size_t i = tables[owner].mapping_count; i-- > 0;) {
        const shared_pages *const pages = tables[owner].mappings[i].pages;
        const uintptr_t offset = (uintptr_t)data - (uintptr_t)pages->data;
        if (offset <= pages->size && size <= pages->size - offset)
            return &tables[owner].mappings[i];
    }
    return NULL;
}

static page_mapping *mapping_at(const void *data, uint64_t size)
{
    page_mapping *const found = find_mapping(data, size);
    ENSURE(found, "memory that is not mapped is protected or unmapped");
    return found;
}

static void *add_mapping(shared_pages *pages, bool is_writable)
{
    const int owner = fiber_owner();
    ENSURE(tables[owner].mapping_count < MOST_MAPPINGS, "too much memory is mapped");
    tables[owner].mappings[tables[owner].mapping_count++] = (page_mapping){pages, is_writable};
    pages->references++;
    return pages->data;
}

int pages_create(void)
{
    return open_new_file();
}

/* Memory that grows is copied, so earlier mappings do not see what is written afterwards. */
void *pages_grow(int fd, uint64_t *size)
{
    if (mishap_strikes(MISHAP_SHORTAGE))
        return NULL;
    *size = round_up(max_u64(*size, 1), PAGE_SIZE);
    shared_pages *const grown = allocate_zeros(sizeof *grown + PAGE_SIZE + *size);
    uint8_t *const after = (uint8_t *)(grown + 1);
    *grown = (shared_pages){1, *size, after + -(uintptr_t)after % PAGE_SIZE};
    shared_size += *size;
    peak_shared_size = max_u64(peak_shared_size, shared_size);

    open_file *const file = file_at(fd);
    if (file->pages)
        memcpy(grown->data, file->pages->data, min_u64(file->pages->size, *size));
    release_pages(file->pages);
    file->pages = grown;
    return add_mapping(grown, true);
}

void *pages_map(int fd, uint64_t size, bool is_writable)
{
    machine_step();
    shared_pages *const pages = file_at(fd)->pages;
    ENSURE(size <= pages->size, "more is mapped than there is");
    return mishap_strikes(MISHAP_SHORTAGE) ? NULL : add_mapping(pages, is_writable);
}

bool pages_protect(void *data, uint64_t size, bool is_writable)
{
    mapping_at(data, size)->is_writable = is_writable;
    return true;
}

/* The simulated application never forks, so it has no reason to ask. */
bool pages_make_private(int fd, void *data, uint64_t size)
{
    (void)fd, (void)data, (void)size;
    return false;
}

void pages_seal(int fd, void *data, uint64_t size)
{
    (void)fd;
    pages_protect(data, size, false);
}

void pages_unmap(void *data, uint64_t size)
{
    const int owner = fiber_owner();
    page_mapping *const unmapped = mapping_at(data, size);
    release_pages(unmapped->pages);
    *unmapped = tables[owner].mappings[--tables[owner].mapping_count];
}

bool files_are_mapped(const void *data, uint64_t size, bool must_be_writable)
{
    const page_mapping *const found = find_mapping(data, size);
    return found && (found->is_writable || !must_be_writable);
}

size_t files_mapping_count(int owner)
{
    return tables[owner].mapping_count;
}

uint64_t files_peak(void)
{
    return peak_shared_size;
}

void files_reset_peak(void)
{
    peak_shared_size = shared_size;
}

/* ---- Sockets -------------------------------------------------------------------------------- */

bool socket_open_pair(descriptor *near_end, descriptor *far_end)
{
    *far_end = (descriptor){0};
    if (!descriptor_keep(near_end, open_new_file()) || !descriptor_keep(far_end, open_new_file()))
        return false;
    file_at(near_end->fd)->peer = file_at(far_end->fd);
    file_at(far_end->fd)->peer = file_at(near_end->fd);
    return true;
}

bool socket_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count,
                 bool may_block)
{
    machine_step();
    open_file *const receiver = file_at(socket)->peer;
    if (!receiver || (!may_block && mishap_strikes(MISHAP_SHORTAGE)))
        return false;
    socket_packet *const sent = allocate_zeros(sizeof *sent + size);
    sent->size = size;
    memcpy(sent->data, data, size);
    for (; sent->file_count < fd_count; sent->file_count++) {
        sent->files[sent->file_count] = file_at(fds[sent->file_count]);
        sent->files[sent->file_count]->references++;
    }
    socket_packet **link = &receiver->arrived;
    while (*link)
        link = &(*link)->next;
    *link = sent;
    fiber_wake(receiver);
    machine_step();
    return true;
}

bool socket_wait(int socket, uint64_t nanoseconds)
{
    machine_step();
    const open_file *const end = file_at(socket);
    if (end->peer && !end->arrived && nanoseconds > 0)
        fiber_wait(end, nanoseconds);
    return !end->peer || end->arrived;
}

bool socket_receive(int socket, void *data, size_t size, int *fds, size_t *fd_count)
{
    while (!socket_wait(socket, FWY_FOREVER))
        continue;
    socket_packet *const received = file_at(socket)->arrived;
    if (!received)
        return false;
    ENSURE(received->size == size && (fds || received->file_count == 0), "an unexpected packet");
    file_at(socket)->arrived = received->next;
    memcpy(data, received->data, size);
    for (size_t i = 0; i < received->file_count; i++) {
        fds[i] = install(received->files[i]);
        received->files[i]->references--;
    }
    if (fds)
        *fd_count = received->file_count;
    __real_free(received);
    return true;
}

void socket_disconnect(int socket)
{
    machine_step();
    hang_up(file_at(socket));
}

void socket_wait_for_parent_exit(int socket)
{
    while (file_at(socket)->peer)
        fiber_wait(file_at(socket), FWY_FOREVER);
    fiber_sleep(draw_size(MILLISECOND));
}
