/* A backend in this process uses memory where it lies. So does a worker, if that memory is shared.
 * Anything else is copied through the slice's staging area. */
#include "dispatch/staging.h"

#include "dispatch/resident.h"
#include "support/util.h"

#define SIDE_ALIGNMENT 64

/* Staged data keeps its place within a page, and so its alignment. */
#define INPUT_ALIGNMENT (4 * KIB)

#define GUARD_SIZE 64
#define GUARD_BYTE 0xa5

/* Shorter copies say little about the speed of copying. */
#define SMALLEST_TIMED_COPY (4 * MIB)

static fwy_status reserve(task_run *run, window_slice *next, staging_part part, uint64_t size,
                          segment **reserved)
{
    if (!next->area)
        next->area = session_take_staging(next->lane->session);
    if (!next->area)
        return fail_no_memory();
    const fwy_status status = staging_area_reserve(next->area, part, size, reserved);
    /* The next backend may need no shared memory. */
    if (status != FWY_OK && next->area->is_shared)
        return fallback_set(&run->fallback, FWY_OUTCOME_OUT_OF_MEMORY, "%s", fwy_error_message());
    return status;
}

static bool is_within_reach(const lane *worker, const segment *memory)
{
    return !session_is_isolated(worker->session) || (memory && segment_is_shared(memory));
}

/* ---- Spans ---------------------------------------------------------------------------------- */

static request_span *start_span(window_slice *next, uint32_t index, uint64_t offset,
                                uint64_t length)
{
    exchange *const asked = &next->exchange;
    asked->segments.named[index] = NULL;
    asked->segments.mapped[index] = NULL;
    asked->request.spans[index] = (request_span){.offset = offset, .length = length};
    return &asked->request.spans[index];
}

static void span_nothing(window_slice *next, uint32_t index)
{
    start_span(next, index, 0, 0)->memory.data = contents_data(&(contents){0});
}

static void span_device(window_slice *next, uint32_t index, const placement *placed,
                        uint64_t offset, uint64_t length)
{
    start_span(next, index, offset, length)->memory =
        (fwy_memory){.size = placed->capacity, .resident = placed->handle};
}

static void span_host(window_slice *next, uint32_t index, segment *memory, uint64_t offset,
                      uint64_t length)
{
    const session *const user = next->lane->session;
    request_span *const span = start_span(next, index, offset, length);
    span->memory = (fwy_memory){memory->data, memory->size, .flags = FWY_MEMORY_WRITABLE};
    if (memory->kind == SEGMENT_BORROWED && index < next->exchange.request.input_count)
        span->memory.flags = 0;
    if (memory->kind != SEGMENT_SHARED)
        return;
    if (user->description.device.total_memory > 0) {
        span->memory.flags |= FWY_MEMORY_PINNABLE;
        span->memory.identity = memory->identity;
        next->exchange.segments.named[index] = memory;
    }
    if (session_is_isolated(user)) {
        span->segment_identity = memory->identity;
        span->segment_size = memory->size;
        next->exchange.segments.mapped[index] = memory;
    }
}

static void mark_prepared(exchange *asked, uint32_t index, blob *prepared)
{
    fwy_memory *const memory = &asked->request.spans[index].memory;
    memory->identity = prepared->identity;
    memory->flags = (memory->flags & FWY_MEMORY_PINNABLE) | FWY_MEMORY_PREPARED;
    asked->segments.named[index] = prepared;
}

/* ---- Inputs --------------------------------------------------------------------------------- */

bool staging_copies_input(const task_run *run, const lane *worker)
{
    return !run->reads_device && !is_within_reach(worker, run->source->memory);
}

static fwy_status prepare_input(task_run *run, window_slice *next)
{
    const uint64_t start = next->slice.input_offset;
    const uint64_t length = next->slice.input_length;
    if (length == 0) {
        span_nothing(next, 0);
    } else if (run->reads_device) {
        span_device(next, 0, &run->source->placed, start, length);
    } else if (!staging_copies_input(run, next->lane)) {
        span_host(next, 0, run->source->memory, start, length);
    } else {
        const uint64_t place = start % INPUT_ALIGNMENT;
        segment *copy;
        TRY(reserve(run, next, STAGING_INPUT, place + length, &copy));
        pool_copy(&run->call->engine->pool, copy->data + place, contents_data(run->source) + start,
                  length);
        span_host(next, 0, copy, place, length);
    }
    return FWY_OK;
}

