#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "support/support.h"

#define MAX_COLUMNS 32
#define READ_SIZE (64 * KIB)

char *test_write_file(const char *name, const void *data, size_t size)
{
    char *const path = test_scratch_path(name);
    FILE *const file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

char *test_read_file(const char *path, size_t *size)
{
    const char *const suffix = strrchr(path, '.');
    gzFile packed = suffix && strcmp(suffix, ".gz") == 0 ? gzopen(path, "rbe") : NULL;
    FILE *const plain = packed ? NULL : fopen(path, "re");
    if (!packed && !plain)
        fail_msg("cannot open %s", path);

    char *contents;
    size_t length;
    FILE *const collected = open_memstream(&contents, &length);
    assert_non_null(collected);
    char piece[READ_SIZE];
    for (size_t got; (got = packed ? gzfread(piece, 1, sizeof piece, packed)
                                   : fread(piece, 1, sizeof piece, plain));)
        assert_int_equal(fwrite(piece, 1, got, collected), got);
    assert_int_equal(packed ? gzclose(packed) : fclose(plain), 0);
    assert_int_equal(fclose(collected), 0);
    if (size)
        *size = length;
    return contents;
}

struct manifest {
    char *folder;
    char *text;
    char *rest;
    size_t column_count;
    char *columns[MAX_COLUMNS];
    char *fields[MAX_COLUMNS];
    char **paths;
    size_t path_count;
};

/* Returns the number of fields: 0 after the last line. */
static size_t split_line(manifest *self, char **fields)
{
    char *line = NULL;
    while (self->rest && (!line || !*line))
        line = strsep(&self->rest, "\r\n");
    size_t count = 0;
    while (line && (*line || count > 0) && count < MAX_COLUMNS)
        fields[count++] = strsep(&line, "\t");
    return count;
}

manifest *manifest_open(const char *folder)
{
    char *const path = test_case_path("%s/manifest.tsv", folder);
    manifest *const self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->folder = test_case_path("%s", folder);
    self->text = self->rest = test_read_file(path, NULL);
    self->column_count = split_line(self, self->columns);
    free(path);
    return self;
}

bool manifest_next(manifest *self)
{
    const size_t count = split_line(self, self->fields);
    if (count > 0)
        assert_int_equal(count, self->column_count);
    return count > 0;
}

const char *manifest_field(const manifest *self, const char *column)
{
    for (size_t i = 0; i < self->column_count; i++)
        if (strcmp(self->columns[i], column) == 0)
            return self->fields[i];
    fail_msg("%s/manifest.tsv has no column %s", self->folder, column);
    return "";
}

const char *manifest_path(manifest *self, const char *column)
{
    char **const paths = reallocarray(self->paths, self->path_count + 1, sizeof *paths);
    assert_non_null(paths);
    self->paths = paths;
    char **const path = &paths[self->path_count++];
    assert_true(asprintf(path, "%s/%s", self->folder, manifest_field(self, column)) > 0);
    return *path;
}

void manifest_close(manifest *self)
{
    for (size_t i = 0; i < self->path_count; i++)
        free(self->paths[i]);
    free(self->paths);
    free(self->text);
    free(self->folder);
    free(self);
}
