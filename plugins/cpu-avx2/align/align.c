#include "cpu-avx2/operations.h"

const cpu_operation avx2_align = {.variants = 0};
