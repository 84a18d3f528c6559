#include "ops/tiles/decoders.h"

#include "ops/tiles/batch.h"
#include "ops/tiles/gzip_stream.h"
#include "ops/tiles/reader.h"

/* Output that is kept whole costs no more in large jobs, which a GPU needs. */
#define KEPT_GZIP_ROOM (512 * MIB)
#define LEAST_GZIP_ROOM KIB

typedef struct gzip_members {
    bool has_begun;
    gzip_stream stream;
} gzip_members;

static fwy_status step_members(gzip_members *self, fwy_inflate_wrapper wrapper, decoding *file)
{
    if (!self->has_begun) {
        gzip_stream_start(&self->stream, wrapper, file->position);
        self->stream.may_be_followed = true;
    }
    const uint64_t room = file->batch_room >= KEPT_GZIP_ROOM
                              ? KEPT_GZIP_ROOM
                              : min_u64(file->batch_room, gzip_usual_plain_size(file->call));
    gzip_piece piece = {file->input, file->offset, file->is_last};
    TRY(gzip_stream_decode_some(&self->stream, file->call, &piece, max_u64(room, LEAST_GZIP_ROOM),
                                file->output));
    decoding_consume(file, piece.offset - file->offset);
    file->has_ended = self->stream.has_ended;
    file->awaits_end_marker |= file->has_ended && self->stream.lacks_end_marker;
    self->has_begun = !file->has_ended;
    return FWY_OK;
}

static fwy_status step_gzip(void *state, decoding *file)
{
    return step_members(state, FWY_INFLATE_GZIP, file);
}

static fwy_status step_zlib(void *state, decoding *file)
{
    return step_members(state, FWY_INFLATE_ZLIB, file);
}

static fwy_status step_raw_deflate(void *state, decoding *file)
{
    return step_members(state, FWY_INFLATE_BARE, file);
}

static fwy_status step_container(void *state, decoding *file)
{
    container_reader *const self = state;
    scanner *const parts = &self->scanner;
    if (!parts->next) {
        scanner_clear(parts);
        *parts = scanner_start();
    }
    parts->position = file->position;
    const container_piece next = {.input = file->input,
                                  .offset = file->offset,
                                  .is_last = file->is_last,
                                  .is_whole = file->is_whole && file->position == 0,
                                  .room = file->batch_room};
    TRY(reader_decode(self, file->call, next, file->output));
    decoding_consume(file, parts->position - file->position);
    if (parts->container == FWY_CONTAINER_BGZF && parts->tile_number > 0)
        file->awaits_end_marker = !parts->is_after_end_marker;
    file->has_ended = !self->is_in_stream;
    return FWY_OK;
}

static void clear_container(void *state)
{
    reader_clear(state);
}

static const decoder_class gzip_on_backends = {sizeof(gzip_members), step_gzip,
                                               .may_be_padded = true, .takes_any_output = true};
static const decoder_class zlib_on_backends = {sizeof(gzip_members), step_zlib,
                                               .takes_any_output = true};
static const decoder_class raw_deflate_on_backends = {sizeof(gzip_members), step_raw_deflate,
                                                      .takes_any_output = true};
static const decoder_class bgzf_on_backends = {sizeof(container_reader), step_container,
                                               clear_container, .may_be_padded = true,
                                               .takes_any_output = true};
static const decoder_class container_on_backends = {sizeof(container_reader), step_container,
                                                    clear_container, .takes_any_output = true};

const backend_decoders tiles_decoders = {
    .classes = {[FWY_CONTAINER_GZIP] = &gzip_on_backends,
                [FWY_CONTAINER_ZLIB] = &zlib_on_backends,
                [FWY_CONTAINER_RAW_DEFLATE] = &raw_deflate_on_backends,
                [FWY_CONTAINER_BGZF] = &bgzf_on_backends,
                [FWY_CONTAINER_GDEFLATE] = &container_on_backends,
                [FWY_CONTAINER_CGPU] = &container_on_backends},
    .decode_tiles = batch_offer,
};
