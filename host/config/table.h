/* Every setting, declared once. Parsing, validation, defaults and help all come from here. */
#ifndef FALLWAY_CONFIG_TABLE_H
#define FALLWAY_CONFIG_TABLE_H

#include "config/values.h"

#define GLOBAL_SECTION "fallway"
#ifdef __aarch64__
#define DEFAULT_BACKENDS "cuda, opencl, cpu-neon, reference"
#else
#define DEFAULT_BACKENDS "cuda, opencl, cpu-avx2, reference"
#endif

typedef enum setting_id {
    SETTING_BACKENDS,
    SETTING_POLICY,
    SETTING_PLUGIN_PATH,
    SETTING_THREADS,
    SETTING_CACHE_DIR,
    SETTING_CACHE_SIZE,
    SETTING_LOG,
    SETTING_LOG_FORMAT,
    SETTING_VERIFY,
    SETTING_SLICE_SIZE,

    SETTING_PLUGIN,
    SETTING_REQUIRED,
    SETTING_DEVICE,
    SETTING_DEVICE_TYPE,
    SETTING_MIN_VRAM,
    SETTING_MAX_VRAM,
    SETTING_ISOLATION,
    SETTING_SELF_TEST,
    SETTING_BACKEND_VERIFY,
    SETTING_TIMEOUT,
    SETTING_STARTUP_TIMEOUT,
    SETTING_IDLE_TIMEOUT,
    SETTING_RESTART_DELAY,
    SETTING_MIN_WORK,
    SETTING_OPTION,

    SETTING_OPERATION_BACKENDS,
    SETTING_OPERATION_POLICY,
    SETTING_OPERATION_MIN_WORK,
    SETTING_OPERATION_BACKEND_MIN_WORK,

    SETTING_COUNT
} setting_id;

enum {
    ISOLATION_NONE,
    ISOLATION_PROCESS
};

enum {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON
};

typedef struct setting {
    fwy_setting_info about;
    /* At most one of these; with neither, the value is text. */
    fwy_status (*parse)(const char *text, uint64_t *number);
    const char *const *choices;
} setting;

extern const setting setting_table[SETTING_COUNT];

/* The sections of the operations, by fwy_operation. */
extern const char *const operation_sections[OPERATION_COUNT];

fwy_section_kind section_kind(const char *section);

/* Fails, naming the nearest key or the section where this one belongs. */
fwy_status setting_find(const char *section, const char *key, setting_id *id);

/* Checks a value that is not empty. *number is 0 for text, and a choice's place in its list. */
fwy_status setting_parse(setting_id id, const char *text, uint64_t *number);

/* The number that `device = all` is parsed to. */
#define ALL_DEVICES UINT64_MAX

/* The floors below are for this many threads, and scale with the number there are. */
#define FLOOR_THREADS 16

/* The defaults that depend on the plugin. */
typedef struct plugin_defaults {
    bool is_trusted; /* so it runs in the application's process, and is not rechecked */
    uint64_t min_work[OPERATION_COUNT];
} plugin_defaults;

/* NULL for a plugin that does not come with Fallway. */
const plugin_defaults *bundled_plugin(const char *plugin);

#endif
