#include "dispatch/cards.h"

#include <fallway/tensors.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/queue.h"
#include "os/fork.h"
#include "support/util.h"

/* Idle blocks take at most one part in this many of a card's memory. */
#define IDLE_SHARE 32
#define MOST_IDLE_BLOCKS 8

/* Sizes are rounded up to one of this many for each doubling, so that similar calls share blocks.
 */
#define SIZES_PER_DOUBLING 4
#define SMALLEST_BLOCK (2 * MIB)

#define MOST_SPARE_MEMORY (256 * MIB)

/* ---- Blocks --------------------------------------------------------------------------------- */

static void unmap(shared_block *self)
{
    if (!self->importer)
        return;
    session_discard(self->importer, self->handle);
    session_release(self->importer);
    self->importer = NULL;
}

static void free_blocks(shared_block *first)
{
    for (shared_block *next, *each = first; each; each = next) {
        next = each->next;
        unmap(each);
        segment_release(each->landing);
        interop_free(each->card->interop, &each->memory);
        free(each);
    }
}

void card_free_idle_blocks(card *self)
{
    monitor_lock(&self->monitor);
    shared_block *const idle = self->idle;
    self->idle = NULL;
    monitor_unlock(&self->monitor);
    free_blocks(idle);
}

static uint64_t size_class(uint64_t size)
{
    const uint64_t power_of_two = UINT64_C(1) << (63 - __builtin_clzll(size));
    return round_up(size, max_u64(power_of_two / SIZES_PER_DOUBLING, SMALLEST_BLOCK));
}

static shared_block *reuse(card *self, uint64_t size, bool is_writable)
{
    monitor_lock(&self->monitor);
    shared_block **link = &self->idle;
    while (*link && ((*link)->is_writable != is_writable || (*link)->memory.size < size ||
                     (*link)->memory.size > 2 * size))
        link = &(*link)->next;
    shared_block *const found = *link;
    if (found)
        *link = found->next;
    monitor_unlock(&self->monitor);
    return found;
}

static fwy_status make_block(card *self, uint64_t size, bool is_writable, shared_block **made)
{
    shared_block *const fresh = malloc(sizeof *fresh);
    if (!fresh)
        return fail_no_memory();
    *fresh = (shared_block){
        .card = self, .memory = {.size = size, .is_shared = true}, .is_writable = is_writable};
    const fwy_status status = interop_allocate(self->interop, &fresh->memory);
    if (status == FWY_OK) {
        *made = fresh;
        return FWY_OK;
    }
    free(fresh);
    if (status == FWY_NO_MEMORY)
        card_free_idle_blocks(self);
    return status;
}

fwy_status card_take_block(card *self, uint64_t size, bool is_writable, shared_block **taken)
{
    size = size_class(size + FWY_IMPORT_SLACK);
    *taken = reuse(self, size, is_writable);
    if (!*taken)
        TRY(make_block(self, size, is_writable, taken));
    (*taken)->next = NULL;
    (*taken)->references = 1;
    return FWY_OK;
}

shared_block *block_retain(shared_block *self)
{
    if (self)
        self->references++;
    return self;
}

void block_release(shared_block *self)
{
    if (!self || --self->references > 0)
        return;
    card *const home = self->card;
    uint64_t room = home->interop->device->total_memory / IDLE_SHARE;
    /* In a forked child, the thread that held the lock may not exist. */
    if (self->is_spoilt || self->memory.size > room ||
        home->interop->generation != fork_generation()) {
        free_blocks(self);
        return;
    }
    monitor_lock(&home->monitor);
    self->next = home->idle;
    home->idle = self;
    shared_block **link = &home->idle;
    for (int kept = 0; *link && kept < MOST_IDLE_BLOCKS && (*link)->memory.size <= room; kept++) {
        room -= (*link)->memory.size;
        link = &(*link)->next;
    }
    shared_block *const excess = *link;
    *link = NULL;
    monitor_unlock(&home->monitor);
    free_blocks(excess);
}

fwy_status block_read(const shared_block *self, uint64_t offset, uint64_t size, void *data)
{
    const uint8_t *const start = self->memory.address;
    return interop_copy(self->card->interop,
                        (fwy_interop_copy){FWY_INTEROP_TO_HOST, data, start + offset, size});
}

