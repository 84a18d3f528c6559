/* The loaders' view of a fwy_reader: as many bytes as they ask for, in memory of their own. */
#include "io/file.h"

#include <stdlib.h>

#include "base/error.h"
#include "support/util.h"

/* Each piece is copied at once, so it should still be in the processor's cache. */
#define PIECE_SIZE (256 * KIB)

struct file_reader {
    fwy_reader *pieces;
    fwy_input rest; /* of the latest piece */
};

const char *file_display_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

fwy_status file_open_with(const char *path, uint64_t flags, file_reader **reader)
{
    const fwy_reader_options options = {sizeof options, flags, PIECE_SIZE};
    fwy_reader *pieces;
    *reader = NULL;
    TRY(fwy_reader_open(path, &options, &pieces));
    *reader = malloc(sizeof **reader);
    if (!*reader) {
        fwy_reader_close(pieces);
        return fail_no_memory();
    }
    **reader = (file_reader){pieces};
    return FWY_OK;
}

fwy_status file_read(file_reader *reader, size_t limit, bytes *contents)
{
    fwy_input *const rest = &reader->rest;
    for (size_t size = 1; size > 0 && limit > 0; limit -= size) {
        if (rest->size == 0)
            TRY(fwy_reader_next(reader->pieces, rest, NULL));
        size = min_u64(limit, rest->size);
        TRY(bytes_append(contents, rest->data, size));
        *rest = fwy_from_memory((const uint8_t *)rest->data + size, rest->size - size);
    }
    return FWY_OK;
}

void file_close(file_reader *reader)
{
    if (reader)
        fwy_reader_close(reader->pieces);
    free(reader);
}

fwy_status file_read_all_with(const char *path, uint64_t flags, size_t limit, bytes *contents)
{
    file_reader *reader;
    TRY(file_open_with(path, flags, &reader));
    const size_t start = contents->size;
    const fwy_status status = file_read(reader, limit + 1, contents);
    file_close(reader);
    if (status == FWY_OK && contents->size - start > limit)
        return fail(FWY_BAD_INPUT, "%s: larger than the limit of %zu bytes",
                    file_display_name(path), limit);
    return status;
}
