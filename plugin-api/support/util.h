/* Small arithmetic that the host, the plugins and the tests all use. */
#ifndef FALLWAY_SUPPORT_UTIL_H
#define FALLWAY_SUPPORT_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return divide_up(value, unit) * unit;
}

/* Little-endian fields at any alignment. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Fallway needs a little-endian machine");

#define DEFINE_FIELD_ACCESS(bits)                                        \
    static inline uint##bits##_t load_u##bits(const void *source)        \
    {                                                                    \
        uint##bits##_t value;                                            \
        memcpy(&value, source, sizeof value);                            \
        return value;                                                    \
    }                                                                    \
    static inline void store_u##bits(void *target, uint##bits##_t value) \
    {                                                                    \
        memcpy(target, &value, sizeof value);                            \
    }

DEFINE_FIELD_ACCESS(16)
DEFINE_FIELD_ACCESS(32)
DEFINE_FIELD_ACCESS(64)

/* Copies as much of `text` as fits into a char array. */
#define COPY_TEXT(array, text) copy_text(array, sizeof(array), text)

static inline void copy_text(char *target, size_t size, const char *text)
{
    const size_t length = strnlen(text, size - 1);
    memmove(target, text, length);
    target[length] = '\0';
}

#endif
