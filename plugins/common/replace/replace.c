#include "common/gpu/gpu.h"

const gpu_operation gpu_replace = {.variants = 0};
