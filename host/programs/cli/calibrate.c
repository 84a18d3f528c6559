#include "programs/cli/commands.h"

#define ROW_FORMAT "%-11s %-10s %10s %10s %14s %14s %14s\n"

static shown show_crossing(fwy_operation operation, uint64_t work)
{
    return work ? cli_show_work(operation, work) : (shown){"-"};
}

static fwy_status print_backend(fwy_engine *engine, size_t index, FILE *file)
{
    fwy_backend_info info = {.struct_size = sizeof info};
    CLI_TRY(fwy_engine_backend_info(engine, index, false, &info));
    if (info.reason[0]) {
        fprintf(file, "%-11s %s: %s\n", info.name, fwy_backend_state_name(info.state), info.reason);
        return FWY_OK;
    }
    for (fwy_operation operation = 0; fwy_operation_name(operation); operation++) {
        fwy_backend_cost cost = {.struct_size = sizeof cost};
        CLI_TRY(fwy_engine_backend_cost(engine, index, operation, &cost));
        if (cost.throughput > 0)
            fprintf(file, ROW_FORMAT, info.name, fwy_operation_name(operation),
                    show_time(cost.start_seconds).text, show_time(cost.call_seconds).text,
                    cli_show_rate(operation, cost.throughput).text,
                    show_crossing(operation, cost.overtakes_warm).text,
                    show_crossing(operation, cost.overtakes_cold).text);
    }
    return FWY_OK;
}

static fwy_status print_figures(fwy_engine *engine, FILE *file)
{
    fprintf(file, ROW_FORMAT, "backend", "operation", "start-up", "a call", "throughput",
            "overtakes CPU", "if cold");
    for (size_t i = 0; i < fwy_engine_backend_count(engine); i++)
        CLI_TRY(print_backend(engine, i, file));
    return FWY_OK;
}

static fwy_status run(const cli *self)
{
    if (!fwy_cache_folder(self->engine))
        return cli_fail(FWY_BAD_CONFIG, "cannot save the figures with no cache: set cache_dir");
    CLI_TRY(fwy_engine_calibrate(self->engine, self->call));
    cli_output output;
    CLI_TRY(cli_output_open(self->output_path, &output));
    return cli_output_close(&output, print_figures(self->engine, output.file));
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
    .has_output = true,
    .run = run,
};
