#include "config/table.h"

#include "base/error.h"
#include "support/util.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

const char *const operation_sections[OPERATION_COUNT] = {
    [FWY_OPERATION_REPLACE] = "replace",
    [FWY_OPERATION_TOKENIZE] = "tokenize",
    [FWY_OPERATION_DECOMPRESS] = "decompress",
    [FWY_OPERATION_ALIGN] = "align",
};

static const char *const policies[] = {[POLICY_PRIORITY] = "priority",
                                       [POLICY_FASTEST] = "fastest",
                                       [POLICY_TOGETHER] = "together",
                                       NULL};

static fwy_status check_names(const char *text, uint64_t *number)
{
    *number = 0;
    name_list list;
    return parse_names(text, &list);
}

static fwy_status parse_device(const char *text, uint64_t *number)
{
    *number = ALL_DEVICES;
    return strcasecmp(text, "all") == 0 ? FWY_OK : parse_count(text, number);
}

// clang-format off
const setting setting_table[SETTING_COUNT] = {
    [SETTING_BACKENDS] = {{FWY_SECTION_GLOBAL, "backends", DEFAULT_BACKENDS,
        "The backends to try, in order. One that is not listed never gets a job."}, check_names},
    [SETTING_POLICY] = {{FWY_SECTION_GLOBAL, "policy", "priority",
        "priority: the first listed that can do the job. fastest: the best by measured cost. "
        "together: all that are listed share each job."},
        .choices = policies},
    [SETTING_PLUGIN_PATH] = {{FWY_SECTION_GLOBAL, "plugin_path", "",
        "Absolute folders, between colons, to search before the installed one."}},
    [SETTING_THREADS] = {{FWY_SECTION_GLOBAL, "threads", "0",
        "CPU threads. 0: what the affinity mask and the cgroup quota allow."}, parse_count},
    [SETTING_CACHE_DIR] = {{FWY_SECTION_GLOBAL, "cache_dir", "",
        "Where compiled kernels and measurements are kept, or off. "
        "By default $XDG_CACHE_HOME/fallway."}},
    [SETTING_CACHE_SIZE] = {{FWY_SECTION_GLOBAL, "cache_size", "256M",
        "The most that the cache holds."}, parse_size},
    [SETTING_LOG] = {{FWY_SECTION_GLOBAL, "log", "warn",
        "off, error, warn, info or debug."},
        .choices = WORDS("off", "error", "warn", "info", "debug")},
    [SETTING_LOG_FORMAT] = {{FWY_SECTION_GLOBAL, "log_format", "text",
        "text, or json for one object a line."},
        .choices = WORDS([LOG_FORMAT_TEXT] = "text", [LOG_FORMAT_JSON] = "json")},
    [SETTING_VERIFY] = {{FWY_SECTION_GLOBAL, "verify", "",
        "The share of time, such as 5%, for rechecking samples on the reference; or off. "
        "By default off for cpu-avx2 and reference, and 2% for all others."}, parse_share},
    [SETTING_SLICE_SIZE] = {{FWY_SECTION_GLOBAL, "slice_size", "0",
        "The most input that a backend gets at once. 0: chosen for each backend."}, parse_size},

    [SETTING_PLUGIN] = {{FWY_SECTION_BACKEND, "plugin", "",
        "NAME, for NAME.so in a plugin folder, or an absolute path. "
        "By default the section's name."}},
    [SETTING_REQUIRED] = {{FWY_SECTION_BACKEND, "required", "off",
        "on: while the backend is unusable, calls fail and do not fall back."}, parse_switch},
    [SETTING_DEVICE] = {{FWY_SECTION_BACKEND, "device", "",
        "Which of the plugin's devices to use, counting from 0; or all. By default the first."},
        parse_device},
    [SETTING_DEVICE_TYPE] = {{FWY_SECTION_BACKEND, "device_type", "",
        "For OpenCL: gpu, the default, or any. OpenCL on a CPU is slower than cpu-avx2."},
        .choices = WORDS("gpu", "any")},
    [SETTING_MIN_VRAM] = {{FWY_SECTION_BACKEND, "min_vram", "2G",
        "A device with less memory than this in all is skipped."}, parse_size},
    [SETTING_MAX_VRAM] = {{FWY_SECTION_BACKEND, "max_vram", "0",
        "The most device memory to use; larger jobs are streamed. 0: no limit."}, parse_size},
    [SETTING_ISOLATION] = {{FWY_SECTION_BACKEND, "isolation", "",
        "process: in a worker, whose crash or hang is survived. none: in the application. "
        "By default none for cpu-avx2 and reference, and process for all others."},
        .choices = WORDS([ISOLATION_NONE] = "none", [ISOLATION_PROCESS] = "process")},
    [SETTING_SELF_TEST] = {{FWY_SECTION_BACKEND, "self_test", "on",
        "on: it must get a known answer right before its first job of each kind. "
        "off is for developing a plugin."}, parse_switch},
    [SETTING_BACKEND_VERIFY] = {{FWY_SECTION_BACKEND, "verify", "",
        "This backend's own share of time for rechecking."}, parse_share},
    [SETTING_TIMEOUT] = {{FWY_SECTION_BACKEND, "timeout", "30s",
        "A worker that shows no progress for this long is taken for hung."}, parse_duration},
    [SETTING_STARTUP_TIMEOUT] = {{FWY_SECTION_BACKEND, "startup_timeout", "2min",
        "The same, while it starts or compiles a kernel."}, parse_duration},
    [SETTING_IDLE_TIMEOUT] = {{FWY_SECTION_BACKEND, "idle_timeout", "5min",
        "The device is given back when unused for this long with nothing resident."},
        parse_duration},
    [SETTING_RESTART_DELAY] = {{FWY_SECTION_BACKEND, "restart_delay", "1s",
        "The rest after a failure. It doubles with each failure in a row."}, parse_delay},
    [SETTING_MIN_WORK] = {{FWY_SECTION_BACKEND, "min_work", "",
        "Smaller jobs, in bytes or alignment cells, go to another backend. 0: no floor. "
        "By default cuda and opencl have a floor for each operation, in proportion to threads."}, parse_size},
    [SETTING_OPTION] = {{FWY_SECTION_BACKEND, "option.NAME", "",
        "A setting of the plugin's own."}},

    [SETTING_OPERATION_BACKENDS] = {{FWY_SECTION_OPERATION, "backends", "",
        "This operation's own list."}, check_names},
    [SETTING_OPERATION_POLICY] = {{FWY_SECTION_OPERATION, "policy", "",
        "This operation's own policy."}, .choices = policies},
    [SETTING_OPERATION_MIN_WORK] = {{FWY_SECTION_OPERATION, "min_work", "",
        "This operation's floor, on every backend that has one by default."}, parse_size},
    [SETTING_OPERATION_BACKEND_MIN_WORK] = {{FWY_SECTION_OPERATION, "min_work.BACKEND", "",
        "This operation's floor on one backend."}, parse_size},
};
// clang-format on

