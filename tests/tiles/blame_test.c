/* Who is blamed for a damaged tile: the data if the reference agrees, and otherwise the backend. */
#include "faults/rig.h"

/* A raw DEFLATE tile of one stored block, and the same with a length that fails its check. */
static const char packed[] = "\1\2\0\xfd\xffhi"
                             "\1\2\0\xfd\xfehi";
static const fwy_tile tiles[] = {{0, 7, 2}, {7, 7, 2}, {0, 7, 2}};

static fwy_status decode(rig *rig, size_t count, fwy_tile_status *statuses, fwy_buffer *output)
{
    fwy_tiles_options options = {sizeof options};
    options.statuses = statuses;
    fwy_report_clear(rig->call.report);
    return fwy_decompress_tiles(rig->engine, FWY_TILE_FORMAT_DEFLATE,
                                fwy_from_memory(packed, sizeof packed), tiles, count, &options,
                                output, &rig->call);
}

static rig *start_proven(void)
{
    rig *const rig = rig_start_warm(NULL);
    assert_ok(decode(rig, 1, NULL, rig->answer));
    return rig;
}

static void a_damaged_tile_is_not_the_backends_fault(void **state)
{
    (void)state;
    rig *const rig = start_proven();
    assert_fails(decode(rig, COUNT_OF(tiles), NULL, rig->answer), FWY_BAD_INPUT,
                 "tile 1 at byte 7: it has an invalid block header");
    assert_null(rig_entry(rig, "faulty", FWY_OUTCOME_FAILED));
    assert_int_equal(rig->warnings, 0);
    rig_expect_answer_from(rig, "faulty");
}

static void blaming_a_good_tile_fails_the_backend(void **state)
{
    (void)state;
    rig *const rig = start_proven();
    rig_order(rig, FAULT_BLAME, 1);
    fwy_tile_status statuses[COUNT_OF(tiles)];
    assert_ok(decode(rig, COUNT_OF(tiles), statuses, rig->answer));
    assert_buffer_equal(rig->answer, "hi\0\0hi", 6);
    assert_int_equal(statuses[0], FWY_TILE_OK);
    assert_int_equal(statuses[1], FWY_TILE_BAD_HEADER);
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_FAILED, "called a good tile damaged");
    assert_string_equal(fwy_report_backend(rig->call.report), "reference");
}

static void a_lost_result_is_rebuilt_with_its_damage(void **state)
{
    (void)state;
    rig *const rig = start_proven();
    fwy_buffer *resident;
    assert_ok(fwy_buffer_open_resident(rig->engine, &resident));
    fwy_tile_status statuses[COUNT_OF(tiles)];
    assert_ok(decode(rig, COUNT_OF(tiles), statuses, resident));
    assert_true(rig->ledger->resident_bytes > 0);

    /* The caller's array is no longer the library's to read or write. */
    memset(statuses, 0, sizeof statuses);
    rig_order(rig, FAULT_KILL, 1);
    assert_buffer_equal(resident, "hi\0\0hi", 6);
    assert_true(rig->ledger->faults > 0);
    assert_int_equal(statuses[1], FWY_TILE_OK);
    fwy_buffer_close(resident);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_damaged_tile_is_not_the_backends_fault),
        RIG_TEST(blaming_a_good_tile_fails_the_backend),
        RIG_TEST(a_lost_result_is_rebuilt_with_its_damage),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
