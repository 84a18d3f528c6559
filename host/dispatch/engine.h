#ifndef FALLWAY_DISPATCH_ENGINE_H
#define FALLWAY_DISPATCH_ENGINE_H

#include "base/runners.h"
#include "dispatch/cards.h"
#include "dispatch/lineup.h"

struct fwy_engine {
    _Atomic(lineup *) lineup; /* the current one */
    logger logger;
    pool pool;
    runners runners;
    speed copy_speed; /* of the pool */
    card_list cards;
    _Atomic uint32_t references;
    _Atomic uint32_t generation;

    /* Under policy = fastest, the backend that did each operation's latest job. */
    _Atomic(backend *) incumbents[OPERATION_COUNT];

    pthread_mutex_t reloading; /* guards the next two */
    fwy_engine_options *sources;
    size_t account_count;

    backend_account checker_account;
    backend_account accounts[MAX_DEVICES]; /* by the bits of a call's masks */
};

/* Those in force now. A call has its own. */
static inline const settings *engine_settings(const fwy_engine *self)
{
    const lineup *const current = self->lineup;
    return &current->settings;
}

/* Puts a lineup in force. */
void engine_switch_to(fwy_engine *self, lineup *next);

/* As lineup_backend_at on the current lineup, for an index that a caller gave. */
fwy_status engine_find_backend(const fwy_engine *self, size_t index, backend **found);

/* Fails with FWY_WRONG_ANSWER if any backend in the mask is retired. */
fwy_status engine_check_trust(const fwy_engine *self, uint64_t backends);

/* Keeps the engine open until a matching fwy_engine_close. */
fwy_engine *engine_retain(fwy_engine *self);

/* Comes before any other use: in a forked child, the engine starts afresh. */
void engine_follow_fork(fwy_engine *self);

#endif
