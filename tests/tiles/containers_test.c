/* Finding tiles in containers, sound and damaged: whole, as streams, and by random access. */
#include <libdeflate.h>
#include <stdlib.h>

#include "tiles/sample.h"

#define LITERAL(text) text, sizeof(text) - 1
#define END_MARKER_SIZE 28
#define CGPU_FOOTER_SIZE 24
#define CGPU_FOOTER_CRC_AT 12
#define TWO_TILES 70000

#define FOR_EACH_CONTAINER(name) \
    for (fwy_container name = FWY_CONTAINER_BGZF; (name) <= FWY_CONTAINER_CGPU; (name)++)

static file packed;
static file streamed;

static fwy_status decode_in_chunks(size_t chunk_size)
{
    fwy_stream *stream;
    assert_ok(fwy_decompress_stream_open(engine, NULL, &stream));
    return feed(stream, from_file(&packed), chunk_size, &streamed);
}

static fwy_status decode_range(uint64_t offset, uint64_t length)
{
    fwy_archive *archive;
    fwy_status status = fwy_archive_open_memory(packed.data, packed.size, NULL, &archive);
    if (status == FWY_OK)
        status = fwy_decompress_range(engine, archive, offset, length, NULL, output, NULL);
    fwy_archive_close(archive);
    return status;
}

static void expect_text(size_t size)
{
    assert_ok(fwy_decompress(engine, from_file(&packed), NULL, output, NULL));
    assert_buffer_equal(output, text, size);
    assert_ok(decode_in_chunks(1));
    assert_int_equal(streamed.size, size);
    assert_memory_equal(streamed.data, text, size);
    assert_ok(decode_range(0, UINT64_MAX));
    assert_buffer_equal(output, text, size);
}

static void expect_refusal(const char *message)
{
    assert_fails(fwy_decompress(engine, from_file(&packed), NULL, output, NULL), FWY_BAD_INPUT,
                 message);
    assert_int_equal(fwy_buffer_size(output), 0);
    assert_fails(decode_in_chunks(97), FWY_BAD_INPUT, message);
}

static fwy_tile find_tile(size_t index)
{
    fwy_archive *archive;
    fwy_tile tile;
    assert_ok(fwy_archive_open_memory(packed.data, packed.size, NULL, &archive));
    assert_ok(fwy_archive_tile(archive, index, &tile, NULL));
    fwy_archive_close(archive);
    return tile;
}

static void prepend(const void *data, size_t size)
{
    memmove(packed.data + size, packed.data, packed.size);
    memcpy(packed.data, data, size);
    packed.size += size;
}

/* ---- Any container -------------------------------------------------------------------------- */

static void every_truncation_is_an_error(void **state)
{
    (void)state;
    FOR_EACH_CONTAINER(container)
    {
        compress_text(container, 700, &packed);
        const size_t whole = packed.size;
        for (packed.size = 1; packed.size < whole; packed.size++) {
            expect_refusal("truncated");
            assert_fails(decode_range(0, 1), FWY_BAD_INPUT, "truncated");
        }
        file_append(&packed, LITERAL("and so on, and so on"));
        expect_refusal("it was appended");
    }
}

static void other_formats_are_named(void **state)
{
    (void)state;
    packed.size = 0;
    expect_refusal("the input is empty");
    file_append(&packed, LITERAL("Chapter 1"));
    expect_refusal("unknown format");
    packed.size = 0;
    file_append(&packed, LITERAL("PK\3\4"));
    expect_refusal("compressed with zip");
}

static void ranges_are_exact(void **state)
{
    (void)state;
    static const uint64_t places[] = {0,     1,     65279,  65280,         65281,
                                      65535, 65536, 131072, TEXT_SIZE - 1, TEXT_SIZE};
    FOR_EACH_CONTAINER(container)
    {
        compress_text(container, TEXT_SIZE, &packed);
        for (size_t first = 0; first < COUNT_OF(places); first++) {
            for (size_t last = first; last < COUNT_OF(places); last++) {
                assert_ok(decode_range(places[first], places[last] - places[first]));
                assert_buffer_equal(output, text + places[first], places[last] - places[first]);
            }
        }
        assert_ok(decode_range(TEXT_SIZE - 5, UINT64_MAX));
        assert_buffer_equal(output, text + TEXT_SIZE - 5, 5);
        assert_fails(decode_range(TEXT_SIZE + 1, 0), FWY_BAD_INPUT, "past the end");
    }
}

