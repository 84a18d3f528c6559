#include "dispatch/task.h"

const operation_class replace_operation = {0};
