#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_BASE64_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_BASE64_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns false if the text is not padded base64. It stops once it has written `room` bytes. */
bool decode_base64(const char *text, size_t size, uint8_t *result, size_t room, size_t *written);

#endif
