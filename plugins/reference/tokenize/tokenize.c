#include "reference/operations.h"

const cpu_operation reference_tokenize = {.variants = 0};
