#include "io/layer.h"

#include <stdlib.h>

#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "dispatch/report.h"
#include "os/fork.h"

/* A slot is full with this much, if one thread decodes. Many make a batch, which is larger. */
#define USUAL_SLOT_SIZE (2 * MIB)
#define LEAST_BATCH (4 * MIB)
#define MOST_BATCH (64 * MIB)
#define SLOT_COUNT 2

typedef struct decoded_slot {
    fwy_buffer *plain; /* empty at the end of the file */
    uint64_t position; /* in the stored bytes, after these */

    /* What the thread cannot tell the caller at once. */
    fwy_report *report;
    fwy_status status;
    char message[ERROR_MESSAGE_SIZE];
} decoded_slot;

struct reader_layer {
    fwy_engine *engine;
    uint64_t slot_size;
    uint64_t batch_size;
    uint32_t generation;

    /* The thread's, once there is one. */
    byte_source *source;
    fwy_input packed; /* the rest of the source's piece */
    unpacker unpacker;
    uint64_t relied_on; /* as in a call, over all of its calls */

    /* The caller's. */
    fwy_input unlent;
    fwy_container container;
    _Atomic uint64_t position;
    bool has_ended;

    decoded_slot slots[SLOT_COUNT];
    monitor monitor;
    uint64_t filled;   /* slots so far */
    uint64_t released; /* by the caller, who holds the next unless it is the first */
    atomic_bool is_closing;
    bool has_thread;
    pthread_t thread;
};

fwy_status layer_open(byte_source *source, fwy_input head, fwy_engine *engine, const unpacker *how,
                      reader_layer **layer)
{
    reader_layer *const self = *layer = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    monitor_init(&self->monitor);
    self->engine = engine;
    self->generation = fork_generation();
    self->source = source;
    self->packed = head;
    self->unpacker = *how;
    self->slot_size = source->piece_size ? source->piece_size : USUAL_SLOT_SIZE;
    self->batch_size = source->piece_size ? max_u64(source->piece_size, LEAST_BATCH) : MOST_BATCH;
    byte_source_serve_decoder(source);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        TRY(fwy_buffer_open(&self->slots[i].plain));
    return FWY_OK;
}

void layer_close(reader_layer *self)
{
    /* In a forked child, threads that it lacks may have left any of this half changed. */
    if (!self || self->generation != fork_generation())
        return;
    if (self->has_thread) {
        monitor_lock(&self->monitor);
        self->is_closing = true;
        monitor_notify(&self->monitor);
        monitor_unlock(&self->monitor);
        thread_join(self->thread);
    }
    unpacker_clear(&self->unpacker);
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        fwy_buffer_close(self->slots[i].plain);
        fwy_report_close(self->slots[i].report);
    }
    monitor_destroy(&self->monitor);
    free(self);
}

/* ---- Filling a slot ------------------------------------------------------------------------- */

static fwy_status unpack(reader_layer *self, call *call, fwy_buffer *plain)
{
    const uint64_t filled = fwy_buffer_size(plain);
    const uint64_t start = self->unpacker.file.position;
    const unpacker_turn turn = {.input = self->packed,
                                .is_last = self->source->at_end,
                                .enough = self->slot_size - filled,
                                .room = self->batch_size - filled};
    const fwy_status status = unpacker_run(&self->unpacker, call, turn, plain);
    const size_t taken = self->unpacker.file.position - start;
    self->packed =
        fwy_from_memory((const uint8_t *)self->packed.data + taken, self->packed.size - taken);
    return status == FWY_BAD_INPUT ? fail_within(status, "%s", self->source->name) : status;
}

/* From a pipe, it ends once it has decoded what has arrived. */
static fwy_status fill_with(reader_layer *self, call *call, const fwy_call *user, fwy_buffer *plain)
{
    byte_source *const source = self->source;
    for (bool is_starved = false; !self->unpacker.has_finished; is_starved = true) {
        if (is_starved || byte_source_runs_low(source, self->packed.size))
            TRY(byte_source_next(source, self->packed.size, user, &self->packed));
        TRY(unpack(self, call, plain));
        const size_t size = fwy_buffer_size(plain);
        if (size >= self->slot_size || (size > 0 && !byte_source_is_ready(source)))
            break;
    }
    return FWY_OK;
}

typedef struct fill_frame {
    call_frame common;
    reader_layer *layer;
    fwy_buffer *plain;
} fill_frame;

static fwy_status fill_on_engine(call *call, const call_frame *common)
{
    const fill_frame *const given = (const fill_frame *)common;
    reader_layer *const self = given->layer;
    call->has_delivered = true;
    call->relied_on = self->relied_on;
    const uint64_t stored_size = max_u64(self->source->size, self->source->position);
    const uint64_t job_size = self->unpacker.job_size;
    call->expected_work =
        unpacker_work_expected(call, max_u64(stored_size, job_size), job_size == 0);
    const fwy_status status = fill_with(self, call, common->user, given->plain);
    self->relied_on = call->relied_on;
    return status;
}

