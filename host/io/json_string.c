#include "io/json_string.h"

#include <string.h>

#define UNIT_ESCAPE_SIZE 6 /* \uXXXX */
#define FIRST_HIGH_SURROGATE 0xd800
#define FIRST_LOW_SURROGATE 0xdc00
#define SURROGATE_BITS 10
#define FIRST_PAIRED_CODE 0x10000

static const char letters[] = {'"', '\\', '/', 'b', 'f', 'n', 'r', 't'};
static const char meanings[] = {'"', '\\', '/', '\b', '\f', '\n', '\r', '\t'};

static uint32_t read_unit(const uint8_t *text, size_t size)
{
    if (size < UNIT_ESCAPE_SIZE || text[0] != '\\' || text[1] != 'u')
        return JSON_NO_CHARACTER;
    uint32_t unit = 0;
    bool is_sound = true;
    for (const uint8_t *digit = text + 2; digit < text + UNIT_ESCAPE_SIZE; digit++) {
        is_sound &= ((uint8_t)(*digit - '0') < 10) | ((uint8_t)((*digit | 0x20) - 'a') < 6);
        unit = unit * 16 + *digit % 16 + 9 * (*digit / 64); /* with no branch on a letter */
    }
    return is_sound ? unit : JSON_NO_CHARACTER;
}

uint32_t json_escape_read(const uint8_t *text, size_t size, size_t *at)
{
    if (size - *at >= 2 && text[*at + 1] != 'u') {
        const char *const letter = memchr(letters, text[*at + 1], sizeof letters);
        *at += 2;
        return letter ? (uint32_t)meanings[letter - letters] : JSON_NO_CHARACTER;
    }
    const uint32_t unit = read_unit(text + *at, size - *at);
    if (unit == JSON_NO_CHARACTER)
        return unit;
    *at += UNIT_ESCAPE_SIZE;
    const uint32_t high = unit - FIRST_HIGH_SURROGATE;
    if (high >> SURROGATE_BITS != 0)
        return unit;
    const uint32_t low = read_unit(text + *at, size - *at) - FIRST_LOW_SURROGATE;
    if (low >> SURROGATE_BITS != 0)
        return unit;
    *at += UNIT_ESCAPE_SIZE;
    return FIRST_PAIRED_CODE + (high << SURROGATE_BITS | low);
}

static size_t write_unit(uint32_t unit, uint8_t *out)
{
    out[0] = '\\';
    out[1] = 'u';
    for (size_t i = UNIT_ESCAPE_SIZE; i-- > 2; unit /= 16)
        out[i] = "0123456789abcdef"[unit % 16];
    return UNIT_ESCAPE_SIZE;
}

size_t json_escape_write(uint32_t code, uint8_t *out)
{
    const char *const meaning = code < 0x80 ? memchr(meanings, (int)code, sizeof meanings) : NULL;
    if (meaning) {
        out[0] = '\\';
        out[1] = letters[meaning - meanings];
        return 2;
    }
    if (code < FIRST_PAIRED_CODE)
        return write_unit(code, out);
    code -= FIRST_PAIRED_CODE;
    out += write_unit(FIRST_HIGH_SURROGATE + (code >> SURROGATE_BITS), out);
    return UNIT_ESCAPE_SIZE + write_unit(FIRST_LOW_SURROGATE + code % (1U << SURROGATE_BITS), out);
}