static void a_range_decodes_only_its_tiles(void **state)
{
    (void)state;
    FOR_EACH_CONTAINER(container)
    {
        compress_text(container, TEXT_SIZE, &packed);
        memset(packed.data + find_tile(0).offset, 0xff, 200);
        memset(packed.data + find_tile(3).offset, 0xff, 200);
        assert_ok(decode_range(65536, 130000));
        assert_buffer_equal(output, text + 65536, 130000);
        assert_fails(decode_range(65536, 140000), FWY_BAD_INPUT, "tile 3 at byte");
        assert_int_equal(fwy_buffer_size(output), 0);

        /* Of two faults the first is reported, even if the second is found sooner. */
        packed.size--;
        expect_refusal("tile 0 at byte");
    }
}

static void a_range_needs_room(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_CGPU, TWO_TILES, &packed);
    uint8_t memory[10];
    fwy_buffer *small;
    fwy_archive *archive;
    assert_ok(fwy_buffer_open_memory(memory, sizeof memory, &small));
    assert_ok(fwy_archive_open_memory(packed.data, packed.size, NULL, &archive));
    assert_ok(fwy_decompress_range(engine, archive, 65530, sizeof memory, NULL, small, NULL));
    assert_memory_equal(memory, text + 65530, sizeof memory);
    assert_status(
        fwy_decompress_range(engine, archive, 65530, sizeof memory + 1, NULL, small, NULL),
        FWY_OUTPUT_FULL);
    const fwy_decompress_options limited = {sizeof limited, .max_size = 1};
    assert_status(fwy_decompress_range(engine, archive, 0, 2, &limited, small, NULL),
                  FWY_BAD_ARGUMENT);
    fwy_archive_close(archive);
    fwy_buffer_close(small);
}

/* ---- BGZF ----------------------------------------------------------------------------------- */

/* Appends a member whose "BC" subfield has others round it, some of them made to look like it. */
static void append_member(const uint8_t *plain, size_t size)
{
    static const char header[] = "\x1f\x8b\x08\x04\1\2\3\4\2\3\x20\0"
                                 "XY\6\0BC\2\0\0\0"
                                 "BC\1\0?"
                                 "BC\2\0??"
                                 "ZZ\7\0content";
    uint8_t *const member = packed.data + packed.size;
    file_append(&packed, LITERAL(header));
    struct libdeflate_compressor *const deflater = libdeflate_alloc_compressor(1);
    packed.size +=
        libdeflate_deflate_compress(deflater, plain, size, packed.data + packed.size, 64 * KIB);
    libdeflate_free_compressor(deflater);
    const uint32_t trailer[] = {libdeflate_crc32(0, plain, size), (uint32_t)size};
    file_append(&packed, trailer, sizeof trailer);
    store_u16(memmem(member, sizeof header, LITERAL("??")),
              (uint16_t)(packed.data + packed.size - member - 1));
}

static void bgzf_with_other_subfields_and_empty_members(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_BGZF, 1000, &packed);
    append_member(text + 1000, 0);
    append_member(text + 1000, 65536);
    append_member(text + 66536, 1);
    append_member(text, 0);
    expect_text(66537);
    assert_ok(decode_range(1000, 1));
    assert_buffer_equal(output, text + 1000, 1);
}

