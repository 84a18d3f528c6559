/* What the applications of each release share. It uses only the names of 1.0. */
#ifndef FALLWAY_TESTS_V1_APPLICATION_H
#define FALLWAY_TESTS_V1_APPLICATION_H

#include <fallway.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT(literal) literal, sizeof(literal) - 1
#define FROM(literal) fwy_from_memory(TEXT(literal))

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == FWY_OK)

/* What stored/ was made from: this line, over and over. */
#define LINE "Every backend gives the same answer.\n"
#define PLAIN_SIZE (5000 * strlen(LINE))

static fwy_engine *engine;
static fwy_buffer *output;
static fwy_call call = {sizeof call};

static inline void expect(bool holds, const char *text, int line)
{
    if (!holds)
        errx(EXIT_FAILURE, "line %d: %s (%s)", line, text, fwy_error_message());
}

static inline const void *view(fwy_buffer *buffer)
{
    const void *data;
    OK(fwy_buffer_view(buffer, &data, &call));
    return data;
}

static inline bool holds(fwy_buffer *buffer, const void *data, size_t size)
{
    return fwy_buffer_size(buffer) == size && memcmp(view(buffer), data, size) == 0;
}

#endif
