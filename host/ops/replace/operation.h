#ifndef FALLWAY_OPS_REPLACE_OPERATION_H
#define FALLWAY_OPS_REPLACE_OPERATION_H

#include "dispatch/task.h"

extern const operation_class replace_operation;

#endif
