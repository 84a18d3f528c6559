#include "dispatch/task.h"

const operation_class tokenize_operation = {0};
