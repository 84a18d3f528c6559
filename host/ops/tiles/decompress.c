/* The public ways to decompress a whole container, a stream of one, and a batch of bare tiles. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "dispatch/stream.h"
#include "ops/tiles/batch.h"
#include "ops/tiles/reader.h"

#define MOST_SUB_STREAMS 255

/* A stream is told its compressed size, and backends are chosen by plain size. */
#define TYPICAL_RATIO 3
/* This many threads decode faster than the one that feeds a sink can write to a file. */
#define THREADS_THAT_FILL_A_SINK 8

static fwy_status decompress(call *call, const call_frame *given)
{
    SCOPED(reader_clear) container_reader container = {0};
    TRY(reader_start(&container, given->options));
    const container_piece whole = {.input = given->input, .is_last = true, .is_whole = true};
    return reader_decode(&container, call, whole, given->output);
}

fwy_status fwy_decompress(fwy_engine *engine, fwy_input input,
                          const fwy_decompress_options *options, fwy_buffer *output,
                          const fwy_call *call)
{
    return FRAME_RUN(decompress, engine, NULL, input, options, output, call);
}

/* The work for which a backend is chosen. If the sink is what limits the speed, a long stream is no
 * reason to start a device. */
static uint64_t work_expected(const call *call, const fwy_buffer *output)
{
    if (buffer_is_sink(output) && call_threads(call) >= THREADS_THAT_FILL_A_SINK)
        return 0;
    return min_u64(max_u64(call->expected_work, call->job_size), UINT64_MAX / TYPICAL_RATIO) *
           TYPICAL_RATIO;
}

static fwy_status step(void *state, call *call, fwy_input input, uint64_t offset, bool is_last,
                       fwy_buffer *output, uint64_t *consumed)
{
    container_reader *const container = state;
    const uint64_t position = container->scanner.position;
    const uint64_t expected = max_u64(call->expected_work, call->job_size);
    call->expected_work = work_expected(call, output);
    call->job_size = 0;
    const container_piece next = {.input = input, .offset = offset, .is_last = is_last};
    const fwy_status status = reader_decode(container, call, next, output);
    call->expected_work = expected;
    *consumed = container->scanner.position - position;
    return status;
}

static void release(void *state)
{
    reader_clear(state);
    free(state);
}

fwy_status fwy_decompress_stream_open(fwy_engine *engine, const fwy_decompress_options *options,
                                      fwy_stream **stream)
{
    static const stream_class class = {step, release};
    REQUIRE(stream);
    *stream = NULL;
    container_reader started;
    TRY(reader_start(&started, options));
    container_reader *const container = malloc(sizeof *container);
    if (!container)
        return fail_no_memory();
    *container = started;
    return stream_open(engine, &class, container, stream);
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
    if ((unsigned)given.format > FWY_TILE_FORMAT_DEFLATE)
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
