#ifndef FALLWAY_OPS_ALIGN_OPERATION_H
#define FALLWAY_OPS_ALIGN_OPERATION_H

#include "dispatch/task.h"

extern const operation_class align_operation;

#endif
