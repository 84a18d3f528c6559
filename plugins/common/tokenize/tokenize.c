#include "common/gpu/gpu.h"

const gpu_operation gpu_tokenize = {.variants = 0};
