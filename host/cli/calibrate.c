#include "cli/commands.h"

#define ROW_FORMAT "%-11s %-10s %10s %10s %14s %14s %14s\n"
#define FIELD_SIZE 32

typedef struct field {
    char text[FIELD_SIZE];
} field;

static field show_time(double seconds)
{
    field shown;
    snprintf(shown.text, sizeof shown.text, seconds < 1e-3 ? "%.1f us" : "%.1f ms",
             seconds * (seconds < 1e-3 ? 1e6 : 1e3));
    return shown;
}

static field show_amount(double amount, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    field shown = {"-"};
    size_t power = 0;
    for (; amount >= 999.5 && power + 1 < sizeof prefixes / sizeof *prefixes; power++)
        amount /= 1000;
    if (amount > 0)
        snprintf(shown.text, sizeof shown.text, "%.3g %s%s", amount, prefixes[power], unit);
    return shown;
}

static fwy_status print_backend(fwy_engine *engine, size_t index)
{
    fwy_backend_info info = {.struct_size = sizeof info};
    CLI_TRY(fwy_engine_backend_info(engine, index, false, &info));
    if (info.reason[0]) {
        printf("%-11s %s: %s\n", info.name, fwy_backend_state_name(info.state), info.reason);
        return FWY_OK;
    }
    for (fwy_operation operation = 0; fwy_operation_name(operation); operation++) {
        fwy_cost cost = {.struct_size = sizeof cost};
        CLI_TRY(fwy_engine_cost(engine, index, operation, &cost));
        const bool counts_cells = operation == FWY_OPERATION_ALIGN;
        const char *const unit = counts_cells ? "cells" : "B";
        if (cost.throughput > 0)
            printf(ROW_FORMAT, info.name, fwy_operation_name(operation),
                   show_time(cost.start_seconds).text, show_time(cost.call_seconds).text,
                   show_amount(cost.throughput, counts_cells ? "cells/s" : "B/s").text,
                   show_amount((double)cost.overtakes_warm, unit).text,
                   show_amount((double)cost.overtakes_cold, unit).text);
    }
    return FWY_OK;
}

static fwy_status calibrate(const cli *self)
{
    CLI_TRY(fwy_engine_calibrate(self->engine, self->call));
    printf(ROW_FORMAT, "backend", "operation", "start-up", "a call", "throughput", "overtakes CPU",
           "if cold");
    for (size_t i = 0; i < fwy_engine_backend_count(self->engine); i++)
        CLI_TRY(print_backend(self->engine, i));
    return FWY_OK;
}

const cli_command calibrate_command = {
    .name = "calibrate",
    .summary = "measure and tune every backend, for policy = fastest",
    .description =
        "Times each operation on each backend, from host memory to host memory, in under\n"
        "30 seconds, and keeps the figures in the cache. The last two columns give the\n"
        "size from which a backend beats the best one that runs on the CPU: once it is\n"
        "running, and if it has to be started first.",
    .examples = "fallway calibrate\n"
                "fallway calibrate --backend cuda,cpu-avx2 --threads 8",
    .run = calibrate,
};
