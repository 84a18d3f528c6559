/* A large regular file is mapped a window at a time, if that is allowed. Anything else is read. */
#include "io/source.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"
#include "io/decoder.h"
#include "os/file.h"
#include "support/util.h"

#define SMALLEST_MAPPED (256 * KIB)
#define WINDOW_SIZE (64 * MIB)
#define FIRST_CAPACITY (64 * KIB)
#define MOST_READ MOST_NEEDED_AT_ONCE
/* A pipe holds 1 MiB, which is too little to share among threads. */
#define DECODER_PATIENCE (5 * MILLISECOND)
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
    if (self->is_mapped)
        os_file_unmap(self->lent.data, self->lent.size);
    self->is_mapped = false;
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

static void lend_window(byte_source *self, const uint8_t *data)
{
    self->lent = fwy_from_memory(data, window_size(self));
    self->position += self->lent.size;
    self->at_end = self->position == self->size;
}

/* False if what is left is too small to be worth it, or cannot be mapped. */
static bool map_piece(byte_source *self)
{
    if (!self->may_map || self->size < self->position + SMALLEST_MAPPED)
        return false;
    const void *const mapping =
        os_file_map(self->fd, (off_t)(self->start + self->position), window_size(self));
    if (!mapping)
        return false;
    self->is_mapped = true;
    lend_window(self, mapping);
    lseek(self->fd, (off_t)(self->start + self->position), SEEK_SET);
    return true;
}

bool byte_source_is_ready(const byte_source *self)
{
    return self->size > 0 || self->at_end || (self->fd >= 0 && os_file_await_input(self->fd, 0));
}

void byte_source_serve_decoder(byte_source *self)
{
    self->serves_decoder = true;
    self->piece_size = 0;
}

bool byte_source_runs_low(const byte_source *self, size_t left)
{
    const bool has_windows = self->is_mapped || self->memory;
    return left < (has_windows ? WINDOW_SIZE / 2 : MOST_READ / 4) && !self->at_end &&
           byte_source_is_ready(self);
}

static size_t room_in_piece(const byte_source *self)
{
    return (self->piece_size ? self->piece_size : MOST_READ) - self->buffer.size;
}

/* Adds what one read gives to the buffer. */
static fwy_status read_once(byte_source *self, const fwy_call *call)
{
    bytes *const buffer = &self->buffer;
    const size_t left = room_in_piece(self);
    if (buffer->size == buffer->capacity)
        TRY(bytes_reserve(buffer, min_u64(left, max_u64(FIRST_CAPACITY, buffer->size))));
    const size_t room = min_u64(left, buffer->capacity - buffer->size);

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

/* It takes what has arrived and no more, so pieces are large when the writer is ahead. */
static fwy_status read_piece(byte_source *self, const fwy_call *call)
{
    const size_t kept = self->buffer.size;
    const uint64_t patience_ends = self->serves_decoder ? clock_now() + DECODER_PATIENCE : 0;
    while (!self->at_end && room_in_piece(self) > 0 &&
           (self->buffer.size == kept || byte_source_is_ready(self) ||
            (clock_now() < patience_ends && os_file_await_input(self->fd, 1))))
        TRY(read_once(self, call));
    return FWY_OK;
}

/* The supplier's piece is copied only if something must go before it. */
static fwy_status take_supplied(byte_source *self, const fwy_call *call)
{
    const bool is_joined = self->buffer.size > 0;
    const size_t most = is_joined || self->piece_size ? room_in_piece(self) : SIZE_MAX;
    TRY(self->supplier(self->supplier_context, most, call, &self->lent));
    self->position += self->lent.size;
    self->at_end = self->lent.size == 0;
    return is_joined ? bytes_append(&self->buffer, self->lent.data, self->lent.size) : FWY_OK;
}

/* Makes the buffer hold the end of the last piece, and nothing else. */
static fwy_status keep(byte_source *self, size_t kept)
{
    if (self->lent.data == self->buffer.data) {
        bytes_drop_front(&self->buffer, self->buffer.size - kept);
        return FWY_OK;
    }
    self->buffer.size = 0;
    return kept == 0
               ? FWY_OK
               : bytes_append(&self->buffer,
                              (const uint8_t *)self->lent.data + self->lent.size - kept, kept);
}

fwy_status byte_source_next(byte_source *self, size_t kept, const fwy_call *call, fwy_input *piece)
{
    /* A window slides back over what is kept. */
    if (kept > 0 && (self->memory || self->is_mapped)) {
        self->position -= kept;
        self->at_end = false;
        kept = 0;
        if (self->is_mapped)
            lseek(self->fd, (off_t)(self->start + self->position), SEEK_SET);
    }
    unmap(self);
    TRY(keep(self, kept));
    if (self->memory) {
        lend_window(self, self->memory + self->position);
    } else if (kept > 0 || !map_piece(self)) {
        TRY(self->supplier ? take_supplied(self, call) : read_piece(self, call));
        if (kept > 0 || !self->supplier)
            self->lent = fwy_from_memory(self->buffer.data, self->buffer.size);
    }
    *piece = self->lent.size > 0 ? self->lent : fwy_from_memory("", 0);
    return FWY_OK;
}
