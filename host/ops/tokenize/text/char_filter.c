#include "ops/tokenize/text/char_filter.h"

#include <string.h>

#include "support/util.h"

/* Beyond this distance, it pays to see whether memchr can do a search. */
#define NEAR 64
#define MOST_SOUGHT 3

void char_filter_add(char_filter *self, uint32_t code)
{
    uint8_t text[UTF8_MAX_SIZE];
    utf8_write(code, text);
    self->first_bytes[text[0]] = true;
    if (code < FILTERED_CODES)
        self->codes[code / 64] |= UINT64_C(1) << code % 64;
}

void char_filter_add_text(char_filter *self, const uint8_t *text, size_t size)
{
    for (size_t at = 0; at < size;)
        char_filter_add(self, utf8_next(text, size, &at));
}

void char_filter_add_bad_bytes(char_filter *self)
{
    memset(self->first_bytes + ASCII_CHARS, true, sizeof self->first_bytes - ASCII_CHARS);
    self->stops_at_bad_bytes = true;
}

static size_t look_up_each_byte(const uint8_t *marked, const uint8_t *text, size_t size, size_t at)
{
    for (; size - at >= sizeof(uint64_t); at += sizeof(uint64_t)) {
        const uint8_t *const next = text + at;
        if (marked[next[0]] | marked[next[1]] | marked[next[2]] | marked[next[3]] |
            marked[next[4]] | marked[next[5]] | marked[next[6]] | marked[next[7]])
            break;
    }
    while (at < size && !marked[text[at]])
        at++;
    return at;
}

/* Lists the marked bytes and returns their number, which stops at one more than MOST_SOUGHT. */
static size_t list_marked(const uint8_t *marked, uint8_t sought[MOST_SOUGHT + 1])
{
    size_t count = 0;
    for (const uint8_t *next = marked;
         count <= MOST_SOUGHT &&
         (next = memchr(next, true, UINT8_MAX + 1 - (size_t)(next - marked)));
         next++)
        sought[count++] = (uint8_t)(next - marked);
    return count;
}

size_t find_marked_byte(const uint8_t marked[UINT8_MAX + 1], const uint8_t *text, size_t size,
                        size_t at)
{
    size_t end = at + min_u64(size - at, NEAR);
    at = look_up_each_byte(marked, text, end, at);
    if (at < end || at == size)
        return at;
    uint8_t sought[MOST_SOUGHT + 1];
    const size_t count = list_marked(marked, sought);
    if (count > MOST_SOUGHT)
        return look_up_each_byte(marked, text, size, at);
    /* The stretches double, so that a byte that is absent costs no more than twice the distance. */
    for (size_t stretch = NEAR; at == end && at < size; stretch *= 2) {
        const size_t start = at;
        at = end = start + min_u64(size - start, stretch);
        for (size_t i = 0; i < count; i++) {
            const uint8_t *const found = memchr(text + start, sought[i], at - start);
            at = found ? (size_t)(found - text) : at;
        }
    }
    return at;
}

size_t char_filter_find(const char_filter *self, const uint8_t *text, size_t size, size_t at)
{
    while ((at = find_marked_byte(self->first_bytes, text, size, at)) < size) {
        do {
            const size_t start = at;
            if (char_filter_has(self, utf8_next(text, size, &at)))
                return start;
        } while (at < size && self->first_bytes[text[at]]);
    }
    return size;
}
