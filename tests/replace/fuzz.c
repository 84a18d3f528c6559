/* The input is a byte of options, a rule file, a form feed, and a text. */
#include <stdlib.h>
#include <string.h>

#include "programs/conformance/alone.h"
#include "support/fuzz.h"

#define MOST_OUTPUT 100000

static fwy_status rewrite(fwy_engine *engine, const fwy_rules *rules, fwy_input text, char *memory,
                          size_t *size)
{
    fwy_buffer *output;
    if (fwy_buffer_open_memory(memory, MOST_OUTPUT, &output) != FWY_OK)
        abort();
    const fwy_status status = fwy_replace(engine, rules, text, NULL, output, NULL);
    *size = fwy_buffer_size(output);
    fwy_buffer_close(output);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fwy_engine *engines[2];
    static char outputs[2][MOST_OUTPUT];
    if (!engines[0] && (engine_open_alone("reference", NULL, NULL, &engines[0]) != FWY_OK ||
                        engine_open_alone("cpu-avx2", NULL, NULL, &engines[1]) != FWY_OK))
        abort();
    if (size-- == 0)
        return 0;
    const uint8_t choice = *data++;
    const uint8_t *const mark = memchr(data, '\f', size);
    const size_t rules_size = mark ? (size_t)(mark - data) : size;
    const fwy_rules_options options = {sizeof options, .simultaneous = choice & 1,
                                       .flags = choice & (FWY_RULES_WORD | FWY_RULES_IGNORE_CASE |
                                                          FWY_RULES_LINE_START | FWY_RULES_HEADER),
                                       .format = choice >> 6};
    fwy_rules *rules;
    if (fwy_rules_open_memory(data, rules_size, &options, &rules) != FWY_OK)
        return 0;
    const fwy_input text = fwy_from_memory(data + rules_size, size - rules_size);
    size_t sizes[2];
    if (rewrite(engines[0], rules, text, outputs[0], &sizes[0]) !=
            rewrite(engines[1], rules, text, outputs[1], &sizes[1]) ||
        sizes[0] != sizes[1] || memcmp(outputs[0], outputs[1], sizes[0]) != 0)
        abort();
    fwy_rules_close(rules);
    return 0;
}
