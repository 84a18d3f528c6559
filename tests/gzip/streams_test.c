/* Seeded round trips through three compressors, and damage judged against zlib. */
#include <stdio.h>
#include <zlib.h>

#include "gzip/streams.h"
#include "support/support.h"
#include "support/util.h"

static fwy_engine *engine;
static fwy_buffer *output;
/* Enough for several tiles on each thread. A slow backend gets less. */
static size_t large_size = 2500 * KIB;
static unsigned damage_trials = 400;

static fwy_input whole(const bytes *array)
{
    return fwy_from_memory(array->data, array->size);
}

static void expect_plain(const bytes *packed, feeding how, const bytes *plain)
{
    assert_ok(unpack(engine, whole(packed), how, output));
    assert_buffer_equal(output, plain->data, plain->size);
}

static void round_trip(plain_kind kind, size_t size, packing how)
{
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, kind, size, kind + size);
    pack_with_zlib(&packed, &plain, how);
    expect_plain(&packed, (feeding){how.wrapper}, &plain);
}

static void every_kind_of_data_comes_back(void **state)
{
    (void)state;
    for (plain_kind kind = 0; kind < PLAIN_KINDS; kind++)
        round_trip(kind, large_size, (packing){.level = 4});
    for (size_t size = 0; size < 4; size++)
        round_trip(PLAIN_TEXT, size, (packing){.level = 6});
}

static void every_kind_of_block_comes_back(void **state)
{
    (void)state;
    round_trip(PLAIN_TEXT, large_size, (packing){.level = 0});
    round_trip(PLAIN_TEXT, large_size, (packing){.level = 1, .strategy = Z_FIXED});
    round_trip(PLAIN_READS, large_size, (packing){.level = 1, .strategy = Z_HUFFMAN_ONLY});
    round_trip(PLAIN_MIXED, large_size, (packing){.level = 1, .strategy = Z_RLE});
    round_trip(PLAIN_TEXT, large_size / 4, (packing){.level = 1, .flush_size = 300});
}

static void every_wrapper_has_any_number_of_members(void **state)
{
    (void)state;
    for (fwy_inflate_wrapper wrapper = 0; wrapper <= FWY_INFLATE_BARE; wrapper++) {
        round_trip(PLAIN_MIXED, large_size, (packing){wrapper, 1});
        round_trip(PLAIN_TEXT, large_size, (packing){wrapper, 1, .member_size = 300007});
    }
    round_trip(PLAIN_TEXT, large_size, (packing){.level = 1, .member_size = 9001});
    round_trip(PLAIN_TEXT, large_size / 16, (packing){.level = 1, .member_size = 20});
}

static void other_compressors_are_read(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, PLAIN_MIXED, large_size, 5);
    pack_with_libdeflate(&packed, &plain, 5);
    expect_plain(&packed, (feeding){0}, &plain);
    packed.size = 0;
    pack_with_isal(&packed, &plain, 2);
    expect_plain(&packed, (feeding){0}, &plain);
}

/* Past its first MiB, tiles are guessed within the block. */
static void codes_that_never_change_are_read(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, PLAIN_TEXT, 4 * MIB, 6);
    pack_with_isal(&packed, &plain, 0);
    assert_true(packed.size > 3 * MIB / 2);
    expect_plain(&packed, (feeding){.most_plain = MIB}, &plain);
    packed.size = 0;
    pack_with_zlib(&packed, &plain, (packing){.level = 1, .strategy = Z_FIXED});
    assert_true(packed.size > 3 * MIB / 2);
    expect_plain(&packed, (feeding){.most_plain = MIB}, &plain);
}

static void zeros_are_read_in_bounded_pieces(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, PLAIN_TEXT, 200 * KIB, 7);
    assert_ok(bytes_reserve(&plain, 4 * large_size));
    memset(plain.data + plain.size, 0, 4 * large_size);
    plain.size += 4 * large_size;
    make_plain(&plain, PLAIN_TEXT, 200 * KIB, 8);
    pack_with_zlib(&packed, &plain, (packing){.level = 4});
    expect_plain(&packed, (feeding){.most_plain = MIB}, &plain);
}

static void input_and_output_may_be_cut_anywhere(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, PLAIN_TEXT, 700, 9);
    make_plain(&plain, PLAIN_NOISE, 300, 9);
    make_plain(&plain, PLAIN_RUNS, 2000, 9);
    pack_with_zlib(&packed, &plain, (packing){.level = 6, .flush_size = 350, .member_size = 1100});
    expect_plain(&packed, (feeding){.input_size = 1}, &plain);
    expect_plain(&packed, (feeding){.most_plain = 258}, &plain);

    packed.size = 0;
    make_plain(&plain, PLAIN_MIXED, large_size, 10);
    pack_with_zlib(&packed, &plain, (packing){.level = 1});
    expect_plain(&packed, (feeding){.input_size = 150001, .most_plain = 200003}, &plain);
}

static void append(bytes *array, const void *data, size_t size)
{
    assert_ok(bytes_append(array, data, size));
}

static void headers_and_padding_are_passed(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    static const char header[] = "\x1f\x8b\x08\x1e\0\0\0\0\0\3\4\0ab\0\0name\0comment";
    const uint16_t header_crc = (uint16_t)crc32(0, (const Bytef *)header, sizeof header);
    for (int member = 0; member < 3; member++) {
        append(&packed, header, sizeof header);
        append(&packed, &header_crc, sizeof header_crc);
        append(&packed, "\x4b\x04\0\x43\xbe\xb7\xe8\1\0\0\0\0\0\0", 14);
        append(&plain, "a", 1);
    }
    expect_plain(&packed, (feeding){0}, &plain);
    expect_plain(&packed, (feeding){.input_size = 1}, &plain);

    packed.data[packed.size - 20] ^= 1;
    assert_fails(unpack(engine, whole(&packed), (feeding){0}, output), FWY_BAD_INPUT,
                 "the gzip header of member 3, at byte 90, is damaged: its CRC is wrong");
    packed.size = 90;
    append(&packed, "tail", 4);
    assert_fails(unpack(engine, whole(&packed), (feeding){0}, output), FWY_BAD_INPUT,
                 "from byte 90, is not gzip");
    assert_fails(
        unpack(engine, fwy_from_memory("\x78\xbb", 2), (feeding){FWY_INFLATE_ZLIB}, output),
        FWY_BAD_INPUT, "preset dictionary");
}

