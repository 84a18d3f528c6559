/* Ranges of plain gzip, with an index that is sound, stale or damaged, and with none. */
#include <libdeflate.h>
#include <stdlib.h>
#include <zlib.h>

#include "gzip/streams.h"
#include "ops/tiles/gzip_index.h"
#include "support/support.h"
#include "support/util.h"

#define SPACING (64 * KIB)
#define PART_SIZE (100 * KIB)

static fwy_engine *engine;
static fwy_engine *reference;
static fwy_buffer *output;
static bytes plain, packed, index_bytes;

static fwy_status make_index(fwy_engine *maker, size_t chunk_size)
{
    const fwy_gzip_index_options options = {sizeof options, SPACING};
    fwy_buffer *index;
    fwy_stream *stream;
    assert_ok(fwy_buffer_open(&index));
    assert_ok(fwy_gzip_index_stream_open(maker, &options, index, &stream));
    size_t made = 0;
    fwy_status status = FWY_OK;
    for (size_t at = 0; at < packed.size && status == FWY_OK; at += chunk_size) {
        const fwy_input chunk =
            fwy_from_memory(packed.data + at, min_u64(chunk_size, packed.size - at));
        status = fwy_stream_write(stream, chunk, output, NULL);
        assert_buffer_equal(output, plain.data + made, fwy_buffer_size(output));
        made += fwy_buffer_size(output);
    }
    if (status == FWY_OK && (status = fwy_stream_finish(stream, output, NULL)) == FWY_OK)
        assert_buffer_equal(output, plain.data + made, plain.size - made);

    const void *data;
    assert_ok(fwy_buffer_view(index, &data, NULL));
    index_bytes.size = 0;
    assert_ok(bytes_append(&index_bytes, data, fwy_buffer_size(index)));
    fwy_stream_close(stream);
    fwy_buffer_close(index);
    return status;
}

/* Members of each kind of block, with padding, so that points fall in each. */
static int make_file(void **state)
{
    (void)state;
    static const packing kinds[] = {{.level = 6},
                                    {.level = 0},
                                    {.level = 1, .strategy = Z_FIXED},
                                    {.level = 1, .member_size = 5000}};
    plain.size = packed.size = 0;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        SCOPED(bytes_free) bytes part = {0};
        make_plain(&part, PLAIN_TEXT, PART_SIZE, kind);
        pack_with_zlib(&packed, &part, kinds[kind]);
        assert_ok(bytes_append(&packed, "\0\0\0", 3));
        assert_ok(bytes_append(&plain, part.data, part.size));
    }
    assert_ok(make_index(engine, packed.size));
    return 0;
}

/* With the index, unless that is empty. */
static fwy_status open_archive(fwy_archive **archive)
{
    char *const path = test_write_file("index", index_bytes.data, index_bytes.size);
    const fwy_archive_options options = {sizeof options, index_bytes.size > 0 ? path : NULL};
    const fwy_status status = fwy_archive_open_memory(packed.data, packed.size, &options, archive);
    free(path);
    return status;
}

/* Whatever is read must be right. */
static fwy_status read_range(fwy_engine *reader, uint64_t offset, uint64_t length)
{
    fwy_archive *archive;
    fwy_status status = open_archive(&archive);
    if (status == FWY_OK)
        status = fwy_decompress_range(reader, archive, offset, length, NULL, output, NULL);
    fwy_archive_close(archive);
    if (status == FWY_OK)
        assert_buffer_equal(output, plain.data + offset, min_u64(length, plain.size - offset));
    return status;
}

static gzip_index_header *header(void)
{
    return (gzip_index_header *)index_bytes.data;
}

static gzip_index_point *points(void)
{
    return (gzip_index_point *)(header() + 1);
}

static void every_point_can_be_read_from(void **state)
{
    (void)state;
    assert_in_range(header()->span_count, plain.size / SPACING, 2 * plain.size / SPACING);
    for (size_t span = 1; span <= header()->span_count; span++) {
        assert_in_range(points()[span].plain_offset - points()[span - 1].plain_offset, 0, SPACING);
        assert_ok(read_range(engine, points()[span].plain_offset, 3000));
        assert_ok(read_range(reference, points()[span].plain_offset - 1, 2));
    }
    assert_ok(read_range(engine, 0, UINT64_MAX));
    assert_fails(read_range(engine, plain.size + 1, 1), FWY_BAD_INPUT, "past the end");

    fwy_archive *archive;
    assert_ok(open_archive(&archive));
    assert_int_equal(fwy_archive_container(archive), FWY_CONTAINER_GZIP);
    assert_int_equal(fwy_archive_plain_size(archive), plain.size);
    assert_int_equal(fwy_archive_tile_count(archive), 0);
    fwy_archive_close(archive);
}

