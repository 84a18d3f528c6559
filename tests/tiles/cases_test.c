/* Every row of the outside cases: whole, as a stream, and in ranges. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tiles/sample.h"

static fwy_status decode_bare_tile(const manifest *row, fwy_input packed)
{
    const char *const format = manifest_field(row, "format");
    fwy_tile tile = {.size = (uint32_t)packed.size,
                     .plain_size = (uint32_t)strtoul(manifest_field(row, "plain_bytes"), NULL, 10)};
    fwy_tile_format kind = FWY_TILE_FORMAT_GDEFLATE;
    if (strcmp(format, "crush-v1-tile") == 0) {
        const char *const count = strrchr(manifest_field(row, "file"), '-') + strlen("-n");
        kind = FWY_TILE_FORMAT_CRUSH_V1;
        tile.sub_streams = (uint16_t)strtoul(count, NULL, 10);
    } else if (strcmp(format, "crush-v2-tile") == 0) {
        kind = FWY_TILE_FORMAT_CRUSH_V2;
    }
    return fwy_decompress_tiles(engine, kind, packed, &tile, 1, NULL, output, NULL);
}

static void check_other_ways(const char *path, fwy_input packed,
                             const fwy_decompress_options *options, const file *plain)
{
    static file streamed;
    fwy_stream *stream;
    assert_ok(fwy_decompress_stream_open(engine, options, &stream));
    assert_ok(feed(stream, packed, packed.size / 3 + 1, &streamed));
    assert_int_equal(streamed.size, plain->size);
    assert_memory_equal(streamed.data, plain->data, plain->size);

    fwy_archive *archive;
    assert_ok(fwy_archive_open(path, NULL, &archive));
    assert_int_equal(fwy_archive_plain_size(archive), plain->size);
    assert_ok(fwy_decompress_range(engine, archive, plain->size / 2, plain->size / 3, options,
                                   output, NULL));
    assert_buffer_equal(output, plain->data + plain->size / 2, plain->size / 3);
    fwy_archive_close(archive);
}

static void decode_through_index(const char *index_path)
{
    char *const path = strndup(index_path, strlen(index_path) - strlen(".gzi"));
    const fwy_archive_options options = {sizeof options, .index_file = index_path};
    fwy_archive *archive;
    assert_ok(fwy_archive_open(path, &options, &archive));
    assert_ok(fwy_decompress_range(engine, archive, 0, UINT64_MAX, NULL, output, NULL));
    fwy_archive_close(archive);
    free(path);
}

static void decode_row(manifest *row, file *plain)
{
    const char *const path = manifest_path(row, "file");
    const char *const format = manifest_field(row, "format");
    const bool is_index = strcmp(format, "gzi") == 0;
    const bool is_bare = strstr(format, "-tile") != NULL;
    size_t size;
    char *const data = test_read_file(path, &size);
    const fwy_input packed = fwy_from_memory(data, size);
    fwy_decompress_options options = {sizeof options};
    if (strstr(manifest_field(row, "written_by"), "--no-strict")) {
        assert_fails(fwy_decompress(engine, packed, NULL, output, NULL), FWY_BAD_INPUT,
                     "truncated");
        options.flags = FWY_DECOMPRESS_ALLOW_NO_END_MARKER;
    }
    if (is_index)
        decode_through_index(path);
    else if (is_bare)
        assert_ok(decode_bare_tile(row, packed));
    else
        assert_ok(fwy_decompress(engine, packed, &options, output, NULL));

    fwy_buffer *const sink = file_sink(plain);
    assert_ok(fwy_buffer_assign(sink, fwy_from_buffer(output), NULL));
    fwy_buffer_close(sink);
    if (!is_index && !is_bare)
        check_other_ways(path, packed, &options, plain);
    free(data);
}

static void check_sums(char *list)
{
    char *const command[] = {"sha256sum", "--check", "--quiet", "--strict", list, NULL};
    pid_t child;
    int status;
    assert_int_equal(posix_spawnp(&child, command[0], NULL, NULL, command, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void every_row_has_its_hash(void **state)
{
    (void)state;
    static file plain;
    manifest *const rows = manifest_open("tiles");
    char *const list = test_scratch_path("sums");
    FILE *const sums = fopen(list, "we");
    assert_non_null(sums);
    while (manifest_next(rows)) {
        decode_row(rows, &plain);
        char *const path = test_write_file(manifest_field(rows, "file"), plain.data, plain.size);
        fprintf(sums, "%s  %s\n", manifest_field(rows, "plain_sha256"), path);
        free(path);
    }
    assert_int_equal(fclose(sums), 0);
    check_sums(list);
    free(list);
    manifest_close(rows);
}

int main(int argc, char **argv)
{
    sample_start(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_row_has_its_hash)};
    return sample_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
