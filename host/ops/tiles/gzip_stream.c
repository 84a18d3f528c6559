/* What lies between members is read here, and everything else by a backend. */
#include "ops/tiles/gzip_stream.h"

#include <inttypes.h>

#include "dispatch/buffer.h"
#include "ops/tiles/gzip_task.h"
#include "support/gzip_format.h"
#include "support/util.h"

#define FIRST_RATIO 3.5
/* A job with less input says little about the ratio of the next. */
#define TELLING_INPUT KIB

#define PLAIN_SIZE_PER_THREAD (4 * MIB)

/* A backend works ahead in all that it is given, which is wasted if the job ends with its member.
 * So after such a job, the next gets only this many times as much input as that one used. */
#define INPUT_GROWTH 4
#define LEAST_INPUT_LIMIT (32 * KIB)

#define ZLIB_HAS_DICTIONARY 0x20
/* A subfield of the extra field is two letters, the size of its data, and the data. */
#define SUBFIELD_DATA_AT 4

void gzip_stream_start(gzip_stream *self, fwy_inflate_wrapper wrapper, uint64_t file_offset)
{
    memset(self, 0, offsetof(gzip_stream, window));
    self->wrapper = wrapper;
    self->ratio = FIRST_RATIO;
    self->input_limit = FWY_INFLATE_MAX_INPUT;
    self->place.bit = 8 * file_offset;
    self->place.phase = FWY_INFLATE_BETWEEN;
}

uint64_t gzip_usual_plain_size(const call *call)
{
    return PLAIN_SIZE_PER_THREAD * call_threads(call);
}

/* ---- Between members ------------------------------------------------------------------------ */

static const char *format_name(const gzip_stream *self)
{
    static const char *const names[] = {"gzip", "zlib", "DEFLATE"};
    return names[self->wrapper];
}

static fwy_status fail_truncated(const gzip_stream *self, uint64_t member, uint64_t left)
{
    return fail(FWY_BAD_INPUT,
                "the %s data is truncated: it ends at byte %" PRIu64 ", within member %" PRIu64,
                format_name(self), self->place.bit / 8 + left, member);
}

static fwy_status fail_header(const gzip_stream *self, const char *cause)
{
    return fail(FWY_BAD_INPUT, "the %s header of member %" PRIu64 ", at byte %" PRIu64 ", %s",
                format_name(self), self->place.member + 1, self->place.bit / 8, cause);
}

static fwy_status meet_foreign_data(gzip_stream *self)
{
    const char *const name = format_name(self);
    if (self->place.member == 0)
        return fail(FWY_BAD_INPUT, "it does not begin with a %s header", name);
    self->has_ended = self->may_be_followed;
    if (self->has_ended)
        return FWY_OK;
    return fail(FWY_BAD_INPUT,
                "what follows the %s data, from byte %" PRIu64
                ", is not %s: it was appended, or is a damaged member",
                name, self->place.bit / 8, name);
}

/* Each sets *size to that of the header, or to 0 if `left` bytes do not hold it all. */
static fwy_status read_gzip_header(gzip_stream *self, const uint8_t *data, uint64_t left,
                                   uint64_t *size)
{
    const int result = gzip_header_size(data, (unsigned)min_u64(left, GZIP_LONGEST_HEADER));
    *size = result > 0 ? (uint64_t)result : 0;
    switch (result) {
    case GZIP_HEADER_IS_CUT:
        return left < GZIP_LONGEST_HEADER ? FWY_OK
                                          : fail_header(self, "is past the limit of 1 MiB");
    case GZIP_HEADER_IS_NOT_GZIP:
        return meet_foreign_data(self);
    case GZIP_HEADER_HAS_BAD_METHOD:
        return fail_header(self, "is damaged: it names an unknown compression method");
    case GZIP_HEADER_HAS_BAD_FLAGS:
        return fail_header(self, "is damaged: it has unknown flags");
    case GZIP_HEADER_HAS_BAD_CRC:
        return fail_header(self, "is damaged: its CRC is wrong");
    default:
        return FWY_OK;
    }
}

static fwy_status read_zlib_header(gzip_stream *self, const uint8_t *data, uint64_t left,
                                   uint64_t *size)
{
    if (left < ZLIB_HEADER_SIZE)
        return FWY_OK;
    if (!is_zlib_header(data))
        return meet_foreign_data(self);
    if (data[1] & ZLIB_HAS_DICTIONARY)
        return fail_header(self, "asks for a preset dictionary, which is not supported");
    *size = ZLIB_HEADER_SIZE;
    return FWY_OK;
}

/* Whether a gzip header, which lies within `size` bytes, has the subfield "BC". */
static bool is_bgzf_header(const uint8_t *header, uint64_t size)
{
    const uint64_t start = GZIP_FIXED_HEADER_SIZE + sizeof(uint16_t);
    if (size < start || !(header[GZIP_FLAGS_AT] & GZIP_HAS_EXTRA))
        return false;
    const uint64_t end = min_u64(start + load_u16(header + GZIP_FIXED_HEADER_SIZE), size);
    for (uint64_t at = start; at + SUBFIELD_DATA_AT <= end;
         at += SUBFIELD_DATA_AT + load_u16(header + at + 2)) {
        if (memcmp(header + at, "BC\2\0", SUBFIELD_DATA_AT) == 0)
            return true;
    }
    return false;
}

