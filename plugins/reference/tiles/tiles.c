#include "reference/operations.h"

const cpu_operation reference_decompress_tiles = {.variants = 0};
