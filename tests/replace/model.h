/* The meaning of replace, spelt out with no thought for speed. */
#ifndef FALLWAY_TESTS_REPLACE_MODEL_H
#define FALLWAY_TESTS_REPLACE_MODEL_H

#include <fallway.h>

#define RULE(pattern, replacement)                                         \
    {                                                                      \
        pattern, sizeof(pattern) - 1, replacement, sizeof(replacement) - 1 \
    }

typedef struct model_result {
    char *text;
    size_t size;
    uint64_t *counts;
    fwy_matches matches;
} model_result;

/* Aborts if memory runs out. */
model_result model_replace(const fwy_rule *list, size_t count, bool is_simultaneous, uint64_t start,
                           const void *text, size_t size);
void model_free(model_result *result);

#endif
