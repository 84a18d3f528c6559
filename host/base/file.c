#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "common/util.h"

#define READ_SIZE (4 * MIB)

struct file_reader {
    gzFile file;
    const char *name;
};

const char *file_display_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

fwy_status file_open(const char *path, file_reader **reader)
{
    *reader = NULL;
    const int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("%s", file_display_name(path));
    file_reader *const opened = malloc(sizeof *opened);
    gzFile file = opened ? gzdopen(fd, "rb") : NULL;
    if (!file) {
        close(fd);
        free(opened);
        return fail_no_memory();
    }
    gzbuffer(file, 64 * KIB);
    *opened = (file_reader){.file = file, .name = file_display_name(path)};
    *reader = opened;
    return FWY_OK;
}

static fwy_status read_status(const file_reader *reader)
{
    int error;
    gzerror(reader->file, &error);
    switch (error) {
    case Z_OK:
        return FWY_OK;
    case Z_ERRNO:
        return fail_errno("%s", reader->name);
    case Z_MEM_ERROR:
        return fail_no_memory();
    case Z_BUF_ERROR:
        return fail(FWY_BAD_INPUT, "%s: the gzip data is cut short", reader->name);
    default:
        return fail(FWY_BAD_INPUT, "%s: the gzip data is damaged", reader->name);
    }
}

fwy_status file_read(file_reader *reader, size_t limit, bytes *contents)
{
    while (limit > 0) {
        const size_t wanted = min_u64(limit, READ_SIZE);
        TRY(bytes_reserve(contents, wanted));
        const size_t got = gzfread(contents->data + contents->size, 1, wanted, reader->file);
        TRY(read_status(reader));
        contents->size += got;
        if (got < wanted)
            break;
        limit -= got;
    }
    return FWY_OK;
}

void file_close(file_reader *reader)
{
    if (reader)
        gzclose(reader->file);
    free(reader);
}

fwy_status file_read_all(const char *path, size_t limit, bytes *contents)
{
    file_reader *reader;
    TRY(file_open(path, &reader));
    const size_t start = contents->size;
    const fwy_status status = file_read(reader, limit + 1, contents);
    file_close(reader);
    if (status == FWY_OK && contents->size - start > limit)
        return fail(FWY_BAD_INPUT, "%s: larger than the limit of %zu bytes",
                    file_display_name(path), limit);
    return status;
}
