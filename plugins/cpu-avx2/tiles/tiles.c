#include "cpu-avx2/operations.h"

const cpu_operation avx2_decompress_tiles = {.variants = 0};
