/* The public calls that copy between buffers and other libraries' tensors. */
#include <fallway/tensors.h>
#include <inttypes.h>
#include <stdlib.h>

#include "dispatch/buffer_state.h"
#include "dispatch/engine.h"
#include "dispatch/frame.h"
#include "dispatch/resident.h"
#include "support/util.h"

#define MOST_DIMENSIONS 64
#define TENSOR_ALIGNMENT 256

/* A result leaves a backend in pieces of at most this size, each a round trip. */
#define LARGEST_HANDOVER (512 * MIB - FWY_IMPORT_SLACK)

/* How long a worker that was stopped to make room gets to give its memory back. */
#define ROOM_PATIENCE (2 * SECOND)

/* A tensor's bytes, and how to reach them. */
typedef struct tensor_bytes {
    card *card; /* NULL in host memory */
    uint8_t *data;
    uint64_t size;
    void *stream;
} tensor_bytes;

static fwy_status measure(const fwy_tensor *tensor, uint64_t *size)
{
    REQUIRE(tensor && tensor->ndim >= 0 && tensor->ndim <= MOST_DIMENSIONS);
    REQUIRE(tensor->shape || tensor->ndim == 0);
    if (tensor->element_bits == 0 || tensor->element_bits % 8 != 0 || tensor->element_lanes == 0)
        return fail(FWY_BAD_ARGUMENT, "the tensor's elements are not whole bytes");
    int64_t count = 1;
    bool is_contiguous = true;
    bool is_possible = true;
    for (int32_t i = tensor->ndim; i-- > 0;) {
        is_contiguous &= !tensor->strides || tensor->shape[i] == 1 || tensor->strides[i] == count;
        is_possible &= tensor->shape[i] >= 0;
        is_possible &= !__builtin_mul_overflow(count, tensor->shape[i], &count);
    }
    if (!is_possible ||
        __builtin_mul_overflow(count, tensor->element_bits / 8 * tensor->element_lanes, &count))
        return fail(FWY_BAD_ARGUMENT, "the tensor's shape is negative or too large");
    if (!is_contiguous && count > 0)
        return fail(FWY_BAD_ARGUMENT, "the tensor is strided: make it contiguous first");
    *size = (uint64_t)count;
    return FWY_OK;
}

static fwy_status find_card(call *call, const fwy_tensor *tensor, card **found)
{
    *found = NULL;
    if (tensor->device_type == FWY_DEVICE_HOST || tensor->device_type == FWY_DEVICE_CUDA_HOST)
        return FWY_OK;
    return cards_find(&call->engine->cards, call_settings(call), tensor->device_type,
                      tensor->device_id, found);
}

static fwy_status locate(call *call, const fwy_tensor *tensor, void *stream, tensor_bytes *bytes)
{
    *bytes = (tensor_bytes){.stream = stream};
    TRY(measure(tensor, &bytes->size));
    REQUIRE(tensor->data || bytes->size == 0);
    bytes->data = bytes->size > 0 ? (uint8_t *)tensor->data + tensor->byte_offset : NULL;
    return find_card(call, tensor, &bytes->card);
}

static fwy_status copy_in_order(const tensor_bytes *tensor, fwy_interop_direction direction,
                                void *target, const void *source, uint64_t size)
{
    const bool is_ordered = tensor->stream != FWY_NO_STREAM;
    return interop_copy(tensor->card->interop,
                        (fwy_interop_copy){direction, target, source, size, is_ordered,
                                           is_ordered ? tensor->stream : NULL});
}

typedef struct tensor_frame {
    call_frame common;
    void *stream;
    fwy_managed_tensor **made;
} tensor_frame;

fwy_status fwy_buffer_open_on_device(fwy_engine *engine, int32_t device_type, int32_t device_id,
                                     fwy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    call opening;
    card *destination;
    TRY(call_begin(&opening, engine, NULL));
    TRY(find_card(&opening, &(fwy_tensor){NULL, device_type, device_id}, &destination));
    TRY(fwy_buffer_open_resident(engine, buffer));
    (*buffer)->destination = destination;
    (*buffer)->current.memory = destination ? card_take_host_memory(destination) : NULL;
    return FWY_OK;
}

/* ---- In ------------------------------------------------------------------------------------- */

static fwy_status download(call *call, const tensor_bytes *source, contents *target)
{
    TRY(contents_reserve(target, call, source->size));
    TRY(copy_in_order(source, FWY_INTEROP_TO_HOST, contents_data(target), source->data,
                      source->size));
    target->size = source->size;
    return FWY_OK;
}

