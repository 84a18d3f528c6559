/* The known answer for FWY_TILES_STREAM: two members, each with its checksum. */
#include <libdeflate.h>
#include <stdio.h>

#include "dispatch/fixture.h"
#include "ops/tiles/gzip_task.h"

#define KNOWN_SIZE 6000
#define MEMBERS 2

typedef struct known_stream {
    gzip_stream stream;
    char plain[KNOWN_SIZE];
    uint8_t packed[MEMBERS * KNOWN_SIZE];
} known_stream;

static fwy_status decode_known(known_stream *self, call *call, bool *is_right)
{
    for (unsigned at = 0, line = 1; at < KNOWN_SIZE; line++)
        at += (unsigned)snprintf(self->plain + at, KNOWN_SIZE - at, "%u squared is %u\n", line,
                                 line * line);
    struct libdeflate_compressor *const compressor = libdeflate_alloc_compressor(1);
    if (!compressor)
        return fail_no_memory();
    const size_t size =
        libdeflate_gzip_compress(compressor, self->plain, KNOWN_SIZE, self->packed, KNOWN_SIZE);
    libdeflate_free_compressor(compressor);
    memcpy(self->packed + size, self->packed, size);

    SCOPED_HANDLE(fwy_buffer) output = NULL;
    TRY(fwy_buffer_open(&output));
    gzip_stream_start(&self->stream, FWY_INFLATE_GZIP, 0);
    gzip_piece whole = {fwy_from_memory(self->packed, MEMBERS * size), .is_last = true};
    /* A backend that makes too much must not be followed for ever. */
    while (!self->stream.has_ended && self->stream.plain_size <= MEMBERS * KNOWN_SIZE)
        TRY(gzip_stream_decode_some(&self->stream, call, &whole, MIB, output));
    return fixture_check(call, output, self->plain, KNOWN_SIZE, MEMBERS, is_right);
}

fwy_status gzip_self_test(call *call, bool *is_right)
{
    known_stream *const known = malloc(sizeof *known);
    if (!known)
        return fail_no_memory();
    const fwy_status status = decode_known(known, call, is_right);
    free(known);
    return status;
}