const plugin_defaults *bundled_plugin(const char *plugin)
{
    static const plugin_defaults cpu = {.is_trusted = true};
    /* The floors are about where a cold H100 overtakes 16 cores. For replace it never does, and the
     * floor is where it would overtake a few. */
    static const plugin_defaults gpu = {
        .min_work =
            {
                [FWY_OPERATION_REPLACE] = 4 * GIB,
                [FWY_OPERATION_TOKENIZE] = 512 * MIB,
                [FWY_OPERATION_DECOMPRESS] = 2 * GIB,
                [FWY_OPERATION_ALIGN] = UINT64_C(30000000000),
            },
    };
    if (strcmp(plugin, "cuda") == 0 || strcmp(plugin, "opencl") == 0)
        return &gpu;
    if (strcmp(plugin, "cpu-avx2") == 0 || strcmp(plugin, "cpu-neon") == 0 ||
        strcmp(plugin, REFERENCE_PLUGIN) == 0)
        return &cpu;
    return NULL;
}

const fwy_setting_info *fwy_setting_get(size_t index)
{
    return index < SETTING_COUNT ? &setting_table[index].about : NULL;
}

fwy_section_kind section_kind(const char *section)
{
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        if (strcmp(section, operation_sections[i]) == 0)
            return FWY_SECTION_OPERATION;
    return strcmp(section, GLOBAL_SECTION) == 0 ? FWY_SECTION_GLOBAL : FWY_SECTION_BACKEND;
}

/* In a declared key, what follows a dot stands for any name. */
static bool key_matches(const char *declared, const char *key)
{
    const char *const dot = strchr(declared, '.');
    if (!dot)
        return strcmp(declared, key) == 0;
    const size_t stem = (size_t)(dot - declared) + 1;
    return strncmp(declared, key, stem) == 0 && key[stem];
}

fwy_status setting_find(const char *section, const char *key, setting_id *id)
{
    static const char *const homes[] = {
        [FWY_SECTION_GLOBAL] = "[" GLOBAL_SECTION "]",
        [FWY_SECTION_BACKEND] = "a backend's section, such as [cuda]",
        [FWY_SECTION_OPERATION] = "an operation's section, such as [align]",
    };
    const fwy_section_kind kind = section_kind(section);
    const char *keys[SETTING_COUNT];
    size_t key_count = 0;
    const char *home = NULL;
    for (*id = 0; *id < SETTING_COUNT; ++*id) {
        const fwy_setting_info *const about = &setting_table[*id].about;
        const bool matches = key_matches(about->key, key);
        if (about->section == kind && matches)
            return FWY_OK;
        if (about->section == kind)
            keys[key_count++] = about->key;
        else if (matches && !home)
            home = homes[about->section];
    }
    if (home)
        return fail(FWY_BAD_CONFIG, "\"%s\" is not a key of [%s]; it belongs in %s", key, section,
                    home);
    return fail(FWY_BAD_CONFIG, "unknown key \"%s\" in [%s]; did you mean \"%s\"?", key, section,
                nearest_name(key, keys, key_count));
}

fwy_status setting_parse(setting_id id, const char *text, uint64_t *number)
{
    const setting *const declared = &setting_table[id];
    *number = 0;
    if (declared->choices)
        return parse_choice(text, declared->choices, number);
    return declared->parse ? declared->parse(text, number) : FWY_OK;
}
