/* The reference is asked about every damaged tile, and cannot be cancelled within one, so a tile of
 * empty blocks must cost it little. Its decoder is compiled here to count the branches it takes. */
#include "reference/tiles/decoder.h"
#include "support/support.h"

/* Reading a block's ten bits takes about a hundred, and building its codes takes thousands. */
#define MOST_STEPS_PER_BLOCK 400

static uint64_t steps;

/* Under -fsanitize-coverage=trace-pc, each basic block calls this. */
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
    steps++;
}

static void a_run_of_empty_blocks_is_soon_read(void **state)
{
    (void)state;
    static const uint8_t four_empty_blocks[] = {0x02, 0x08, 0x20, 0x80, 0x00};
    static uint8_t packed[1000 * sizeof four_empty_blocks];
    const uint64_t blocks = 4 * (sizeof packed / sizeof four_empty_blocks);
    for (size_t at = 0; at < sizeof packed; at++)
        packed[at] = four_empty_blocks[at % sizeof four_empty_blocks];
    uint8_t plain;
    bitwise_decoder tile = {packed, sizeof packed, &plain, 1, .variant = FWY_TILES_DEFLATE};
    decode_blocks(&tile);
    assert_int_equal(tile.verdict, FWY_VERDICT_TRUNCATED);
    assert_in_range(steps / blocks, 1, MOST_STEPS_PER_BLOCK);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_run_of_empty_blocks_is_soon_read)};
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
