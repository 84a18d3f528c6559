/*
 * Turning a slice into spans.
 *
 * A backend in this process uses memory where it lies. So does a worker, if that memory is shared.
 * Anything else goes through the staging_area, whose inputs and outputs come in pairs, so that the
 * copying of one slice overlaps the backend's work on another.
 */
#include "dispatch/run.h"

#include "dispatch/engine.h"
#include "dispatch/resident.h"
#include "support/util.h"

#define SIDE_ALIGNMENT 64

/* Staged data keeps its place within a page, and so its alignment. */
#define WINDOW_ALIGNMENT (4 * KIB)

/* The next slice starts where this one stops, which is usually within this much of its end. */
#define LIKELY_TAIL (64 * KIB)

#define GUARD_SIZE 64
#define GUARD_BYTE 0xa5

static pool *threads(const run *self)
{
    return &self->call->engine->pool;
}

static fwy_status reserve(run *self, staging_part part, uint64_t size, segment **reserved)
{
    staging *const stage = &self->staging;
    if (!stage->area)
        stage->area = session_take_staging(self->session);
    if (!stage->area)
        return fail_no_memory();
    const fwy_status status = staging_area_reserve(stage->area, part, size, reserved);
    /* The next backend may need no shared memory. */
    if (status != FWY_OK && stage->area->is_shared)
        return fallback_set(self->fallback, FWY_OUTCOME_OUT_OF_MEMORY, "%s", fwy_error_message());
    return status;
}

static bool is_within_reach(const run *self, const segment *memory)
{
    return !session_is_isolated(self->session) || (memory && segment_is_shared(memory));
}

/* ---- Spans ---------------------------------------------------------------------------------- */

static request_span *start_span(exchange *asked, uint32_t index, uint64_t offset, uint64_t length)
{
    asked->named[index] = NULL;
    asked->mapped[index] = NULL;
    asked->request.spans[index] = (request_span){.offset = offset, .length = length};
    return &asked->request.spans[index];
}

static void span_nothing(exchange *asked, uint32_t index)
{
    start_span(asked, index, 0, 0)->memory.data = contents_data(&(contents){0});
}

static void span_device(exchange *asked, uint32_t index, const placement *placed, uint64_t offset,
                        uint64_t length)
{
    start_span(asked, index, offset, length)->memory =
        (fwy_memory){.size = placed->capacity, .resident = placed->handle};
}

static void span_host(const run *self, exchange *asked, uint32_t index, segment *memory,
                      uint64_t offset, uint64_t length)
{
    request_span *const span = start_span(asked, index, offset, length);
    span->memory = (fwy_memory){memory->data, memory->size, .flags = FWY_MEMORY_WRITABLE};
    if (memory->kind == SEGMENT_BORROWED && index < asked->request.input_count)
        span->memory.flags = 0;
    if (memory->kind != SEGMENT_SHARED)
        return;
    if (self->session->description.device.total_memory > 0) {
        span->memory.flags |= FWY_MEMORY_PINNABLE;
        span->memory.identity = memory->identity;
        asked->named[index] = memory;
    }
    if (session_is_isolated(self->session)) {
        span->segment_identity = memory->identity;
        span->segment_size = memory->size;
        asked->mapped[index] = memory;
    }
}

static void mark_prepared(exchange *asked, uint32_t index, blob *prepared)
{
    fwy_memory *const memory = &asked->request.spans[index].memory;
    memory->identity = prepared->identity;
    memory->flags = (memory->flags & FWY_MEMORY_PINNABLE) | FWY_MEMORY_PREPARED;
    asked->named[index] = prepared;
}

/* ---- Input 0 -------------------------------------------------------------------------------- */

bool staging_copies_input(const run *self)
{
    return !self->reads_device && !is_within_reach(self, self->source->memory);
}

/* Makes a window hold the source from `start` to `end`, copying only what it lacks. */
static fwy_status fill_window(run *self, unsigned which, uint64_t start, uint64_t end)
{
    staging *const stage = &self->staging;
    window *const filled = &stage->windows[which];
    segment *memory = stage->area ? stage->area->parts[STAGING_INPUT + which] : NULL;
    if (!memory || start < filled->start || start > filled->end ||
        end - filled->start > memory->size) {
        filled->start = filled->end = start - start % WINDOW_ALIGNMENT;
        TRY(reserve(self, STAGING_INPUT + which, end - filled->start, &memory));
    }
    if (end > filled->end) {
        pool_copy(threads(self), memory->data + (filled->end - filled->start),
                  contents_data(self->source) + filled->end, end - filled->end);
        filled->end = end;
    }
    return FWY_OK;
}

