/* Skips quickly over the characters that a normaliser leaves alone, which are nearly all. A filter
 * may stop at more characters than it was asked to: it stops at all of those above U+FFFF. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_CHAR_FILTER_H
#define FALLWAY_OPS_TOKENIZE_TEXT_CHAR_FILTER_H

#include "ops/tokenize/text/unicode.h"

#define FILTERED_CODES 0x10000

/* Zeroed, it stops at nothing. */
typedef struct char_filter {
    uint8_t first_bytes[UINT8_MAX + 1];
    uint64_t codes[FILTERED_CODES / 64];
    bool stops_at_bad_bytes;
} char_filter;

void char_filter_add(char_filter *self, uint32_t code);
void char_filter_add_text(char_filter *self, const uint8_t *text, size_t size);
void char_filter_add_bad_bytes(char_filter *self);

static inline bool char_filter_has(const char_filter *self, uint32_t code)
{
    if (code >= FILTERED_CODES)
        return code != NOT_A_CHAR || self->stops_at_bad_bytes;
    return self->codes[code / 64] >> code % 64 & 1;
}

/* The first place from `at` on whose byte is marked in `marked`, or `size`. */
size_t find_marked_byte(const uint8_t marked[UINT8_MAX + 1], const uint8_t *text, size_t size,
                        size_t at);

/* The start of the first character from `at` on at which it stops, or `size`. */
size_t char_filter_find(const char_filter *self, const uint8_t *text, size_t size, size_t at);

#endif
