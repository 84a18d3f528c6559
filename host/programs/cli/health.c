#include "programs/cli/commands.h"

static option_values required;

static void print_outcomes(const fwy_report *report)
{
    const fwy_report_entry *entry;
    for (size_t i = 0; (entry = fwy_report_get(report, i)); i++) {
        const char *const operation = fwy_operation_name(entry->operation);
        const char *const outcome = fwy_outcome_name(entry->outcome);
        if (entry->outcome == FWY_OUTCOME_RAN)
            printf("%s: %s: ok in %s on %s\n", entry->backend, operation,
                   show_time(entry->seconds).text, entry->reason);
        else if (entry->outcome == FWY_OUTCOME_UNAVAILABLE ||
                 entry->outcome == FWY_OUTCOME_LOW_VRAM)
            printf("%s: %s: %s\n", entry->backend, outcome, entry->reason);
        else
            printf("%s: %s: %s: %s\n", entry->backend, operation, outcome, entry->reason);
    }
    fflush(stdout);
}

static fwy_status run(const cli *self)
{
    char names[OPTION_MAX_REPEATS * sizeof(((fwy_backend_info *)0)->name)] = "";
    for (size_t i = 0, used = 0; i < required.count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? "," : "",
                                 required.items[i]);
    const fwy_health_options options = {sizeof options, required.count > 0 ? names : NULL};
    const fwy_status status = fwy_engine_health(self->engine, &options, self->call);
    print_outcomes(self->call->report);
    return status;
}

const cli_command health_command = {
    .name = "health",
    .usage = "[--require A,B]",
    .summary = "run a real job on each backend, and fail if a required one cannot",
    .description =
        "Gives backends a job with a known answer for each operation. It exits with 3\n"
        "unless every backend that --require names, or that has required = on, gets them\n"
        "right. Without --require it tests all listed backends, and each operation must\n"
        "also have one that works.",
    .examples = "fallway health\n"
                "fallway health --require cuda",
    .options = (const option_spec[]){{"require", "A,B",
                                      "test these backends, which must work; may be repeated",
                                      .values = &required},
                                     {0}},
    .run = run,
};
