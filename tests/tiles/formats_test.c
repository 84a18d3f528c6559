/* Tiles built for one corner each, with the right answer known, on one backend. */
#include <libdeflate.h>

#include "support/packer.h"
#include "tiles/sample.h"

#define LITERAL(text) text, sizeof(text) - 1
#define FINAL_BLOCK(type) ((step){(type) << 1 | 1, BLOCK_HEADER_BITS})

static const layout layouts[] = {[FWY_TILE_FORMAT_CRUSH_V2] = LAYOUT_CRUSH_V2,
                                 [FWY_TILE_FORMAT_GDEFLATE] = LAYOUT_GDEFLATE,
                                 [FWY_TILE_FORMAT_DEFLATE] = LAYOUT_DEFLATE};

static file packed;
static packer lanes;
static fwy_tile_format format;
static step litlen[LITLEN_SYMBOLS];
static step distance[DISTANCE_SYMBOLS];

static void begin(fwy_tile_format chosen)
{
    format = chosen;
    packer_open(&lanes, layouts[format], packed.data, sizeof packed.data);
}

static void put_fixed_header(bool is_final)
{
    uint8_t lengths[LITLEN_SYMBOLS];
    for (unsigned symbol = 0; symbol < LITLEN_SYMBOLS; symbol++)
        lengths[symbol] = (uint8_t)fixed_code_length(symbol);
    assign_codewords(
        lengths, format == FWY_TILE_FORMAT_CRUSH_V2 ? CRUSH_V2_SYMBOLS : LITLEN_SYMBOLS, litlen);
    memset(lengths, FIXED_DISTANCE_BITS, DISTANCE_SYMBOLS);
    assign_codewords(lengths, DISTANCE_SYMBOLS, distance);
    packer_put(&lanes, 0, (step){BLOCK_FIXED << 1 | is_final, BLOCK_HEADER_BITS});
}

/* All 320 lengths follow, and the precode gives 4 bits each to lengths 0 to 14 and 5 to the rest.
 */
static void put_precode(step *precode)
{
    static const uint8_t order[] = {PRECODE_ORDER};
    static const uint8_t lengths[PRECODE_SYMBOLS] = {4, 4, 4, 4, 4, 4, 4, 4, 4,
                                                     4, 4, 4, 4, 4, 4, 5, 5};
    assign_codewords(lengths, PRECODE_SYMBOLS, precode);
    packer_put(&lanes, 0, FINAL_BLOCK(BLOCK_DYNAMIC));
    packer_put(&lanes, 0, (step){(1 << CODE_COUNTS_BITS) - 1, CODE_COUNTS_BITS});
    for (size_t place = 0; place < PRECODE_SYMBOLS; place++)
        packer_put(&lanes, place, (step){lengths[order[place]], PRECODE_LENGTH_BITS});
}

static void put_dynamic_header(const uint8_t *lengths)
{
    step precode[PRECODE_SYMBOLS];
    put_precode(precode);
    for (size_t symbol = 0; symbol < LITLEN_SYMBOLS + DISTANCE_SYMBOLS; symbol++)
        packer_put(&lanes, symbol, precode[lengths[symbol]]);
    assign_codewords(lengths, LITLEN_SYMBOLS, litlen);
    assign_codewords(lengths + LITLEN_SYMBOLS, DISTANCE_SYMBOLS, distance);
}

static void put_literal(uint8_t byte)
{
    packer_put_token(&lanes, litlen[byte], (step){0});
}

static void put_match(uint32_t length, uint32_t back)
{
    const unsigned first = length > MAX_MATCH ? LAST_LENGTH_SYMBOL : length_symbol(length);
    const unsigned second = distance_symbol(back);
    packer_put_token(&lanes, spell_value(litlen[first], length_range(first, true), length),
                     spell_value(distance[second], distance_range(second), back));
}

static fwy_tile end(uint32_t plain_size)
{
    packer_end_body(&lanes, litlen[END_SYMBOL]);
    packed.size = packer_close(&lanes);
    return (fwy_tile){.size = (uint32_t)packed.size, .plain_size = plain_size};
}

