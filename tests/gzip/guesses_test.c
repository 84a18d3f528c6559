/* The host walks whatever a GPU fails to find or measure, so a broken search would still give the
 * right bytes. These tests hold the device to its share of the work. */
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "gzip/streams.h"
#include "support/support.h"
#include "support/util.h"

#define USUAL_SIZE (700 * KIB)

static fwy_engine *engine;
static uint64_t *walked_bits;

/* Returns how many of the compressed bytes the host walked. */
static uint64_t decode_and_count(const bytes *packed, const bytes *plain)
{
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    *walked_bits = 0;
    assert_ok(unpack(engine, fwy_from_memory(packed->data, packed->size), (feeding){0}, output));
    assert_buffer_equal(output, plain->data, plain->size);
    fwy_buffer_close(output);
    return *walked_bits / 8;
}

static void expect_few_walks(plain_kind kind, packing how)
{
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, kind, USUAL_SIZE, 1);
    if (how.level > 0)
        pack_with_zlib(&packed, &plain, how);
    else
        pack_with_isal(&packed, &plain, 0);
    assert_in_range(decode_and_count(&packed, &plain), 0, packed.size / 10);
}

static void dynamic_blocks_are_found(void **state)
{
    (void)state;
    expect_few_walks(PLAIN_TEXT, (packing){.level = 6});
    expect_few_walks(PLAIN_READS, (packing){.level = 1, .member_size = 9001});
}

static void one_long_block_is_split(void **state)
{
    (void)state;
    expect_few_walks(PLAIN_TEXT, (packing){.level = 0});
}

static void fixed_blocks_are_crossed(void **state)
{
    (void)state;
    expect_few_walks(PLAIN_READS, (packing){.level = 1, .strategy = Z_FIXED});
}

/* No header shows where fixed blocks follow a dynamic one. */
static void unforeseen_codes_are_walked_only_so_far(void **state)
{
    (void)state;
    SCOPED(bytes_free) bytes plain = {0};
    SCOPED(bytes_free) bytes rest = {0};
    SCOPED(bytes_free) bytes packed = {0};
    make_plain(&plain, PLAIN_TEXT, 5000, 2);
    make_plain(&rest, PLAIN_READS, 2 * MIB, 3);
    pack_with_zlib(&packed, &plain, (packing){.level = 6});
    pack_with_zlib(&packed, &rest, (packing){.level = 1, .strategy = Z_FIXED});
    assert_ok(bytes_append(&plain, rest.data, rest.size));
    assert_true(packed.size > MIB);
    assert_in_range(decode_and_count(&packed, &plain), 50 * KIB, 600 * KIB);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    char *const program = realpath("/proc/self/exe", NULL);
    char setting[PATH_MAX];
    snprintf(setting, sizeof setting, ".plugin=%s/lib/%s-counting.so", dirname(dirname(program)),
             test_backend());
    free(program);
    engine = test_engine(SETTINGS(setting, ".isolation=none"));
    walked_bits = dlsym(dlopen(strchr(setting, '=') + 1, RTLD_NOW | RTLD_NOLOAD), "walked_bits");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dynamic_blocks_are_found),
        cmocka_unit_test(one_long_block_is_split),
        cmocka_unit_test(fixed_blocks_are_crossed),
        cmocka_unit_test(unforeseen_codes_are_walked_only_so_far),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
