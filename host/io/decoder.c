#include "io/decoder.h"

#include <inttypes.h>

#define ROOM_PER_THREAD (4 * MIB)
#define MOST_HOST_ROOM (64 * MIB)

void decoding_consume(decoding *self, size_t size)
{
    self->data += size;
    self->size -= size;
    self->offset += size;
    self->position += size;
}

fwy_status decoding_extend(decoding *self, size_t size, uint8_t **plain)
{
    const size_t filled = fwy_buffer_size(self->output);
    void *start;
    TRY(fwy_buffer_resize(self->output, filled + size, &start));
    *plain = (uint8_t *)start + filled;
    return FWY_OK;
}

void decoding_retract(decoding *self, size_t size)
{
    void *start;
    fwy_buffer_resize(self->output, fwy_buffer_size(self->output) - size, &start);
}

uint64_t decoding_host_room(const decoding *self)
{
    return min_u64(self->batch_room,
                   min_u64(self->pool->threads * ROOM_PER_THREAD, MOST_HOST_ROOM));
}

fwy_status fail_damaged(const char *format, const char *place, uint64_t position, const char *cause)
{
    return fail(FWY_BAD_INPUT, "the %s data is damaged %s byte %" PRIu64 ": %s", format, place,
                position, cause);
}
