/* An engine's configuration, complete and validated. It never changes once it is loaded. */
#ifndef FALLWAY_CONFIG_SETTINGS_H
#define FALLWAY_CONFIG_SETTINGS_H

#include "base/bytes.h"

#define OPERATION_COUNT 4
#define MAX_BACKENDS 16        /* that can be listed */
#define MAX_SECTION_DEVICES 16 /* under `device = all` */
#define MAX_DEVICES 64         /* the two together */
#define BACKEND_NAME_SIZE 64

/* The plugin that defines the right answers. */
#define REFERENCE_PLUGIN "reference"

typedef enum routing_policy {
    POLICY_PRIORITY,
    POLICY_FASTEST,
    POLICY_TOGETHER
} routing_policy;

/* A value that the plugin may ask for: "device", "device_type", "max_vram" or "option.NAME". */
typedef struct plugin_setting {
    char *key;
    char *value;
    char *origin; /* for messages: "FILE:LINE", or the override that set it */
} plugin_setting;

typedef struct backend_settings {
    char name[BACKEND_NAME_SIZE];
    char *plugin; /* a name for settings_find_plugin */
    bool isolated;
    bool is_required;
    bool has_self_test;
    double verify; /* the share of time for rechecking it on the reference, from 0 to 1 */
    uint64_t min_vram;
    uint64_t max_vram; /* 0: no limit */
    /* In nanoseconds; 0 is never. */
    uint64_t timeout;
    uint64_t startup_timeout;
    uint64_t idle_timeout;
    uint64_t restart_delay; /* the first rest after a failure; it doubles with each in a row */
    uint64_t min_work[OPERATION_COUNT];
    plugin_setting *plugin_settings;
    size_t plugin_setting_count;

    /* Under `device = all`, the listed backend takes device 0, and there is another for each device
     * that may follow. The indexes are into settings.backends. */
    uint8_t other_devices;
    uint8_t other_device_count;
    uint8_t device_index; /* in those others; otherwise 0 */
} backend_settings;

typedef struct operation_settings {
    routing_policy policy;
    uint8_t order[MAX_BACKENDS]; /* indexes into settings.backends */
    size_t order_count;
    uint32_t required; /* a bit for each of those indexes whose backend is required */
} operation_settings;

/* See given.h. */
typedef struct given_settings {
    bytes array;
} given_settings;

typedef struct settings {
    char *file; /* the one that was read, or NULL */
    given_settings given;
    /* Those listed for any operation: [fallway]'s order, then the others. Their further devices
     * follow. */
    backend_settings backends[MAX_DEVICES];
    size_t backend_count;
    size_t device_count; /* with those further devices */
    operation_settings operations[OPERATION_COUNT];
    char **plugin_folders; /* absolute: plugin_path, then the installed folder */
    size_t plugin_folder_count;
    char *worker_program;
    uint32_t threads; /* at least 1 */
    char *cache_dir;  /* NULL: no cache */
    uint64_t cache_size;
    fwy_log_level log_level;
    bool logs_json;
    uint64_t slice_size; /* the most that a slice takes; 0 leaves it to the dispatcher */
} settings;

/* Applies the defaults, the file, the environment and `options`, in that order. It opens no plugin.
 * After a failure there is nothing to free. */
fwy_status settings_load(const fwy_engine_options *options, settings *loaded);

/* The same for a running engine. It refuses another number of threads than `running` has. */
fwy_status settings_load_again(const fwy_engine_options *options, const settings *running,
                               settings *loaded);

void settings_free(settings *self);

/* As fwy_engine_list_settings. */
void settings_list(const settings *self, fwy_setting_visit_fn *visit, void *context);

/* Whether they are the same in every way, down to the lines that they came from. */
bool settings_are_equal(const settings *a, const settings *b);

/* Whether a backend would be started and run alike under both. */
bool settings_agree_on(const settings *a, const backend_settings *under_a, const settings *b,
                       const backend_settings *under_b);

/* Finds NAME.so in the plugin folders, or takes an absolute path. It fails with FWY_NO_BACKEND,
 * naming the places it looked or why the file is not fit to load. */
fwy_status settings_find_plugin(const settings *self, const char *plugin, char *path,
                                size_t path_size);

/* Fails with FWY_BAD_CONFIG if the backend's plugin is not to be found, or not fit to load. A
 * bundled one may be missing, since a build leaves out those that it cannot make. */
fwy_status settings_check_plugin(const settings *self, const backend_settings *backend);

/* Of the `count` names, the one that `misspelt` is nearest to, or NULL if there are none. */
const char *nearest_name(const char *misspelt, const char *const *names, size_t count);

#endif
