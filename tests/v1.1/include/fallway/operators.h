/* For operators: the state, health and counters of backends, calibration, settings and the cache.
 */
#ifndef FALLWAY_OPERATORS_H
#define FALLWAY_OPERATORS_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Backends ------------------------------------------------------------------------------- */

typedef enum fwy_backend_state {
    FWY_BACKEND_IDLE = 0, /* not started, or stopped after idle_timeout */
    FWY_BACKEND_RUNNING = 1,
    FWY_BACKEND_UNAVAILABLE = 2, /* its probe found nothing to run on */
    FWY_BACKEND_RESTING = 3,     /* it failed, and will be started again */
    FWY_BACKEND_RETIRED = 4      /* it gave a wrong answer, and gets no more work */
} fwy_backend_state;

/* One word, such as "running"; NULL for any other number. */
FWY_API const char *fwy_backend_state_name(fwy_backend_state state);

/* Set struct_size before asking. Strings are empty where they do not apply. */
typedef struct fwy_backend_info {
    size_t struct_size;
    char name[64];
    fwy_backend_state state;
    bool isolated;
    int32_t worker_pid; /* 0 without a running worker */
    char reason[256];   /* why it is not available */
    char remedy[192];   /* what would fix that */
    char plugin_file[1024];
    char device[128];
    char vendor[64];
    char api[64];
    char driver_version[64];
    char cpu_features[128];
    uint64_t total_memory;
    uint64_t free_memory;
    char abilities[512]; /* such as "replace:literal tokenize:greedy resident" */
    bool probed;         /* it has been started, or tried, at least once */
    bool available;      /* that worked, and it has not failed since */
    bool required;
} fwy_backend_info;

/* How many backends the configuration lists, for any operation. Under `device = all`, further
 * devices follow those as they are found, with names such as "cuda.1". */
FWY_API size_t fwy_engine_backend_count(const fwy_engine *engine);

/* Describes a backend, by its place in priority order. With `start`, an idle one is started first,
 * so that the answer says whether it works. */
FWY_API fwy_status fwy_engine_backend_info(fwy_engine *engine, size_t index, bool start,
                                           fwy_backend_info *info);

/* Set struct_size before asking. They count since the engine was opened. */
typedef struct fwy_backend_counters {
    size_t struct_size;
    uint64_t calls;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t bytes_uploaded;   /* bulk data that went from host memory to a device */
    uint64_t bytes_downloaded; /* and back */
    uint64_t nanoseconds;
    uint64_t restarts;
    uint64_t fallbacks[16]; /* jobs handed on, indexed by fwy_outcome */
    uint64_t cancels;       /* jobs that were cancelled, or met their deadline, while it had them */
    uint64_t rechecks;      /* samples and complaints that were put to the reference */
    uint64_t wrong_answers;
} fwy_backend_counters;

FWY_API fwy_status fwy_engine_backend_counters(fwy_engine *engine, size_t index,
                                               fwy_backend_counters *counters);

/* The same for one operation. Restarts, and copies of resident data, belong to none. */
FWY_API fwy_status fwy_engine_operation_counters(fwy_engine *engine, size_t index,
                                                 fwy_operation operation,
                                                 fwy_backend_counters *counters);

/* Puts in `output` a JSON object with the configuration file, the plugin folders, and under
 * "backends" the information and counters of each. */
FWY_API fwy_status fwy_engine_status_json(fwy_engine *engine, bool start, fwy_buffer *output);

/* The same in Prometheus's text format. */
FWY_API fwy_status fwy_engine_status_prometheus(fwy_engine *engine, bool start, fwy_buffer *output);

/* Starts every backend and has its plugin check its own settings. A plugin that is misspelt, cut
 * short or not where it was said to be is FWY_BAD_CONFIG too. A missing device is no error. */
FWY_API fwy_status fwy_engine_check(fwy_engine *engine);

typedef struct fwy_health_options {
    size_t struct_size;
    /* Such as "cuda, cpu-avx2": the backends to test, besides those with required = on. */
    const char *require;
} fwy_health_options;

/* Runs a job with a known answer on backends, for each operation that lists them and on each of
 * their devices, and fails with FWY_NO_BACKEND unless every required one gets it right. Without
 * `require` it tests all backends, and each operation must also have one that works. The call's
 * report gets every outcome. */
FWY_API fwy_status fwy_engine_health(fwy_engine *engine, const fwy_health_options *options,
                                     const fwy_call *call);

/* Measures and tunes every listed backend, in under 30 seconds, and keeps the figures in the cache
 * for policy = fastest. The machine should be otherwise idle. It fails if the cache will not keep
 * the figures, or if no backend can run. With no cache they last as long as the engine. */
FWY_API fwy_status fwy_engine_calibrate(fwy_engine *engine, const fwy_call *call);