static fwy_status prepare_input(run *self, const slice *next, exchange *asked)
{
    staging *const stage = &self->staging;
    const uint64_t start = next->input_offset;
    stage->is_input_staged = next->input_length > 0 && staging_copies_input(self);
    if (next->input_length == 0) {
        span_nothing(asked, 0);
    } else if (self->reads_device) {
        span_device(asked, 0, &self->source->placed, start, next->input_length);
    } else if (!stage->is_input_staged) {
        span_host(self, asked, 0, self->source->memory, start, next->input_length);
    } else {
        const window *const ahead = &stage->windows[!stage->window];
        if (ahead->start <= start && start < ahead->end)
            stage->window = !stage->window;
        TRY(fill_window(self, stage->window, start, start + next->input_length));
        span_host(self, asked, 0, stage->area->parts[STAGING_INPUT + stage->window],
                  start - stage->windows[stage->window].start, next->input_length);
    }
    return FWY_OK;
}

static fwy_status read_ahead(run *self, const slice *sent)
{
    const uint64_t end = sent->input_offset + sent->input_length;
    if (!self->staging.is_input_staged || end == self->source->size ||
        self->task->done + sent->work >= self->task->work)
        return FWY_OK;
    return fill_window(self, !self->staging.window,
                       end - min_u64(LIKELY_TAIL, sent->input_length / 2),
                       min_u64(end + sent->input_length, self->source->size));
}

/* ---- Side inputs and outputs ---------------------------------------------------------------- */

/* How much of a side input has to be copied for the backend: of a blob, all or nothing. */
static uint64_t copied_size(const run *self, const side_input *input)
{
    if (is_within_reach(self, input->blob))
        return 0;
    return round_up(input->blob ? input->blob->size : input->size, SIDE_ALIGNMENT);
}

static void copy_side_input(run *self, exchange *asked, uint32_t index, const side_input *input,
                            uint64_t place)
{
    segment *const parcel = self->staging.area->parts[STAGING_SIDE_INPUTS];
    if (!input->blob) {
        pool_copy(threads(self), parcel->data + place, input->data, input->size);
        span_host(self, asked, index, parcel, place, input->size);
        return;
    }
    pool_copy(threads(self), parcel->data + place, input->blob->data, input->blob->size);
    span_host(self, asked, index, parcel, input->offset, input->size);
    asked->request.spans[index].segment_offset = place;
    asked->request.spans[index].memory = (fwy_memory){.size = input->blob->size};
}

static fwy_status prepare_side_inputs(run *self, const slice *next, exchange *asked)
{
    uint64_t total = 0;
    for (uint32_t i = 1; i < next->input_count; i++)
        total += copied_size(self, &next->inputs[i]);
    segment *parcel;
    if (total > 0)
        TRY(reserve(self, STAGING_SIDE_INPUTS, total, &parcel));

    uint64_t place = 0;
    for (uint32_t i = 1; i < next->input_count; i++) {
        const side_input *const input = &next->inputs[i];
        segment plain = segment_borrow(input->data, input->size);
        if (input->size == 0 && !input->blob)
            span_nothing(asked, i);
        else if (copied_size(self, input) > 0)
            copy_side_input(self, asked, i, input, place);
        else
            span_host(self, asked, i, input->blob ? input->blob : &plain,
                      input->blob ? input->offset : 0, input->size);
        if (input->blob)
            mark_prepared(asked, i, input->blob);
        place += copied_size(self, input);
    }
    return FWY_OK;
}

static uint64_t guarded_size(uint64_t size)
{
    return round_up(size + GUARD_SIZE, SIDE_ALIGNMENT);
}

static void span_guarded(run *self, slice *next, exchange *asked, uint32_t output, segment *memory,
                         uint64_t place, uint64_t size)
{
    memset(memory->data + place + size, GUARD_BYTE, GUARD_SIZE);
    next->outputs[output] = memory->data + place;
    span_host(self, asked, asked->request.input_count + output, memory, place, size);
}

static fwy_status prepare_side_outputs(run *self, slice *next, exchange *asked)
{
    uint64_t total = 0;
    for (uint32_t i = 1; i < next->output_count; i++)
        total += guarded_size(next->output_sizes[i]);
    if (total == 0)
        return FWY_OK;
    segment *parcel;
    TRY(reserve(self, STAGING_SIDE_OUTPUTS, total, &parcel));
    for (uint64_t i = 1, place = 0; i < next->output_count; i++) {
        span_guarded(self, next, asked, (uint32_t)i, parcel, place, next->output_sizes[i]);
        place += guarded_size(next->output_sizes[i]);
    }
    return FWY_OK;
}

static bool guard_holds(const void *output, uint64_t size)
{
    const uint8_t *const guard = (const uint8_t *)output + size;
    return guard[0] == GUARD_BYTE && memcmp(guard, guard + 1, GUARD_SIZE - 1) == 0;
}

bool staging_guards_hold(const run *self, const slice *answered)
{
    for (uint32_t i = 1; i < answered->output_count; i++)
        if (!guard_holds(answered->outputs[i], answered->output_sizes[i]))
            return false;
    return !self->staging.is_output_staged || guard_holds(answered->outputs[0], answered->room);
}

