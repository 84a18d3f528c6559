/* Delaying the calling thread's signals, round steps that must not be left half done. */
#ifndef FALLWAY_OS_SIGNALS_H
#define FALLWAY_OS_SIGNALS_H

#include <signal.h>

/* Returns the previous mask, for os_signals_restore. */
static inline sigset_t os_signals_block_all(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

static inline void os_signals_restore(const sigset_t *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

#endif
