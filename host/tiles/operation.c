#include "dispatch/task.h"

const operation_class tiles_operation = {0};
