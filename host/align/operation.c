#include "dispatch/task.h"

const operation_class align_operation = {0};
