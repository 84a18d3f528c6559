#include <elf.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/machine.h"
#include "config/table.h"
#include "os/clock.h"
#include "os/limits.h"
#include "support/support.h"

static settings loaded;

static fwy_status load_with(const char *text, const char *backends, const char *const *overrides)
{
    settings_free(&loaded);
    char *const path = test_write_file("test.ini", text, strlen(text));
    const fwy_engine_options options = {.struct_size = sizeof options,
                                        .config_file = path,
                                        .backends = backends,
                                        .settings = overrides};
    const fwy_status status = settings_load(&options, &loaded);
    free(path);
    return status;
}

static fwy_status load(const char *text)
{
    return load_with(text, NULL, NULL);
}

static const char *order_of(fwy_operation operation)
{
    static char text[256];
    char *end = text;
    for (size_t i = 0; i < loaded.operations[operation].order_count; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""),
                     loaded.backends[loaded.operations[operation].order[i]].name);
    return text;
}

/* Makes a folder in the scratch folder. The path lasts until the next call. */
static const char *make_folder(const char *name, mode_t mode)
{
    static char folder[PATH_MAX];
    char *const path = test_scratch_path(name);
    COPY_TEXT(folder, path);
    free(path);
    mkdir(folder, mode);
    assert_int_equal(chmod(folder, mode), 0);
    return folder;
}

static void put_file(const char *name, const char *text)
{
    free(test_write_file(name, text, strlen(text)));
}

static void defaults(void **state)
{
    (void)state;
    assert_ok(load(""));
    assert_string_equal(order_of(FWY_OPERATION_ALIGN), "cuda opencl cpu-avx2 reference");
    const backend_settings *const cuda = &loaded.backends[0];
    assert_true(cuda->isolated && loaded.backends[1].isolated);
    assert_false(loaded.backends[2].isolated || loaded.backends[3].isolated);
    assert_true(cuda->verify == 0.02 && loaded.backends[1].verify == 0.02);
    assert_true(loaded.backends[2].verify == 0 && loaded.backends[3].verify == 0);
    assert_int_equal(cuda->min_vram, 2 * GIB);
    assert_int_equal(cuda->timeout, 30 * SECOND);
    assert_int_equal(cuda->idle_timeout, 300 * SECOND);
    assert_true(cuda->min_work[FWY_OPERATION_REPLACE] > 0);
    assert_int_equal(loaded.backends[2].min_work[FWY_OPERATION_REPLACE], 0);
    assert_int_equal(loaded.log_level, FWY_LOG_WARN);
    assert_int_equal(loaded.plugin_folder_count, 1);
    char path[PATH_MAX];
    assert_ok(settings_find_plugin(&loaded, "reference", path, sizeof path));
    assert_contains(path, "/lib/fallway/reference.so");
}

static void shipped_file_is_the_defaults(void **state)
{
    (void)state;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/conf/fallway.ini", getenv("FALLWAY_SOURCE_DIR"));
    char *const text = test_read_file(path, NULL);
    assert_ok(load(""));
    settings built_in = loaded;
    loaded = (settings){0};
    assert_ok(load(text));
    for (size_t i = 0; i < SETTING_COUNT; i++)
        assert_contains(text, setting_table[i].about.key);
    free(text);

    assert_int_equal(loaded.backend_count, built_in.backend_count);
    assert_int_equal(loaded.plugin_folder_count, built_in.plugin_folder_count);
    assert_memory_equal(loaded.operations, built_in.operations, sizeof loaded.operations);
    assert_string_equal(loaded.cache_dir, built_in.cache_dir);
    assert_int_equal(loaded.threads, built_in.threads);
    assert_memory_equal(&loaded.cache_size, &built_in.cache_size,
                        sizeof loaded - offsetof(settings, cache_size));
    for (size_t i = 0; i < loaded.backend_count; i++) {
        assert_string_equal(loaded.backends[i].name, built_in.backends[i].name);
        assert_string_equal(loaded.backends[i].plugin, built_in.backends[i].plugin);
        assert_memory_equal(&loaded.backends[i].isolated, &built_in.backends[i].isolated,
                            sizeof(backend_settings) - offsetof(backend_settings, isolated));
    }
    settings_free(&built_in);
}

