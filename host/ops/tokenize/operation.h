#ifndef FALLWAY_OPS_TOKENIZE_OPERATION_H
#define FALLWAY_OPS_TOKENIZE_OPERATION_H

#include "dispatch/task.h"

extern const operation_class tokenize_operation;

#endif
