/* zstd, LZ4 and Snappy on one backend: what their libraries write, corners with known answers, and
 * random damage, which the backend must judge as the reference does. */
#include <lz4hc.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zstd.h>

#include "programs/conformance/tiles_forge.h"
#include "support/scoped.h"
#include "tiles/sample.h"

#define LITERAL(text) text, sizeof(text) - 1
#define MUTANTS 400
#define MUTANT_PLAIN_SIZE 600

DEFINE_SCOPED_HANDLE(fwy_buffer)
DEFINE_SCOPED_HANDLE(fwy_engine)

static const fwy_tile_format formats[] = {FWY_TILE_FORMAT_ZSTD, FWY_TILE_FORMAT_LZ4,
                                          FWY_TILE_FORMAT_SNAPPY};

static fwy_tile_status decode(fwy_tile_format format, const void *packed, size_t packed_size,
                              size_t plain_size)
{
    const fwy_tile tile = {0, (uint32_t)packed_size, (uint32_t)plain_size};
    fwy_tile_status status;
    const fwy_tiles_options options = {sizeof options, &status};
    assert_ok(fwy_decompress_tiles(engine, format, fwy_from_memory(packed, packed_size), &tile, 1,
                                   &options, output, NULL));
    return status;
}

static void round_trip(fwy_tile_format format, int level, const void *plain, size_t size)
{
    static char packed[6 * MIB];
    size_t packed_size = sizeof packed;
    if (format == FWY_TILE_FORMAT_ZSTD)
        packed_size = ZSTD_compress(packed, sizeof packed, plain, size, level);
    else if (format == FWY_TILE_FORMAT_LZ4)
        packed_size = (size_t)LZ4_compress_HC(plain, packed, (int)size, sizeof packed, level);
    else
        assert_int_equal(snappy_compress(plain, size, packed, &packed_size), SNAPPY_OK);
    assert_int_equal(decode(format, packed, packed_size, size), FWY_TILE_OK);
    assert_buffer_equal(output, plain, size);
}

static void what_the_libraries_write(void **state)
{
    (void)state;
    static uint8_t largest[4 * MIB];
    uint8_t *const ending = largest + sizeof largest - TEXT_SIZE;
    rng_fill(&(rng){1}, largest, sizeof largest, NULL);
    memcpy(ending, text, TEXT_SIZE);
    for (size_t index = 0; index < COUNT_OF(formats); index++) {
        round_trip(formats[index], 3, largest, sizeof largest);
        round_trip(formats[index], 19, text, 30 * KIB);
    }
}

/* The count of a block's sequences then takes three bytes. */
static void a_block_of_nothing_but_short_matches(void **state)
{
    (void)state;
    static uint8_t plain[128 * KIB];
    uint8_t words[1000][3];
    rng random = {2};
    rng_fill(&random, words, sizeof words, NULL);
    for (size_t at = 0; at + sizeof *words <= sizeof plain; at += sizeof *words)
        memcpy(plain + at, words[rng_below(&random, COUNT_OF(words))], sizeof *words);
    round_trip(FWY_TILE_FORMAT_ZSTD, 19, plain, sizeof plain);
}

/* A frame with a window of 1 KiB and no sizes or checksum. */
#define FRAME "\x28\xb5\x2f\xfd\0\0"
/* Four literals in a run; one sequence, each field of which has a single symbol: one literal, the
 * offset that this byte gives, and a match of five. */
#define RUN_BLOCK(offset) "\x45\0\0\x21z\1\x54\1" offset "\2"

