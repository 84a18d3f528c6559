#include "programs/cli/gzip_index.h"

#include <sys/stat.h>

fwy_status cli_decompress_with_index(const cli *self, const char *path, const char *index_path,
                                     fwy_buffer *output)
{
    struct stat about;
    if (!index_path &&
        (cli_is_standard(path) || (stat(path, &about) == 0 && !S_ISREG(about.st_mode))))
        return cli_fail(FWY_BAD_ARGUMENT, "--index of a pipe needs --index-file FILE");
    char beside[PATH_MAX + sizeof ".fwi"];
    snprintf(beside, sizeof beside, "%s.fwi", path);

    cli_output index;
    CLI_TRY(cli_output_open_side(self, "the index", index_path ? index_path : beside, &index));
    SCOPED_HANDLE(fwy_stream) stream = NULL;
    fwy_status status = fwy_gzip_index_stream_open(self->engine, NULL, index.sink, &stream);
    if (status == FWY_OK)
        status = cli_feed(self, CLI_INPUT_RAW, path, stream, output);
    return cli_output_close(&index, status);
}
