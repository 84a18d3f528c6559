/* The table of operations, for what must visit them all. */
#ifndef FALLWAY_ENGINE_OPERATIONS_H
#define FALLWAY_ENGINE_OPERATIONS_H

#include "dispatch/task.h"

/* By fwy_operation, which is also an operation's slot in a plugin. */
extern const operation_class *const operations[OPERATION_COUNT];

#endif
