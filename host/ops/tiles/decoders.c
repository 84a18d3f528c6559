#include "ops/tiles/decoders.h"

#include "ops/tiles/batch.h"
#include "ops/tiles/gzip_stream.h"
#include "ops/tiles/reader.h"

/* Output that is kept whole costs no more in large jobs, which a GPU needs. */
#define KEPT_GZIP_ROOM (512 * MIB)
#define LEAST_GZIP_ROOM KIB
#define TILE_ROOM_PER_THREAD (2 * MIB)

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

typedef struct container_tiles {
    container_reader reader;
    bool is_on_worker; /* as the last batch was */
} container_tiles;

/* A GPU needs large batches. The CPU's are better small, since it decodes about as fast as the
 * system can supply fresh pages. */
static uint64_t container_room(const container_tiles *self, const decoding *file)
{
    const uint64_t busy_room = TILE_ROOM_PER_THREAD * call_threads(file->call);
    return self->is_on_worker ? file->batch_room
                              : min_u64(file->batch_room, max_u64(busy_room, file->enough));
}

static fwy_status step_container(void *state, decoding *file)
{
    container_tiles *const self = state;
    scanner *const parts = &self->reader.scanner;
    if (!parts->next) {
        scanner_clear(parts);
        *parts = scanner_start();
    }
    parts->position = file->position;
    const container_piece next = {.input = file->input,
                                  .offset = file->offset,
                                  .is_last = file->is_last,
                                  .is_whole = file->is_whole && file->position == 0,
                                  .room = container_room(self, file)};
    TRY(reader_decode(&self->reader, file->call, next, file->output));
    self->is_on_worker = call_is_answered_by_worker(file->call);
    decoding_consume(file, parts->position - file->position);
    if (parts->container == FWY_CONTAINER_BGZF && parts->tile_number > 0)
        file->awaits_end_marker = !parts->is_after_end_marker;
    file->has_ended = !self->reader.is_in_stream;
    return FWY_OK;
}

static void clear_container(void *state)
{
    reader_clear(&((container_tiles *)state)->reader);
}

static const decoder_class gzip_on_backends = {sizeof(gzip_members), step_gzip,
                                               .may_be_padded = true, .takes_any_output = true};
static const decoder_class zlib_on_backends = {sizeof(gzip_members), step_zlib,
                                               .takes_any_output = true};
static const decoder_class raw_deflate_on_backends = {sizeof(gzip_members), step_raw_deflate,
                                                      .takes_any_output = true};
static const decoder_class bgzf_on_backends = {sizeof(container_tiles), step_container,
                                               clear_container, .may_be_padded = true,
                                               .takes_any_output = true};
static const decoder_class container_on_backends = {sizeof(container_tiles), step_container,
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