static void expect_plain(fwy_tile tile, const void *plain, size_t size)
{
    assert_ok(
        fwy_decompress_tiles(engine, format, from_file(&packed), &tile, 1, NULL, output, NULL));
    assert_buffer_equal(output, plain, size);
}

/* The damage must be named, leave zeros, and never count against the backend. */
static void expect_damage(fwy_tile tile, fwy_tile_status cause)
{
    static const uint8_t zeros[64 * KIB];
    fwy_tile_status status;
    assert_fails(
        fwy_decompress_tiles(engine, format, from_file(&packed), &tile, 1, NULL, output, NULL),
        FWY_BAD_INPUT, fwy_tile_status_name(cause));
    assert_contains(fwy_error_message(), "tile 0 at byte 0: ");
    assert_int_equal(fwy_buffer_size(output), 0);

    const fwy_tiles_options options = {sizeof options, &status};
    assert_ok(
        fwy_decompress_tiles(engine, format, from_file(&packed), &tile, 1, &options, output, NULL));
    assert_int_equal(status, cause);
    assert_buffer_equal(output, zeros, tile.plain_size);

    assert_int_equal(test_counters(engine, 0).fallbacks[FWY_OUTCOME_FAILED], 0);
}

/* Both codes have every length from 1 to 15, and the longest step has 15 + 16 bits. */
static void codewords_of_15_bits(void **state)
{
    (void)state;
    for (fwy_tile_format each = FWY_TILE_FORMAT_GDEFLATE; each <= FWY_TILE_FORMAT_DEFLATE; each++) {
        const uint32_t length = each == FWY_TILE_FORMAT_GDEFLATE ? 40000 : 257;
        uint8_t lengths[LITLEN_SYMBOLS + DISTANCE_SYMBOLS] = {[END_SYMBOL] = 14};
        for (uint8_t bits = 1; bits <= 13; bits++)
            lengths['a' + bits - 1] = bits;
        lengths['z'] = lengths[length > MAX_MATCH ? LAST_LENGTH_SYMBOL : length_symbol(length)] =
            15;
        for (uint8_t bits = 1; bits <= 14; bits++)
            lengths[LITLEN_SYMBOLS + 10 + bits] = bits;
        lengths[LITLEN_SYMBOLS] = lengths[LITLEN_SYMBOLS + distance_symbol(14)] = 15;

        static file plain;
        plain.size = 0;
        begin(each);
        put_dynamic_header(lengths);
        file_append(&plain, LITERAL("abcdefghijklmz"));
        for (size_t at = 0; at < plain.size; at++)
            put_literal(plain.data[at]);
        put_match(length, 14);
        for (uint32_t left = length; left > 0; left--)
            file_append(&plain, plain.data + plain.size - 14, 1);
        expect_plain(end((uint32_t)plain.size), plain.data, plain.size);
    }
}

static void gdeflate_reaches_across_its_tile(void **state)
{
    (void)state;
    static uint8_t plain[64 * KIB] = {'x', 'y', 'z'};
    memset(plain + 3, 'z', sizeof plain - 6);
    begin(FWY_TILE_FORMAT_GDEFLATE);
    put_fixed_header(true);
    for (size_t at = 0; at < 3; at++)
        put_literal(plain[sizeof plain - 3 + at] = plain[at]);
    put_match(sizeof plain - 6, 1);
    put_match(3, sizeof plain - 3);
    expect_plain(end(sizeof plain), plain, sizeof plain);

    /* Neither fits 16 bits, and neither may wrap round to something harmless. */
    for (uint32_t length = 65536; length <= 65538; length++) {
        begin(FWY_TILE_FORMAT_GDEFLATE);
        put_fixed_header(true);
        put_literal('a');
        put_match(length, 1);
        expect_damage(end(1 + length % 65536), FWY_TILE_TOO_LONG);
    }
    begin(FWY_TILE_FORMAT_GDEFLATE);
    put_fixed_header(true);
    put_literal('a');
    put_match(3, 65536);
    expect_damage(end(4), FWY_TILE_BAD_DISTANCE);
}