static void expect_damage(const bytes *packed, const char *before, size_t byte, const char *after)
{
    char message[128];
    snprintf(message, sizeof message, "%s at byte %zu, %s", before, byte, after);
    assert_fails(unpack(engine, whole(packed), (feeding){0}, output), FWY_BAD_INPUT, message);
}

static void damage_is_named_with_its_place(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, PLAIN_TEXT, large_size / 4, 11);
    pack_with_zlib(&packed, &plain, (packing){.level = 1});
    pack_with_zlib(&packed, &plain, (packing){.level = 1});
    const size_t joint = packed.size;
    pack_with_zlib(&packed, &plain, (packing){.level = 1});

    packed.data[joint - 8] ^= 1;
    expect_damage(&packed, "damaged", joint - 8, "in member 2: its CRC-32 checksum is wrong");
    packed.data[joint - 8] ^= 1;
    packed.data[joint - 1] ^= 1;
    expect_damage(&packed, "damaged", joint - 8, "in member 2: it decodes to other than");
    packed.data[joint - 1] ^= 1;
    packed.data[joint + 10] |= 6;
    expect_damage(&packed, "damaged", joint + 10, "in member 3: a block has an invalid type");
    const size_t cuts[] = {joint - 3, joint - 8, joint - 5000};
    for (size_t index = 0; index < COUNT_OF(cuts); index++) {
        packed.size = cuts[index];
        expect_damage(&packed, "truncated: it ends", packed.size, "within member 2");
    }
}

/* Bare DEFLATE has no checksum to hide a decoder that lets the distance through. The match lies
 * well into a tile, behind a member's start that is in the tile before. */
static void a_match_cannot_reach_before_its_member(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, PLAIN_TEXT, 400 * KIB, 12);
    pack_with_zlib(&packed, &plain, (packing){FWY_INFLATE_BARE, 6, .flush_size = 16 * KIB});
    const uint8_t *const flush = memmem(packed.data, packed.size, "\0\0\xff\xff", 4);
    assert_non_null(flush);
    bytes_drop_front(&packed, (size_t)(flush + 4 - packed.data));

    /* Empty stored blocks put the start of the data in a later tile. */
    SCOPED(bytes_free) bytes late = {0};
    while (late.size < 300 * KIB)
        append(&late, "\0\0\0\xff\xff", 5);
    append(&late, packed.data, packed.size);
    assert_fails(unpack(engine, whole(&late), (feeding){FWY_INFLATE_BARE}, output), FWY_BAD_INPUT,
                 "a match reaches before the start of the data");
}

static void damage_is_judged_as_zlib_judges_it(void **state)
{
    (void)state;
    rng random = {1};
    unsigned accepted = 0;
    for (unsigned trial = 0; trial < damage_trials; trial++) {
        SCOPED(bytes_free) bytes plain = {0};
        SCOPED(bytes_free) bytes packed = {0};
        const packing how = {trial % 4 ? FWY_INFLATE_BARE : trial / 4 % 2, 6,
                             trial % 7 ? Z_DEFAULT_STRATEGY : Z_FIXED};
        make_plain(&plain, trial % 5 % PLAIN_GZIP, trial % 50 ? 40 + trial * 37 % 3000 : 300 * KIB,
                   trial);
        pack_with_zlib(&packed, &plain, how);
        const size_t bit =
            rng_below(&random, 8 * (trial % 3 ? packed.size : min_u64(packed.size, 40)));
        packed.data[bit / 8] ^= 1 << bit % 8;

        plain.size = 0;
        if (unpack_with_zlib(&plain, whole(&packed), how.wrapper, SIZE_MAX)) {
            expect_plain(&packed, (feeding){how.wrapper}, &plain);
            accepted++;
        } else {
            assert_status(unpack(engine, whole(&packed), (feeding){how.wrapper}, output),
                          FWY_BAD_INPUT);
        }
    }
    assert_in_range(accepted, damage_trials / 10, damage_trials * 9 / 10);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    if (strcmp(test_backend(), "opencl") == 0 || strcmp(test_backend(), "reference") == 0) {
        large_size = 600 * KIB;
        damage_trials = 150;
    }
    engine = test_engine(SETTINGS("fallway.threads=5"));
    assert_ok(fwy_buffer_open(&output));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_data_comes_back),
        cmocka_unit_test(every_kind_of_block_comes_back),
        cmocka_unit_test(every_wrapper_has_any_number_of_members),
        cmocka_unit_test(other_compressors_are_read),
        cmocka_unit_test(codes_that_never_change_are_read),
        cmocka_unit_test(zeros_are_read_in_bounded_pieces),
        cmocka_unit_test(input_and_output_may_be_cut_anywhere),
        cmocka_unit_test(headers_and_padding_are_passed),
        cmocka_unit_test(damage_is_named_with_its_place),
        cmocka_unit_test(a_match_cannot_reach_before_its_member),
        cmocka_unit_test(damage_is_judged_as_zlib_judges_it),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_buffer_close(output);
    fwy_engine_close(engine);
    return test_finish(failures);
}
