/* Reading UTF-8 a character at a time, as the tokenizers do: a byte that is not part of a
 * well-formed character counts as one character. */
#ifndef FALLWAY_SUPPORT_CHARACTERS_H
#define FALLWAY_SUPPORT_CHARACTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_MAX_SIZE 4
#define REPLACEMENT_CODE 0xfffd

/* What such a byte reads as. It follows the last code point. */
#define NOT_A_CHAR 0x110000

static inline bool utf8_continues(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Returns the character at *at, and moves past it. */
static inline uint32_t utf8_next(const uint8_t *text, size_t size, size_t *at)
{
    const uint8_t *const bytes = text + *at;
    const size_t left = size - (*at)++;
    const uint32_t lead = bytes[0];
    if (lead < 0x80)
        return lead;
    if (lead < 0xc2 || left < 2 || !utf8_continues(bytes[1]))
        return NOT_A_CHAR;
    uint32_t code = (lead & 0x1f) << 6 | (bytes[1] & 0x3f);
    if (lead < 0xe0) {
        *at += 1;
        return code;
    }
    if (left < 3 || !utf8_continues(bytes[2]))
        return NOT_A_CHAR;
    code = code << 6 | (bytes[2] & 0x3f);
    if (lead < 0xf0) {
        const bool is_valid = code >= 0x800 && (code < 0xd800 || code > 0xdfff);
        *at += is_valid ? 2 : 0;
        return is_valid ? code : NOT_A_CHAR;
    }
    if (left < 4 || !utf8_continues(bytes[3]))
        return NOT_A_CHAR;
    code = (code & 0xffff) << 6 | (bytes[3] & 0x3f);
    const bool is_valid = code >= 0x10000 && code < NOT_A_CHAR;
    *at += is_valid ? 3 : 0;
    return is_valid ? code : NOT_A_CHAR;
}

/* Returns the character that ends at *at, and moves back to its start. */
static inline uint32_t utf8_previous(const uint8_t *text, size_t *at)
{
    size_t start = *at - 1;
    while (start > 0 && *at - start < UTF8_MAX_SIZE && utf8_continues(text[start]))
        start--;
    size_t end = start;
    const uint32_t code = utf8_next(text, *at, &end);
    const bool is_whole = end == *at;
    *at = is_whole ? start : *at - 1;
    return is_whole ? code : NOT_A_CHAR;
}

#endif
