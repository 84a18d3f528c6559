/* Needs the library, a plugin and the worker to be found, after a change of directory. */
#include <fallway.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    const char *const settings[] = {"reference.isolation=process", NULL};
    const fwy_engine_options options = {sizeof options, "", "reference", settings, NULL, NULL};
    const fwy_rule rule = {"Shakespeare", 11, "Bard", 4};
    char result[16] = "";
    fwy_engine *engine = NULL;
    fwy_rules *rules = NULL;
    fwy_buffer *output = NULL;
    const bool failed =
        chdir("/") || fwy_engine_open(&options, &engine) ||
        fwy_rules_open_list(&rule, 1, NULL, &rules) ||
        fwy_buffer_open_memory(result, sizeof result, &output) ||
        fwy_replace(engine, rules, fwy_from_memory("the Shakespeare", 15), NULL, output, NULL);
    if (failed)
        fprintf(stderr, "%s\n", fwy_error_message());
    else
        printf("%.*s\n", (int)fwy_buffer_size(output), result);
    fwy_buffer_close(output);
    fwy_rules_close(rules);
    fwy_engine_close(engine);
    return failed;
}