static void bgzf_with_zeros_between_and_after_members(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_BGZF, 1000, &packed);
    file_append(&packed, LITERAL("\0\0\0"));
    append_member(text + 1000, 10);
    file_append(&packed, LITERAL("\0"));
    append_member(text, 0);
    file_append(&packed, LITERAL("\0\0"));
    expect_text(1010);
    assert_ok(decode_range(995, 15));
    assert_buffer_equal(output, text + 995, 15);
    assert_int_equal(find_tile(1).size, 2);
    assert_int_equal(find_tile(2).plain_size, 10);
}

static void note_warning(void *noted, fwy_log_level level, const char *message)
{
    *(unsigned *)noted += level == FWY_LOG_WARN && strstr(message, "end-of-file marker");
}

static void bgzf_without_its_end_marker_is_read_only_on_request(void **state)
{
    (void)state;
    unsigned warnings = 0;
    const fwy_engine_options options = {sizeof options, "", test_backend(), .log = note_warning,
                                        .log_context = &warnings};
    fwy_engine *watched;
    assert_ok(fwy_engine_open(&options, &watched));
    compress_text(FWY_CONTAINER_BGZF, 1000, &packed);
    const fwy_decompress_options lenient = {sizeof lenient,
                                            .flags = FWY_DECOMPRESS_ALLOW_NO_END_MARKER};
    assert_ok(fwy_decompress(watched, from_file(&packed), &lenient, output, NULL));
    assert_int_equal(warnings, 0);

    packed.size -= END_MARKER_SIZE;
    assert_ok(fwy_decompress(watched, from_file(&packed), &lenient, output, NULL));
    assert_buffer_equal(output, text, 1000);
    assert_int_equal(warnings, 1);
    expect_refusal("end-of-file marker");

    fwy_archive *archive;
    fwy_tile tile;
    assert_ok(fwy_archive_open_memory(packed.data, packed.size, NULL, &archive));
    assert_fails(fwy_archive_tile(archive, 0, &tile, NULL), FWY_BAD_INPUT, "end-of-file marker");
    fwy_archive_close(archive);
    fwy_engine_close(watched);
}

/* A 32-bit field of a container of two tiles, what it is changed to, and the message. */
typedef struct lie {
    ptrdiff_t offset; /* if negative, from the end */
    uint32_t value;
    const char *message;
} lie;

static void expect_lies_caught(fwy_container container, const lie *lies, size_t count)
{
    for (const lie *each = lies; each < lies + count; each++) {
        compress_text(container, TWO_TILES, &packed);
        store_u32(packed.data + (each->offset < 0 ? packed.size : 0) + each->offset, each->value);
        expect_refusal(each->message);
    }
}

static void bgzf_lies(void **state)
{
    (void)state;
    static const lie lies[] = {
        {16, 5, "tile 0 at byte 0: its stated size of 6 is less than its header"},
        {-36, 1, "its CRC-32 checksum is wrong"},
        {-32, 4719, "more than its stated size"},
        {-32, 4721, "less than its stated size"},
        {-32, UINT32_MAX, "past BGZF's limit"},
        {-28, 1, "what follows the BGZF data"},
        {-4, 65536, "its 2 bytes cannot hold a plain size of 65536"},
        {-8, 1, "its CRC-32 checksum is wrong"},
    };
    expect_lies_caught(FWY_CONTAINER_BGZF, lies, COUNT_OF(lies));
}

static fwy_status read_with_index(const uint64_t *index, size_t size, uint64_t offset)
{
    char *const path = test_write_file("text.gz", packed.data, packed.size);
    free(test_write_file("text.gz.gzi", index, size));
    fwy_archive *archive;
    fwy_status status = fwy_archive_open(path, NULL, &archive);
    if (status == FWY_OK)
        status = fwy_decompress_range(engine, archive, offset, 100, NULL, output, NULL);
    fwy_archive_close(archive);
    free(path);
    return status;
}

