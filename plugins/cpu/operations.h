#ifndef FALLWAY_CPU_OPERATIONS_H
#define FALLWAY_CPU_OPERATIONS_H

#include "common/cpu_backend.h"

extern const cpu_operation cpu_replace;
extern const cpu_operation cpu_tokenize;
extern const cpu_operation cpu_decompress_tiles;
extern const cpu_operation cpu_align;

#endif
