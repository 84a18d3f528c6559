#ifndef FALLWAY_CPU_OPERATIONS_H
#define FALLWAY_CPU_OPERATIONS_H

#include "common/cpu_backend.h"

extern const cpu_operation avx2_replace;
extern const cpu_operation avx2_tokenize;
extern const cpu_operation avx2_decompress_tiles;
extern const cpu_operation avx2_align;

#endif
