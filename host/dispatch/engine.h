#ifndef FALLWAY_DISPATCH_ENGINE_H
#define FALLWAY_DISPATCH_ENGINE_H

#include "backend/backend.h"

struct fwy_engine {
    settings settings;
    logger logger;
    pool pool;
    _Atomic uint32_t references;
    _Atomic uint32_t generation;
    _Atomic uint32_t relied_on; /* as in a call, over the calls that have succeeded */

    /* The reference plugin in this process, listed or not, to settle doubts about answers. */
    backend_settings checker_settings;
    backend checker;

    /* Under policy = fastest, the backend that did each operation's latest job. */
    _Atomic(backend *) incumbents[OPERATION_COUNT];

    backend backends[]; /* as in the settings */
};

const settings *engine_settings(const fwy_engine *self);

/* Keeps the engine open until a matching fwy_engine_close. */
fwy_engine *engine_retain(fwy_engine *self);

/* Comes before any other use: in a forked child, the engine starts afresh. */
void engine_follow_fork(fwy_engine *self);

#endif