static fwy_status import(call *call, const call_frame *common)
{
    fwy_buffer *const buffer = common->output;
    TRY(buffer_check_engine(buffer, call));
    tensor_bytes source;
    TRY(locate(call, common->prepared, ((const tensor_frame *)common)->stream, &source));
    if (buffer_is_sink(buffer))
        return fail(FWY_BAD_ARGUMENT, "a sink cannot take a tensor");
    if (!source.card || source.size == 0)
        return fwy_buffer_assign(buffer, fwy_from_memory(source.data, source.size), NULL);

    /* If the card has no room for a copy, or cannot share one, host memory will do. */
    contents *const target = &buffer->current;
    if (!buffer_is_resident(buffer) ||
        card_take_block(source.card, source.size, false, &target->shared) != FWY_OK)
        return download(call, &source, target);
    target->size = source.size;
    target->is_away = true;
    return copy_in_order(&source, FWY_INTEROP_ON_DEVICE, target->shared->memory.address,
                         source.data, source.size);
}

fwy_status fwy_tensor_import(fwy_engine *engine, const fwy_tensor *source, void *stream,
                             fwy_buffer *buffer, const fwy_call *call)
{
    const tensor_frame given = {{import, engine, source, .output = buffer, .user = call}, stream};
    return frame_run(&given.common, sizeof given);
}

/* ---- Out ------------------------------------------------------------------------------------ */

/* Moves as much as it can from the backend that holds the contents, without leaving the card. */
static fwy_status hand_over(call *call, contents *source, const tensor_bytes *target,
                            uint64_t *done)
{
    const session *const holder = source->placed.session;
    shared_block *between;
    if (!holder || !session_is_alive(holder) ||
        !card_is_reached_by(target->card, &holder->description) ||
        card_take_block(target->card, min_u64(source->size, LARGEST_HANDOVER), true, &between) !=
            FWY_OK)
        return FWY_OK;
    fwy_status status = FWY_OK;
    for (bool is_copied = true; status == FWY_OK && is_copied && *done < source->size;) {
        const uint64_t piece = min_u64(source->size - *done, block_capacity(between));
        status = resident_hand_over(call, source, *done, piece, between, &is_copied);
        if (status == FWY_OK && is_copied) {
            status = copy_in_order(target, FWY_INTEROP_ON_DEVICE, target->data + *done,
                                   between->memory.address, piece);
            *done += piece;
        }
    }
    block_release(between);
    return status;
}

/* The block on that card that holds all of the contents, or NULL. A result is not taken from a
 * backend that has failed, since its last kernel may have written anywhere. */
static const shared_block *block_holding(const contents *source, const card *home)
{
    const placement *const placed = &source->placed;
    const shared_block *block = source->shared;
    if (!block && placed->block && session_is_alive(placed->session))
        block = placed->block;
    return block && block->card == home ? block : NULL;
}

static fwy_status export_held(call *call, fwy_input input, const tensor_bytes *target)
{
    const uint64_t size = input_size(input);
    if (size > target->size)
        return fail(FWY_OUTPUT_FULL, "%" PRIu64 " bytes do not fit the tensor's %" PRIu64, size,
                    target->size);
    uint64_t done = 0;
    if (size > 0 && target->card && buffer_is_resident(input.buffer)) {
        contents *const source = &input.buffer->current;
        const shared_block *const block = block_holding(source, target->card);
        if (block)
            return copy_in_order(target, FWY_INTEROP_ON_DEVICE, target->data, block->memory.address,
                                 size);
        TRY(hand_over(call, source, target, &done));
    }
    if (done == size)
        return FWY_OK;
    const uint8_t *data;
    TRY(input_view(call, input, &data));
    if (target->card)
        return copy_in_order(target, FWY_INTEROP_TO_DEVICE, target->data, data, size);
    memmove(target->data, data, size);
    return FWY_OK;
}

static fwy_status export(call *call, const call_frame *common)
{
    tensor_bytes target;
    TRY(locate(call, common->prepared, ((const tensor_frame *)common)->stream, &target));
    TRY(input_hold(call, common->input));
    const fwy_status status = export_held(call, common->input, &target);
    input_let_go(common->input);
    return status;
}

fwy_status fwy_tensor_export(fwy_engine *engine, fwy_input input, const fwy_tensor *target,
                             void *stream, const fwy_call *call)
{
    const tensor_frame given = {
        {export, engine, target, input, .user = call, .has_no_output = true}, stream};
    return frame_run(&given.common, sizeof given);
}

/* ---- New tensors ---------------------------------------------------------------------------- */

typedef struct owned_tensor {
    fwy_managed_tensor managed;
    interop *interop; /* NULL in host memory */
    fwy_interop_memory memory;
    int64_t extents[]; /* the shape, then the strides */
} owned_tensor;

