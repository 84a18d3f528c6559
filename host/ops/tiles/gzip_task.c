/* Each job starts where the one before stopped, so a task is a single slice, and what runs in
 * parallel is within the backend. */
#include "ops/tiles/gzip_task.h"

#include "dispatch/buffer.h"
#include "ops/tiles/operation.h"
#include "support/gzip_format.h"
#include "support/util.h"

/* Room is this many times the likely output, so that the input nearly always ends first. */
#define ROOM_MARGIN 1.25
#define SMALL_ROOM (64 * KIB)
/* A byte holds four matches at most. */
#define HIGHEST_RATIO (4 * MAX_MATCH)

typedef struct gzip_task {
    task base;
    gzip_stream *stream;
    const gzip_piece *piece;
    uint64_t most_plain;
} gzip_task;

static gzip_task *gzip_task_of(const task *base)
{
    return CONTAINER_OF(base, gzip_task, base);
}

uint64_t gzip_stream_appetite(const gzip_stream *self, uint64_t most_plain)
{
    const double room = (double)min_u64(most_plain, FWY_INFLATE_MAX_OUTPUT);
    const uint64_t size = (uint64_t)(room / ROOM_MARGIN / self->ratio);
    return min_u64(max_u64(size, FWY_INFLATE_LEAST_INPUT), FWY_INFLATE_MAX_INPUT);
}

static void rewind_task(task *base)
{
    base->position = 0;
}

/* Sets the sizes of the input and of the room, for at most `most_plain` bytes of output. */
static void measure(const gzip_task *self, uint64_t most_plain, slice *next)
{
    const gzip_stream *const stream = self->stream;
    const uint64_t left = input_size(self->piece->input) - self->piece->offset;
    const uint64_t most = min_u64(max_u64(most_plain, MAX_MATCH), FWY_INFLATE_MAX_OUTPUT);
    next->input_offset = self->piece->offset;
    next->input_length =
        min_u64(left, min_u64(gzip_stream_appetite(stream, most), stream->input_limit));
    next->is_last = self->piece->is_last && next->input_length == left;

    const double likely = (double)next->input_length * stream->ratio;
    next->work = min_u64((uint64_t)likely + 1, most);
    next->least_room = MAX_MATCH;
    next->most_room = min_u64(most, (uint64_t)(likely * ROOM_MARGIN) + SMALL_ROOM);
    next->most_room = min_u64(next->most_room, next->input_length * HIGHEST_RATIO);
    next->likely_room = next->most_room;
}

static fwy_status cut(const task *base, const slice_bounds *bounds, slice *next)
{
    const gzip_task *const self = gzip_task_of(base);
    const gzip_stream *const stream = self->stream;
    measure(self, min_u64(self->most_plain, min_u64(bounds->size, bounds->work)), next);
    next->end = 1;

    const fwy_inflate_params params = {.wrapper = stream->wrapper};
    memcpy(next->params, &params, sizeof params);
    next->params_size = sizeof params;
    next->input_count = FWY_INFLATE_IN_WINDOW + 1;
    next->inputs[FWY_INFLATE_IN_PLACE] = side_memory(&stream->place, sizeof stream->place);
    next->inputs[FWY_INFLATE_IN_WINDOW] =
        side_memory(stream->window, gzip_window_size(&stream->place));
    next->output_count = FWY_INFLATE_OUT_PLACE + 1;
    next->output_sizes[FWY_INFLATE_OUT_PLACE] = sizeof stream->place;
    return FWY_OK;
}

bool gzip_place_is_possible(const fwy_inflate_place *place)
{
    uint8_t lengths = 0;
    for (size_t symbol = 0; symbol < sizeof place->lengths; symbol++)
        lengths |= place->lengths[symbol];
    return lengths <= MAX_CODE_LENGTH && place->phase <= FWY_INFLATE_BETWEEN &&
           (place->phase <= FWY_INFLATE_CODED || place->bit % 8 == 0) &&
           (place->phase != FWY_INFLATE_STORED || place->stored_left > 0) && place->is_final <= 1 &&
           place->codes_bit <= place->bit;
}

static bool members_add_up(const gzip_stream *stream, const fwy_inflate_place *to, uint64_t size)
{
    const fwy_inflate_place *const from = &stream->place;
    if (to->member == from->member)
        return to->member_offset == from->member_offset &&
               to->member_size == from->member_size + size;
    return stream->wrapper == FWY_INFLATE_GZIP && to->member > from->member &&
           to->member_offset > from->bit / 8 && to->member_offset < to->bit / 8 &&
           to->member_size <= size;
}

static const char *check(task *base, call *call, const slice *answered)
{
    (void)call;
    const gzip_stream *const stream = gzip_task_of(base)->stream;
    const fwy_inflate_place *const from = &stream->place;
    const fwy_inflate_place *const to = answered->outputs[FWY_INFLATE_OUT_PLACE];
    const fwy_job_result *const result = &answered->result;
    if (result->produced[FWY_INFLATE_OUT_PLACE] != sizeof *to || !gzip_place_is_possible(to) ||
        to->bit < from->bit || to->bit > 8 * (from->bit / 8 + answered->input_length) ||
        to->bit / 8 != from->bit / 8 + result->consumed)
        return "it stopped at an impossible place";
    if (!members_add_up(stream, to, result->produced[0]))
        return "its sizes do not add up";
    if (to->bit == from->bit &&
        (answered->is_last || answered->input_length >= FWY_INFLATE_LEAST_INPUT ||
         to->phase != from->phase || result->produced[0] > 0))
        return "it made no progress";
    return NULL;
}

static fwy_status commit(task *base, const slice *answered)
{
    gzip_stream *const stream = gzip_task_of(base)->stream;
    const fwy_inflate_place *const to = answered->outputs[FWY_INFLATE_OUT_PLACE];
    const uint64_t produced = answered->result.produced[0];
    const uint64_t fresh = min_u64(produced, gzip_window_size(to));
    const uint64_t kept = gzip_window_size(to) - fresh;
    memmove(stream->window, stream->window + gzip_window_size(&stream->place) - kept, kept);
    memcpy(stream->window + kept, (const uint8_t *)answered->outputs[0] + produced - fresh, fresh);
    stream->place = *to;
    stream->plain_size += produced;
    base->work = base->done = produced;
    base->position = 1;
    base->finished = true;
    return FWY_OK;
}

/* The checksums can be compared only if the two stopped at the same place. */
static bool agrees(const task *base, const slice *answered, const slice *sample)
{
    (void)base;
    const fwy_inflate_place *const theirs = answered->outputs[FWY_INFLATE_OUT_PLACE];
    const fwy_inflate_place *const right = sample->outputs[FWY_INFLATE_OUT_PLACE];
    return theirs->bit != right->bit ||
           (theirs->phase == right->phase && theirs->checksum == right->checksum &&
            answered->result.produced[0] == sample->result.produced[0]);
}

fwy_status gzip_task_run(gzip_stream *stream, call *call, const gzip_piece *piece,
                         uint64_t most_plain, fwy_buffer *output)
{
    static const task_class class = {.rewind = rewind_task,
                                     .cut = cut,
                                     .check = check,
                                     .commit = commit,
                                     .agrees = agrees,
                                     .stops_within_bytes = true};
    gzip_task self = {
        {&class, &tiles_operation, FWY_TILES_STREAM, .end = 1}, stream, piece, most_plain};
    slice whole;
    measure(&self, most_plain, &whole);
    self.base.work = whole.work;
    return dispatch_append(call, &self.base, piece->input, output);
}
