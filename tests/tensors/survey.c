/* A container that lies only on a device is decoded there, with the result or the message that it
 * has in host memory. */
#include <stdio.h>

#include "support/support.h"

#define NOISE_SIZE (250 * KIB)
#define PLAIN_SIZE (350 * KIB + 7)
/* A head, an index and a trailer. */
#define MOST_PEEKED (3 * 64 * KIB)

static const fwy_container containers[] = {FWY_CONTAINER_BGZF, FWY_CONTAINER_GDEFLATE,
                                           FWY_CONTAINER_CGPU, FWY_CONTAINER_ZSTD};

static fwy_engine *engine;
static fwy_engine *reference;
static fwy_rules *no_change;
static uint8_t plain[PLAIN_SIZE];
static uint8_t packed[3 * PLAIN_SIZE];

/* Returns its size. */
static size_t pack(fwy_container container, uint8_t *target)
{
    const fwy_compress_options options = {sizeof options, container, 1,
                                          .tile_size = container == FWY_CONTAINER_ZSTD ? 20000 : 0};
    fwy_buffer *output;
    assert_ok(fwy_buffer_open_memory(target, 3 * PLAIN_SIZE / 2, &output));
    assert_ok(fwy_compress(engine, fwy_from_memory(plain, sizeof plain), &options, output, NULL));
    const size_t size = fwy_buffer_size(output);
    fwy_buffer_close(output);
    return size;
}

/* Returns the reference's status, and how much crossed the bus to decompress it. */
static fwy_status compare(size_t size, const fwy_decompress_options *options, uint64_t *fetched)
{
    fwy_buffer *expected;
    assert_ok(fwy_buffer_open(&expected));
    const fwy_input given = fwy_from_memory(packed, size);
    const fwy_status status = fwy_decompress(reference, given, options, expected, NULL);
    char message[512];
    COPY_TEXT(message, status == FWY_OK ? "" : fwy_error_message());

    fwy_buffer *away;
    assert_ok(fwy_buffer_open_resident(engine, &away));
    assert_ok(fwy_replace(engine, no_change, given, NULL, away, NULL));
    const uint64_t before = test_counters(engine, 0).bytes_downloaded;
    assert_status(fwy_decompress(engine, fwy_from_buffer(away), options, away, NULL), status);
    *fetched = test_counters(engine, 0).bytes_downloaded - before;
    const void *data;
    if (status == FWY_OK) {
        assert_ok(fwy_buffer_view(expected, &data, NULL));
        assert_buffer_equal(away, data, fwy_buffer_size(expected));
    } else {
        assert_string_equal(fwy_error_message(), message);
    }
    assert_int_equal(test_counters(engine, 0).fallbacks[FWY_OUTCOME_FAILED], 0);
    fwy_buffer_close(away);
    fwy_buffer_close(expected);
    return status;
}

static void assert_stays_on_device(size_t size)
{
    uint64_t fetched;
    assert_ok(compare(size, NULL, &fetched));
    assert_in_range(fetched, 1, MOST_PEEKED);
}

static void assert_gives(size_t size, fwy_status expected)
{
    assert_status(compare(size, NULL, &(uint64_t){0}), expected);
}

static void each_container_stays_on_the_device(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        assert_stays_on_device(pack(containers[i], packed));
    const size_t size = pack(FWY_CONTAINER_BGZF, packed);
    assert_stays_on_device(size + pack(FWY_CONTAINER_BGZF, packed + size));
}

/* Noise is stored as it is, and so are the headers that are planted in it. */
static void false_headers_mislead_nobody(void **state)
{
    (void)state;
    static uint8_t kept[NOISE_SIZE];
    memcpy(kept, plain, sizeof kept);
    for (size_t i = 0; i < COUNT_OF(containers); i++) {
        pack(containers[i], packed);
        const size_t first_tile = containers[i] == FWY_CONTAINER_CGPU ? 128 : 0;
        for (size_t at = 1000; at < NOISE_SIZE - 32; at += 30001)
            memcpy(plain + at, packed + first_tile, 32);
        if (containers[i] == FWY_CONTAINER_ZSTD)
            assert_gives(pack(containers[i], packed), FWY_OK);
        else
            assert_stays_on_device(pack(containers[i], packed));
    }

    /* There are more of these than there is room for. */
    for (size_t at = 0; at < NOISE_SIZE; at += 128)
        memcpy(plain + at, (const uint8_t[]){0x1f, 0x8b, 8, 4}, 4);
    const fwy_compress_options stored = {sizeof stored, FWY_CONTAINER_BGZF, FWY_COMPRESS_STORE};
    fwy_buffer *output;
    assert_ok(fwy_buffer_open_memory(packed, sizeof packed, &output));
    assert_ok(fwy_compress(engine, fwy_from_memory(plain, sizeof plain), &stored, output, NULL));
    assert_gives(fwy_buffer_size(output), FWY_OK);
    fwy_buffer_close(output);
    memcpy(plain, kept, sizeof kept);
}

static void unusual_files_are_read_in_full(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(containers); i++) {
        const size_t size = pack(containers[i], packed);
        assert_gives(size + pack(containers[(i + 1) % COUNT_OF(containers)], packed + size),
                     FWY_OK);
        memset(packed + size, 0, 100);
        assert_gives(size + 100, containers[i] == FWY_CONTAINER_BGZF ? FWY_OK : FWY_BAD_INPUT);
    }
    assert_gives(pack(FWY_CONTAINER_SNAPPY, packed), FWY_OK);
    memcpy(packed, plain, sizeof plain);
    assert_gives(sizeof plain, FWY_BAD_INPUT);
}

static void damage_has_its_usual_message(void **state)
{
    (void)state;
    enum {
        END_MARKER_SIZE = 28
    };
    uint64_t fetched;
    for (size_t i = 0; i < COUNT_OF(containers); i++) {
        const size_t size = pack(containers[i], packed);
        assert_gives(size - END_MARKER_SIZE, FWY_BAD_INPUT);
        assert_gives(size / 2, FWY_BAD_INPUT);
        const fwy_decompress_options limited = {sizeof limited, .max_size = PLAIN_SIZE - 1};
        assert_status(compare(size, &limited, &fetched), FWY_BAD_INPUT);
        const size_t places[] = {3,       5, 9, 16, 132, size - 5000, size - END_MARKER_SIZE - 2,
                                 size - 1};
        for (size_t place = 0; place < COUNT_OF(places); place++) {
            packed[places[place]] ^= 0x11;
            compare(size, NULL, &fetched);
            packed[places[place]] ^= 0x11;
        }
    }
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(SETTINGS("fallway.verify=off"));
    reference = test_engine_on("reference", NULL);
    assert_ok(fwy_rules_open_list(&(fwy_rule){"no such text", 12, "", 0}, 1, NULL, &no_change));
    rng random = {19};
    rng_fill(&random, plain, NOISE_SIZE, NULL);
    rng_fill(&random, plain + NOISE_SIZE, PLAIN_SIZE - NOISE_SIZE, "aaab ");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_container_stays_on_the_device),
        cmocka_unit_test(false_headers_mislead_nobody),
        cmocka_unit_test(unusual_files_are_read_in_full),
        cmocka_unit_test(damage_has_its_usual_message),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_rules_close(no_change);
    fwy_engine_close(reference);
    fwy_engine_close(engine);
    return test_finish(failures);
}