static fwy_tile make_aaaa(fwy_tile_format chosen, uint32_t back)
{
    begin(chosen);
    put_fixed_header(true);
    put_literal('a');
    put_match(3, back);
    return end(4);
}

static void each_fault_has_its_name(void **state)
{
    (void)state;
    for (fwy_tile_format each = FWY_TILE_FORMAT_CRUSH_V2; each <= FWY_TILE_FORMAT_DEFLATE; each++) {
        expect_damage(make_aaaa(each, 2), FWY_TILE_BAD_DISTANCE);
        const fwy_tile good = make_aaaa(each, 1);
        const uint32_t crc = libdeflate_crc32(0, LITERAL("aaaa"));
        expect_plain((fwy_tile){0, good.size, 4, crc, .has_crc = true}, LITERAL("aaaa"));
        expect_damage((fwy_tile){0, good.size, 4, ~crc, .has_crc = true}, FWY_TILE_BAD_CRC);
        expect_damage((fwy_tile){0, good.size, 3}, FWY_TILE_TOO_LONG);
        expect_damage((fwy_tile){0, good.size, 5}, FWY_TILE_TOO_SHORT);
        expect_damage((fwy_tile){0, good.size - 1, 4}, FWY_TILE_TRUNCATED);
        packed.size += WORD_SIZE;
        if (each != FWY_TILE_FORMAT_CRUSH_V2)
            expect_damage((fwy_tile){0, good.size + WORD_SIZE, 4}, FWY_TILE_TRAILING);
        packed.data[0] |= 3 << 1;
        expect_damage(good, FWY_TILE_BAD_HEADER);
    }
}

static void crush_v1_faults_have_their_names(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t size;
        fwy_tile_status status;
    } tiles[] = {
        {LITERAL("\0\0\0\0\0a\1\3\0\1\0\xff"), FWY_TILE_OK},
        {LITERAL("\0\0\0\0\0a\1\0\0\1\0\1\3\0\1\0\1\0\0\4\0\xff"), FWY_TILE_OK},
        {LITERAL("\0\0\0"), FWY_TILE_TRUNCATED},
        {LITERAL("\0\0\0\0\0a\1\3\0\1\0"), FWY_TILE_TRUNCATED},
        {LITERAL("\0\0\0\0\0a\1\3\0\1"), FWY_TILE_TRUNCATED},
        {LITERAL("\0\0\0\0\0a\1\3\0\1\0\xff\xff"), FWY_TILE_TRAILING},
        {LITERAL("\1\0\0\0\0\0a\1\3\0\1\0\xff"), FWY_TILE_BAD_HEADER},
        {LITERAL("\0\0\0\0\0a\2\3\0\1\0\xff"), FWY_TILE_BAD_SYMBOL},
        {LITERAL("\0\0\0\0\0a\1\3\0\0\0\xff"), FWY_TILE_BAD_DISTANCE},
        {LITERAL("\0\0\0\0\0a\1\3\0\2\0\xff"), FWY_TILE_BAD_DISTANCE},
        {LITERAL("\0\0\0\0\0a\1\4\0\1\0\xff"), FWY_TILE_TOO_LONG},
        {LITERAL("\0\0\0\0\0a\1\2\0\1\0\xff"), FWY_TILE_TOO_SHORT},
    };
    format = FWY_TILE_FORMAT_CRUSH_V1;
    for (size_t index = 0; index < COUNT_OF(tiles); index++) {
        packed.size = 0;
        file_append(&packed, tiles[index].bytes, tiles[index].size);
        const fwy_tile tile = {0, (uint32_t)packed.size, 4, .sub_streams = 1};
        if (tiles[index].status == FWY_TILE_OK)
            expect_plain(tile, LITERAL("aaaa"));
        else
            expect_damage(tile, tiles[index].status);
    }
}

