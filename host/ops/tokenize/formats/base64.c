#include "ops/tokenize/formats/base64.h"

#include <string.h>

bool decode_base64(const char *text, size_t size, uint8_t *result, size_t room, size_t *written)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (size % 4 != 0)
        return false;
    for (int padding = 0; padding < 2 && size > 0 && text[size - 1] == '='; padding++)
        size--;
    uint32_t bits = 0;
    uint32_t bit_count = 0;
    *written = 0;
    for (size_t at = 0; at < size && *written < room; at++) {
        const char *const digit = memchr(alphabet, text[at], sizeof alphabet - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            result[(*written)++] = (uint8_t)(bits >> bit_count);
        }
    }
    return true;
}
