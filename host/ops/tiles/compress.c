/* Compressing: a round of tiles is packed on the engine's threads, then added to the container in
 * order. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/engine.h"
#include "dispatch/frame.h"
#include "dispatch/stream.h"
#include "ops/tiles/writer.h"
#include "os/clock.h"

#define LEAST_TILE_SIZE (4 * KIB)

/* Enough tiles in a round that threads seldom wait for each other. */
#define ROUND_SIZE_PER_THREAD (2 * MIB)
#define MOST_ROUND_SIZE (128 * MIB)
/* A stream saves up tiles of more than this size, until each thread can have one. */
#define SMALL_TILE_SIZE (64 * KIB)
/* A round takes no new tiles after this long, so that the slowest levels can be cancelled. */
#define ROUND_TIME (50 * MILLISECOND)

typedef struct compressor {
    container_writer writer;
    int level;
    bool has_begun;
    bytes packers; /* one for each thread */
    bytes slots;   /* a packed_tile for each tile of a round */
    bytes packed;  /* their data */
} compressor;

typedef struct tile_round {
    pool_waiter waiter;
    progress *caller;
    compressor *compressor;
    const uint8_t *plain;
    uint64_t size;
    uint64_t most_tiles;
    uint64_t deadline;
    _Atomic uint64_t taken;
    atomic_bool lacks_memory;
    atomic_bool is_cancelled;
} tile_round;

/* Snappy's bound is the loosest: a sixth more. */
static size_t room_for_tile(size_t size)
{
    return round_up(size + size / 4 + 4 * KIB, 64);
}

static void pack_tiles(void *context, uint64_t index, uint32_t lane)
{
    (void)index;
    tile_round *const self = context;
    compressor *const owner = self->compressor;
    const size_t tile_size = owner->writer.tile_size;
    const size_t room = room_for_tile(min_u64(tile_size, self->size));
    tile_packer *const packer = (tile_packer *)owner->packers.data + lane;
    packer->caller = lane == 0 ? self->caller : NULL;
    packer->is_cancelled = &self->is_cancelled;
    do {
        const uint64_t number = self->taken++;
        if (number >= self->most_tiles)
            return;
        const uint64_t start = number * tile_size;
        packed_tile *const tile = (packed_tile *)owner->slots.data + number;
        *tile = (packed_tile){self->plain + start, min_u64(self->size - start, tile_size),
                              owner->packed.data + number * room, room};
        if (!owner->writer.class->pack(packer, tile))
            self->lacks_memory = true;
    } while (clock_now() < self->deadline);
}

static void watch_caller(pool_waiter *waiter)
{
    tile_round *const self = CONTAINER_OF(waiter, tile_round, waiter);
    self->is_cancelled = progress_poll(self->caller, 0);
}

static uint64_t tiles_in_round(const compressor *self, const call *call)
{
    const size_t tile_size = self->writer.tile_size;
    return min_u64(call_threads(call) * divide_up(ROUND_SIZE_PER_THREAD, tile_size),
                   MOST_ROUND_SIZE / tile_size);
}

/* Packs some of the tiles at `plain`, and sets *count to how many. */
static fwy_status pack_round(compressor *self, call *call, const uint8_t *plain, uint64_t size,
                             uint64_t *count)
{
    const uint64_t threads = call_threads(call);
    const size_t tile_size = self->writer.tile_size;
    while (self->packers.size < threads * sizeof(tile_packer))
        TRY(bytes_append(&self->packers, &(tile_packer){self->level}, sizeof(tile_packer)));
    tile_round tiles = {
        .waiter = {watch_caller},
        .caller = call->progress,
        .compressor = self,
        .plain = plain,
        .size = size,
        .most_tiles = min_u64(divide_up(size, tile_size), tiles_in_round(self, call)),
        .deadline = clock_now() + ROUND_TIME,
    };
    TRY(bytes_reserve(&self->slots, tiles.most_tiles * sizeof(packed_tile)));
    TRY(bytes_reserve(&self->packed, tiles.most_tiles * room_for_tile(min_u64(tile_size, size))));
    pool_run(&call->engine->pool, min_u64(threads, tiles.most_tiles), pack_tiles, &tiles,
             &tiles.waiter);
    TRY(progress_check(call->progress));
    *count = min_u64(tiles.taken, tiles.most_tiles);
    return tiles.lacks_memory ? fail_no_memory() : FWY_OK;
}

static fwy_status add_tile(container_writer *self, call *call, packed_tile *tile, bool is_last,
                           fwy_buffer *output)
{
    if (tile->size == 0)
        return fail(FWY_BAD_INPUT, "tile %" PRIu64 " grew beyond what %s can hold",
                    self->tile_count, fwy_container_name(self->options.container));
    TRY(self->class->add(self, call, tile, is_last, output));
    self->tile_count++;
    self->plain_size += tile->plain_size;
    self->tiles_size += tile->size;
    self->latest_size = tile->size;
    return call_advance(call, tile->plain_size);
}

static fwy_status check_tile_count(const container_writer *self, uint64_t plain_size)
{
    const uint64_t most = self->class->most_tiles;
    if (divide_up(plain_size, self->tile_size) <= most)
        return FWY_OK;
    return fail(FWY_BAD_INPUT,
                "the input is too large for %s, which holds at most %" PRIu64 " tiles, or %" PRIu64
                " bytes; BGZF has no such limit",
                fwy_container_name(self->options.container), most, most * self->tile_size);
}

static fwy_status check_total(const container_writer *self, uint64_t total, bool is_last)
{
    const uint64_t promised = self->options.plain_size;
    if (promised != 0 && (total > promised || (is_last && total < promised)))
        return fail(FWY_BAD_INPUT, "the input is not of the %" PRIu64 " bytes that were expected",
                    promised);
    return check_tile_count(self, total);
}

