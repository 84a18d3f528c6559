/* Swaps two words in a text, and says how often and on which backend.
 *
 *     example-replace cat dog 'the cat saw the dog'
 */
#include <fallway.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s WORD WORD TEXT\n", argv[0]);
        return 2;
    }
    const fwy_rule swap[] = {{argv[1], strlen(argv[1]), argv[2], strlen(argv[2])},
                             {argv[2], strlen(argv[2]), argv[1], strlen(argv[1])}};
    const fwy_rules_options at_once = {.struct_size = sizeof at_once, .simultaneous = true};
    const fwy_input text = fwy_from_memory(argv[3], strlen(argv[3]));
    fwy_matches matches;
    const fwy_replace_options counting = {.struct_size = sizeof counting, .matches = &matches};
    fwy_call call = {.struct_size = sizeof call};

    fwy_engine *engine = NULL;
    fwy_rules *rules = NULL;
    fwy_buffer *result = NULL;
    const void *swapped;
    const bool is_done = fwy_engine_open(NULL, &engine) == FWY_OK &&
                         fwy_rules_open_list(swap, 2, &at_once, &rules) == FWY_OK &&
                         fwy_buffer_open(&result) == FWY_OK &&
                         fwy_report_open(&call.report) == FWY_OK &&
                         fwy_replace(engine, rules, text, &counting, result, &call) == FWY_OK &&
                         fwy_buffer_view(result, &swapped, NULL) == FWY_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", fwy_error_message());
    else if (text.size > 0)
        printf("%.*s\n%" PRIu64 " swapped on %s\n", (int)fwy_buffer_size(result),
               (const char *)swapped, matches.count, fwy_report_backend(call.report));
    fwy_report_close(call.report);
    fwy_buffer_close(result);
    fwy_rules_close(rules);
    fwy_engine_close(engine);
    return !is_done;
}