/* How much of a side input has to be copied for the backend: of a blob, all or nothing. */
static uint64_t copied_size(const window_slice *next, const side_input *input)
{
    if (is_within_reach(next->lane, input->blob))
        return 0;
    return round_up(input->blob ? input->blob->size : input->size, SIDE_ALIGNMENT);
}

static void copy_side_input(task_run *run, window_slice *next, uint32_t index, uint64_t place)
{
    const side_input *const input = &next->slice.inputs[index];
    segment *const copies = next->area->parts[STAGING_SIDE_INPUTS];
    pool *const threads = &run->call->engine->pool;
    if (!input->blob) {
        pool_copy(threads, copies->data + place, input->data, input->size);
        span_host(next, index, copies, place, input->size);
        return;
    }
    pool_copy(threads, copies->data + place, input->blob->data, input->blob->size);
    span_host(next, index, copies, input->offset, input->size);
    next->exchange.request.spans[index].segment_offset = place;
    next->exchange.request.spans[index].memory = (fwy_memory){.size = input->blob->size};
}

static fwy_status prepare_side_inputs(task_run *run, window_slice *next)
{
    const slice *const part = &next->slice;
    uint64_t total = 0;
    for (uint32_t i = 1; i < part->input_count; i++)
        total += copied_size(next, &part->inputs[i]);
    segment *copies;
    if (total > 0)
        TRY(reserve(run, next, STAGING_SIDE_INPUTS, total, &copies));

    uint64_t place = 0;
    for (uint32_t i = 1; i < part->input_count; i++) {
        const side_input *const input = &part->inputs[i];
        segment plain = segment_borrow(input->data, input->size);
        if (input->size == 0 && !input->blob)
            span_nothing(next, i);
        else if (copied_size(next, input) > 0)
            copy_side_input(run, next, i, place);
        else
            span_host(next, i, input->blob ? input->blob : &plain, input->blob ? input->offset : 0,
                      input->size);
        if (input->blob)
            mark_prepared(&next->exchange, i, input->blob);
        place += copied_size(next, input);
    }
    return FWY_OK;
}

fwy_status staging_prepare_inputs(task_run *run, window_slice *next)
{
    const slice *const part = &next->slice;
    request *const job = &next->exchange.request;
    job->slot = run->copier ? 0 : (fwy_slot)run->task->operation->id;
    job->variant = run->task->variant;
    job->is_last = part->is_last;
    job->flags = run->call->is_tuning ? FWY_JOB_TUNE : 0;
    job->params_size = part->params_size;
    memcpy(job->params, part->params, part->params_size);
    job->input_count = (uint32_t)max_u64(part->input_count, 1);
    job->output_count = (uint32_t)max_u64(part->output_count, 1);
    next->exchange.segments.count = job->input_count + job->output_count;
    TRY(prepare_side_inputs(run, next));
    return prepare_input(run, next);
}

/* ---- Outputs -------------------------------------------------------------------------------- */

static uint64_t guarded_size(uint64_t size)
{
    return round_up(size + GUARD_SIZE, SIDE_ALIGNMENT);
}

static void span_guarded(window_slice *next, uint32_t output, segment *memory, uint64_t place,
                         uint64_t size)
{
    memset(memory->data + place + size, GUARD_BYTE, GUARD_SIZE);
    next->slice.outputs[output] = memory->data + place;
    span_host(next, next->exchange.request.input_count + output, memory, place, size);
}

static fwy_status prepare_side_outputs(task_run *run, window_slice *next)
{
    const slice *const part = &next->slice;
    uint64_t total = 0;
    for (uint32_t i = 1; i < part->output_count; i++)
        total += guarded_size(part->output_sizes[i]);
    if (total == 0)
        return FWY_OK;
    segment *memory;
    TRY(reserve(run, next, STAGING_SIDE_OUTPUTS, total, &memory));
    for (uint64_t i = 1, place = 0; i < part->output_count; i++) {
        span_guarded(next, (uint32_t)i, memory, place, part->output_sizes[i]);
        place += guarded_size(part->output_sizes[i]);
    }
    return FWY_OK;
}

