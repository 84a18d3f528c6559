#ifndef FALLWAY_OPS_TILES_OPERATION_H
#define FALLWAY_OPS_TILES_OPERATION_H

#include "dispatch/task.h"

extern const operation_class tiles_operation;

#endif
