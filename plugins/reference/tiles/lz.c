/* LZ4's blocks and Snappy's raw format, which are made of whole bytes. */
#include "reference/tiles/decoder.h"
#include "support/lz_format.h"

uint64_t read_number(bitwise_decoder *self, unsigned size)
{
    if (size > self->packed_size - self->cursor)
        reject(self, FWY_VERDICT_TRUNCATED);
    uint64_t value = 0;
    for (unsigned byte = 0; byte < size && is_undamaged(self); byte++)
        value |= (uint64_t)self->packed[self->cursor++] << 8 * byte;
    return value;
}

void copy_match(bitwise_decoder *self, unsigned length, unsigned distance)
{
    if (distance == 0)
        reject(self, FWY_VERDICT_BAD_DISTANCE);
    fill_match(self, reserve(self, length), length, distance);
}

void copy_literals(bitwise_decoder *self, uint64_t count)
{
    for (; count > 0 && is_undamaged(self); count--)
        put_literal(self, (unsigned)read_number(self, 1));
}

static bool has_more(const bitwise_decoder *self)
{
    return is_undamaged(self) && self->cursor < self->packed_size;
}

static unsigned read_lz4_length(bitwise_decoder *self, unsigned length)
{
    for (bool goes_on = length == LZ4_LENGTH_GOES_ON; goes_on;) {
        const unsigned byte = (unsigned)read_number(self, 1);
        length += byte;
        goes_on = byte == LZ4_BYTE_GOES_ON;
    }
    return length;
}

void decode_lz4(bitwise_decoder *self)
{
    while (is_undamaged(self)) {
        const unsigned token = (unsigned)read_number(self, 1);
        if (self->plain_size == 0 && token != 0)
            reject(self, FWY_VERDICT_TOO_LONG);
        copy_literals(self, read_lz4_length(self, token >> LZ4_LENGTH_BITS));
        if (!has_more(self))
            return;
        const uint32_t start = self->produced;
        const unsigned distance = (unsigned)read_number(self, LZ4_DISTANCE_SIZE);
        copy_match(self, LZ4_MIN_MATCH + read_lz4_length(self, token & LZ4_LENGTH_GOES_ON),
                   distance);
        if (start + LZ4_MATCH_START_MARGIN > self->plain_size ||
            self->produced + LZ4_MATCH_END_MARGIN > self->plain_size)
            reject(self, FWY_VERDICT_TOO_LONG);
    }
}

static void read_snappy_size(bitwise_decoder *self)
{
    uint64_t size = 0;
    for (unsigned index = 0; index < SNAPPY_MAX_SIZE_BYTES; index++) {
        const uint64_t byte = read_number(self, 1);
        size |= (byte & 0x7f) << 7 * index;
        if (byte >= 0x80)
            continue;
        if (size != self->plain_size)
            reject(self, size > self->plain_size ? FWY_VERDICT_TOO_LONG : FWY_VERDICT_TOO_SHORT);
        return;
    }
    reject(self, FWY_VERDICT_BAD_HEADER);
}

void decode_snappy(bitwise_decoder *self)
{
    read_snappy_size(self);
    while (has_more(self)) {
        const unsigned tag = (unsigned)read_number(self, 1);
        const unsigned value = tag >> SNAPPY_KIND_BITS;
        switch (tag % (1 << SNAPPY_KIND_BITS)) {
        case SNAPPY_LITERALS:
            copy_literals(self, 1 + (value < SNAPPY_LONG_LITERALS
                                         ? value
                                         : read_number(self, value - SNAPPY_LONG_LITERALS + 1)));
            break;
        case SNAPPY_NEAR_COPY:
            copy_match(self, SNAPPY_MIN_NEAR_COPY + value % 8,
                       value / 8 << 8 | (unsigned)read_number(self, 1));
            break;
        case SNAPPY_COPY:
            copy_match(self, value + 1, (unsigned)read_number(self, sizeof(uint16_t)));
            break;
        default:
            copy_match(self, value + 1, (unsigned)read_number(self, sizeof(uint32_t)));
        }
    }
}
