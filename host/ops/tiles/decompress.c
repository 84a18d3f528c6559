/* The public ways to decompress a whole container, a stream of one, and a batch of bare tiles. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "dispatch/peek.h"
#include "dispatch/stream.h"
#include "ops/tiles/batch.h"
#include "ops/tiles/decoders.h"
#include "ops/tiles/scanner.h"
#include "ops/tiles/survey.h"

#define MOST_SUB_STREAMS 255

static fwy_status configure(unpacker *self, const fwy_decompress_options *theirs)
{
    fwy_decompress_options options;
    TRY(OPTIONS_READ(&options, theirs));
    TRY(options_check_flags(options.flags,
                            FWY_DECOMPRESS_ALLOW_NO_END_MARKER | FWY_DECOMPRESS_RAW_DEFLATE));
    *self = (unpacker){.backends = &tiles_decoders,
                       .needs_backend = true,
                       .allows_no_end_marker = options.flags & FWY_DECOMPRESS_ALLOW_NO_END_MARKER,
                       .is_raw_deflate = options.flags & FWY_DECOMPRESS_RAW_DEFLATE,
                       .most_plain_size = options.max_size};
    return FWY_OK;
}

static fwy_status decode_on_device(const unpacker *file, call *call, fwy_input input,
                                   fwy_buffer *output)
{
    SCOPED(bytes_free) bytes tiles = {0};
    tile_batch found = {0};
    TRY(survey_tiles(call, input, &found.format, &tiles));
    found.tiles = (const fwy_tile *)tiles.data;
    found.count = tiles.size / sizeof(fwy_tile);
    uint64_t plain_size = 0;
    for (size_t i = 0; i < found.count; i++)
        plain_size += found.tiles[i].plain_size;
    TRY(unpacker_check_size(file, plain_size));
    return batch_decode(call, &found, input, output);
}

/* An input that is on a device stays there if it can. If that goes wrong it is read in full, which
 * either succeeds or names the cause. A sink cannot begin again, so it starts with that. */
static fwy_status decode_whole(unpacker *file, call *call, fwy_input input, fwy_buffer *output)
{
    bool is_away;
    TRY(input_is_away(call, input, &is_away));
    if (is_away && input_size(input) > SURVEY_WINDOW && !file->is_raw_deflate &&
        !buffer_is_sink(output)) {
        const fwy_status status = decode_on_device(file, call, input, output);
        if (status != FWY_BAD_INPUT && status != FWY_NO_BACKEND)
            return status;
        buffer_clear(output);
    }
    call->expected_work = unpacker_work_expected(call, input_size(input), false);
    return unpacker_run(file, call, (unpacker_turn){input, 0, true, true, UINT64_MAX, UINT64_MAX},
                        output);
}

static fwy_status decompress(call *call, const call_frame *given)
{
    SCOPED(unpacker_clear) unpacker file = {0};
    TRY(configure(&file, given->options));
    fwy_buffer *target;
    TRY(buffer_begin(given->output, given->input, &target));
    if (target != given->output && buffer_is_resident(given->output)) {
        fwy_buffer_close(target);
        TRY(fwy_buffer_open_resident(call->engine, &target));
    }
    const fwy_status status = decode_whole(&file, call, given->input, target);
    return buffer_end(call, given->output, target, status);
}

fwy_status fwy_decompress(fwy_engine *engine, fwy_input input,
                          const fwy_decompress_options *options, fwy_buffer *output,
                          const fwy_call *call)
{
    return FRAME_RUN(decompress, engine, NULL, input, options, output, call);
}

static fwy_status step(void *state, call *call, fwy_input input, uint64_t offset, bool is_last,
                       fwy_buffer *output, uint64_t *consumed)
{
    unpacker *const self = state;
    const uint64_t position = self->file.position;
    const uint64_t expected = max_u64(call->expected_work, call->job_size);
    call->expected_work = unpacker_work_expected(call, expected, buffer_is_sink(output));
    call->job_size = 0;
    const unpacker_turn all = {input, offset, is_last, false, UINT64_MAX, UINT64_MAX};
    const fwy_status status = unpacker_run(self, call, all, output);
    if (status == FWY_OK)
        progress_finish(call->progress);
    call->expected_work = expected;
    *consumed = self->file.position - position;
    return status;
}

static void release(void *state)
{
    unpacker_clear(state);
    free(state);
}

fwy_status fwy_decompress_stream_open(fwy_engine *engine, const fwy_decompress_options *options,
                                      fwy_stream **stream)
{
    static const stream_class class = {step, release};
    REQUIRE(stream);
    *stream = NULL;
    unpacker started;
    TRY(configure(&started, options));
    unpacker *const self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = started;
    return stream_open(engine, &class, self, stream);
}

static fwy_status check_bare_tile(fwy_tile_format format, const fwy_tile *tile, uint64_t input_size)
{
    if (tile->sub_streams > MOST_SUB_STREAMS)
        return fail(FWY_BAD_INPUT, "it has %u sub-streams, past the limit of %d", tile->sub_streams,
                    MOST_SUB_STREAMS);
    if (tile->offset > input_size || tile->size > input_size - tile->offset)
        return fail(FWY_BAD_INPUT, "its %" PRIu32 " bytes reach past the input's %" PRIu64,
                    tile->size, input_size);
    return check_tile_sizes(format, tile);
}

typedef struct tiles_frame {
    call_frame common;
    tile_batch tiles;
} tiles_frame;

static fwy_status decompress_tiles(call *call, const call_frame *common)
{
    tile_batch given = ((const tiles_frame *)common)->tiles;
    const fwy_input input = common->input;
    REQUIRE(given.tiles || given.count == 0);
    fwy_tiles_options options;
    TRY(OPTIONS_READ(&options, common->options));
    if ((unsigned)given.format > FWY_TILE_FORMAT_DEFLATE &&
        (given.format < FWY_TILE_FORMAT_ZSTD || given.format > FWY_TILE_FORMAT_SNAPPY))
        return fail(FWY_BAD_ARGUMENT, "no tile format has the number %d", (int)given.format);
    TRY(input_check(input));
    const uint64_t size = input_size(input);
    for (size_t index = 0; index < given.count; index++) {
        const fwy_tile *const tile = &given.tiles[index];
        TRY(blame_tile(check_bare_tile(given.format, tile, size), index, tile->offset));
    }
    given.statuses = options.statuses;
    return batch_decode(call, &given, input, common->output);
}

fwy_status fwy_decompress_tiles(fwy_engine *engine, fwy_tile_format format, fwy_input input,
                                const fwy_tile *tiles, size_t count,
                                const fwy_tiles_options *options, fwy_buffer *output,
                                const fwy_call *call)
{
    const tiles_frame given = {{decompress_tiles, engine, NULL, input, options, output, call},
                               {format, tiles, count}};
    return frame_run(&given.common, sizeof given);
}