static void corners_and_faults(void **state)
{
    (void)state;
    static const struct {
        fwy_tile_format format;
        fwy_tile_status status;
        const char *packed;
        size_t size;
        const char *plain;
    } examples[] = {
#define ZSTD(status, packed, plain) \
    {FWY_TILE_FORMAT_ZSTD, FWY_TILE_##status, LITERAL(packed), plain}
#define LZ4(status, packed, plain)                                     \
    {                                                                  \
        FWY_TILE_FORMAT_LZ4, FWY_TILE_##status, LITERAL(packed), plain \
    }
#define SNAPPY(status, packed, plain)                                     \
    {                                                                     \
        FWY_TILE_FORMAT_SNAPPY, FWY_TILE_##status, LITERAL(packed), plain \
    }
        ZSTD(OK, FRAME "\0\0\0\x10\0\0ab\2\0\0x\x1b\0\0c", "abccc"),
        ZSTD(OK, FRAME RUN_BLOCK("\0") "\1", "zzzzzzzzz"),
        ZSTD(BAD_DISTANCE, FRAME RUN_BLOCK("\3") "\x08", "zzzzzzzzz"),
        ZSTD(TOO_LONG, FRAME RUN_BLOCK("\0") "\1", "zzzzzzzz"),
        ZSTD(TOO_SHORT, FRAME RUN_BLOCK("\0") "\1", "zzzzzzzzzz"),
        ZSTD(BAD_CODE, FRAME "\x2d\0\0\x21z\1\xfc\1", "zzzzzzzzz"),
        ZSTD(TRAILING, FRAME "\1\0\0" FRAME "\1\0\0", ""),
        ZSTD(TRUNCATED, FRAME "\0\0\0", ""),
        ZSTD(BAD_HEADER, FRAME "\7\0\0", ""),
        ZSTD(BAD_HEADER, "\x28\xb5\x2f\xfd\1\0\7\1\0\0", ""),
        ZSTD(OK, "\x28\xb5\x2f\xfd\x24\0\1\0\0\x99\xe9\xd8\x51", ""),
        ZSTD(BAD_CRC, "\x28\xb5\x2f\xfd\x24\0\1\0\0\x99\xe9\xd8\x50", ""),
        LZ4(OK, "\0", ""),
        LZ4(TRUNCATED, "", ""),
        LZ4(OK, "\x13z\1\0\x50vwxyz", "zzzzzzzzvwxyz"),
        LZ4(BAD_DISTANCE, "\x13z\2\0\x50vwxyz", "zzzzzzzzvwxyz"),
        LZ4(TOO_LONG, "\x14z\1\0\x40wxyz", "zzzzzzzzzwxyz"),
        LZ4(TRUNCATED, "\x13z\1\0\x50vwxy", "zzzzzzzzvwxyz"),
        SNAPPY(OK, "\x86\0\xfc\0\0\0\0z\x13\1\0\0\0", "zzzzzz"),
        SNAPPY(BAD_DISTANCE, "\6\0z\x12\0\0", "zzzzzz"),
        SNAPPY(TOO_LONG, "\7\0z\x12\1\0", "zzzzzz"),
        SNAPPY(TRUNCATED, "\6\0z\x12\1", "zzzzzz"),
        SNAPPY(BAD_HEADER, "\x80\x80\x80\x80\x80\0", ""),
    };
    for (size_t index = 0; index < COUNT_OF(examples); index++) {
        const size_t size = strlen(examples[index].plain);
        const fwy_tile_status status =
            decode(examples[index].format, examples[index].packed, examples[index].size, size);
        if (status != examples[index].status)
            fail_msg("example %zu: %s", index, fwy_tile_status_name(status));
        if (status == FWY_TILE_OK)
            assert_buffer_equal(output, examples[index].plain, size);
    }
}

static size_t forge_mutants(rng *random, fwy_tile_format format, fwy_tile *tiles, uint8_t *packed)
{
    size_t size = 0;
    for (fwy_tile *tile = tiles; tile < tiles + MUTANTS; size += tile++->size) {
        uint8_t plain[MUTANT_PLAIN_SIZE];
        const forge_order order = {format, (uint32_t)rng_below(random, sizeof plain), FLAW_NONE,
                                   plain, packed + size};
        *tile = forge_tile(random, &order);
        tile->offset = size;
        tile->has_crc = false;
        packed[size + rng_below(random, tile->size)] ^= (uint8_t)rng_size(random, UINT8_MAX);
    }
    return size;
}

/* The conformance suite lets a backend overlook what a library does. The kernels overlook nothing.
 */
static void damage_is_judged_as_by_the_reference(void **state)
{
    (void)state;
    static uint8_t packed[FORGE_ROOM(MUTANTS * MUTANT_PLAIN_SIZE)];
    const bool uses_libraries = strncmp(test_backend(), "cpu", 3) == 0;
    const char *const wanted = getenv("FALLWAY_TEST_ROUNDS");
    SCOPED_HANDLE(fwy_engine) reference = test_engine_on("reference", NULL);
    rng random = {3};
    for (size_t round = 0; round < (wanted ? strtoul(wanted, NULL, 10) : COUNT_OF(formats));
         round++) {
        const fwy_tile_format format = formats[round % COUNT_OF(formats)];
        fwy_tile tiles[MUTANTS];
        const fwy_input input =
            fwy_from_memory(packed, forge_mutants(&random, format, tiles, packed));
        fwy_tile_status statuses[2][MUTANTS];
        SCOPED_HANDLE(fwy_buffer) expected = NULL;
        assert_ok(fwy_buffer_open(&expected));
        const uint8_t *plain[2];
        for (size_t side = 0; side < 2; side++) {
            const fwy_tiles_options options = {sizeof options, statuses[side]};
            fwy_buffer *const target = side ? output : expected;
            assert_ok(fwy_decompress_tiles(side ? engine : reference, format, input, tiles, MUTANTS,
                                           &options, target, NULL));
            assert_ok(fwy_buffer_view(target, (const void **)&plain[side], NULL));
        }
        size_t sound = 0;
        for (size_t index = 0, at = 0; index < MUTANTS; at += tiles[index++].plain_size) {
            sound += statuses[0][index] == FWY_TILE_OK;
            if (uses_libraries && format != FWY_TILE_FORMAT_SNAPPY &&
                statuses[0][index] != FWY_TILE_OK)
                continue;
            assert_int_equal(statuses[1][index], statuses[0][index]);
            assert_memory_equal(plain[1] + at, plain[0] + at, tiles[index].plain_size);
        }
        assert_in_range(sound, MUTANTS / 10, MUTANTS * 9 / 10);
    }
}

static void files_of_small_tiles_reach_the_backend(void **state)
{
    (void)state;
    static const fwy_compress_options files[] = {
        {sizeof *files, FWY_CONTAINER_ZSTD, .tile_size = 16 * KIB},
        {sizeof *files, FWY_CONTAINER_LZ4, .tile_size = 64 * KIB},
        {sizeof *files, FWY_CONTAINER_SNAPPY}};
    for (const fwy_compress_options *how = files; how < files + COUNT_OF(files); how++) {
        static file packed;
        SCOPED_HANDLE(fwy_buffer) sink = file_sink(&packed);
        assert_ok(fwy_compress(engine, fwy_from_memory(text, 130 * KIB), how, sink, NULL));
        SCOPED_HANDLE(fwy_buffer) resident = NULL;
        assert_ok(fwy_buffer_open_resident(engine, &resident));
        const uint64_t before = test_counters(engine, 0).bytes_out;
        assert_ok(fwy_decompress(engine, from_file(&packed), NULL, resident, NULL));
        assert_in_range(test_counters(engine, 0).bytes_out - before, 128 * KIB, UINT64_MAX);
        assert_buffer_equal(resident, text, 130 * KIB);

        packed.data[packed.size - KIB] ^= 1;
        assert_fails(fwy_decompress(engine, from_file(&packed), NULL, output, NULL), FWY_BAD_INPUT,
                     "checksum is wrong");
    }
    assert_int_equal(test_counters(engine, 0).restarts, 0);
}

int main(int argc, char **argv)
{
    sample_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_libraries_write),
        cmocka_unit_test(a_block_of_nothing_but_short_matches),
        cmocka_unit_test(corners_and_faults),
        cmocka_unit_test(damage_is_judged_as_by_the_reference),
        cmocka_unit_test(files_of_small_tiles_reach_the_backend),
    };
    return sample_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
