/* zlib decodes each member, but not the joints between them: its own file reader takes anything
 * that is not a member for the end of the file, and says nothing. */
#include "io/gzip.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"
#include "support/util.h"

#define GZIP_ONLY (MAX_WBITS + 16)
#define FIRST_BYTE 0x1f
/* A subfield is two letters, the size of its data, and the data. */
#define SUBFIELD_SIZE_AT 2
#define SUBFIELD_DATA_AT 4

struct gzip_decoder {
    byte_source *source;
    bool allows_no_end_marker;
    fwy_input packed; /* the rest of the source's piece */
    bytes plain;

    uint64_t members; /* begun so far */
    bool is_in_member;
    bool awaits_end_marker;
    z_stream stream;
    gz_header header;
    uint8_t extra[UINT16_MAX];
};

size_t gzip_bgzf_member_size(const uint8_t *extra, size_t extra_size)
{
    for (size_t at = 0; at + SUBFIELD_DATA_AT + sizeof(uint16_t) <= extra_size;
         at += SUBFIELD_DATA_AT + load_u16(extra + at + SUBFIELD_SIZE_AT)) {
        if (memcmp(extra + at, "BC\2\0", SUBFIELD_DATA_AT) == 0)
            return (size_t)load_u16(extra + at + SUBFIELD_DATA_AT) + 1;
    }
    return 0;
}

fwy_status gzip_open(byte_source *source, fwy_input first, bool allows_no_end_marker,
                     gzip_decoder **decoder)
{
    gzip_decoder *const self = *decoder = calloc(1, sizeof *self);
    if (!self || inflateInit2(&self->stream, GZIP_ONLY) != Z_OK)
        return fail_no_memory();
    self->source = source;
    self->packed = first;
    self->allows_no_end_marker = allows_no_end_marker;
    return FWY_OK;
}

void gzip_close(gzip_decoder *self)
{
    if (!self)
        return;
    inflateEnd(&self->stream);
    bytes_free(&self->plain);
    free(self);
}

size_t gzip_backlog(const gzip_decoder *self)
{
    return self->packed.size;
}

static void skip(gzip_decoder *self, size_t size)
{
    self->packed =
        fwy_from_memory((const uint8_t *)self->packed.data + size, self->packed.size - size);
}

/* Passes over padding, and begins the next member if it starts within the piece. */
static fwy_status find_member(gzip_decoder *self)
{
    while (self->packed.size > 0 && *(const uint8_t *)self->packed.data == 0)
        skip(self, 1);
    if (self->packed.size == 0)
        return FWY_OK;
    if (*(const uint8_t *)self->packed.data != FIRST_BYTE)
        return fail(FWY_BAD_INPUT,
                    "%s: what follows the gzip data, from byte %" PRIu64
                    ", is not gzip: it was appended, or is a damaged member",
                    self->source->name, self->source->position - self->packed.size);
    self->members++;
    self->is_in_member = true;
    self->header = (gz_header){.extra = self->extra, .extra_max = sizeof self->extra};
    inflateReset(&self->stream);
    inflateGetHeader(&self->stream, &self->header);
    return FWY_OK;
}

static fwy_status decode(gzip_decoder *self, size_t room)
{
    z_stream *const stream = &self->stream;
    stream->next_in = self->packed.data;
    stream->avail_in = (uInt)min_u64(self->packed.size, UINT_MAX);
    stream->next_out = self->plain.data + self->plain.size;
    stream->avail_out = (uInt)min_u64(room, UINT_MAX);
    const int result = inflate(stream, Z_NO_FLUSH);
    skip(self, (size_t)(stream->next_in - (const uint8_t *)self->packed.data));
    self->plain.size = (size_t)(stream->next_out - self->plain.data);
    if (result == Z_MEM_ERROR)
        return fail_no_memory();
    if (result == Z_DATA_ERROR)
        return fail(FWY_BAD_INPUT, "%s: the gzip data is damaged, in member %" PRIu64 ": %s",
                    self->source->name, self->members, stream->msg);
    self->is_in_member = result != Z_STREAM_END;
    /* BGZF's end marker is an empty member. */
    if (result == Z_STREAM_END && gzip_bgzf_member_size(self->extra, self->header.extra_len) > 0)
        self->awaits_end_marker = stream->total_out > 0;
    return FWY_OK;
}

static fwy_status check_end(const gzip_decoder *self)
{
    if (self->is_in_member)
        return fail(FWY_BAD_INPUT,
                    "%s: the gzip data is damaged or cut short: it ends within member %" PRIu64,
                    self->source->name, self->members);
    if (self->awaits_end_marker && !self->allows_no_end_marker)
        return fail(FWY_BAD_INPUT, "%s: " BGZF_LACKS_END_MARKER, self->source->name);
    return FWY_OK;
}

fwy_status gzip_next(gzip_decoder *self, bool extends, const fwy_call *call, fwy_input *piece)
{
    const size_t kept = self->plain.size = extends ? self->plain.size : 0;
    for (;;) {
        size_t room;
        TRY(byte_source_make_room(self->source, &self->plain, &room));
        if (room == 0)
            break;
        const size_t before = self->plain.size;
        TRY(self->is_in_member ? decode(self, room) : find_member(self));
        /* zlib may hold more output even when it has taken all its input. */
        if (self->packed.size > 0 || self->plain.size > before)
            continue;
        if (self->plain.size > kept && !byte_source_is_ready(self->source))
            break;
        TRY(byte_source_next(self->source, false, call, &self->packed));
        if (self->packed.size == 0) {
            TRY(check_end(self));
            break;
        }
    }
    *piece = fwy_from_memory(self->plain.data, self->plain.size);
    return FWY_OK;
}
