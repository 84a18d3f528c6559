#include "reference/operations.h"

const cpu_operation reference_align = {.variants = 0};