static void skip(gzip_stream *self, gzip_piece *piece, uint64_t size)
{
    piece->offset += size;
    self->place.bit += 8 * size;
}

/* Passes over padding, and begins the next member if the piece holds all of its header. */
static fwy_status enter_member(gzip_stream *self, call *call, gzip_piece *piece)
{
    const uint8_t *data;
    TRY(input_view(call, piece->input, &data));
    const uint64_t end = input_size(piece->input);
    const bool may_be_padded = self->wrapper == FWY_INFLATE_GZIP && self->place.member > 0;
    while (may_be_padded && piece->offset < end && data[piece->offset] == 0)
        skip(self, piece, 1);
    const uint64_t left = end - piece->offset;
    if (left == 0 && piece->is_last && self->place.member == 0)
        return fail_truncated(self, 1, 0);
    self->has_ended = left == 0 && piece->is_last;
    if (left == 0)
        return FWY_OK;

    data += piece->offset;
    uint64_t size = 0;
    if (self->wrapper != FWY_INFLATE_BARE) {
        TRY(self->wrapper == FWY_INFLATE_GZIP ? read_gzip_header(self, data, left, &size)
                                              : read_zlib_header(self, data, left, &size));
        if (size == 0)
            return piece->is_last && !self->has_ended
                       ? fail_truncated(self, self->place.member + 1, left)
                       : FWY_OK;
    }
    self->is_in_bgzf = self->wrapper == FWY_INFLATE_GZIP && is_bgzf_header(data, size);
    self->place = (fwy_inflate_place){.bit = self->place.bit,
                                      .codes_bit = self->place.bit,
                                      .member = self->place.member + 1,
                                      .member_offset = self->place.bit / 8,
                                      .checksum = self->wrapper == FWY_INFLATE_ZLIB,
                                      .phase = FWY_INFLATE_BLOCK};
    skip(self, piece, size);
    return FWY_OK;
}

/* ---- Within members ------------------------------------------------------------------------- */

static void learn_from_job(gzip_stream *self, uint64_t consumed, uint64_t produced)
{
    if (consumed >= TELLING_INPUT || produced > consumed * (uint64_t)self->ratio * INPUT_GROWTH)
        self->ratio = (double)max_u64(produced, consumed + 1) / (double)(consumed + 1);
    if (self->place.phase == FWY_INFLATE_BETWEEN && self->wrapper != FWY_INFLATE_GZIP)
        self->input_limit = max_u64(consumed * INPUT_GROWTH, LEAST_INPUT_LIMIT);
    else
        self->input_limit = min_u64(self->input_limit * INPUT_GROWTH, FWY_INFLATE_MAX_INPUT);
}

static fwy_status run_job(gzip_stream *self, call *call, gzip_piece *piece, uint64_t most_plain,
                          fwy_buffer *output)
{
    if (piece->offset == input_size(piece->input))
        return piece->is_last ? fail_truncated(self, self->place.member, 0) : FWY_OK;
    const uint64_t start = self->place.bit / 8;
    const uint64_t member = self->place.member;
    const uint64_t plain_start = self->plain_size;
    TRY(gzip_task_run(self, call, piece, most_plain, output));

    const uint64_t end = self->place.bit / 8;
    if (self->place.member != member) {
        const uint8_t *data;
        TRY(input_view(call, piece->input, &data));
        const uint64_t header = self->place.member_offset;
        self->is_in_bgzf = is_bgzf_header(data + piece->offset + (header - start), end - header);
    }
    /* BGZF's end marker is an empty member. */
    self->lacks_end_marker = self->is_in_bgzf && self->place.member_size > 0;
    if (self->wrapper == FWY_INFLATE_BARE && self->place.phase == FWY_INFLATE_TRAILER)
        self->place.phase = FWY_INFLATE_BETWEEN;
    piece->offset += end - start;
    learn_from_job(self, end - start, self->plain_size - plain_start);
    return FWY_OK;
}

fwy_status gzip_stream_decode_some(gzip_stream *self, call *call, gzip_piece *piece,
                                   uint64_t most_plain, fwy_buffer *output)
{
    /* Once half of the room is used, a job for the rest would be too small to run well. */
    const uint64_t plain_start = self->plain_size;
    for (uint64_t made = 0; made == 0 || (made < most_plain / 2 && made + MAX_MATCH <= most_plain);
         made = self->plain_size - plain_start) {
        if (self->place.phase == FWY_INFLATE_BETWEEN)
            TRY(enter_member(self, call, piece));
        if (self->place.phase == FWY_INFLATE_BETWEEN)
            break;
        const uint64_t bit = self->place.bit;
        TRY(run_job(self, call, piece, most_plain - made, output));
        if (self->place.bit == bit)
            break;
    }
    return FWY_OK;
}
