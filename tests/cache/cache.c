/* The persistent cache. Each test works in an empty folder, with the cache in ./root. */
#include "cache/cache.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"
#include "support/util.h"

#define OURS "root/kernels/" FALLWAY_VERSION
#define ENTRIES OURS "/layout-v11/*/*"
#define SOME_NAME "0123456789abcdef0123456789abcdef"
#define NOBODY 65534

static cache_place place;

static int enter_folder(void **state)
{
    static unsigned count;
    char name[32];
    snprintf(name, sizeof name, "%u", count++);
    char *const folder = test_scratch_path(name);
    char *root = NULL;
    const bool failed =
        mkdir(folder, S_IRWXU) != 0 || chdir(folder) != 0 || asprintf(&root, "%s/root", folder) < 0;
    free(folder);
    *state = root;
    place = (cache_place){root, MIB};
    return failed;
}

static int leave_folder(void **state)
{
    free(*state);
    return chdir("/");
}

static fwy_cache_key key_for(const char *name)
{
    return (fwy_cache_key){"kernels", 11, "Big GPU sm_90 580.1", name, strlen(name)};
}

static void store(fwy_cache_key key, const char *text)
{
    cache_store(&place, &key, text, text ? strlen(text) : 0);
}

static bool holds(fwy_cache_key key, const char *text)
{
    size_t size = 0;
    char *const data = cache_load(&place, &key, &size);
    const bool is_same = data && size == strlen(text) && memcmp(data, text, size) == 0;
    free(data);
    return is_same;
}

static bool misses(fwy_cache_key key)
{
    void *const data = cache_load(&place, &key, &(size_t){0});
    const bool is_miss = !data;
    free(data);
    return is_miss;
}

/* Makes a file and the folders above it. */
static void plant(const char *file)
{
    char path[256];
    COPY_TEXT(path, file);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    assert_int_equal(close(creat(path, S_IRUSR | S_IWUSR)), 0);
}

