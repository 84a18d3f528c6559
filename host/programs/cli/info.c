#include "programs/cli/commands.h"
#include "support/util.h"

#define LABEL_WIDTH 14

static bool as_json;
static bool for_prometheus;

static void print_field(FILE *file, const char *label, const char *value)
{
    if (*value)
        fprintf(file, "  %-*s%s\n", LABEL_WIDTH - 2, label, value);
}

static void print_backend(FILE *file, const fwy_backend_info *info)
{
    fprintf(file, "\n%s: %s%s\n", info->name,
            info->available ? "available" : fwy_backend_state_name(info->state),
            info->required ? " (required)" : "");
    print_field(file, "reason", info->reason);
    print_field(file, "to fix", info->remedy);
    print_field(file, "device", info->device);
    print_field(file, "vendor", info->vendor);
    print_field(file, "API", info->api);
    print_field(file, "driver", info->driver_version);
    print_field(file, "features", info->cpu_features);
    if (info->total_memory) {
        char memory[64];
        snprintf(memory, sizeof memory, "%.1f GiB, %.1f GiB free", (double)info->total_memory / GIB,
                 (double)info->free_memory / GIB);
        print_field(file, "memory", memory);
    }
    if (*info->abilities) {
        fprintf(file, "%-*s", LABEL_WIDTH, "  abilities");
        print_folded(file, info->abilities, LABEL_WIDTH);
    }
    if (info->available)
        print_field(file, "runs", info->isolated ? "in a worker process" : "in the application");
    print_field(file, "plugin", info->plugin_file);
}

static fwy_status print_engine(fwy_engine *engine, FILE *file)
{
    const char *const config = fwy_engine_config_file(engine);
    fprintf(file, "fallway %s\n", fwy_version());
    print_field(file, "settings", config ? config : "built-in defaults (no ini file)");
    const char *folder;
    for (size_t i = 0; (folder = fwy_engine_plugin_folder(engine, i)); i++)
        print_field(file, i == 0 ? "plugins in" : "", folder);
    for (size_t i = 0; i < fwy_engine_backend_count(engine); i++) {
        fwy_backend_info info = {.struct_size = sizeof info};
        CLI_TRY(fwy_engine_backend_info(engine, i, true, &info));
        print_backend(file, &info);
    }
    return FWY_OK;
}

static fwy_status print_status(fwy_engine *engine, cli_output *output)
{
    if (as_json)
        return fwy_engine_status_json(engine, true, output->sink);
    if (for_prometheus)
        return fwy_engine_status_prometheus(engine, true, output->sink);
    return print_engine(engine, output->file);
}

static fwy_status run(const cli *self)
{
    if (as_json && for_prometheus)
        return cli_fail(FWY_BAD_ARGUMENT, "give --json or --prometheus, not both");
    cli_output output;
    CLI_TRY(cli_output_open(self->output_path, &output));
    return cli_output_close(&output, print_status(self->engine, &output));
}

const cli_command info_command = {
    .name = "info",
    .usage = "[--json | --prometheus]",
    .summary = "show each backend's device, or why it cannot run",
    .description = "Starts every listed backend, in priority order, and says what it found.",
    .examples = "fallway info\n"
                "fallway info --json --backend cuda",
    .options =
        (const option_spec[]){{"json", NULL, "print a JSON object", .flag = &as_json},
                              {"prometheus", NULL, "print metrics in Prometheus's text format",
                               .flag = &for_prometheus},
                              {0}},
    .has_output = true,
    .run = run,
};
