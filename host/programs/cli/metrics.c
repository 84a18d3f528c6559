/* --metrics: the counters of one command, for a collector that reads files. They hold none of the
 * inputs' data, so unlike other outputs the file is not made as private as those. */
#include "programs/cli/frame.h"

#define METRICS_START "# HELP fallway_"

/* Commands read and write files that no operand names: vocabularies, settings, the contents of
 * folders. Replacing nothing but earlier metrics spares them all. */
static fwy_status check_replaceable(const cli *self, const char *path, const fwy_output *output)
{
    if (fwy_output_is_staged(output) &&
        (cli_would_overwrite(self, path) || cli_holds_other_data(path, METRICS_START)))
        return cli_fail(FWY_BAD_ARGUMENT, "--metrics would overwrite %s", path);
    return FWY_OK;
}

fwy_status metrics_open(const cli *self, const char *path, fwy_output **output)
{
    CLI_TRY(fwy_output_open(path, NULL, output));
    const fwy_status status = check_replaceable(self, path, *output);
    if (status != FWY_OK) {
        fwy_output_close(*output);
        *output = NULL;
    }
    return status;
}

static fwy_status fill_and_commit(fwy_engine *engine, fwy_output *output)
{
    SCOPED_HANDLE(fwy_buffer) sink = NULL;
    CLI_TRY(fwy_output_open_sink(output, &sink));
    if (engine)
        CLI_TRY(fwy_engine_status_prometheus(engine, false, sink));
    return fwy_output_commit(&output, 1);
}

fwy_status metrics_write(const cli *self, const char *path, fwy_output *output)
{
    fflush(stdout);
    /* The subcommand may have put a result of its own there. */
    CLI_TRY(check_replaceable(self, path, output));
    const fwy_status status = fill_and_commit(self->engine, output);
    if (status != FWY_OK)
        cli_warn("%s", fwy_error_message());
    return status;
}