static fwy_status check_index(const fwy_compress_options *options, const fwy_buffer *output)
{
    return options->index == output ? fail(FWY_BAD_ARGUMENT, "the index needs a buffer of its own")
                                    : FWY_OK;
}

static fwy_status step(void *state, call *call, fwy_input input, uint64_t offset, bool is_last,
                       fwy_buffer *output, uint64_t *consumed)
{
    compressor *const self = state;
    container_writer *const container = &self->writer;
    TRY(check_index(&container->options, output));
    const uint64_t size = input_size(input) - offset;
    TRY(check_total(container, container->plain_size + size, is_last));
    const uint8_t *plain;
    TRY(input_view(call, input, &plain));

    if (!self->has_begun && container->class->begin)
        TRY(container->class->begin(container, call, output));
    self->has_begun = true;

    /* The last tile is marked as such, so a tile waits until a byte is seen after it. */
    const uint64_t unit =
        container->tile_size * (container->tile_size > SMALL_TILE_SIZE
                                    ? min_u64(call_threads(call), tiles_in_round(self, call))
                                    : 1);
    *consumed = is_last || size == 0 ? size : (size - 1) / unit * unit;
    call_note(call, FWY_OPERATION_DECOMPRESS, "compressing is done on the host's threads");
    for (uint64_t done = 0; done < *consumed;) {
        uint64_t count;
        TRY(pack_round(self, call, plain + offset + done, *consumed - done, &count));
        for (packed_tile *tile = (packed_tile *)self->slots.data; count > 0; count--, tile++) {
            done += tile->plain_size;
            TRY(add_tile(container, call, tile, is_last && done == size, output));
        }
    }
    return is_last && container->class->finish ? container->class->finish(container, call, output)
                                               : FWY_OK;
}

static void release(void *state)
{
    compressor *const self = state;
    const container_class *const class = self->writer.class;
    for (size_t at = 0; class->free_library && at < self->packers.size; at += sizeof(tile_packer))
        class->free_library(((tile_packer *)(self->packers.data + at))->library);
    if (class->clear)
        class->clear(&self->writer);
    bytes_free(&self->packers);
    bytes_free(&self->packed);
    bytes_free(&self->slots);
    spool_clear(&self->writer.tiles);
    spool_clear(&self->writer.table);
    free(self);
}

static fwy_status open_compressor(fwy_compress_options options, compressor **opened)
{
    const container_class *const class = container_class_of(options.container);
    if (!class)
        return fail(FWY_BAD_ARGUMENT, "no container has the number %d", (int)options.container);
    const char *const name = fwy_container_name(options.container);
    const int best =
        options.container == FWY_CONTAINER_ZSTD ? FWY_COMPRESS_BEST_ZSTD : FWY_COMPRESS_BEST;
    if (options.level < FWY_COMPRESS_STORE || options.level > best)
        return fail(FWY_BAD_ARGUMENT, "level %d is not from 1 to %d", options.level, best);
    if (options.index && options.container != FWY_CONTAINER_BGZF)
        return fail(FWY_BAD_ARGUMENT, "%s needs no index file; a .gzi is for BGZF", name);
    if (options.tile_size && !class->takes_tile_size)
        return fail(FWY_BAD_ARGUMENT, "only zstd and LZ4 take a tile size, not %s", name);
    if (options.tile_size &&
        (options.tile_size < LEAST_TILE_SIZE || options.tile_size > class->tile_size))
        return fail(FWY_BAD_ARGUMENT, "a tile size is from 4 KiB to 1 MiB");
    const container_writer writer = {class, options,
                                     options.tile_size ? options.tile_size : class->tile_size};
    TRY(check_tile_count(&writer, options.plain_size));

    *opened = malloc(sizeof **opened);
    if (!*opened)
        return fail_no_memory();
    **opened = (compressor){writer};
    if (options.level != FWY_COMPRESS_STORE)
        (*opened)->level = options.level == 0 ? class->usual_level : options.level;
    return FWY_OK;
}

static fwy_status compress_into(call *call, fwy_input input, fwy_compress_options options,
                                fwy_buffer *output)
{
    compressor *self;
    TRY(open_compressor(options, &self));
    self->writer.options.plain_size = input_size(input);
    progress_expect(call->progress, input_size(input));
    uint64_t consumed;
    const fwy_status status = step(self, call, input, 0, true, output, &consumed);
    release(self);
    return status;
}

static fwy_status compress(call *call, const call_frame *given)
{
    fwy_compress_options options;
    TRY(OPTIONS_READ(&options, given->options));
    TRY(check_index(&options, given->output));
    if (options.index && !buffer_overlaps(options.index, given->input))
        buffer_clear(options.index);
    fwy_buffer *target;
    TRY(buffer_begin(given->output, given->input, &target));
    return buffer_end(call, given->output, target,
                      compress_into(call, given->input, options, target));
}

fwy_status fwy_compress(fwy_engine *engine, fwy_input input, const fwy_compress_options *options,
                        fwy_buffer *output, const fwy_call *call)
{
    return FRAME_RUN(compress, engine, NULL, input, options, output, call);
}

fwy_status fwy_compress_stream_open(fwy_engine *engine, const fwy_compress_options *options,
                                    fwy_stream **stream)
{
    static const stream_class class = {step, release};
    REQUIRE(stream);
    *stream = NULL;
    fwy_compress_options chosen;
    TRY(OPTIONS_READ(&chosen, options));
    compressor *self;
    TRY(open_compressor(chosen, &self));
    self->writer.tiles.may_use_file = true;
    self->writer.table.may_use_file = true;
    return stream_open(engine, &class, self, stream);
}
