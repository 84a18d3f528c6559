/* fwy_gather against utf8proc, one character at a time. */
#include <stdlib.h>
#include <utf8proc.h>

#include "support/support.h"
#include "support/util.h"

#define MOST_CHARACTERS 3000000
#define MOST_PIECES 20000

static fwy_engine *engine;
static fwy_buffer *text;

static uint32_t next_random(uint32_t below)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(state >> 33) % below;
}

/* Long runs of ASCII, and the ends of each length of UTF-8. */
static uint32_t random_character(uint64_t width, bool is_plain)
{
    static const uint32_t edges[] = {0,      0x7f,   0x80,   0xff,    0x7ff,   0x800,
                                     0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff};
    const uint32_t limit = width < 2 ? 0x100 : width == 2 ? 0x10000 : 0x110000;
    if (is_plain && next_random(40) > 0)
        return next_random(0x80);
    const uint32_t c = next_random(2) ? edges[next_random(COUNT_OF(edges))] : next_random(limit);
    return c < limit && (c < 0xd800 || c > 0xdfff) ? c : 'x';
}

static void check_pieces(size_t count, uint32_t longest)
{
    static uint8_t stored[4 * MOST_CHARACTERS];
    static uint8_t expected[4 * MOST_CHARACTERS];
    static fwy_piece pieces[MOST_PIECES];
    static uint64_t starts[MOST_PIECES + 1];
    static uint64_t offsets[MOST_PIECES + 1];
    uint8_t *in = stored;
    uint8_t *out = expected;
    for (size_t i = 0; i < count; i++) {
        const uint64_t width = 4U >> i % 4;
        const bool is_plain = next_random(2);
        pieces[i] = (fwy_piece){in, next_random(longest + 1), width};
        starts[i] = (uint64_t)(out - expected);
        for (uint64_t k = 0; k < pieces[i].length; k++) {
            const uint32_t c = random_character(width, is_plain);
            in = mempcpy(in, &c, max_u64(width, 1));
            if (width == 0)
                *out++ = (uint8_t)c;
            else
                out += utf8proc_encode_char((int32_t)c, out);
        }
    }
    starts[count] = (uint64_t)(out - expected);
    memset(offsets, 0xff, sizeof offsets);
    assert_ok(fwy_gather(engine, pieces, count, text, offsets, NULL));
    assert_buffer_equal(text, expected, starts[count]);
    assert_memory_equal(offsets, starts, (count + 1) * sizeof *starts);
}

static void pieces_of_every_width_and_length(void **state)
{
    (void)state;
    check_pieces(0, 0);
    check_pieces(MOST_PIECES, 0);
    check_pieces(MOST_PIECES, 70);
    check_pieces(8, MOST_CHARACTERS / 8);
}

static void what_is_no_character_is_refused(void **state)
{
    (void)state;
    const uint16_t surrogate[40] = {[20] = 0xd800};
    const uint32_t too_high = 0x110000;
    fwy_piece pieces[] = {{"fine", 4, 0}, {surrogate, 40, 2}};
    assert_fails(fwy_gather(engine, pieces, 2, text, NULL, NULL), FWY_BAD_INPUT, "text 1 ");
    assert_int_equal(fwy_buffer_size(text), 0);
    pieces[1] = (fwy_piece){&too_high, 1, 4};
    assert_fails(fwy_gather(engine, pieces, 2, text, NULL, NULL), FWY_BAD_INPUT, "text 1 ");
    pieces[1].width = 3;
    assert_fails(fwy_gather(engine, pieces, 2, text, NULL, NULL), FWY_BAD_ARGUMENT, "piece 1 ");
}

static void the_callers_memory_is_filled_exactly(void **state)
{
    (void)state;
    const fwy_piece piece = {"\xe9tude pour piano seul, opus 1\xe9", 30, 1};
    char memory[40] = "";
    for (size_t room = 31; room <= 32; room++) {
        fwy_buffer *borrowed;
        assert_ok(fwy_buffer_open_memory(memory, room, &borrowed));
        assert_status(fwy_gather(engine, &piece, 1, borrowed, NULL, NULL),
                      room < 32 ? FWY_OUTPUT_FULL : FWY_OK);
        fwy_buffer_close(borrowed);
    }
    assert_string_equal(memory, "étude pour piano seul, opus 1é");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(SETTINGS("fallway.threads=4"));
    assert_ok(fwy_buffer_open(&text));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_of_every_width_and_length),
        cmocka_unit_test(what_is_no_character_is_refused),
        cmocka_unit_test(the_callers_memory_is_filled_exactly),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_buffer_close(text);
    fwy_engine_close(engine);
    return test_finish(failures);
}
