#include "gpu/pins.h"

#include <stdlib.h>

typedef struct gpu_pinned_piece {
    enum {
        PIN_NONE,
        PIN_READ_ONLY,
        PIN_WRITABLE,
        PIN_REFUSED
    } state;
    pinned_memory memory;
    size_t holders;
    uint64_t last_use;
} gpu_pinned_piece;

typedef struct gpu_pinned_buffer {
    struct gpu_pinned_buffer *next;
    uint64_t identity;
    uint8_t *data;
    uint64_t size;
    gpu_pinned_piece pieces[];
} gpu_pinned_buffer;

static uint64_t piece_count(uint64_t size)
{
    return divide_up(size, GPU_PIN_SIZE);
}

static uint64_t piece_size(const gpu_pinned_buffer *buffer, uint64_t index)
{
    return min_u64(GPU_PIN_SIZE, buffer->size - index * GPU_PIN_SIZE);
}

static bool is_pinned(const gpu_pinned_piece *piece)
{
    return piece->state == PIN_READ_ONLY || piece->state == PIN_WRITABLE;
}

static void unpin(gpu_pins *self, gpu_pinned_buffer *buffer, uint64_t index)
{
    gpu_pinned_piece *const piece = &buffer->pieces[index];
    if (!is_pinned(piece))
        return;
    self->device->table->unpin(self->device, piece->memory, piece_size(buffer, index));
    self->bytes -= piece_size(buffer, index);
    piece->state = PIN_NONE;
}

static bool unpin_least_recent(gpu_pins *self)
{
    gpu_pinned_buffer *oldest = NULL;
    uint64_t oldest_index = 0;
    uint64_t oldest_use = UINT64_MAX;
    for (gpu_pinned_buffer *buffer = self->buffers; buffer; buffer = buffer->next) {
        for (uint64_t index = 0; index < piece_count(buffer->size); index++) {
            const gpu_pinned_piece *const piece = &buffer->pieces[index];
            if (is_pinned(piece) && piece->holders == 0 && piece->last_use < oldest_use) {
                oldest = buffer;
                oldest_index = index;
                oldest_use = piece->last_use;
            }
        }
    }
    if (oldest)
        unpin(self, oldest, oldest_index);
    return oldest != NULL;
}

static gpu_pinned_buffer *find_or_add(gpu_pins *self, const fwy_memory *memory)
{
    for (gpu_pinned_buffer *buffer = self->buffers; buffer; buffer = buffer->next) {
        if (buffer->identity == memory->identity)
            return buffer->data == memory->data && buffer->size == memory->size ? buffer : NULL;
    }
    gpu_pinned_buffer *const added =
        calloc(1, sizeof *added + piece_count(memory->size) * sizeof(gpu_pinned_piece));
    if (added) {
        added->next = self->buffers;
        added->identity = memory->identity;
        added->data = memory->data;
        added->size = memory->size;
        self->buffers = added;
    }
    return added;
}

static void pin_piece(gpu_pins *self, gpu_pinned_buffer *buffer, uint64_t index, bool is_writable)
{
    gpu_pinned_piece *const piece = &buffer->pieces[index];
    const uint64_t size = piece_size(buffer, index);
    while (self->bytes + size > self->limit) {
        if (!unpin_least_recent(self))
            return;
    }
    if (self->device->table->pin(self->device, buffer->data + index * GPU_PIN_SIZE, size,
                                 is_writable, &piece->memory)) {
        piece->state = is_writable ? PIN_WRITABLE : PIN_READ_ONLY;
        self->bytes += size;
    } else {
        piece->state = PIN_REFUSED;
    }
}

static gpu_pinned_piece *hold_piece(gpu_pins *self, const fwy_memory *memory, uint64_t index)
{
    gpu_pinned_buffer *const buffer = find_or_add(self, memory);
    if (!buffer)
        return NULL;
    gpu_pinned_piece *const piece = &buffer->pieces[index];
    const bool is_writable = memory->flags & FWY_MEMORY_WRITABLE;
    if (is_writable && piece->state == PIN_READ_ONLY) {
        if (piece->holders > 0)
            return NULL;
        unpin(self, buffer, index);
    }
    if (piece->state == PIN_NONE)
        pin_piece(self, buffer, index, is_writable);
    if (!is_pinned(piece))
        return NULL;
    piece->holders++;
    piece->last_use = ++self->use_count;
    return piece;
}

static bool make_room_for_hold(gpu_pin_holds *holds)
{
    if (holds->count < holds->capacity)
        return true;
    const size_t capacity = 2 * holds->capacity + 8;
    gpu_pinned_piece **const grown = realloc(holds->pieces, capacity * sizeof(gpu_pinned_piece *));
    if (grown)
        *holds = (gpu_pin_holds){grown, holds->count, capacity};
    return grown != NULL;
}

uint8_t *gpu_pins_hold(gpu_pins *self, const fwy_memory *memory, uint64_t offset,
                       gpu_pin_holds *holds)
{
    if (!(memory->flags & FWY_MEMORY_PINNABLE) || !make_room_for_hold(holds))
        return NULL;
    pthread_mutex_lock(&self->lock);
    gpu_pinned_piece *const piece = hold_piece(self, memory, offset / GPU_PIN_SIZE);
    pthread_mutex_unlock(&self->lock);
    if (!piece)
        return NULL;
    holds->pieces[holds->count++] = piece;
    return piece->memory.data + offset % GPU_PIN_SIZE;
}

void gpu_pins_release(gpu_pins *self, gpu_pin_holds *holds)
{
    /* A job that pinned nothing need not wait for another that is pinning. */
    if (holds->count == 0)
        return;
    pthread_mutex_lock(&self->lock);
    while (holds->count > 0)
        holds->pieces[--holds->count]->holders--;
    pthread_mutex_unlock(&self->lock);
}

static void drop(gpu_pins *self, gpu_pinned_buffer **link)
{
    gpu_pinned_buffer *const buffer = *link;
    *link = buffer->next;
    for (uint64_t index = 0; index < piece_count(buffer->size); index++)
        unpin(self, buffer, index);
    free(buffer);
}

void gpu_pins_forget(gpu_pins *self, uint64_t identity)
{
    pthread_mutex_lock(&self->lock);
    gpu_pinned_buffer **link = &self->buffers;
    while (*link && (*link)->identity != identity)
        link = &(*link)->next;
    if (*link)
        drop(self, link);
    pthread_mutex_unlock(&self->lock);
}

void gpu_pins_close(gpu_pins *self)
{
    while (self->buffers)
        drop(self, &self->buffers);
}
