/* fwy_output, on this file system and on one that lacks O_TMPFILE. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/support.h"

static bool lacks_tmpfile;

int __real_openat(int at, const char *path, int flags, mode_t mode);
int __wrap_openat(int at, const char *path, int flags, mode_t mode);

int __wrap_openat(int at, const char *path, int flags, mode_t mode)
{
    if (!lacks_tmpfile || (flags & O_TMPFILE) != O_TMPFILE)
        return __real_openat(at, path, flags, mode);
    errno = EOPNOTSUPP;
    return -1;
}

static int enter_empty_folder(void **state)
{
    (void)state;
    char *const folder = test_scratch_path("XXXXXX");
    const int result = mkdtemp(folder) ? chdir(folder) : -1;
    free(folder);
    return result;
}

static size_t count_files(void)
{
    glob_t found = {0};
    glob("{*,.[!.]*}", GLOB_BRACE, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static fwy_output *start(const char *path, const char *text, fwy_status written)
{
    fwy_output *output;
    fwy_buffer *sink;
    assert_ok(fwy_output_open(path, NULL, &output));
    assert_ok(fwy_output_open_sink(output, &sink));
    assert_status(fwy_buffer_assign(sink, fwy_from_memory(text, strlen(text)), NULL), written);
    fwy_buffer_close(sink);
    return output;
}

static void expect_file(const char *path, const char *text, mode_t mode)
{
    size_t size;
    struct stat about;
    char *const contents = test_read_file(path, &size);
    assert_string_equal(contents, text);
    free(contents);
    assert_int_equal(stat(path, &about), 0);
    assert_int_equal(about.st_mode & ALLPERMS, mode);
}

static void make_file(const char *path, const char *text)
{
    fwy_output *const output = start(path, text, FWY_OK);
    assert_ok(fwy_output_commit(&output, 1));
    assert_status(fwy_output_commit(&output, 1), FWY_BAD_ARGUMENT);
    fwy_output_close(output);
}

static void nothing_shows_until_the_commit(void **state)
{
    (void)state;
    make_file("old", "before");
    assert_int_equal(chmod("old", 04710), 0);
    fwy_output *const outputs[] = {start("old", "after", FWY_OK), start("new", "made", FWY_OK)};
    fwy_output_close(start("dropped", "never", FWY_OK));
    assert_true(fwy_output_is_staged(outputs[0]));
    assert_int_equal(count_files(), 1);
    expect_file("old", "before", 04710);

    assert_ok(fwy_output_commit(outputs, 2));
    assert_int_equal(count_files(), 2);
    expect_file("old", "after", 04710);
    expect_file("new", "made", 0640);
    fwy_output_close(outputs[0]);
    fwy_output_close(outputs[1]);
}

static void one_failed_write_keeps_back_all(void **state)
{
    (void)state;
    make_file("old", "before");
    fwy_output *const outputs[] = {start("old", "after", FWY_OK), start("new", "made", FWY_OK),
                                   start("/dev/full", "lost", FWY_IO_ERROR)};
    assert_false(fwy_output_is_staged(outputs[2]));
    assert_fails(fwy_output_commit(outputs, 3), FWY_IO_ERROR, "/dev/full: No space");
    assert_int_equal(count_files(), 1);
    expect_file("old", "before", 0640);
    for (size_t i = 0; i < 3; i++)
        fwy_output_close(outputs[i]);
}

static void a_failed_rename_leaves_nothing(void **state)
{
    (void)state;
    fwy_output *const output = start("taken", "text", FWY_OK);
    assert_int_equal(mkdir("taken", 0700), 0);
    assert_fails(fwy_output_commit(&output, 1), FWY_IO_ERROR, "taken: Is a directory");
    assert_int_equal(count_files(), 1);
    fwy_output_close(output);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    umask(027);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(nothing_shows_until_the_commit, enter_empty_folder),
        cmocka_unit_test_setup(one_failed_write_keeps_back_all, enter_empty_folder),
        cmocka_unit_test_setup(a_failed_rename_leaves_nothing, enter_empty_folder),
    };
    const int failures = cmocka_run_group_tests_name("with O_TMPFILE", tests, NULL, NULL);
    lacks_tmpfile = true;
    return test_finish(failures + cmocka_run_group_tests_name("without it", tests, NULL, NULL));
}
