/* Registers the host's memory with the driver, so that it crosses the bus with no copy. Pinning
 * touches every page, so it is done in pieces, as transfers reach them: an output's unused capacity
 * costs nothing. Failing to pin is not an error. */
#include <stdlib.h>

#include "gpu/internal.h"

typedef enum pin_state {
    PIN_NONE,
    PIN_READ_ONLY,
    PIN_WRITABLE,
    PIN_REFUSED
} pin_state;

typedef struct pin {
    pin_state state;
    pinned_memory memory;
    uint64_t last_job;
} pin;

typedef struct pinned_buffer {
    struct pinned_buffer *next;
    uint64_t identity;
    uint8_t *data;
    uint64_t size;
    pin pieces[];
} pinned_buffer;

static uint64_t piece_count(uint64_t size)
{
    return divide_up(size, PIN_SIZE);
}

static uint64_t piece_size(const pinned_buffer *buffer, uint64_t index)
{
    return min_u64(PIN_SIZE, buffer->size - index * PIN_SIZE);
}

static bool is_pinned(const pin *piece)
{
    return piece->state == PIN_READ_ONLY || piece->state == PIN_WRITABLE;
}

static void unpin(gpu_job *gpu, pinned_buffer *buffer, uint64_t index)
{
    if (!is_pinned(&buffer->pieces[index]))
        return;
    gpu->device->table->unpin(gpu->device, buffer->pieces[index].memory, piece_size(buffer, index));
    gpu->pins.bytes -= piece_size(buffer, index);
    buffer->pieces[index].state = PIN_NONE;
}

static bool unpin_least_recent(gpu_job *gpu)
{
    pinned_buffer *oldest = NULL;
    uint64_t oldest_index = 0;
    uint64_t oldest_job = gpu->serial;
    for (pinned_buffer *buffer = gpu->pins.buffers; buffer; buffer = buffer->next) {
        for (uint64_t index = 0; index < piece_count(buffer->size); index++) {
            const pin *const piece = &buffer->pieces[index];
            if (is_pinned(piece) && piece->last_job < oldest_job) {
                oldest = buffer;
                oldest_index = index;
                oldest_job = piece->last_job;
            }
        }
    }
    if (oldest)
        unpin(gpu, oldest, oldest_index);
    return oldest != NULL;
}

static pinned_buffer *find_or_add(pins *self, const fwy_memory *memory)
{
    for (pinned_buffer *buffer = self->buffers; buffer; buffer = buffer->next) {
        if (buffer->identity == memory->identity)
            return buffer->data == memory->data && buffer->size == memory->size ? buffer : NULL;
    }
    pinned_buffer *const added = calloc(1, sizeof *added + piece_count(memory->size) * sizeof(pin));
    if (added) {
        added->next = self->buffers;
        added->identity = memory->identity;
        added->data = memory->data;
        added->size = memory->size;
        self->buffers = added;
    }
    return added;
}

static void pin_piece(gpu_job *gpu, pinned_buffer *buffer, uint64_t index, bool is_writable)
{
    const uint64_t size = piece_size(buffer, index);
    while (gpu->pins.bytes + size > gpu->pins.limit) {
        if (!unpin_least_recent(gpu))
            return;
    }
    if (gpu->device->table->pin(gpu->device, buffer->data + index * PIN_SIZE, size, is_writable,
                                &buffer->pieces[index].memory)) {
        buffer->pieces[index].state = is_writable ? PIN_WRITABLE : PIN_READ_ONLY;
        gpu->pins.bytes += size;
    } else {
        buffer->pieces[index].state = PIN_REFUSED;
    }
}

uint8_t *pins_cover(gpu_job *gpu, const fwy_memory *memory, uint64_t offset)
{
    if (!(memory->flags & FWY_MEMORY_PINNABLE))
        return NULL;
    pinned_buffer *const buffer = find_or_add(&gpu->pins, memory);
    if (!buffer)
        return NULL;

    const uint64_t index = offset / PIN_SIZE;
    pin *const piece = &buffer->pieces[index];
    const bool is_writable = memory->flags & FWY_MEMORY_WRITABLE;
    if (is_writable && piece->state == PIN_READ_ONLY) {
        if (piece->last_job == gpu->serial)
            return NULL;
        unpin(gpu, buffer, index);
    }
    if (piece->state == PIN_NONE)
        pin_piece(gpu, buffer, index, is_writable);
    piece->last_job = gpu->serial;
    return is_pinned(piece) ? piece->memory.data + offset % PIN_SIZE : NULL;
}

static void drop(gpu_job *gpu, pinned_buffer **link)
{
    pinned_buffer *const buffer = *link;
    *link = buffer->next;
    for (uint64_t index = 0; index < piece_count(buffer->size); index++)
        unpin(gpu, buffer, index);
    free(buffer);
}

void pins_forget(gpu_job *gpu, uint64_t identity)
{
    pinned_buffer **link = &gpu->pins.buffers;
    while (*link && (*link)->identity != identity)
        link = &(*link)->next;
    if (*link)
        drop(gpu, link);
}

void pins_close(gpu_job *gpu)
{
    while (gpu->pins.buffers)
        drop(gpu, &gpu->pins.buffers);
}
