/*
 * One reading of the settings, and the backends that it lists.
 *
 * A lineup never changes. A call takes the engine's current one as it begins, and a reload makes
 * another, so neither waits for the other. The new one shares the backends whose settings are the
 * same. Old ones are kept until the engine closes, which spares every call a reference count.
 */
#ifndef FALLWAY_DISPATCH_LINEUP_H
#define FALLWAY_DISPATCH_LINEUP_H

#include "dispatch/record.h"

typedef struct lineup {
    settings settings;
    backend *backends[MAX_DEVICES]; /* as in the settings */
    backend *checker;          /* the reference in this process, listed or not, to settle doubts */
    backend_services services; /* of those that it made, and does not share with an earlier one */
    struct lineup *previous;
} lineup;

/* Takes the settings, whatever the outcome. `previous` may be NULL. It starts nothing. */
fwy_status lineup_open(fwy_engine *engine, settings *loaded, lineup *previous, lineup **opened);

/* Stops the backends that it made. No later lineup may be open. */
void lineup_close(lineup *self);

/* In a forked child. */
void lineup_adopt(lineup *self);

static inline bool lineup_made(const lineup *self, const backend *listed)
{
    return listed->services == &self->services;
}

/* Tells the backends of earlier lineups that this one has no place for them. */
void lineup_take_over(const lineup *self);

/* The backends that an operator sees: those listed, then the further devices that have been found.
 * NULL past the last. */
backend *lineup_backend_at(const lineup *self, size_t index);

#endif