static void files_as_people_write_them(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "[cuda]\ntimeout=9s\nmin_vram=3G",
        "\xEF\xBB\xBF[cuda]\r\ntimeout = 9s\r\nmin_vram = 3 GiB\r\n",
        "[cuda]\rtimeout = 9 seconds\rmin_vram = 3072M\r",
        "[cuda]\ntimeout\u00A0=\u00A09s\nmin_vram = 3\u00A0GiB\n",
        "  [ CUDA ]  ; the card\n\tTimeout = 9S\n\t\tMIN_VRAM = 3g\n",
        "[cuda]\ntimeout = \"9s\" # why\nmin_vram = '3G';why\n",
        "[cuda]\ntimeout = 9000ms ; why\nmin_vram = 3G# why\n",
        "[cuda]\ntimeout: 0.15min;why\nmin_vram = 3221225472#why\n",
        "# a comment\n\n[cuda]\ntimeout = 1s\n[opencl]\n[cuda]\ntimeout = 9\nmin_vram = 3G\n",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_ok(load(spellings[i]));
        assert_int_equal(loaded.backends[0].timeout, 9 * SECOND);
        assert_int_equal(loaded.backends[0].min_vram, 3 * GIB);
    }
    assert_ok(load("[fallway]\nbackends = \"CPU-AVX2\", \"cuda\" opencl, cuda,\nverify = 2.5 %"));
    assert_string_equal(order_of(FWY_OPERATION_REPLACE), "cpu-avx2 cuda opencl");
    assert_true(loaded.backends[0].verify == 0.025);
}

static void long_lines(void **state)
{
    (void)state;
    char filler[1000] = "";
    char text[4 * sizeof filler];
    /* inih alone would read the tail of a comment of one of these lengths as a setting. */
    for (size_t length = 190; length < 210; length++) {
        memset(filler, 'x', length);
        snprintf(text, sizeof text, "[fallway]\nthreads = 3\n;%sthreads = 7\n", filler);
        assert_ok(load(text));
        assert_int_equal(loaded.threads, 3);
    }
    memset(filler, 'x', sizeof filler - 1);
    filler[0] = '/';
    snprintf(text, sizeof text, "[fallway]\nplugin_path = %s:/c#/lib ; %s\n", filler, filler);
    assert_ok(load(text));
    assert_int_equal(loaded.plugin_folder_count, 3);
    assert_string_equal(loaded.plugin_folders[0], filler);
    assert_string_equal(loaded.plugin_folders[1], "/c#/lib");
    snprintf(text, sizeof text, "[fallway]\n%s = 1\n", filler);
    assert_fails(load(text), FWY_BAD_CONFIG, "test.ini:2: expected KEY = VALUE");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[cuda]\n\nmin_varm = 1G",
         "test.ini:3: unknown key \"min_varm\" in [cuda]; did you mean \"min_vram\"?"},
        {"\r\n[cdua]\r\ndevice = 1",
         "test.ini:3: unknown section \"cdua\"; did you mean \"cuda\"?"},
        {"[tokenise]\npolicy = fastest", "did you mean \"tokenize\"?"},
        {"[fallway]\nbackends = cuda, avx2",
         ":2: unknown backend \"avx2\"; did you mean \"cpu-avx2"},
        {"[fallway]\nbackends = align", "\"align\" is reserved"},
        {"[host]\nplugin = reference", "\"host\" is reserved"},
        {"[gpu1]\nplugin = cuda\n[align]\nbackends = gpu2", "did you mean \"gpu1\"?"},
        {"[align]\nmin_work.opnecl = 1", "did you mean \"opencl\"?"},
        {"[fallway]\nbackends = cuda;opencl", "put commas between names"},
        {"[fallway]\npolicy = fastets", ":2: policy: \"fastets\" is not one of priority, fastest"},
        {"[cuda]\nrestart_delay = never", "a delay must end"},
        {"[fallway]\ntimeout = 1s", "it belongs in a backend's section"},
        {"[fallway]\nthreads = -1", "\"-1\" is not a whole number"},
        {"[fallway]\nthreads = 1.5", "\"1.5\" is not a whole number"},
        {"[fallway]\nverify = 5", "\"5\" is not off or a share"},
        {"[cuda]\nmin_vram = 2,5G", "is not a size"},
        {"[cuda]\nmin_vram = 0x10", "is not a size"},
        {"[cuda]\nmin_vram = 1e30", "is not a size"},
        {"[cuda]\ntimeout = nan", "is not a time"},
        {"[cuda]\ntimeout = 3G\ntimeout = 3s", ":2: timeout"},
        {"[cuda]\nplugin = ./cuda.so", "must be a name or an absolute path"},
        {"[fallway]\nplugin_path = /a:.", ":2: plugin_path: \".\" must be absolute"},
        {"threads = 1", ":1: \"threads\" comes before any heading"},
        {"[fallway]\nbackends = cuda,\n  opencl", ":3: expected KEY = VALUE"},
        {"[cuda] device = 1", "only a comment may follow"},
        {"[cuda\n", ":1: expected KEY = VALUE or [SECTION]"},
        {"[cuda]\n= 1", ":2: unknown key"},
        {"[fallway]\ncache_dir = $HOME/cache", ":2: cache_dir: \"$HOME/cache\" holds a variable"},
        {"[fallway]\nplugin_path = /a:/opt/${USER}", "\"/opt/${USER}\" holds a variable"},
        {"[cuda]\nplugin = /opt/$USER/cuda.so", "holds a variable"},
        {"[fallway]\ncache_dir = ~me/cache", "only ~/ is expanded"},
        {"[cuda]\nplugin = \"cuda", ":2: the quote is not closed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(load(cases[i][0]), FWY_BAD_CONFIG, cases[i][1]);
    assert_fails(load_with("", NULL, SETTINGS("threads=1")), FWY_BAD_CONFIG, "SECTION.KEY=VALUE");
    assert_fails(load_with("", NULL, SETTINGS("cuda.timeot=1")), FWY_BAD_CONFIG,
                 "the setting \"cuda.timeot=1\": unknown key");
    assert_fails(load_with("", "", NULL), FWY_BAD_CONFIG, "is empty");
}