static bool guard_holds(const void *output, uint64_t size)
{
    const uint8_t *const guard = (const uint8_t *)output + size;
    return guard[0] == GUARD_BYTE && memcmp(guard, guard + 1, GUARD_SIZE - 1) == 0;
}

bool staging_guards_hold(const window_slice *answered)
{
    const slice *const part = &answered->slice;
    for (uint32_t i = 1; i < part->output_count; i++)
        if (!guard_holds(part->outputs[i], part->output_sizes[i]))
            return false;
    return !answered->is_output_staged || guard_holds(part->outputs[0], part->room);
}

bool staging_writes_in_place(const task_run *run, const lane *worker)
{
    const contents *const target = run->target;
    return target && !target->sink &&
           (contents_can_grow(target) || !session_is_isolated(worker->session));
}

/* A backend may set aside as much device memory as there is room, so room stays near the need. */
static uint64_t wanted_room(const slice *part)
{
    const uint64_t likely = part->likely_room + part->likely_room / 8;
    return min_u64(part->most_room, max_u64(likely, max_u64(part->least_room, 1)));
}

/* The capacity that the target should have for the slice, given the one that it has. Estimates run
 * high, so a target that is nearly large enough is tried as it is. */
static uint64_t capacity_for(const task_run *run, const slice *part, uint64_t capacity)
{
    const uint64_t size = run->target->size;
    const uint64_t wanted = wanted_room(part);
    if (capacity - size >= max_u64(part->least_room, divide_up(wanted, 2)))
        return capacity;
    return max_u64(size + wanted, run->target_start + run->task->likely_output);
}

fwy_status staging_make_device_room(task_run *run, const window_slice *next)
{
    if (!run->writes_device)
        return FWY_OK;
    const uint64_t needed = capacity_for(run, &next->slice, run->target->placed.capacity);
    return needed == run->target->placed.capacity
               ? FWY_OK
               : resident_grow(run->call, next->lane->session, run->target, needed, &run->fallback);
}

static fwy_status prepare_output(task_run *run, window_slice *next, bool is_first)
{
    slice *const part = &next->slice;
    contents *const target = run->target;
    const uint32_t index = next->exchange.request.input_count;
    next->is_output_staged = false;
    if (!target || part->most_room == 0) {
        span_nothing(next, index);
        return FWY_OK;
    }

    const uint64_t wanted = wanted_room(part);
    const uint64_t most = min_u64(part->most_room, max_u64(2 * wanted, next->size_limit));
    if (run->writes_device) {
        part->room = min_u64(most, target->placed.capacity - target->size);
        span_device(next, index, &target->placed, target->size, part->room);
        return FWY_OK;
    }
    if (is_first && contents_can_grow(target))
        TRY(contents_reserve(target, run->call,
                             capacity_for(run, part, contents_capacity(target))));
    const uint64_t spare = is_first && !target->sink ? contents_capacity(target) - target->size : 0;
    if (spare > 0 && spare >= part->least_room && is_within_reach(next->lane, target->memory)) {
        part->room = min_u64(most, spare);
        part->outputs[0] = contents_data(target) + target->size;
        span_host(next, index, target->memory, target->size, part->room);
        return FWY_OK;
    }
    segment *memory;
    TRY(reserve(run, next, STAGING_OUTPUT, guarded_size(wanted), &memory));
    next->is_output_staged = true;
    part->room = min_u64(most, memory->size - GUARD_SIZE);
    span_guarded(next, 0, memory, 0, part->room);
    return FWY_OK;
}

fwy_status staging_prepare_outputs(task_run *run, window_slice *next, bool is_first)
{
    TRY(prepare_output(run, next, is_first));
    return prepare_side_outputs(run, next);
}

fwy_status staging_deliver(task_run *run, const window_slice *committed)
{
    contents *const target = run->target;
    const uint64_t size = committed->slice.result.produced[0];
    if (!committed->is_output_staged) {
        if (target)
            target->size += size;
        return FWY_OK;
    }
    const bool is_timed = size >= SMALLEST_TIMED_COPY && !target->sink &&
                          target->size + size <= contents_capacity(target);
    const uint64_t start = is_timed ? clock_now() : 0;
    TRY(contents_append(target, run->call, committed->slice.outputs[0], size));
    if (is_timed) {
        const uint64_t elapsed = clock_now() - start;
        speed_add(&run->call->engine->copy_speed, size, elapsed, elapsed);
    }
    return FWY_OK;
}
