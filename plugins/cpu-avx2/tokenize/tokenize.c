#include "cpu-avx2/operations.h"

const cpu_operation avx2_tokenize = {.variants = 0};
