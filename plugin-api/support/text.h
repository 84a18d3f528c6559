/* Comparing text that is given by its size, with no NUL after it. */
#ifndef FALLWAY_SUPPORT_TEXT_H
#define FALLWAY_SUPPORT_TEXT_H

#include <stdbool.h>
#include <string.h>

static inline bool text_starts_with(const void *text, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_equals(const void *text, size_t size, const char *string)
{
    return size == strlen(string) && text_starts_with(text, size, string);
}

/* The size of the UTF-8 byte-order mark that the text starts with, or 0 if it has none. */
static inline size_t text_bom_size(const void *text, size_t size)
{
    static const char mark[] = "\xef\xbb\xbf";
    return text_starts_with(text, size, mark) ? strlen(mark) : 0;
}

#endif