static void later_sources_override(void **state)
{
    (void)state;
    const char *const text = "[fallway]\nbackends = cuda, reference\npolicy = fastest\n"
                             "[align]\nbackends = opencl, cuda\npolicy = priority\n";
    assert_ok(load(text));
    assert_string_equal(order_of(FWY_OPERATION_REPLACE), "cuda reference");
    assert_string_equal(order_of(FWY_OPERATION_ALIGN), "opencl cuda");
    assert_string_equal(loaded.backends[2].name, "opencl");
    assert_int_equal(loaded.operations[FWY_OPERATION_REPLACE].policy, POLICY_FASTEST);
    assert_int_equal(loaded.operations[FWY_OPERATION_ALIGN].policy, POLICY_PRIORITY);

    setenv("FALLWAY_BACKENDS", "cpu-avx2", 1);
    assert_ok(load(text));
    assert_string_equal(order_of(FWY_OPERATION_ALIGN), "cpu-avx2");
    assert_ok(load_with(text, NULL, SETTINGS("align.backends = cuda")));
    assert_string_equal(order_of(FWY_OPERATION_ALIGN), "cuda");
    assert_string_equal(order_of(FWY_OPERATION_REPLACE), "cpu-avx2");
    assert_ok(load_with(text, "reference", SETTINGS("align.backends=cuda")));
    assert_string_equal(order_of(FWY_OPERATION_ALIGN), "reference");
    assert_int_equal(loaded.backend_count, 1);
    unsetenv("FALLWAY_BACKENDS");
}

static void size_floors(void **state)
{
    (void)state;
    const char *const text = "[align]\nmin_work = 1e3\nmin_work.cuda = 2K\n"
                             "[replace]\nmin_work = 7\n[cuda]\nmin_work = 5\n";
    assert_ok(load(text));
    assert_int_equal(loaded.backends[0].min_work[FWY_OPERATION_ALIGN], 2048);
    assert_int_equal(loaded.backends[0].min_work[FWY_OPERATION_REPLACE], 5);
    assert_int_equal(loaded.backends[1].min_work[FWY_OPERATION_ALIGN], 1000);
    assert_int_equal(loaded.backends[2].min_work[FWY_OPERATION_ALIGN], 0);
    assert_ok(load_with(text, NULL, SETTINGS("cuda.min_work=0")));
    assert_int_equal(loaded.backends[0].min_work[FWY_OPERATION_ALIGN], 0);
}

static void plugins_get_their_settings(void **state)
{
    (void)state;
    assert_ok(load_with("[gpu1]\nplugin = CUDA.so\noption.Mode = a\nmax_vram = 1K\n"
                        "option.mode = \"B ; c\"\n[spare]\nplugin = reference",
                        "gpu1, spare", NULL));
    const backend_settings *const gpu = &loaded.backends[0];
    assert_string_equal(gpu->plugin, "cuda");
    assert_true(gpu->isolated && gpu->min_work[FWY_OPERATION_ALIGN] > 0);
    assert_false(loaded.backends[1].isolated);
    assert_int_equal(gpu->plugin_setting_count, 2);
    assert_string_equal(gpu->plugin_settings[0].value, "1024");
    assert_string_equal(gpu->plugin_settings[1].key, "option.mode");
    assert_string_equal(gpu->plugin_settings[1].value, "B ; c");
    assert_contains(gpu->plugin_settings[1].origin, "test.ini:5");
}

/* The least that passes for a whole shared library. */
static void put_plugin(const char *name)
{
    const Elf64_Ehdr header = {.e_ident = ELFMAG};
    free(test_write_file(name, &header, sizeof header));
}

