/* --metrics: the counters of one command, for a collector that reads files. They hold none of the
 * inputs' data, so unlike other outputs the file is not made as private as those. */
#include "programs/cli/frame.h"

fwy_status metrics_open(const cli *self, const char *path, fwy_output **output)
{
    if (!self->engine)
        return cli_fail(FWY_BAD_ARGUMENT, "this command has no counters for --metrics");
    CLI_TRY(fwy_output_open(path, NULL, output));
    if (fwy_output_is_staged(*output) && cli_would_overwrite(self, path)) {
        fwy_output_close(*output);
        *output = NULL;
        return cli_fail(FWY_BAD_ARGUMENT, "--metrics would overwrite %s", path);
    }
    return FWY_OK;
}

fwy_status metrics_write(fwy_engine *engine, fwy_output *output)
{
    fflush(stdout);
    SCOPED_HANDLE(fwy_buffer) sink = NULL;
    CLI_TRY(fwy_output_open_sink(output, &sink));
    CLI_TRY(fwy_engine_status_prometheus(engine, false, sink));
    return fwy_output_commit(&output, 1);
}
