/*
 * The devices on which the application has tensors, and the memory that it shares with backends
 * there.
 *
 * The application makes each shared block, so the block outlives any worker. Making and mapping one
 * takes longer than copying hundreds of megabytes, so blocks are reused, and stay mapped meanwhile.
 */
#ifndef FALLWAY_DISPATCH_CARDS_H
#define FALLWAY_DISPATCH_CARDS_H

#include "backend/interop.h"
#include "backend/session.h"

typedef struct shared_block {
    struct shared_block *next; /* while it is idle */
    struct card *card;
    fwy_interop_memory memory;
    bool is_writable; /* by a backend */
    bool is_spoilt;   /* a backend may still be writing to it, so it is not reused */
    _Atomic uint32_t references;

    /* Only the block's first holder uses these. */
    session *importer; /* that last mapped it, or NULL */
    uint64_t handle;
    segment *landing; /* the host memory that it was last read into, or NULL */
} shared_block;

typedef struct card {
    struct card *next;
    int32_t device_type;
    int32_t device_id;
    interop *interop;
    monitor monitor;    /* guards `idle` */
    shared_block *idle; /* the most recently used first */
    _Atomic(segment *) spare_memory;
} card;

/* An engine's cards. Zeroed, it has none, and a card stays until the list is freed. */
typedef struct card_list {
    _Atomic(card *) first;
} card_list;

/* Opens the card if it is new to the list. */
fwy_status cards_find(card_list *self, const settings *configured, int32_t device_type,
                      int32_t device_id, card **found);

/* No block may still be held. */
void cards_free(card_list *self);

/* Whether a backend works on this card, and can map its blocks. */
bool card_is_reached_by(const card *self, const device_description *backend);

void card_free_idle_blocks(card *self);

/* Some results for a card are made in host memory, and fresh pages cost more than the copy to the
 * card. So it keeps one segment from result to result. Either segment may be NULL. */
segment *card_take_host_memory(card *self);
void card_keep_host_memory(card *self, segment *used);

fwy_status card_take_block(card *self, uint64_t size, bool is_writable, shared_block **taken);

/* Both accept NULL. */
shared_block *block_retain(shared_block *self);
void block_release(shared_block *self);

static inline uint64_t block_capacity(const shared_block *self)
{
    return self->memory.size - FWY_IMPORT_SLACK;
}

fwy_status block_read(const shared_block *self, uint64_t offset, uint64_t size, void *data);

/* Has an entered session map the block, unless it already has. On FWY_JOB_OK, `handle` is a
 * resident buffer of that session for as long as the block is held. */
fwy_job_status block_map(shared_block *self, session *user, progress *caller, fwy_reason *reason);

#endif