/* Set struct_size before asking. All is 0 where there are no figures. Work is in bytes of plain
 * data, or in alignment cells, from host memory to host memory. */
typedef struct fwy_backend_cost {
    size_t struct_size;
    double start_seconds;
    double call_seconds; /* for the least work */
    double throughput;   /* work a second, for a large job */
    /* The work from which it beats the best backend on the CPU, or 0 if it never does: once it is
     * running, and if it has to be started first. */
    uint64_t overtakes_warm;
    uint64_t overtakes_cold;
} fwy_backend_cost;

/* The figures of the latest calibration, by this engine or an earlier one. It starts nothing. */
FWY_API fwy_status fwy_engine_backend_cost(fwy_engine *engine, size_t index,
                                           fwy_operation operation, fwy_backend_cost *cost);

/* The ini file that was read, or NULL. This and the engine's other strings last as long as it does.
 */
FWY_API const char *fwy_engine_config_file(const fwy_engine *engine);

/* The folders searched for plugins, in order; NULL past the last. */
FWY_API const char *fwy_engine_plugin_folder(const fwy_engine *engine, size_t index);

/* ---- Settings ------------------------------------------------------------------------------- */

typedef enum fwy_section_kind {
    FWY_SECTION_GLOBAL = 0,   /* [fallway] */
    FWY_SECTION_BACKEND = 1,  /* named after a backend, such as [cuda] */
    FWY_SECTION_OPERATION = 2 /* named after an operation, such as [align] */
} fwy_section_kind;

/* Later releases may add members. */
typedef struct fwy_setting_info {
    fwy_section_kind section;
    const char *key;           /* capitals stand for a name, as in "option.NAME" */
    const char *default_value; /* empty where `help` explains the default */
    const char *help;
} fwy_setting_info;

/* Every key that the configuration takes, grouped by section; NULL past the last. */
FWY_API const fwy_setting_info *fwy_setting_get(size_t index);

/* Valid during the visit. Later releases may add members. */
typedef struct fwy_setting_value {
    const char *section;
    const char *key;
    const char *value;  /* as an ini file would have it; empty where nothing is chosen */
    const char *origin; /* "default", "FILE:LINE", a variable's name, or the override */
} fwy_setting_value;

typedef void fwy_setting_visit_fn(void *context, const fwy_setting_value *setting);

/* Visits the settings in force, section by section: [fallway], each listed backend's, and each
 * operation's. Defaults that depend on the machine or the plugin are worked out. */
FWY_API fwy_status fwy_engine_list_settings(const fwy_engine *engine, fwy_setting_visit_fn *visit,
                                            void *context);

/* A member that is NULL stays as the engine has it. The others are as in fwy_engine_options, and
 * later reloads keep them. */
typedef struct fwy_reload_options {
    size_t struct_size;
    const char *config_file;
    const char *backends;        /* "" goes back to the configured lists */
    const char *const *settings; /* in place of all the earlier ones */
} fwy_reload_options;

/*
 * Reads the configuration again, and probes each backend that is new, has other settings, or is
 * unavailable or resting. If the configuration would fail fwy_engine_check, or has another number
 * of threads, it fails with FWY_BAD_CONFIG. After any failure the old settings stay in force.
 *
 * Other calls may be in progress, and finish on the backends that they have. Streams and resident
 * buffers stay valid. Counters go on by name, and a backend that is retired stays so. An engine can
 * have 64 names of backends in its life, and keeps 13 KB for each reload that changed
 * anything, and 7 KB for each backend that changed.
 */
FWY_API fwy_status fwy_engine_reload(fwy_engine *engine, const fwy_reload_options *options,
                                     const fwy_call *call);

/* ---- The cache ------------------------------------------------------------------------------ */

/* Where the engine keeps compiled kernels and measurements, or NULL if it keeps none. */
FWY_API const char *fwy_cache_folder(const fwy_engine *engine);

/* Valid during the visit. Later releases may add members. */
typedef struct fwy_cache_entry {
    const char *scope;   /* the kind of entry, such as "cuda-kernels" */
    const char *version; /* of the library that wrote it */
    uint64_t layout;
    const char *device;
    const char *name;
    uint64_t size;     /* in bytes */
    int64_t last_used; /* in seconds since 1970 */
} fwy_cache_entry;

typedef void fwy_cache_visit_fn(void *context, const fwy_cache_entry *entry);

/* Visits the entries of every library version, in the order of their paths. A missing folder is an
 * empty cache. One that other users can write to is never used, and is FWY_IO_ERROR here. */
FWY_API fwy_status fwy_cache_list(const fwy_engine *engine, fwy_cache_visit_fn *visit,
                                  void *context);

/* Removes those entries and nothing else. It is safe while other programs use the cache. */
FWY_API fwy_status fwy_cache_clear(const fwy_engine *engine);

#ifdef __cplusplus
}
#endif

#endif
