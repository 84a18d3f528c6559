/* The public reader is that of io/, with the decoders that run on backends. */
#include "io/reader.h"
#include "ops/tiles/decoders.h"

fwy_status fwy_reader_open(const char *path, const fwy_reader_options *options, fwy_reader **reader)
{
    REQUIRE(reader);
    *reader = NULL;
    REQUIRE(path);
    return reader_open(path, (fwy_input){0}, options, &tiles_decoders, reader);
}

fwy_status fwy_reader_open_memory(const void *data, size_t size, const fwy_reader_options *options,
                                  fwy_reader **reader)
{
    REQUIRE(reader);
    *reader = NULL;
    REQUIRE(data || size == 0);
    return reader_open(NULL, fwy_from_memory(data ? data : "", size), options, &tiles_decoders,
                       reader);
}