static void codes_must_be_complete(void **state)
{
    (void)state;
    for (fwy_tile_format each = FWY_TILE_FORMAT_GDEFLATE; each <= FWY_TILE_FORMAT_DEFLATE; each++) {
        /* With 'b' at 1 bit the code is over-subscribed, at 2 complete, and at 3 incomplete. */
        for (uint8_t bits = 1; bits <= 3; bits++) {
            const uint8_t lengths[LITLEN_SYMBOLS + DISTANCE_SYMBOLS] = {
                ['a'] = 1, ['b'] = bits, [END_SYMBOL] = 2};
            begin(each);
            put_dynamic_header(lengths);
            put_literal('a');
            if (bits == 2)
                expect_plain(end(1), LITERAL("a"));
            else
                expect_damage(end(1), FWY_TILE_BAD_CODE);
        }
        step precode[PRECODE_SYMBOLS];
        begin(each);
        put_precode(precode);
        packer_put(&lanes, 0, join_steps(precode[REPEAT_PREVIOUS], (step){0, 2}));
        expect_damage(end(0), FWY_TILE_BAD_CODE);
    }
}

/* Versions of libdeflate differ on this, and every backend must follow the one that is installed.
 */
static void a_repeat_past_the_end_is_judged_as_libdeflate_does(void **state)
{
    (void)state;
    const uint8_t lengths[LITLEN_SYMBOLS] = {['a'] = 1, [END_SYMBOL] = 1};
    for (fwy_tile_format each = FWY_TILE_FORMAT_GDEFLATE; each <= FWY_TILE_FORMAT_DEFLATE; each++) {
        step precode[PRECODE_SYMBOLS];
        begin(each);
        put_precode(precode);
        const size_t last = LITLEN_SYMBOLS + DISTANCE_SYMBOLS - 1;
        for (size_t symbol = 0; symbol < last; symbol++)
            packer_put(&lanes, symbol, precode[symbol < LITLEN_SYMBOLS ? lengths[symbol] : 0]);
        packer_put(&lanes, last, join_steps(precode[REPEAT_PREVIOUS], (step){0, 2}));
        assign_codewords(lengths, LITLEN_SYMBOLS, litlen);
        put_literal('a');
        const fwy_tile tile = end(1);

        char plain;
        struct libdeflate_decompressor *const inflater = libdeflate_alloc_decompressor();
        if (each == FWY_TILE_FORMAT_DEFLATE &&
            libdeflate_deflate_decompress(inflater, packed.data, packed.size, &plain, 1, NULL) == 0)
            expect_plain(tile, LITERAL("a"));
        else
            expect_damage(tile, FWY_TILE_BAD_CODE);
        libdeflate_free_decompressor(inflater);
    }
}

static void reserved_symbols(void **state)
{
    (void)state;
    begin(FWY_TILE_FORMAT_CRUSH_V2);
    put_fixed_header(true);
    packer_put_token(&lanes, (step){reverse_codeword(508, 9), 9}, (step){0});
    expect_damage(end(1), FWY_TILE_BAD_SYMBOL);

    char run[1 + MAX_MATCH];
    memset(run, 'a', sizeof run);
    for (fwy_tile_format each = FWY_TILE_FORMAT_GDEFLATE; each <= FWY_TILE_FORMAT_DEFLATE; each++) {
        begin(each);
        put_fixed_header(true);
        put_literal('a');
        packer_put_token(&lanes, litlen[LAST_LENGTH_SYMBOL + 1], distance[0]);
        if (each == FWY_TILE_FORMAT_DEFLATE)
            expect_plain(end(sizeof run), run, sizeof run);
        else
            expect_damage(end(sizeof run), FWY_TILE_BAD_SYMBOL);
    }
}

