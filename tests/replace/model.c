#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const fwy_rule *longest_at(const fwy_rule *first, const fwy_rule *end, const char *text,
                                  size_t size)
{
    const fwy_rule *best = NULL;
    for (const fwy_rule *rule = first; rule < end; rule++)
        if (rule->pattern_size <= size && memcmp(text, rule->pattern, rule->pattern_size) == 0 &&
            (!best || rule->pattern_size > best->pattern_size))
            best = rule;
    return best;
}

static void run_pass(model_result *result, const fwy_rule *list, size_t first, size_t end,
                     uint64_t start)
{
    char *const text = result->text;
    const size_t size = result->size;
    FILE *const output = open_memstream(&result->text, &result->size);
    if (!output)
        abort();
    for (size_t at = 0; at < size;) {
        const fwy_rule *const rule =
            at >= start ? longest_at(list + first, list + end, text + at, size - at) : NULL;
        if (!rule) {
            fputc(text[at++], output);
            continue;
        }
        fwrite(rule->replacement, 1, rule->replacement_size, output);
        result->counts[rule - list]++;
        result->matches = (fwy_matches){result->matches.count + 1, at};
        at += rule->pattern_size;
    }
    fclose(output);
    free(text);
}

model_result model_replace(const fwy_rule *list, size_t count, bool is_simultaneous, uint64_t start,
                           const void *text, size_t size)
{
    model_result result = {
        malloc(size + 1), size, calloc(count + 1, sizeof *result.counts), {0, FWY_NO_OFFSET}};
    if (!result.text || !result.counts)
        abort();
    memcpy(result.text, text, size);
    const size_t per_pass = is_simultaneous ? count : 1;
    for (size_t first = 0; first < count; first += per_pass)
        run_pass(&result, list, first, first + per_pass, start);
    if (per_pass < count)
        result.matches.last = FWY_NO_OFFSET;
    return result;
}

void model_free(model_result *result)
{
    free(result->text);
    free(result->counts);
}
