/* A large regular file is mapped a window at a time, if that is allowed. Anything else is read. */
#include "io/source.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"
#include "os/file.h"
#include "support/util.h"

#define SMALLEST_MAPPED (256 * KIB)
#define WINDOW_SIZE (64 * MIB)
#define FIRST_CAPACITY (64 * KIB)
#define MOST_READ (16 * MIB)
#define CANCEL_INTERVAL_MS 10

fwy_status byte_source_open(byte_source *self, const char *path)
{
    self->fd = os_file_open_input(path);
    struct stat about;
    if (self->fd < 0 || fstat(self->fd, &about) != 0)
        return fail_errno("%s", self->name);
    os_file_widen_pipe(self->fd);
    const off_t start = S_ISREG(about.st_mode) ? lseek(self->fd, 0, SEEK_CUR) : -1;
    if (start >= 0 && start < about.st_size) {
        self->start = (uint64_t)start;
        self->size = (uint64_t)(about.st_size - start);
    }
    return FWY_OK;
}

static void unmap(byte_source *self)
{
    if (self->mapping)
        os_file_unmap(self->mapping, self->mapping_size);
    self->mapping = NULL;
}

void byte_source_close(byte_source *self)
{
    unmap(self);
    bytes_free(&self->buffer);
    if (self->fd >= 0)
        close(self->fd);
}

static size_t window_size(const byte_source *self)
{
    return min_u64(self->size - self->position, self->piece_size ? self->piece_size : WINDOW_SIZE);
}

static fwy_input lend_window(byte_source *self, const uint8_t *data)
{
    const size_t size = window_size(self);
    self->position += size;
    self->at_end = self->position == self->size;
    return fwy_from_memory(data, size);
}

/* False if what is left is too small to be worth it, or cannot be mapped. */
static bool map_piece(byte_source *self, fwy_input *piece)
{
    if (!self->may_map || self->size < self->position + SMALLEST_MAPPED)
        return false;
    const uint64_t offset = self->start + self->position;
    self->mapping_size = window_size(self);
    self->mapping = os_file_map(self->fd, (off_t)offset, self->mapping_size);
    if (!self->mapping)
        return false;
    *piece = lend_window(self, self->mapping);
    lseek(self->fd, (off_t)(offset + piece->size), SEEK_SET);
    return true;
}

bool byte_source_is_ready(const byte_source *self)
{
    return self->size > 0 || self->at_end || os_file_await_input(self->fd, 0);
}

fwy_status byte_source_make_room(const byte_source *self, bytes *buffer, size_t *room)
{
    const size_t left = (self->piece_size ? self->piece_size : MOST_READ) - buffer->size;
    if (buffer->size == buffer->capacity)
        TRY(bytes_reserve(buffer, min_u64(left, max_u64(FIRST_CAPACITY, buffer->size))));
    *room = min_u64(left, buffer->capacity - buffer->size);
    return FWY_OK;
}

/* Adds what one read gives to the buffer. */
static fwy_status read_once(byte_source *self, size_t room, const fwy_call *call)
{
    progress caller = {call->cancelled, NULL, call->context, call->deadline};
    while (progress_is_watched(&caller) && !os_file_await_input(self->fd, CANCEL_INTERVAL_MS))
        TRY(progress_check(&caller));
    const ssize_t got = read(self->fd, self->buffer.data + self->buffer.size, room);
    if (got < 0 && errno == EAGAIN)
        os_file_await_input(self->fd, -1);
    else if (got < 0 && errno != EINTR)
        return fail_errno("%s", self->name);
    self->buffer.size += got > 0 ? (size_t)got : 0;
    self->position += got > 0 ? (size_t)got : 0;
    self->at_end = got == 0;
    return FWY_OK;
}

fwy_status byte_source_next(byte_source *self, bool extends, const fwy_call *call, fwy_input *piece)
{
    unmap(self);
    if (self->fd < 0) {
        *piece = lend_window(self, self->memory + self->position);
        return FWY_OK;
    }
    if (!extends && map_piece(self, piece))
        return FWY_OK;

    /* It takes what has arrived and no more, so pieces are large when the writer is ahead. */
    const size_t kept = self->buffer.size = extends ? self->buffer.size : 0;
    while (!self->at_end && (self->buffer.size == kept || byte_source_is_ready(self))) {
        size_t room;
        TRY(byte_source_make_room(self, &self->buffer, &room));
        if (room == 0)
            break;
        TRY(read_once(self, room, call));
    }
    *piece = fwy_from_memory(self->buffer.data ? (void *)self->buffer.data : "", self->buffer.size);
    return FWY_OK;
}
