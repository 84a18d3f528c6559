#ifndef FALLWAY_REFERENCE_OPERATIONS_H
#define FALLWAY_REFERENCE_OPERATIONS_H

#include "common/cpu_backend.h"

extern const cpu_operation reference_replace;
extern const cpu_operation reference_tokenize;
extern const cpu_operation reference_decompress_tiles;
extern const cpu_operation reference_align;

#endif
