#include "io/file.h"

#include "base/error.h"
#include "io/reader.h"
#include "support/util.h"

/* Each piece is copied at once, so it should still be in the processor's cache. */
#define PIECE_SIZE (256 * KIB)

const char *file_display_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

fwy_status file_open(const char *path, uint64_t flags, fwy_reader **reader)
{
    const fwy_reader_options options = {sizeof options, flags, PIECE_SIZE};
    *reader = NULL;
    REQUIRE(path);
    return reader_open(path, (fwy_input){0}, &options, NULL, reader);
}

fwy_status file_append_piece(fwy_reader *reader, bytes *contents)
{
    fwy_input piece;
    TRY(fwy_reader_next(reader, &piece, NULL));
    return bytes_append(contents, piece.data, piece.size);
}

fwy_status file_read_all(const char *path, uint64_t flags, size_t limit, bytes *contents)
{
    SCOPED_HANDLE(fwy_reader) reader = NULL;
    TRY(file_open(path, flags, &reader));
    for (size_t before = contents->size; before <= limit; before = contents->size) {
        TRY(file_append_piece(reader, contents));
        if (contents->size == before)
            return FWY_OK;
    }
    return fail(FWY_BAD_INPUT, "%s: larger than the limit of %zu bytes", file_display_name(path),
                limit);
}
