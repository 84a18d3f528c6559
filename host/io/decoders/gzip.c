/* A gzip member in order, on one thread, by ISA-L. */
#include <isa-l/igzip_lib.h>

#include "io/decoders/decoders.h"
#include "io/decoders/gzip_header.h"

typedef struct gzip_member {
    bool is_past_header;
    uint64_t start;
    struct inflate_state inflater;
} gzip_member;

static const char *fault_of(int result)
{
    switch (result) {
    case ISAL_INCORRECT_CHECKSUM:
        return "its CRC-32 checksum or its length is wrong";
    case ISAL_INVALID_LOOKBACK:
        return "a match reaches before its start";
    case ISAL_INVALID_SYMBOL:
        return "it has an invalid symbol";
    default:
        return "it has an invalid block header";
    }
}

static fwy_status begin_member(gzip_member *self, decoding *file)
{
    size_t header_size;
    const char *const fault = gzip_read_header(file->data, file->size, &header_size);
    if (fault)
        return fail_damaged("gzip", "in the member at", file->position, fault);
    self->is_past_header = header_size > 0;
    self->start = file->position;
    isal_inflate_init(&self->inflater);
    self->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
    decoding_consume(file, header_size);
    return FWY_OK;
}

static fwy_status step(void *state, decoding *file)
{
    gzip_member *const self = state;
    if (!self->is_past_header)
        return begin_member(self, file);

    struct inflate_state *const inflater = &self->inflater;
    TRY(decoding_extend(file, file->serial_room, &inflater->next_out));
    inflater->avail_out = (uint32_t)file->serial_room;
    inflater->next_in = (uint8_t *)file->data;
    inflater->avail_in = (uint32_t)min_u64(file->size, GIB);
    const int result = isal_inflate(inflater);
    decoding_retract(file, inflater->avail_out);
    if (result < 0)
        return fail_damaged("gzip", "in the member at", self->start, fault_of(result));
    decoding_consume(file, (size_t)(inflater->next_in - file->data));
    file->has_ended = inflater->block_state == ISAL_BLOCK_FINISH;
    self->is_past_header = !file->has_ended;
    return FWY_OK;
}

const decoder_class gzip_decoder = {sizeof(gzip_member), step, .may_be_padded = true};
