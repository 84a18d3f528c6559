/* Decoding the inside of a JSON string with vector instructions, where the processor has them. */
#ifndef FALLWAY_IO_JSON_VECTOR_H
#define FALLWAY_IO_JSON_VECTOR_H

#include <stdint.h>

/* Decodes from `at` for as long as the string is valid and ordinary, advances *target, and returns
 * where it stopped: between two characters, and perhaps at once. It may write up to as many bytes
 * as lie before `end`. */
const uint8_t *json_vector_decode_run(const uint8_t *at, const uint8_t *end, uint8_t **target);

#endif