static void an_index_can_be_made_from_small_chunks_elsewhere(void **state)
{
    (void)state;
    assert_ok(make_index(reference, 333));
    assert_ok(read_range(engine, 70001, 250000));
}

static void a_range_needs_no_index_but_then_its_checksum(void **state)
{
    (void)state;
    index_bytes.size = 0;
    assert_ok(read_range(engine, PART_SIZE + 5, 10));
    assert_ok(read_range(engine, plain.size, 1));
    assert_fails(read_range(engine, plain.size + 1, 0), FWY_BAD_INPUT, "past the end");

    uint8_t *const stored = memmem(packed.data, packed.size, plain.data + 2 * PART_SIZE - 99, 99);
    assert_non_null(stored);
    *stored ^= 1;
    assert_fails(read_range(engine, PART_SIZE + 5, 10), FWY_BAD_INPUT, "CRC-32");
    assert_fails(make_index(engine, packed.size), FWY_BAD_INPUT, "CRC-32");
    assert_int_equal(index_bytes.size, 0);
}

static void a_stale_index_is_noticed(void **state)
{
    (void)state;
    /* The file's size, its end, and the first and last bytes of a span that is read. */
    packed.size--;
    assert_fails(read_range(engine, 0, 1), FWY_BAD_INPUT, "the index is stale");
    packed.size++;
    packed.data[packed.size - 9] ^= 1;
    assert_fails(read_range(engine, 0, 1), FWY_BAD_INPUT, "the index is stale");
    packed.data[packed.size - 9] ^= 1;
    for (size_t span = 1; span < header()->span_count; span++) {
        const uint64_t edges[] = {points()[span].bit, points()[span + 1].bit - 1};
        for (size_t edge = 0; edge < COUNT_OF(edges); edge++) {
            packed.data[edges[edge] / 8] ^= 1 << edges[edge] % 8;
            assert_fails(read_range(engine, points()[span].plain_offset, 1), FWY_BAD_INPUT,
                         "the index is stale");
            packed.data[edges[edge] / 8] ^= 1 << edges[edge] % 8;
        }
    }
    packed.data[points()[2].bit / 8 + 100] ^= 1;
    assert_ok(read_range(engine, points()[3].plain_offset, 1000));
}

static void a_damaged_index_is_refused(void **state)
{
    (void)state;
    const size_t table_end =
        (size_t)((uint8_t *)&points()[header()->span_count + 1] - index_bytes.data);
    for (size_t at = 0; at < table_end; at += 3) {
        index_bytes.data[at] ^= 1 << at % 8;
        assert_fails(read_range(engine, 0, 1), FWY_BAD_INPUT, "index");
        index_bytes.data[at] ^= 1 << at % 8;
    }
    index_bytes.data[table_end + points()[1].state_offset + 500] ^= 1;
    assert_fails(read_range(engine, points()[1].plain_offset, 1), FWY_BAD_INPUT, "is damaged");
    index_bytes.size--;
    assert_fails(read_range(engine, 0, 1), FWY_BAD_INPUT, "truncated");
    header()->version++;
    assert_fails(read_range(engine, 0, 1), FWY_BAD_INPUT, "version 2, which needs a newer");
}

/* Its CRCs are right, but it promises more than the file holds. */
static void an_index_that_lies_gives_no_short_range(void **state)
{
    (void)state;
    const size_t count = header()->span_count;
    points()[count].plain_offset += 5;
    header()->table_crc = libdeflate_crc32(0, points(), (count + 1) * sizeof *points());
    assert_fails(read_range(engine, plain.size - 1, 6), FWY_BAD_INPUT, "the index is stale");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(SETTINGS("fallway.threads=3"));
    reference = test_engine_on("reference", NULL);
    assert_ok(fwy_buffer_open(&output));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_point_can_be_read_from, make_file),
        cmocka_unit_test_setup(an_index_can_be_made_from_small_chunks_elsewhere, make_file),
        cmocka_unit_test_setup(a_range_needs_no_index_but_then_its_checksum, make_file),
        cmocka_unit_test_setup(a_stale_index_is_noticed, make_file),
        cmocka_unit_test_setup(a_damaged_index_is_refused, make_file),
        cmocka_unit_test_setup(an_index_that_lies_gives_no_short_range, make_file),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bytes_free(&plain);
    bytes_free(&packed);
    bytes_free(&index_bytes);
    fwy_buffer_close(output);
    fwy_engine_close(reference);
    fwy_engine_close(engine);
    return test_finish(failures);
}
