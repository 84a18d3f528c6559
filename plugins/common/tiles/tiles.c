#include "common/gpu/gpu.h"

const gpu_operation gpu_decompress_tiles = {.variants = 0};
