/* What a libFuzzer target defines. */
#ifndef FALLWAY_TESTS_FUZZ_H
#define FALLWAY_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