static bool exists(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

static size_t count_matches(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Valid until the next call. */
static const char *only_match(const char *pattern)
{
    static char path[256];
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    assert_true(found.gl_pathc == 1);
    COPY_TEXT(path, found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static pid_t start_child(bool (*body)(void))
{
    const pid_t child = fork();
    if (child == 0)
        _exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
    return child;
}

static void assert_child_passes(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

/* ---- Names ---------------------------------------------------------------------------------- */

static void an_entry_is_stored_replaced_and_dropped(void **state)
{
    (void)state;
    assert_true(misses(key_for("a")));
    assert_false(exists("root"));
    store(key_for("a"), "first");
    assert_true(holds(key_for("a"), "first"));
    store(key_for("a"), "");
    assert_true(holds(key_for("a"), ""));
    assert_int_equal(count_matches(OURS "/layout-v11/Big_GPU_sm_90_580.1/*"), 1);
    store(key_for("a"), NULL);
    assert_true(misses(key_for("a")));
}

static void every_part_of_the_key_counts(void **state)
{
    (void)state;
    store(key_for("a"), "kernel");
    fwy_cache_key others[] = {key_for("b"), key_for("a"), key_for("a"), key_for("a"), key_for("a")};
    others[1].scope = "tuning";
    others[2].layout = 10;
    others[3].device = "Big GPU sm_90 580.2";
    others[4].device = "Big/GPU sm_90 580.1";
    for (size_t index = 0; index < COUNT_OF(others); index++)
        assert_true(misses(others[index]));
    assert_true(holds(key_for("a"), "kernel"));
}

static void names_cannot_lead_out_of_their_folder(void **state)
{
    (void)state;
    fwy_cache_key key = key_for("a");
    const char *const devices[] = {"..", "../../../../out", "", NULL};
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        key.device = devices[index];
        store(key, "kernel");
        assert_true(holds(key, "kernel"));
    }
    assert_int_equal(count_matches(ENTRIES), COUNT_OF(devices));
    key.scope = "../out";
    store(key, "kernel");
    assert_int_equal(count_matches("*") + count_matches("root/*"), 2);
}

/* ---- Purging -------------------------------------------------------------------------------- */

static void earlier_layouts_of_this_version_are_purged_once(void **state)
{
    (void)state;
    const char *const purged[] = {OURS "/layout-v1/gpu/x",
                                  OURS "/layout-v10/gpu/deep/er/x",
                                  OURS "/layout-v2/x",
                                  OURS "/layout-v12x/x",
                                  OURS "/layout-v/x",
                                  OURS "/gpu/x",
                                  OURS "/x"};
    const char *const spared[] = {OURS "/layout-v11/gpu/x",
                                  OURS "/layout-v12/gpu/x",
                                  OURS "/layout-v100/gpu/x",
                                  OURS "/layout-v4294967297/gpu/x",
                                  OURS "-pre/layout-v1/gpu/x",
                                  "root/kernels/0.0.1/x",
                                  "root/tuning/" FALLWAY_VERSION "/layout-v1/gpu/x"};
    for (size_t index = 0; index < COUNT_OF(purged); index++)
        plant(purged[index]);
    for (size_t index = 0; index < COUNT_OF(spared); index++)
        plant(spared[index]);
    assert_true(misses(key_for("a")));
    assert_int_equal(count_matches(OURS "/*"), 4);
    for (size_t index = 0; index < COUNT_OF(spared); index++)
        assert_true(exists(spared[index]));

    plant(purged[0]);
    store(key_for("a"), "kernel");
    assert_true(exists(purged[0]));
}

static void links_are_removed_and_never_followed(void **state)
{
    (void)state;
    plant("outside/layout-v1/precious");
    plant(OURS "/layout-v2/x");
    plant("root/tuning/x");
    assert_int_equal(symlink("../../../outside", OURS "/layout-v1"), 0);
    assert_int_equal(symlink("../../../../outside", OURS "/layout-v2/link"), 0);
    assert_int_equal(symlink("../../../outside", OURS "/layout-v11"), 0);
    assert_int_equal(symlink("../../outside", "root/tuning/" FALLWAY_VERSION), 0);

    fwy_cache_key key = key_for("a");
    store(key, "kernel");
    key.scope = "tuning";
    store(key, "kernel");
    assert_string_equal(only_match(OURS "/*"), OURS "/layout-v11");
    assert_string_equal(only_match("outside/*/*"), "outside/layout-v1/precious");
}

/* ---- Trouble -------------------------------------------------------------------------------- */

static void a_cut_or_damaged_entry_is_a_miss_until_rebuilt(void **state)
{
    (void)state;
    store(key_for("a"), "kernel");
    const char *const path = only_match(ENTRIES);
    size_t size;
    char *const whole = test_read_file(path, &size);
    for (size_t at = 0; at <= size; at++) {
        const int file = open(path, O_WRONLY);
        assert_int_equal(pwrite(file, &(char){(char)(whole[at] ^ 1)}, 1, (off_t)at), 1);
        close(file);
        assert_true(misses(key_for("a")));
        store(key_for("a"), "kernel");
        assert_int_equal(truncate(path, (off_t)at), 0);
        assert_int_equal(misses(key_for("a")), at < size);
        store(key_for("a"), "kernel");
        assert_true(holds(key_for("a"), "kernel"));
    }
    free(whole);
}

static void another_file_in_an_entrys_place_is_a_miss(void **state)
{
    (void)state;
    store(key_for("a"), "first");
    assert_int_equal(rename(only_match(ENTRIES), "moved"), 0);
    store(key_for("b"), "second");
    const char *const path = only_match(ENTRIES);
    assert_int_equal(rename("moved", path), 0);
    assert_true(misses(key_for("b")));
    assert_int_equal(unlink(path) | mkfifo(path, S_IRUSR), 0);
    assert_true(misses(key_for("b")));
}

/* Once it has stored the entry, a process must always find one that is whole. */
static bool store_and_load(void)
{
    static char text[20000];
    bool is_sound = true;
    for (int round = 0; round < 50 && is_sound; round++) {
        memset(text, 'a' + getpid() % 26, sizeof text - 1);
        store(key_for("a"), text);
        is_sound = !misses(key_for("a"));
    }
    return is_sound;
}

static void many_processes_may_start_at_once(void **state)
{
    (void)state;
    plant(OURS "/layout-v1/gpu/x");
    pid_t children[12];
    for (size_t index = 0; index < COUNT_OF(children); index++)
        children[index] = start_child(store_and_load);
    for (size_t index = 0; index < COUNT_OF(children); index++)
        assert_child_passes(children[index]);
    assert_int_equal(count_matches(OURS "/*/*/*"), 1);
}

static bool use_read_only_cache(void)
{
    /* Root may write anywhere. */
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        return false;
    place.folder = "root";
    store(key_for("a"), "first");
    const char *const folder = only_match(OURS "/layout-v11/*");
    chmod(folder, S_IRUSR | S_IXUSR);
    store(key_for("b"), "second");
    const bool is_sound = holds(key_for("a"), "first") && misses(key_for("b"));
    chmod(folder, S_IRWXU);
    return is_sound;
}

static bool use_full_cache(void)
{
    const struct rlimit limit = {16, 16};
    setrlimit(RLIMIT_FSIZE, &limit);
    store(key_for("a"), "kernel");
    return misses(key_for("a"));
}

static void a_missing_read_only_or_full_folder_only_costs_time(void **state)
{
    (void)state;
    assert_child_passes(start_child(use_full_cache));
    assert_int_equal(count_matches(ENTRIES), 0);
    assert_int_equal(chmod(".", ACCESSPERMS), 0);
    assert_child_passes(start_child(use_read_only_cache));

    plant("file");
    const char *const unusable[] = {NULL, "file", "file/below"};
    for (size_t index = 0; index < COUNT_OF(unusable); index++) {
        place.folder = unusable[index];
        store(key_for("a"), "kernel");
        assert_true(misses(key_for("a")));
    }
    place.folder = "not/yet/there";
    store(key_for("a"), "kernel");
    assert_true(holds(key_for("a"), "kernel"));
}

static void nothing_is_loaded_that_others_could_have_written(void **state)
{
    (void)state;
    const mode_t mask = umask(0);
    store(key_for("a"), "kernel");
    umask(mask);
    const char *const levels[] = {"root", "root/*", OURS, OURS "/*", OURS "/*/*", ENTRIES};
    for (size_t index = 0; index < COUNT_OF(levels); index++) {
        const char *const path = only_match(levels[index]);
        assert_true(holds(key_for("a"), "kernel"));
        assert_int_equal(chmod(path, S_IRWXU | S_IWOTH), 0);
        assert_true(misses(key_for("a")));
        assert_int_equal(chmod(path, S_IRWXU | S_IWGRP), 0);
        assert_true(misses(key_for("a")));
        assert_int_equal(chmod(path, S_IRWXU), 0);
        if (geteuid() == 0 && chown(path, NOBODY, NOBODY) == 0) {
            assert_true(misses(key_for("a")));
            assert_int_equal(chown(path, 0, 0), 0);
        }
    }
}

/* ---- The size cap --------------------------------------------------------------------------- */

static void the_cap_evicts_this_versions_least_recently_used(void **state)
{
    (void)state;
    static char text[1000];
    memset(text, 'x', sizeof text - 1);
    const char *const other_version = "root/kernels/0.0.1/layout-v11/gpu/" SOME_NAME;
    plant(other_version);
    assert_int_equal(truncate(other_version, MIB), 0);
    place.size_cap = 3500;

    fwy_cache_key tuning = key_for("b");
    tuning.scope = "tuning";
    store(key_for("a"), text);
    store(tuning, text);
    store(key_for("c"), text);
    assert_true(holds(key_for("a"), text));
    store(key_for("d"), text);
    assert_true(misses(tuning));
    assert_int_equal(count_matches(ENTRIES), 3);
    assert_true(exists(other_version));

    place.size_cap = 500;
    store(key_for("too large"), text);
    assert_int_equal(count_matches(ENTRIES), 3);
}

static void files_of_killed_writers_are_removed_in_time(void **state)
{
    (void)state;
    const char *const abandoned = OURS "/layout-v11/gpu/" SOME_NAME ".1-1";
    const char *const in_progress = OURS "/layout-v11/gpu/" SOME_NAME ".2-2";
    plant(abandoned);
    plant(in_progress);
    assert_int_equal(utimensat(AT_FDCWD, abandoned, (struct timespec[2]){{1}, {1}}, 0), 0);
    store(key_for("a"), "kernel");
    assert_false(exists(abandoned));
    assert_true(exists(in_progress));
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        IN_FOLDER(an_entry_is_stored_replaced_and_dropped),
        IN_FOLDER(every_part_of_the_key_counts),
        IN_FOLDER(names_cannot_lead_out_of_their_folder),
        IN_FOLDER(earlier_layouts_of_this_version_are_purged_once),
        IN_FOLDER(links_are_removed_and_never_followed),
        IN_FOLDER(a_cut_or_damaged_entry_is_a_miss_until_rebuilt),
        IN_FOLDER(another_file_in_an_entrys_place_is_a_miss),
        IN_FOLDER(many_processes_may_start_at_once),
        IN_FOLDER(a_missing_read_only_or_full_folder_only_costs_time),
        IN_FOLDER(nothing_is_loaded_that_others_could_have_written),
        IN_FOLDER(the_cap_evicts_this_versions_least_recently_used),
        IN_FOLDER(files_of_killed_writers_are_removed_in_time),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