static fwy_status fill(reader_layer *self, const fwy_call *user, decoded_slot *slot)
{
    buffer_clear(slot->plain);
    if (self->engine) {
        const fill_frame frame = {
            {fill_on_engine, self->engine, .user = user, .has_no_output = true}, self, slot->plain};
        TRY(frame_run(&frame.common, sizeof frame));
    } else {
        call alone;
        TRY(call_begin_without_engine(&alone, user));
        TRY(fill_with(self, &alone, user, slot->plain));
    }
    slot->position = self->unpacker.file.position;
    return FWY_OK;
}

/* ---- Decoding ahead ------------------------------------------------------------------------- */

static bool is_closing(void *layer)
{
    return ((reader_layer *)layer)->is_closing;
}

static void *decode_ahead(void *layer)
{
    reader_layer *const self = layer;
    monitor_lock(&self->monitor);
    for (bool goes_on = true; goes_on && !self->is_closing;) {
        if (self->filled == self->released + SLOT_COUNT) {
            monitor_wait(&self->monitor);
            continue;
        }
        decoded_slot *const slot = &self->slots[self->filled % SLOT_COUNT];
        monitor_unlock(&self->monitor);
        const fwy_call own = {sizeof own, is_closing, .context = self, .report = slot->report};
        slot->status = fill(self, &own, slot);
        if (slot->status != FWY_OK)
            COPY_TEXT(slot->message, fwy_error_message());
        goes_on = slot->status == FWY_OK && fwy_buffer_size(slot->plain) > 0;
        monitor_lock(&self->monitor);
        self->filled++;
        monitor_notify(&self->monitor);
    }
    monitor_unlock(&self->monitor);
    return NULL;
}

/* A small file is not worth a thread. Without one, reading is only slower. */
static void start_thread_if_worthwhile(reader_layer *self)
{
    const unpacker *const state = &self->unpacker;
    if (state->has_finished || state->plain_size < USUAL_SLOT_SIZE || state->file.pool->threads < 2)
        return;
    for (decoded_slot *slot = self->slots; slot < self->slots + SLOT_COUNT; slot++)
        if (!slot->report && fwy_report_open(&slot->report) != FWY_OK)
            return;
    self->has_thread = thread_start(&self->thread, "fallway-reader", decode_ahead, self);
}

static fwy_status await_slot(reader_layer *self, const fwy_call *user, decoded_slot **taken)
{
    progress caller = {user->cancelled, NULL, user->context, user->deadline};
    monitor_lock(&self->monitor);
    self->released++;
    monitor_notify(&self->monitor);
    while (self->filled == self->released) {
        monitor_wait_for(&self->monitor, progress_patience(&caller, TICK));
        monitor_unlock(&self->monitor);
        TRY(progress_check(&caller));
        monitor_lock(&self->monitor);
    }
    monitor_unlock(&self->monitor);

    decoded_slot *const slot = *taken = &self->slots[self->released % SLOT_COUNT];
    report_take(user->report, slot->report);
    return slot->status == FWY_OK ? FWY_OK : fail(slot->status, "%s", slot->message);
}

static fwy_status take_slot(reader_layer *self, const fwy_call *user)
{
    decoded_slot *slot = &self->slots[0];
    if (self->has_thread) {
        TRY(await_slot(self, user, &slot));
    } else {
        TRY(fill(self, user, slot));
        self->container = self->unpacker.first_container;
        self->filled = 1;
        start_thread_if_worthwhile(self);
    }
    self->position = slot->position;
    self->unlent.size = fwy_buffer_size(slot->plain);
    self->has_ended = self->unlent.size == 0;
    return fwy_buffer_view(slot->plain, &self->unlent.data, NULL);
}

fwy_status layer_next(void *layer, size_t most, const fwy_call *call, fwy_input *piece)
{
    reader_layer *const self = layer;
    if (self->generation != fork_generation())
        return fail(FWY_BAD_ARGUMENT, "a reader that has begun to decompress cannot be used after "
                                      "fork, by the child");
    if (self->unlent.size == 0 && !self->has_ended)
        TRY(take_slot(self, call));
    *piece = fwy_from_memory(self->unlent.data, min_u64(most, self->unlent.size));
    self->unlent = fwy_from_memory((const uint8_t *)piece->data + piece->size,
                                   self->unlent.size - piece->size);
    return FWY_OK;
}

fwy_container layer_container(const reader_layer *self)
{
    return self->container;
}

uint64_t layer_stored_position(const reader_layer *self)
{
    return self->position;
}
