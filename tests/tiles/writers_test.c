/* What the writers make is read back by the reference, and BGZF by zlib too. */
#include <stdlib.h>

#include "tiles/sample.h"

static file packed;
static file again;

static void write_text(fwy_engine *writer, size_t size, const fwy_compress_options *options,
                       file *result)
{
    fwy_buffer *const sink = file_sink(result);
    assert_ok(fwy_compress(writer, fwy_from_memory(text, size), options, sink, NULL));
    fwy_buffer_close(sink);
}

static void expect_round_trip(fwy_container container, size_t size)
{
    assert_ok(fwy_decompress(engine, from_file(&packed), NULL, output, NULL));
    assert_buffer_equal(output, text, size);
    if (container != FWY_CONTAINER_BGZF)
        return;
    char *const path = test_write_file("text.gz", packed.data, packed.size);
    size_t zlib_size;
    char *const by_zlib = test_read_file(path, &zlib_size);
    assert_buffer_equal(output, by_zlib, zlib_size);
    free(by_zlib);
    free(path);
}

static void every_size_and_level_comes_back(fwy_container container)
{
    static const size_t sizes[] = {0, 1, 127, 128, 129, 65279, 65280, 65281, 65535, 65536, 131073};
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        compress_text(container, sizes[index], &packed);
        expect_round_trip(container, sizes[index]);
    }
    static const int levels[] = {FWY_COMPRESS_STORE, 1, 6, FWY_COMPRESS_BEST};
    size_t before = SIZE_MAX;
    for (size_t index = 0; index < COUNT_OF(levels); index++) {
        const fwy_compress_options options = {sizeof options, container, levels[index]};
        write_text(engine, TEXT_SIZE, &options, &packed);
        expect_round_trip(container, TEXT_SIZE);
        assert_true(packed.size < before);
        assert_true((packed.size > TEXT_SIZE) == (levels[index] == FWY_COMPRESS_STORE));
        before = packed.size;
    }
}

static void expect_same_file(void)
{
    assert_int_equal(again.size, packed.size);
    assert_memory_equal(again.data, packed.data, packed.size);
}

static void threads_and_chunks_change_nothing(fwy_container container)
{
    const size_t size = 4 * 65536;
    fwy_compress_options options = {sizeof options, container};
    fwy_engine *const one = test_engine(SETTINGS("fallway.threads=1"));
    fwy_engine *const many = test_engine(SETTINGS("fallway.threads=5"));
    write_text(one, size, &options, &packed);
    write_text(many, size, &options, &again);
    expect_same_file();

    static const size_t chunk_sizes[] = {1000, 65280, 65536, 200000};
    for (size_t index = 0; index < COUNT_OF(chunk_sizes); index++) {
        fwy_stream *stream;
        options.plain_size = index % 2 ? size : 0;
        assert_ok(fwy_compress_stream_open(many, &options, &stream));
        assert_ok(feed(stream, fwy_from_memory(text, size), chunk_sizes[index], &again));
        expect_same_file();
    }
    fwy_engine_close(one);
    fwy_engine_close(many);
}

static void a_buffer_is_compressed_in_place(fwy_container container)
{
    const fwy_compress_options options = {sizeof options, container};
    assert_ok(fwy_buffer_assign(output, fwy_from_memory(text, TEXT_SIZE), NULL));
    assert_ok(fwy_compress(engine, fwy_from_buffer(output), &options, output, NULL));
    assert_true(fwy_buffer_size(output) < TEXT_SIZE);
    assert_ok(fwy_decompress(engine, fwy_from_buffer(output), NULL, output, NULL));

    const void *view;
    assert_ok(fwy_buffer_view(output, &view, NULL));
    assert_ok(fwy_compress(engine, fwy_from_memory(view, TEXT_SIZE), &options, output, NULL));
    assert_ok(fwy_decompress(engine, fwy_from_buffer(output), NULL, output, NULL));
    assert_buffer_equal(output, text, TEXT_SIZE);
    assert_status(fwy_decompress(engine, fwy_from_buffer(output), NULL, output, NULL),
                  FWY_BAD_INPUT);
    assert_buffer_equal(output, text, TEXT_SIZE);
}

static void each_container(void **state)
{
    (void)state;
    for (fwy_container container = 0; container <= FWY_CONTAINER_CGPU; container++) {
        every_size_and_level_comes_back(container);
        threads_and_chunks_change_nothing(container);
        a_buffer_is_compressed_in_place(container);
    }
}

static void the_gzi_lists_every_member_but_the_first(void **state)
{
    (void)state;
    const fwy_compress_options options = {sizeof options, FWY_CONTAINER_BGZF, .index = output};
    write_text(engine, 2 * 65280 + 1, &options, &packed);
    const uint64_t second = load_u16(packed.data + 16) + 1;
    const uint64_t third = second + load_u16(packed.data + second + 16) + 1;
    const uint64_t index[] = {2, second, 65280, third, 2 * 65280};
    assert_buffer_equal(output, index, sizeof index);
}

