/* Prints part of a BGZF, GDeflate or CGPU file, decoding only the tiles that hold it. */
#include <fallway.h>
#include <stdio.h>
#include <stdlib.h>

static bool print(void *stream, const void *data, size_t size)
{
    return fwrite(data, 1, size, stream) == size;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s FILE OFFSET LENGTH\n", argv[0]);
        return 2;
    }
    fwy_engine *engine = NULL;
    fwy_archive *archive = NULL;
    fwy_buffer *output = NULL;
    const bool is_done =
        fwy_engine_open(NULL, &engine) == FWY_OK &&
        fwy_archive_open(argv[1], NULL, &archive) == FWY_OK &&
        fwy_buffer_open_sink(print, stdout, &output) == FWY_OK &&
        fwy_decompress_range(engine, archive, strtoull(argv[2], NULL, 10),
                             strtoull(argv[3], NULL, 10), NULL, output, NULL) == FWY_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", fwy_error_message());
    fwy_buffer_close(output);
    fwy_archive_close(archive);
    fwy_engine_close(engine);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
