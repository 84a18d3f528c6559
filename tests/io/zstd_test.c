/* One large zstd frame on several threads, held to libzstd. */
#include <stdlib.h>
#include <zstd.h>

#include "programs/conformance/tiles_forge.h"
#include "support/support.h"

/* Enough for the window's ring to wrap twice. */
#define PLAIN_SIZE (8 * MIB)

static fwy_engine *engine;
static fwy_buffer *output;
static uint8_t plain[PLAIN_SIZE];
static uint8_t packed[2 * PLAIN_SIZE];

/* Stretches of every sort that the forge makes, some of them copied from far back. */
static void make_plain(rng *random, size_t size)
{
    static uint8_t unused[FORGE_ROOM(FORGE_MAX_PLAIN_SIZE)];
    rng_fill(random, plain, 100 * KIB, "acgt");
    for (size_t at = 100 * KIB, length; at < size; at += length) {
        length = min_u64(rng_below(random, FORGE_MAX_PLAIN_SIZE), size - at);
        if (rng_one_in(random, 3))
            memmove(plain + at, plain + rng_below(random, at), length);
        else
            forge_tile(random, &(forge_order){FWY_TILE_FORMAT_LZ4, (uint32_t)length, FLAW_NONE,
                                              plain + at, unused});
    }
}

static size_t compress(size_t size, int level, int window_log, bool has_checksum)
{
    ZSTD_CCtx *const context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, window_log);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, has_checksum);
    ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, level % 2);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, window_log > 22);
    const size_t packed_size = ZSTD_compress2(context, packed, sizeof packed, plain, size);
    ZSTD_freeCCtx(context);
    assert_false(ZSTD_isError(packed_size));
    return packed_size;
}

static fwy_status decompress(size_t size)
{
    return fwy_decompress(engine, fwy_from_memory(packed, size), NULL, output, NULL);
}

static void every_window_and_level(void **state)
{
    (void)state;
    static const int settings[][2] = {{-2, 19}, {1, 14}, {3, 21}, {4, 22}, {5, 17}, {2, 27}};
    rng random = {1};
    make_plain(&random, PLAIN_SIZE);
    for (size_t index = 0; index < COUNT_OF(settings); index++) {
        assert_ok(decompress(compress(PLAIN_SIZE, settings[index][0], settings[index][1], false)));
        assert_buffer_equal(output, plain, PLAIN_SIZE);
    }
}

/* Records of one length, so that block after block only repeats the distance that it inherits. */
static void distances_are_inherited(void **state)
{
    (void)state;
    rng random = {2};
    for (size_t at = 0; at < 2 * MIB; at++)
        plain[at] = at < 50 || at % 50 < 3 ? (uint8_t)rng_next(&random) : plain[at - 50];
    assert_ok(decompress(compress(2 * MIB, 3, 0, true)));
    assert_buffer_equal(output, plain, 2 * MIB);
}

static void chunks_may_end_anywhere(void **state)
{
    (void)state;
    rng random = {3};
    make_plain(&random, 3 * MIB);
    const size_t size = compress(3 * MIB, 3, 0, true);
    fwy_stream *stream;
    assert_ok(fwy_decompress_stream_open(engine, NULL, &stream));
    size_t done = 0;
    for (size_t at = 0, length = 100 * KIB; at < size; at += length) {
        length = at == 0         ? length
                 : size - at < 9 ? 1
                                 : min_u64(rng_size(&random, MIB), size - at - 8);
        assert_ok(fwy_stream_write(stream, fwy_from_memory(packed + at, length), output, NULL));
        assert_buffer_equal(output, plain + done, fwy_buffer_size(output));
        done += fwy_buffer_size(output);
    }
    assert_ok(fwy_stream_finish(stream, output, NULL));
    assert_int_equal(done + fwy_buffer_size(output), 3 * MIB);
    fwy_stream_close(stream);

    assert_fails(decompress(size - 1), FWY_BAD_INPUT, "truncated");
    assert_fails(decompress(size / 2), FWY_BAD_INPUT, "truncated");
    packed[size - 1] ^= 1;
    assert_fails(decompress(size), FWY_BAD_INPUT, "frame at byte 0: its checksum is wrong");
}

/* With no checksum much damage goes unnoticed, and must then give the bytes that libzstd gives. */
static void damage_is_refused_or_read_as_by_libzstd(void **state)
{
    (void)state;
    static uint8_t expected[2 * PLAIN_SIZE];
    const size_t plain_size = MIB + 200 * KIB;
    const char *const wanted = getenv("FALLWAY_TEST_ROUNDS");
    rng random = {4};
    size_t size = 0;
    size_t refused = 0;
    for (size_t round = 0; round < (wanted ? strtoul(wanted, NULL, 10) : 150); round++) {
        if (round % 50 == 0) {
            make_plain(&random, plain_size);
            size = compress(plain_size, (int)rng_between(&random, 1, 6),
                            (int)rng_between(&random, 14, 21), false);
        }
        uint8_t *const byte = packed + rng_below(&random, size);
        const uint8_t flipped = (uint8_t)(1U << rng_below(&random, 8));
        *byte ^= flipped;
        const fwy_status status = decompress(size);
        if (status == FWY_OK) {
            const size_t result = ZSTD_decompress(expected, sizeof expected, packed, size);
            assert_false(ZSTD_isError(result));
            assert_buffer_equal(output, expected, result);
        } else {
            assert_status(status, FWY_BAD_INPUT);
            refused += strstr(fwy_error_message(), "in the block at") != NULL;
        }
        *byte ^= flipped;
    }
    assert_true(refused > 0);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(SETTINGS("fallway.threads=3"));
    assert_ok(fwy_buffer_open(&output));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_window_and_level),
        cmocka_unit_test(distances_are_inherited),
        cmocka_unit_test(chunks_may_end_anywhere),
        cmocka_unit_test(damage_is_refused_or_read_as_by_libzstd),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_buffer_close(output);
    fwy_engine_close(engine);
    return test_finish(failures);
}