fwy_job_status block_map(shared_block *self, session *user, progress *caller, fwy_reason *reason)
{
    if (self->importer == user)
        return FWY_JOB_OK;
    unmap(self);
    exchange asked;
    exchange_init(&asked, REQUEST_IMPORT);
    asked.request.size = self->memory.size;
    asked.request.flags = self->is_writable ? FWY_MEMORY_WRITABLE : 0;
    if (interop_share(self->card->interop, &self->memory, &asked.request.descriptor) != FWY_OK) {
        COPY_TEXT(reason->message, fwy_error_message());
        return FWY_JOB_DECLINED;
    }
    queue_ask(user, caller, &asked);
    close(asked.request.descriptor);
    if (asked.reply.status == FWY_JOB_OK && asked.reply.resident == 0)
        reply_refuse(&asked.reply, FWY_JOB_FAILED, "it imported a buffer with no handle");
    *reason = asked.reply.result.reason;
    if (asked.reply.status == FWY_JOB_OK) {
        self->importer = session_retain(user);
        self->handle = asked.reply.resident;
    }
    return asked.reply.status;
}

/* ---- Cards ---------------------------------------------------------------------------------- */

bool card_is_reached_by(const card *self, const device_description *backend)
{
    return backend->has_import && self->interop->generation == fork_generation() &&
           memcmp(&backend->uuid, &self->interop->device->uuid, sizeof backend->uuid) == 0;
}

segment *card_take_host_memory(card *self)
{
    return atomic_exchange(&self->spare_memory, NULL);
}

void card_keep_host_memory(card *self, segment *used)
{
    if (used && used->size <= MOST_SPARE_MEMORY && segment_is_exclusive(used))
        segment_release(atomic_exchange(&self->spare_memory, segment_retain(used)));
}

static void close_card(card *self)
{
    segment_release(self->spare_memory);
    free_blocks(self->idle);
    if (self->interop->generation == fork_generation())
        monitor_destroy(&self->monitor);
    interop_release(self->interop);
    free(self);
}

static fwy_status open_card(const settings *configured, int32_t device_type, int32_t device_id,
                            card **opened)
{
    /* The plugin that reaches a kind of device is named after it. */
    const char *const kind = device_type == FWY_DEVICE_CUDA   ? "cuda"
                             : device_type == FWY_DEVICE_ROCM ? "rocm"
                                                              : NULL;
    if (!kind || device_id < 0)
        return fail(FWY_BAD_ARGUMENT,
                    "the tensor is on DLPack device (%d, %d), and only host, CUDA and ROCm memory "
                    "can be used",
                    device_type, device_id);
    card *const self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = (card){.device_type = device_type, .device_id = device_id};
    const fwy_status status = interop_open(configured, kind, (uint32_t)device_id, &self->interop);
    if (status != FWY_OK) {
        free(self);
        return status;
    }
    monitor_init(&self->monitor);
    *opened = self;
    return FWY_OK;
}

static card *search(card *first, int32_t device_type, int32_t device_id)
{
    while (first && (first->device_type != device_type || first->device_id != device_id ||
                     first->interop->generation != fork_generation()))
        first = first->next;
    return first;
}

/* Opening a card can take a second, so it is done under no lock. Of two threads that do it at once,
 * the second closes its own. */
fwy_status cards_find(card_list *self, const settings *configured, int32_t device_type,
                      int32_t device_id, card **found)
{
    card *fresh = NULL;
    card *first = self->first;
    while (!(*found = search(first, device_type, device_id))) {
        if (!fresh)
            TRY(open_card(configured, device_type, device_id, &fresh));
        fresh->next = first;
        if (atomic_compare_exchange_strong(&self->first, &first, fresh)) {
            *found = fresh;
            return FWY_OK;
        }
    }
    if (fresh)
        close_card(fresh);
    return FWY_OK;
}

void cards_free(card_list *self)
{
    for (card *next, *each = self->first; each; each = next) {
        next = each->next;
        close_card(each);
    }
}
