#ifndef FALLWAY_BASE_JSON_TEXT_H
#define FALLWAY_BASE_JSON_TEXT_H

#include <jansson.h>
#include <limits.h>

#include "support/util.h"

/* JSON holds UTF-8 only; a path or a driver's words may be anything. */
static inline json_t *json_text(const char *value)
{
    json_t *const valid = json_string(value);
    if (valid)
        return valid;
    char plain[PATH_MAX];
    COPY_TEXT(plain, value);
    for (char *c = plain; *c; c++)
        if (*c & 0x80)
            *c = '?';
    return json_string(plain);
}

#endif
