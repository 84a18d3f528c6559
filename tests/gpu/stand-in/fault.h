/* How a stand-in driver is told to misbehave. The environment reaches a worker too. */
#ifndef FALLWAY_TESTS_STAND_IN_FAULT_H
#define FALLWAY_TESTS_STAND_IN_FAULT_H

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAULT_VARIABLE "STAND_IN_FAULT"
#define STAND_IN_DEVICE "Stand-in GPU"

static inline const char *fault_text(void)
{
    const char *const text = getenv(FAULT_VARIABLE);
    return text ? text : "";
}

static inline bool has_fault(const char *name)
{
    return strcmp(fault_text(), name) == 0;
}

static inline void misbehave_while_loading(void)
{
    if (has_fault("crash")) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    while (has_fault("hang"))
        pause();
}

#endif