static void cgpu_is_laid_out_as_crush_does(void **state)
{
    (void)state;
    compress_text(FWY_CONTAINER_CGPU, 0, &packed);
    assert_int_equal(packed.size, 96);

    /* A tile of up to 128 bytes is stored, and the last is marked. */
    compress_text(FWY_CONTAINER_CGPU, 65536 + 128, &packed);
    const uint8_t *const last_entry = packed.data + packed.size - 48;
    assert_int_equal(load_u32(last_entry - 4), 0);
    assert_int_equal(load_u64(last_entry) % 128, 0);
    assert_int_equal(load_u32(last_entry + 20), 3);
    assert_memory_equal(packed.data + load_u64(last_entry) + 32, text + 65536, 128);
}

static void gdeflate_joins_long_matches(void **state)
{
    (void)state;
    static const uint8_t zeros[65536];
    const fwy_compress_options options = {sizeof options, FWY_CONTAINER_GDEFLATE};
    assert_ok(fwy_compress(engine, fwy_from_memory(zeros, sizeof zeros), &options, output, NULL));
    assert_true(fwy_buffer_size(output) < 300);
    assert_ok(fwy_decompress(engine, fwy_from_buffer(output), NULL, output, NULL));
    assert_buffer_equal(output, zeros, sizeof zeros);
}

static void limits_and_promises_are_kept(void **state)
{
    (void)state;
    fwy_stream *stream;
    fwy_compress_options options = {sizeof options, FWY_CONTAINER_GDEFLATE,
                                    .plain_size = UINT64_C(65535) * 65536};
    assert_ok(fwy_compress_stream_open(engine, &options, &stream));
    assert_fails(feed(stream, fwy_from_memory(text, 10), 10, &packed), FWY_BAD_INPUT, "expected");
    options.plain_size++;
    assert_fails(fwy_compress_stream_open(engine, &options, &stream), FWY_BAD_INPUT,
                 "GDeflate, which holds at most 65535 tiles");

    options = (fwy_compress_options){sizeof options, FWY_CONTAINER_CGPU, .plain_size = 9};
    assert_ok(fwy_compress_stream_open(engine, &options, &stream));
    assert_fails(feed(stream, fwy_from_memory(text, 10), 10, &packed), FWY_BAD_INPUT, "expected");
    options.index = output;
    assert_fails(fwy_compress_stream_open(engine, &options, &stream), FWY_BAD_ARGUMENT, "for BGZF");
    options.level = FWY_COMPRESS_BEST + 1;
    assert_fails(fwy_compress_stream_open(engine, &options, &stream), FWY_BAD_ARGUMENT, "level 13");
}

static bool always(void *context)
{
    (void)context;
    return true;
}

static void note_progress(void *context, uint64_t done, uint64_t total)
{
    *(bool *)context = done == total && total == TEXT_SIZE;
}

static void progress_and_cancelling(void **state)
{
    (void)state;
    const fwy_input plain = fwy_from_memory(text, TEXT_SIZE);
    bool has_ended = false;
    fwy_call call = {sizeof call, .progress = note_progress, .context = &has_ended};
    assert_ok(fwy_compress(engine, plain, NULL, output, &call));
    assert_true(has_ended);
    call.cancelled = always;
    assert_status(fwy_compress(engine, plain, NULL, output, &call), FWY_CANCELLED);
    assert_int_equal(fwy_buffer_size(output), 0);
}

static void a_stream_ends_with_a_call_that_was_late_from_the_start(void **state)
{
    (void)state;
    const fwy_call late = {sizeof late, .deadline = 1};
    for (int is_last = 0; is_last < 2; is_last++) {
        fwy_stream *stream;
        assert_ok(fwy_compress_stream_open(engine, NULL, &stream));
        assert_status(is_last ? fwy_stream_finish(stream, output, &late)
                              : fwy_stream_write(stream, fwy_from_memory("a", 1), output, &late),
                      FWY_TIMED_OUT);
        assert_status(fwy_stream_finish(stream, output, NULL), FWY_BAD_ARGUMENT);
        fwy_stream_close(stream);
    }
}

int main(int argc, char **argv)
{
    sample_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_container),
        cmocka_unit_test(the_gzi_lists_every_member_but_the_first),
        cmocka_unit_test(cgpu_is_laid_out_as_crush_does),
        cmocka_unit_test(gdeflate_joins_long_matches),
        cmocka_unit_test(limits_and_promises_are_kept),
        cmocka_unit_test(progress_and_cancelling),
        cmocka_unit_test(a_stream_ends_with_a_call_that_was_late_from_the_start),
    };
    return sample_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
