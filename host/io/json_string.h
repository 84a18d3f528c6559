/* The inside of a JSON string, a character at a time. */
#ifndef FALLWAY_IO_JSON_STRING_H
#define FALLWAY_IO_JSON_STRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JSON_NO_CHARACTER UINT32_MAX
#define JSON_LONGEST_ESCAPE 12 /* a pair of \uXXXX */

/* Reads the escape at *at, and moves past it. It gives a lone surrogate as it is, and
 * JSON_NO_CHARACTER for a malformed escape. */
uint32_t json_escape_read(const uint8_t *text, size_t size, size_t *at);

/* Writes the shortest escape of a character, and returns its size. */
size_t json_escape_write(uint32_t code, uint8_t *out);

static inline bool json_needs_escape(uint32_t code)
{
    return code < ' ' || code == '"' || code == '\\';
}

#endif
