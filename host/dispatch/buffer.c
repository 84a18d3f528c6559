#include "dispatch/buffer_state.h"

#include <stdlib.h>

#include "base/options.h"
#include "dispatch/engine.h"
#include "dispatch/resident.h"
#include "os/fork.h"

/* ---- Opening and closing -------------------------------------------------------------------- */

fwy_status fwy_buffer_open(fwy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = calloc(1, sizeof **buffer);
    return *buffer ? FWY_OK : fail_no_memory();
}

fwy_status fwy_buffer_open_memory(void *data, size_t capacity, fwy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(data || capacity == 0);
    TRY(fwy_buffer_open(buffer));
    (*buffer)->is_borrowed = true;
    (*buffer)->borrowed = segment_borrow(data, capacity);
    (*buffer)->current.memory = &(*buffer)->borrowed;
    return FWY_OK;
}

static void init_lock(void *buffer)
{
    ((fwy_buffer *)buffer)->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

fwy_status fwy_buffer_open_resident(fwy_engine *engine, fwy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(engine);
    TRY(fwy_buffer_open(buffer));
    (*buffer)->engine = engine_retain(engine);
    (*buffer)->generation = fork_generation();
    init_lock(*buffer);
    return FWY_OK;
}

fwy_status fwy_buffer_open_sink(fwy_sink_fn *sink, void *context, fwy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(sink);
    TRY(fwy_buffer_open(buffer));
    (*buffer)->current = (contents){.sink = sink, .sink_context = context};
    return FWY_OK;
}

void fwy_buffer_close(fwy_buffer *buffer)
{
    if (!buffer)
        return;
    if (buffer->destination)
        card_keep_host_memory(buffer->destination, buffer->current.memory);
    contents_free(&buffer->current);
    contents_free(&buffer->spare);
    contents_free(&buffer->origin);
    fwy_engine_close(buffer->engine);
    free(buffer);
}

bool buffer_owns_memory(const fwy_buffer *self)
{
    return !self->current.sink && !self->is_borrowed;
}

bool buffer_is_sink(const fwy_buffer *self)
{
    return self && self->current.sink;
}

bool buffer_is_resident(const fwy_buffer *self)
{
    return self && self->engine;
}

fwy_status buffer_check_engine(const fwy_buffer *self, const call *call)
{
    return buffer_is_resident(self) && self->engine != call->engine
               ? fail(FWY_BAD_ARGUMENT, "the resident buffer belongs to another engine")
               : FWY_OK;
}

/* Only a resident buffer has, or needs, an engine. */
static fwy_status begin_own_call(call *own, const fwy_buffer *self, const fwy_call *user)
{
    return buffer_is_resident(self) ? call_begin(own, self->engine, user)
                                    : call_begin_without_engine(own, user);
}

/* ---- Reading -------------------------------------------------------------------------------- */

size_t fwy_buffer_size(const fwy_buffer *buffer)
{
    return buffer ? buffer->current.size : 0;
}

uint64_t input_size(fwy_input input)
{
    return input.buffer ? input.buffer->current.size : input.size;
}

fwy_status input_check(fwy_input input)
{
    if (!input.buffer && !input.data && input.size > 0)
        return fail(FWY_BAD_ARGUMENT, "the input is NULL");
    if (buffer_is_sink(input.buffer))
        return fail(FWY_BAD_ARGUMENT, "a sink keeps nothing to read");
    return FWY_OK;
}

fwy_status input_hold(call *call, fwy_input input)
{
    TRY(input_check(input));
    fwy_buffer *const self = input.buffer;
    if (!buffer_is_resident(self))
        return FWY_OK;

    TRY(buffer_check_engine(self, call));
    fork_adopt(&self->generation, init_lock, self);
    while (!mutex_lock_within(&self->lock, TICK))
        TRY(progress_check(call->progress));

    /* Its history went when it was rebuilt, so if that was done wrongly, it cannot be put right. */
    const fwy_status status = engine_check_trust(self->engine, self->current.rebuilt_by);
    if (status == FWY_OK)
        call_root(call)->relied_on |= self->current.rebuilt_by;
    else
        input_let_go(input);
    return status;
}

void input_let_go(fwy_input input)
{
    if (buffer_is_resident(input.buffer))
        pthread_mutex_unlock(&input.buffer->lock);
}

fwy_status input_view(call *call, fwy_input input, const uint8_t **data)
{
    TRY(input_hold(call, input));
    const fwy_status status = input.buffer ? resident_fetch(call, &input.buffer->current) : FWY_OK;
    if (input.buffer)
        *data = contents_data(&input.buffer->current);
    else
        *data = input.data ? input.data : contents_data(&(contents){0});
    input_let_go(input);
    return status;
}

fwy_status fwy_buffer_view(fwy_buffer *buffer, const void **data, const fwy_call *user)
{
    REQUIRE(buffer && data);
    *data = NULL;
    call call;
    TRY(begin_own_call(&call, buffer, user));
    const uint8_t *viewed;
    TRY(input_view(&call, fwy_from_buffer(buffer), &viewed));
    *data = viewed;
    return FWY_OK;
}

/* ---- Writing -------------------------------------------------------------------------------- */

void buffer_clear(fwy_buffer *self)
{
    contents_clear(&self->current);
}

fwy_status buffer_settle(fwy_buffer *self, fwy_status status)
{
    if (status != FWY_OK)
        buffer_clear(self);
    return status;
}

fwy_status buffer_append(call *call, fwy_buffer *self, const void *data, size_t size)
{
    TRY(resident_fetch(call, &self->current));
    return contents_append(&self->current, call, data, size);
}

fwy_status fwy_buffer_resize(fwy_buffer *buffer, size_t size, void **data)
{
    REQUIRE(buffer && data);
    *data = NULL;
    if (buffer->current.sink)
        return fail(FWY_BAD_ARGUMENT, "a sink has no memory to lend");
    call call;
    TRY(begin_own_call(&call, buffer, NULL));
    contents *const resized = &buffer->current;
    if (size > 0)
        TRY(resident_fetch(&call, resized));
    TRY(contents_reserve(resized, &call, size));
    resized->size = size;
    *data = contents_data(resized);
    return FWY_OK;
}

void fwy_buffer_hold_loan(fwy_buffer *buffer, bool is_held)
{
    if (buffer && buffer->current.memory)
        segment_hold_loan(buffer->current.memory, is_held);
}

static void swap_contents(contents *a, contents *b)
{
    const contents was_a = *a;
    *a = *b;
    *b = was_a;
}

void buffer_promote_spare(fwy_buffer *self)
{
    swap_contents(&self->current, &self->spare);
    contents_clear(&self->spare);
}

bool buffer_overlaps(const fwy_buffer *self, fwy_input input)
{
    const segment *const ours = self->current.memory;
    const uint64_t size = input_size(input);
    if (input.buffer == self)
        return true;
    /* Memory with two owners is copied before either writes to it. */
    if (!ours || size == 0 || (input.buffer && buffer_owns_memory(input.buffer)))
        return false;
    const uintptr_t start =
        (uintptr_t)(input.buffer ? contents_data(&input.buffer->current) : input.data);
    return start < (uintptr_t)ours->data + ours->size && (uintptr_t)ours->data < start + size;
}

fwy_status buffer_check_overlap(const fwy_buffer *self, fwy_input input)
{
    if (!buffer_owns_memory(self) && buffer_overlaps(self, input))
        return fail(FWY_BAD_ARGUMENT,
                    "the input overlaps the output, which only a library or resident buffer may");
    return FWY_OK;
}

static fwy_status assign(call *call, fwy_buffer *self, fwy_input input)
{
    const uint8_t *data;
    TRY(input_view(call, input, &data));
    const uint64_t size = input_size(input);

    if (size > 0 && input.buffer && buffer_owns_memory(input.buffer) && buffer_owns_memory(self)) {
        contents_free(&self->current);
        self->current.memory = segment_retain(input.buffer->current.memory);
        self->current.size = size;
        return FWY_OK;
    }
    TRY(buffer_check_overlap(self, input));
    const bool is_inside = buffer_overlaps(self, input);
    buffer_clear(self);
    contents_clear(&self->spare);
    if (!is_inside)
        return contents_append(&self->current, call, data, size);
    TRY(contents_append(&self->spare, call, data, size));
    buffer_promote_spare(self);
    return FWY_OK;
}

fwy_status fwy_buffer_assign(fwy_buffer *buffer, fwy_input input, const fwy_call *user)
{
    REQUIRE(buffer);
    if (input.buffer == buffer)
        return FWY_OK;
    call call;
    const fwy_status status =
        begin_own_call(&call, buffer_is_resident(input.buffer) ? input.buffer : buffer, user);
    return buffer_settle(buffer, status == FWY_OK ? assign(&call, buffer, input) : status);
}

/* Only a resident buffer may hold anything on a device. */
static fwy_status prepare_for(call *call, const fwy_buffer *receiver, contents *given)
{
    if (buffer_is_resident(receiver))
        return FWY_OK;
    TRY(resident_fetch(call, given));
    contents_leave_devices(given);
    return FWY_OK;
}

fwy_status buffer_swap(call *call, fwy_buffer *a, fwy_buffer *b)
{
    TRY(prepare_for(call, a, &b->current));
    TRY(prepare_for(call, b, &a->current));
    swap_contents(&a->current, &b->current);
    return FWY_OK;
}

fwy_status buffer_begin(fwy_buffer *output, fwy_input input, fwy_buffer **target)
{
    TRY(input_check(input));
    TRY(buffer_check_overlap(output, input));
    if (buffer_overlaps(output, input))
        return fwy_buffer_open(target);
    buffer_clear(output);
    *target = output;
    return FWY_OK;
}

fwy_status buffer_end(call *call, fwy_buffer *output, fwy_buffer *target, fwy_status status)
{
    if (target == output)
        return status;
    if (status == FWY_OK)
        status = buffer_swap(call, output, target);
    fwy_buffer_close(target);
    return status;
}