/* Blocks that yield nothing, and no final one: only the tile's end stops them. */
static void empty_blocks_come_to_an_end(void **state)
{
    (void)state;
    for (fwy_tile_format each = FWY_TILE_FORMAT_GDEFLATE; each <= FWY_TILE_FORMAT_DEFLATE; each++) {
        begin(each);
        for (size_t block = 0; block < 300; block++) {
            put_fixed_header(false);
            packer_end_body(&lanes, litlen[END_SYMBOL]);
        }
        put_fixed_header(false);
        expect_damage(end(0), FWY_TILE_TRUNCATED);
    }
}

static void a_long_run_of_empty_blocks_is_truncated(void **state)
{
    (void)state;
    if (strcmp(test_backend(), "reference") != 0)
        skip();
    static const uint8_t four_empty_blocks[] = {0x02, 0x08, 0x20, 0x80, 0x00};
    for (packed.size = 0; packed.size < sizeof packed.data;)
        file_append(&packed, four_empty_blocks, sizeof four_empty_blocks);
    format = FWY_TILE_FORMAT_DEFLATE;
    expect_damage((fwy_tile){.size = (uint32_t)packed.size, .plain_size = 1}, FWY_TILE_TRUNCATED);
}

static void the_largest_deflate_tile(void **state)
{
    (void)state;
    static uint8_t plain[MIB];
    for (size_t at = 0; at < sizeof plain; at++)
        plain[at] = text[at % 20011] ^ (at % 3001 == 0);
    struct libdeflate_compressor *const deflater = libdeflate_alloc_compressor(1);
    packed.size =
        libdeflate_deflate_compress(deflater, plain, sizeof plain, packed.data, sizeof packed.data);
    libdeflate_free_compressor(deflater);
    format = FWY_TILE_FORMAT_DEFLATE;
    expect_plain((fwy_tile){0, (uint32_t)packed.size, sizeof plain,
                            libdeflate_crc32(0, plain, sizeof plain), .has_crc = true},
                 plain, sizeof plain);
}

static void impossible_batches_are_refused(void **state)
{
    (void)state;
    static const struct {
        fwy_tile tile;
        const char *message;
    } tiles[] = {
        {{0, 200, 65537}, "tile 0 at byte 0: its plain size of 65537 is past the limit of 65536"},
        {{900, 200, 1}, "tile 0 at byte 900: its 200 bytes reach past the input's 1000"},
        {{UINT64_MAX, 2, 1}, "reach past"},
        {{0, 200, 100, .is_stored = true}, "it stores 200 bytes but has a plain size of 100"},
        {{0, 200, 100, .sub_streams = 256}, "256 sub-streams"},
    };
    const fwy_input input = fwy_from_memory(text, 1000);
    for (size_t index = 0; index < COUNT_OF(tiles); index++) {
        assert_fails(fwy_decompress_tiles(engine, FWY_TILE_FORMAT_GDEFLATE, input,
                                          &tiles[index].tile, 1, NULL, output, NULL),
                     FWY_BAD_INPUT, tiles[index].message);
    }
    const fwy_tile_format last = FWY_TILE_FORMAT_DEFLATE;
    assert_ok(fwy_decompress_tiles(engine, last, input, NULL, 0, NULL, output, NULL));
    assert_int_equal(fwy_buffer_size(output), 0);
    assert_status(fwy_decompress_tiles(engine, last + 1, input, NULL, 0, NULL, output, NULL),
                  FWY_BAD_ARGUMENT);
}

int main(int argc, char **argv)
{
    sample_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codewords_of_15_bits),
        cmocka_unit_test(gdeflate_reaches_across_its_tile),
        cmocka_unit_test(each_fault_has_its_name),
        cmocka_unit_test(crush_v1_faults_have_their_names),
        cmocka_unit_test(codes_must_be_complete),
        cmocka_unit_test(a_repeat_past_the_end_is_judged_as_libdeflate_does),
        cmocka_unit_test(reserved_symbols),
        cmocka_unit_test(empty_blocks_come_to_an_end),
        cmocka_unit_test(a_long_run_of_empty_blocks_is_truncated),
        cmocka_unit_test(the_largest_deflate_tile),
        cmocka_unit_test(impossible_batches_are_refused),
    };
    return sample_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