static void a_gzi_spares_the_scan_but_is_not_trusted(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_BGZF, TEXT_SIZE, &packed);
    const uint64_t second = find_tile(1).offset - find_tile(0).offset;
    const uint64_t fourth = find_tile(3).offset - find_tile(0).offset;
    uint64_t index[] = {2, second, 65280, fourth, 3 * 65280};

    /* No scan could get past this. */
    store_u16(packed.data + 16, 5);
    for (uint64_t offset = 65280; offset < TEXT_SIZE; offset += 50000) {
        assert_ok(read_with_index(index, sizeof index, offset));
        assert_buffer_equal(output, text + offset, 100);
    }
    assert_fails(read_with_index(index, sizeof index - 8, 70000), FWY_BAD_INPUT,
                 "text.gz.gzi: its size does not match");
    index[2]++;
    assert_fails(read_with_index(index, sizeof index, 70000), FWY_BAD_INPUT, "but the index says");
    index[3]++;
    assert_fails(read_with_index(index, sizeof index, 70000), FWY_BAD_INPUT, "no BGZF member");
    index[3] = 1;
    assert_fails(read_with_index(index, sizeof index, 70000), FWY_BAD_INPUT, "is not after");
    index[3] = UINT64_MAX;
    assert_fails(read_with_index(index, sizeof index, 70000), FWY_BAD_INPUT, "truncated");
}

static fwy_status describe_with_index(const uint64_t *index, size_t size, fwy_tile *first)
{
    char *const path = test_write_file("other.gzi", index, size);
    const fwy_archive_options options = {sizeof options, path};
    fwy_archive *archive;
    assert_ok(fwy_archive_open_memory(packed.data, packed.size, &options, &archive));
    const fwy_status status = fwy_archive_tile(archive, 0, first, NULL);
    fwy_archive_close(archive);
    free(path);
    return status;
}

static void a_tile_is_held_to_its_place_in_the_gzi(void **state)
{
    (void)state;
    packed.size = 0;
    append_member(text, 0);
    append_member(text, 1000);
    const uint64_t second = packed.size;
    append_member(text + 1000, 500);
    const uint64_t third = packed.size;
    append_member(text + 1500, 200);
    append_member(text, 0);

    /* An index may leave out empty members. */
    fwy_tile tile;
    assert_ok(describe_with_index((uint64_t[]){1, second, 1000}, 24, &tile));
    assert_ok(fwy_decompress_tiles(engine, FWY_TILE_FORMAT_DEFLATE, from_file(&packed), &tile, 1,
                                   NULL, output, NULL));
    assert_buffer_equal(output, text, 1000);
    assert_fails(describe_with_index((uint64_t[]){1, second, 999}, 24, &tile), FWY_BAD_INPUT,
                 "ends at plain byte 1000, but the index says 999");
    assert_fails(describe_with_index((uint64_t[]){1, third, 1500}, 24, &tile), FWY_BAD_INPUT,
                 "ends at plain byte 1000, but the index says 1500");
}

/* ---- GDeflate ------------------------------------------------------------------------------- */

static void gdeflate_lies(void **state)
{
    (void)state;
    static const lie lies[] = {
        {0, 0xfffffb04, "truncated"},
        {4, 4464 << 2 | 2, "unknown GDeflate header"},
        {4, 65537 << 2 | 1, "impossible size of 65537"},
        {4, 4463 << 2 | 1, "more than its stated size"},
        {4, 1, "less than its stated size"},
        {8, UINT32_MAX, "past the limit"},
        {12, 0, "tile 0 at byte 16: its 0 bytes cannot hold a plain size of 65536"},
        {12, 1000, "tile 0 at byte 16: its data is truncated"},
    };
    expect_lies_caught(FWY_CONTAINER_GDEFLATE, lies, COUNT_OF(lies));
}

static void gdeflate_from_microsofts_demo(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_GDEFLATE, TWO_TILES, &packed);
    prepend(&(uint64_t){TWO_TILES}, sizeof(uint64_t));
    prepend(LITERAL("GDEFLATE"));
    expect_text(TWO_TILES);
    packed.data[8]++;
    expect_refusal("plain size of 70000, and its wrapper one of 70001");
}

/* ---- CGPU ----------------------------------------------------------------------------------- */