static void plugins_load_from_safe_places_only(void **state)
{
    (void)state;
    const char *const folder = make_folder("plugins", 0755);
    put_plugin("plugins/acme.so");
    assert_int_equal(chdir(folder), 0);
    assert_fails(load_with("", "acme", NULL), FWY_BAD_CONFIG, "unknown backend");
    assert_int_equal(chdir("/"), 0);

    char text[2 * PATH_MAX];
    char path[PATH_MAX];
    snprintf(text, sizeof text, "[fallway]\nplugin_path = :%s:\nbackends = acme", folder);
    assert_ok(load(text));
    assert_true(loaded.backends[0].isolated);
    assert_ok(settings_find_plugin(&loaded, "acme", path, sizeof path));
    assert_fails(settings_find_plugin(&loaded, "other", path, sizeof path), FWY_NO_BACKEND, folder);

    make_folder("plugins", 01777);
    assert_ok(load(text));
    assert_fails(settings_find_plugin(&loaded, "acme", path, sizeof path), FWY_NO_BACKEND,
                 "anyone can write");
    char link[PATH_MAX];
    snprintf(link, sizeof link, "%s/link.so", make_folder("links", 0755));
    assert_int_equal(symlink(path, link), 0);
    assert_fails(settings_find_plugin(&loaded, link, path, sizeof path), FWY_NO_BACKEND,
                 "anyone can write");
}

static void the_file_is_found(void **state)
{
    (void)state;
    setenv("XDG_CONFIG_HOME", make_folder("xdg", 0755), 1);
    make_folder("xdg/fallway", 0755);
    put_file("xdg/fallway/fallway.ini", "[fallway]\nthreads = 5\ncache_dir = here");
    settings_free(&loaded);
    assert_ok(settings_load(NULL, &loaded));
    assert_int_equal(loaded.threads, 5);
    assert_contains(loaded.cache_dir, "/xdg/fallway/here");
    settings_free(&loaded);

    setenv("FALLWAY_CONFIG", "/no/such.ini", 1);
    assert_fails(settings_load(NULL, &loaded), FWY_BAD_CONFIG, "/no/such.ini: No such file");
    assert_ok(settings_load(&(fwy_engine_options){sizeof(fwy_engine_options), ""}, &loaded));
    assert_null(loaded.file);
    unsetenv("FALLWAY_CONFIG");
}

static void a_dangling_link_is_not_taken_for_no_file(void **state)
{
    (void)state;
    settings_free(&loaded);
    const char *const folder = make_folder("linked", 0755);
    setenv("XDG_CONFIG_HOME", folder, 1);
    assert_int_equal(chdir(folder), 0);
    assert_int_equal(symlink("gone", "fallway"), 0);
    assert_fails(settings_load(NULL, &loaded), FWY_BAD_CONFIG, "/fallway is a dangling link");
    make_folder("linked/gone", 0755);
    assert_ok(settings_load(NULL, &loaded));
    settings_free(&loaded);
    assert_int_equal(symlink("missing.ini", "fallway/fallway.ini"), 0);
    assert_fails(settings_load(NULL, &loaded), FWY_BAD_CONFIG, "fallway.ini is a dangling link");
    assert_int_equal(chdir("/"), 0);
}

static void threads_follow_affinity_and_quota(void **state)
{
    (void)state;
    cpu_set_t all;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(limit_on_processors(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);

    char root[PATH_MAX];
    COPY_TEXT(root, make_folder("cgroup", 0755));
    make_folder("cgroup/a", 0755);
    make_folder("cgroup/a/b", 0755);
    put_file("cgroup/a/b/cpu.max", "max 100000\n");
    assert_int_equal(cgroup_cpu_limit(root, "/a/b"), UINT64_MAX);
    put_file("cgroup/a/cpu.max", "250000 100000\n");
    assert_int_equal(cgroup_cpu_limit(root, "/a/b"), 3);
    put_file("cgroup/cpu.cfs_quota_us", "100000\n");
    put_file("cgroup/cpu.cfs_period_us", "50000\n");
    assert_int_equal(cgroup_cpu_limit(root, "/a/b"), 2);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    unsetenv("FALLWAY_CONFIG");
    unsetenv("FALLWAY_BACKENDS");
    umask(022);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(shipped_file_is_the_defaults),
        cmocka_unit_test(files_as_people_write_them),
        cmocka_unit_test(long_lines),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(later_sources_override),
        cmocka_unit_test(size_floors),
        cmocka_unit_test(plugins_get_their_settings),
        cmocka_unit_test(plugins_load_from_safe_places_only),
        cmocka_unit_test(the_file_is_found),
        cmocka_unit_test(a_dangling_link_is_not_taken_for_no_file),
        cmocka_unit_test(threads_follow_affinity_and_quota),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    settings_free(&loaded);
    return test_finish(failures);
}
