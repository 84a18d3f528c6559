#include "common/gpu/gpu.h"

const gpu_operation gpu_align = {.variants = 0};