/* ---- Output 0 ------------------------------------------------------------------------------- */

bool staging_copies_output(const run *self)
{
    const contents *const target = self->target;
    return target &&
           (target->sink || (!contents_can_grow(target) && session_is_isolated(self->session)));
}

static fwy_status deliver_backlog(run *self)
{
    staging *const stage = &self->staging;
    const uint64_t size = stage->backlog_size;
    stage->backlog_size = 0;
    return size > 0 ? contents_append(self->target, self->call, stage->backlog, size) : FWY_OK;
}

/* Estimates run high, so a target that is nearly large enough is tried as it is. */
static fwy_status make_room(run *self, const slice *next, uint64_t wanted)
{
    contents *const target = self->target;
    const uint64_t capacity =
        self->writes_device ? target->placed.capacity : contents_capacity(target);
    const bool will_do = capacity - target->size >= max_u64(next->least_room, divide_up(wanted, 2));
    const uint64_t expected =
        self->task->likely_output - min_u64(self->task->likely_output, self->bytes_out);
    const uint64_t needed = will_do ? capacity : target->size + max_u64(wanted, expected);
    if (!self->writes_device)
        return contents_reserve(target, self->call, needed);
    return will_do ? FWY_OK : resident_grow(self, needed);
}

static fwy_status prepare_output(run *self, slice *next, exchange *asked)
{
    staging *const stage = &self->staging;
    contents *const target = self->target;
    const uint32_t index = asked->request.input_count;
    stage->is_output_staged = false;
    if (!target || next->most_room == 0) {
        next->room = 0;
        next->outputs[0] = NULL;
        span_nothing(asked, index);
        return FWY_OK;
    }

    /* A backend may set aside as much device memory as there is room, so room stays near the need.
     */
    const uint64_t likely = next->likely_room + next->likely_room / 8;
    const uint64_t wanted = min_u64(next->most_room, max_u64(likely, max_u64(next->least_room, 1)));
    const uint64_t most = min_u64(next->most_room, max_u64(2 * wanted, self->limit));
    if (contents_can_grow(target)) {
        TRY(deliver_backlog(self));
        TRY(make_room(self, next, wanted));
    }
    if (self->writes_device) {
        next->room = min_u64(most, target->placed.capacity - target->size);
        next->outputs[0] = NULL;
        span_device(asked, index, &target->placed, target->size, next->room);
        return FWY_OK;
    }

    const uint64_t spare = target->sink ? 0 : contents_capacity(target) - target->size;
    if (spare > 0 && spare >= next->least_room && is_within_reach(self, target->memory)) {
        next->room = min_u64(most, spare);
        next->outputs[0] = contents_data(target) + target->size;
        span_host(self, asked, index, target->memory, target->size, next->room);
        return FWY_OK;
    }
    segment *memory;
    TRY(reserve(self, STAGING_OUTPUT + stage->output, guarded_size(wanted), &memory));
    stage->is_output_staged = true;
    next->room = min_u64(most, memory->size - GUARD_SIZE);
    span_guarded(self, next, asked, 0, memory, 0, next->room);
    return FWY_OK;
}

fwy_status staging_check_fit(const run *self, const slice *answered)
{
    contents *const target = self->target;
    if (!self->staging.is_output_staged || target->sink || contents_can_grow(target))
        return FWY_OK;
    return contents_reserve(target, self->call,
                            target->size + self->staging.backlog_size +
                                answered->result.produced[0]);
}

fwy_status staging_accept(run *self, const slice *answered)
{
    staging *const stage = &self->staging;
    if (!stage->is_output_staged) {
        if (self->target)
            self->target->size += answered->result.produced[0];
        return FWY_OK;
    }
    stage->backlog = answered->outputs[0];
    stage->backlog_size = answered->result.produced[0];
    if (!session_is_isolated(self->session))
        return deliver_backlog(self);
    stage->output = !stage->output;
    return FWY_OK;
}

/* ---- The whole slice ------------------------------------------------------------------------ */

fwy_status staging_prepare(run *self, slice *next, exchange *asked)
{
    TRY(prepare_output(self, next, asked));
    TRY(prepare_side_outputs(self, next, asked));
    TRY(prepare_side_inputs(self, next, asked));
    return prepare_input(self, next, asked);
}

fwy_status staging_overlap(run *self, const slice *sent)
{
    TRY(deliver_backlog(self));
    return read_ahead(self, sent);
}

fwy_status staging_end(run *self, fwy_status status)
{
    if (status == FWY_OK || fallback_is_set(self->fallback)) {
        const fwy_status delivery = deliver_backlog(self);
        if (delivery != FWY_OK) {
            self->fallback->outcome = FWY_OUTCOME_RAN;
            status = delivery;
        }
    }
    if (self->staging.area)
        session_return_staging(self->session, self->staging.area);
    self->staging = (staging){0};
    return status;
}