static void delete_tensor(fwy_managed_tensor *managed)
{
    owned_tensor *const self = managed->context;
    if (self->interop) {
        interop_free(self->interop, &self->memory);
        interop_release(self->interop);
    } else {
        free(self->memory.address);
    }
    free(self);
}

static owned_tensor *describe_like(const fwy_tensor *like)
{
    const size_t ndim = (size_t)like->ndim;
    owned_tensor *const self = calloc(1, sizeof *self + 2 * ndim * sizeof *self->extents);
    if (!self)
        return NULL;
    self->managed = (fwy_managed_tensor){1, 0, self, delete_tensor, .tensor = *like};
    self->managed.tensor.shape = self->extents;
    self->managed.tensor.strides = self->extents + ndim;
    self->managed.tensor.byte_offset = 0;
    int64_t stride = 1;
    for (size_t i = ndim; i-- > 0; stride *= like->shape[i]) {
        self->extents[i] = like->shape[i];
        self->extents[ndim + i] = stride;
    }
    return self;
}

/* A backend keeps the memory of its last job, and only stopping it is sure to free that. Returns
 * whether one was stopped. */
static bool stop_backends_on(const lineup *listed, const card *full)
{
    bool has_stopped = false;
    for (size_t i = 0; i < listed->settings.device_count; i++) {
        backend *const each = listed->backends[i];
        session *const running = backend_enter_if_running(each);
        if (!running)
            continue;
        const bool is_there = card_is_reached_by(full, &running->description);
        backend_leave(running, &(fallback){.outcome = FWY_OUTCOME_RAN});
        has_stopped |= is_there && backend_stop_if_unused(each);
    }
    return has_stopped;
}

/* On a full card the result matters more than what the engine keeps there, the input included. */
static fwy_status allocate_on(call *call, card *home, fwy_input input, fwy_interop_memory *memory)
{
    fwy_status status = interop_allocate(home->interop, memory);
    if (status != FWY_NO_MEMORY)
        return status;
    if (buffer_is_resident(input.buffer)) {
        TRY(resident_fetch(call, &input.buffer->current));
        contents_leave_devices(&input.buffer->current);
    }
    card_free_idle_blocks(home);
    const uint64_t end = clock_now() + (stop_backends_on(call->lineup, home) ? ROOM_PATIENCE : 0);
    while ((status = interop_allocate(home->interop, memory)) == FWY_NO_MEMORY &&
           clock_now() < end) {
        TRY(progress_check(call->progress));
        clock_sleep(TICK);
    }
    return status;
}

static fwy_status fill_new(call *call, fwy_input input, owned_tensor *made)
{
    fwy_tensor *const tensor = &made->managed.tensor;
    card *home;
    TRY(find_card(call, tensor, &home));
    made->memory.size = round_up(max_u64(input_size(input), 1), TENSOR_ALIGNMENT);
    if (home) {
        fwy_interop_memory memory = made->memory;
        TRY(allocate_on(call, home, input, &memory));
        made->memory = memory;
        made->interop = interop_retain(home->interop);
    } else if (!(made->memory.address = aligned_alloc(TENSOR_ALIGNMENT, made->memory.size))) {
        return fail_no_memory();
    } else {
        tensor->device_type = FWY_DEVICE_HOST;
    }
    tensor->data = made->memory.address;
    return export_held(call, input,
                       &(tensor_bytes){home, tensor->data, made->memory.size, FWY_NO_STREAM});
}

static fwy_status export_new(call *call, const call_frame *common)
{
    /* The frame runs this again if a backend that rebuilt the input has since been caught. */
    fwy_managed_tensor **const result = ((const tensor_frame *)common)->made;
    if (*result)
        delete_tensor(*result);
    *result = NULL;
    uint64_t size;
    TRY(measure(common->prepared, &size));
    TRY(input_check(common->input));
    if (size != input_size(common->input))
        return fail(FWY_BAD_ARGUMENT, "the input has %" PRIu64 " bytes, and the shape %" PRIu64,
                    input_size(common->input), size);
    owned_tensor *const made = describe_like(common->prepared);
    if (!made)
        return fail_no_memory();
    fwy_status status = input_hold(call, common->input);
    if (status == FWY_OK) {
        status = fill_new(call, common->input, made);
        input_let_go(common->input);
    }
    if (status == FWY_OK)
        *result = &made->managed;
    else
        delete_tensor(&made->managed);
    return status;
}

fwy_status fwy_tensor_export_new(fwy_engine *engine, fwy_input input, const fwy_tensor *like,
                                 fwy_managed_tensor **tensor, const fwy_call *call)
{
    REQUIRE(tensor);
    *tensor = NULL;
    const tensor_frame given = {
        {export_new, engine, like, input, .user = call, .has_no_output = true}, .made = tensor};
    return frame_run(&given.common, sizeof given);
}
