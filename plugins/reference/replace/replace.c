#include "reference/operations.h"

const cpu_operation reference_replace = {.variants = 0};