static void cgpu_lies(void **state)
{
    (void)state;
    static const lie lies[] = {
        {4, 1, "CGPU version 1"},
        {24, 70001, "plain size of 70001, but the tiles hold 70000"},
        {28, 1 << 20, "but the tiles hold 70000"},
        {32, 1, "tile count of 1, but no index"},
        {32, 3, "tile 2 at byte"},
        {36, 1, "impossible tile count"},
        {128, 3, "tile 0 at byte 128: unknown header"},
        {132, UINT32_MAX, "tile 0 at byte 128: its compressed size of 4294967295 is past"},
        {132, 128, "its 128 bytes cannot hold a plain size of 65536"},
        {136, UINT32_MAX, "tile 0 at byte 128: its plain size of 4294967295 is past"},
        {140, 1, "tile 0 at byte 160: its CRC-32 checksum is wrong"},
        {140, 0, "tile 0: its header and its index entry"},
        {-32, 1, "tile 1: its header and its index entry"},
        {-48, 128, "tile 1: its header and its index entry"},
        {-24, 0, "footer"},
        {-12, 0, "footer"},
        {-4, 0, "footer"},
    };
    expect_lies_caught(FWY_CONTAINER_CGPU, lies, COUNT_OF(lies));
}

/* The footer vouches for the second, so the first lies within the span of the last tile. */
static void cgpu_with_its_index_twice(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_CGPU, TWO_TILES, &packed);
    uint8_t footer[CGPU_FOOTER_SIZE];
    packed.size -= sizeof footer;
    memcpy(footer, packed.data + packed.size, sizeof footer);
    const uint64_t index_offset = load_u64(footer);
    store_u32(footer, (uint32_t)packed.size);
    store_u32(footer + CGPU_FOOTER_CRC_AT, libdeflate_crc32(0, footer, CGPU_FOOTER_CRC_AT));
    file_append(&packed, packed.data + index_offset, packed.size - index_offset);
    file_append(&packed, footer, sizeof footer);

    expect_refusal("footer");
    assert_ok(decode_range(0, 10));
    assert_buffer_equal(output, text, 10);
    assert_fails(decode_range(0, TWO_TILES), FWY_BAD_INPUT, "the last tile ends at byte");
}

static void crush_wrapper(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_CGPU, TWO_TILES, &packed);
    prepend(LITERAL("\5\0\7\3abc"));
    prepend(&(uint32_t){libdeflate_crc32(0, packed.data, packed.size)}, sizeof(uint32_t));
    prepend(LITERAL("\3\0\0\0"));
    prepend(&(uint64_t){TWO_TILES}, sizeof(uint64_t));
    prepend(LITERAL("CR\1\3"));
    expect_text(TWO_TILES);

    packed.data[24]++;
    expect_refusal("the .crush header's CRC-32 checksum");
    packed.data[4]++;
    expect_refusal("its wrapper one of 70001");
    packed.data[12] = 4;
    expect_refusal("unknown header");
    packed.data[3] = 0;
    expect_refusal("from plugin 0, so it has no tiles");
}

int main(int argc, char **argv)
{
    sample_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_truncation_is_an_error),
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(ranges_are_exact),
        cmocka_unit_test(a_range_decodes_only_its_tiles),
        cmocka_unit_test(a_range_needs_room),
        cmocka_unit_test(bgzf_with_other_subfields_and_empty_members),
        cmocka_unit_test(bgzf_with_zeros_between_and_after_members),
        cmocka_unit_test(bgzf_without_its_end_marker_is_read_only_on_request),
        cmocka_unit_test(bgzf_lies),
        cmocka_unit_test(a_gzi_spares_the_scan_but_is_not_trusted),
        cmocka_unit_test(a_tile_is_held_to_its_place_in_the_gzi),
        cmocka_unit_test(gdeflate_lies),
        cmocka_unit_test(gdeflate_from_microsofts_demo),
        cmocka_unit_test(cgpu_lies),
        cmocka_unit_test(cgpu_with_its_index_twice),
        cmocka_unit_test(crush_wrapper),
    };
    return sample_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
