/* The parallel copy, at each size where it changes its way and at odd alignments. */
#include "support/bulk_copy.h"

#include <stdlib.h>

#include "support/support.h"

#define MARGIN 128
#define ROOM (BULK_COPY_UNCACHED + BULK_COPY_STEP + 2 * MARGIN)

static void exactly_the_bytes_asked_for_are_copied(void **state)
{
    (void)state;
    const uint64_t sizes[] = {0,
                              1,
                              BULK_COPY_SHARED - 1,
                              BULK_COPY_SHARED + 1,
                              BULK_COPY_UNCACHED,
                              BULK_COPY_UNCACHED + 1,
                              BULK_COPY_UNCACHED + 100};
    uint8_t *const source = malloc(ROOM);
    uint8_t *const target = malloc(ROOM);
    assert_true(source && target);
    for (size_t index = 0; index < ROOM; index++)
        source[index] = (uint8_t)(index % 251 + 1);
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        for (size_t offset = 1; offset <= BULK_COPY_LINE; offset += 21) {
            bulk_copy copy = {target + offset, source + index, sizes[index]};
            memset(target, 0, ROOM);
            for (uint64_t step = bulk_copy_steps(&copy); step-- > 0;)
                bulk_copy_step(&copy, step, 0);
            assert_int_equal(memcmp(copy.target, copy.source, copy.size), 0);
            assert_int_equal(target[offset - 1] | target[offset + copy.size], 0);
        }
    }
    free(source);
    free(target);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(exactly_the_bytes_asked_for_are_copied)};
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
