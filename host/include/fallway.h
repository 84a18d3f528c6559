/*
 * Fallway: replace, tokenize, decompress and align on the best processor a machine has.
 *
 * Every backend gives the same answer. If one is missing, too small or fails in the middle of a
 * call, the next takes over, and the caller sees only the time that it cost.
 *
 * Conventions
 *
 * - A function that can fail returns a fwy_status, and fwy_error_message() then says why.
 * - Results come last, but for the optional fwy_call. A handle result is NULL after a failure.
 * - Every *_close function accepts NULL.
 * - An options struct begins with struct_size; set it to the struct's size. Zero is the default
 *   of every other member, and a NULL pointer stands for all defaults.
 * - An engine, and prepared things (rules, vocabularies, sequences), may be used by any number of
 *   threads at once. Prepared things belong to no engine and never change.
 * - There is nothing to set up. The library installs no signal handler and never exits.
 */
#ifndef FALLWAY_H
#define FALLWAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FWY_API __attribute__((visibility("default")))

/* The version of the library that is running, such as "0.1.0". */
FWY_API const char *fwy_version(void);

/* ---- Errors --------------------------------------------------------------------------------- */

typedef enum fwy_status {
    FWY_OK = 0,
    FWY_BAD_INPUT = 1,    /* the data is malformed, or past a stated limit */
    FWY_BAD_ARGUMENT = 2, /* the call itself is wrong, such as an empty pattern */
    FWY_BAD_CONFIG = 3,   /* a setting is wrong */
    FWY_IO_ERROR = 4,     /* a file or a sink failed */
    FWY_NO_MEMORY = 5,    /* host memory ran out */
    FWY_OUTPUT_FULL = 6,  /* the result does not fit the caller's memory */
    FWY_NO_BACKEND = 7,   /* no listed backend could run the job */
    FWY_CANCELLED = 8
} fwy_status;

/* The cause of this thread's latest failure. Valid until the thread next calls the library. */
FWY_API const char *fwy_error_message(void);

/* A status in a word or two, such as "bad input". */
FWY_API const char *fwy_status_name(fwy_status status);

/* ---- Engines -------------------------------------------------------------------------------- */

/* A configuration, and the backends started under it. */
typedef struct fwy_engine fwy_engine;

typedef enum fwy_operation {
    FWY_OPERATION_REPLACE = 0,
    FWY_OPERATION_TOKENIZE = 1,
    FWY_OPERATION_DECOMPRESS = 2,
    FWY_OPERATION_ALIGN = 3
} fwy_operation;

/* "replace", "tokenize", "decompress" or "align"; NULL for any other number. */
FWY_API const char *fwy_operation_name(fwy_operation operation);

typedef enum fwy_log_level {
    FWY_LOG_OFF = 0,
    FWY_LOG_ERROR = 1,
    FWY_LOG_WARN = 2,
    FWY_LOG_INFO = 3,
    FWY_LOG_DEBUG = 4
} fwy_log_level;

/* Called from any thread. It must not call the engine. */
typedef void fwy_log_fn(void *context, fwy_log_level level, const char *message);

typedef struct fwy_engine_options {
    size_t struct_size;
    /* The ini file. By default the first that exists of $FALLWAY_CONFIG,
     * $XDG_CONFIG_HOME/fallway/fallway.ini and the system's. "" reads none. */
    const char *config_file;
    /* Such as "cuda, cpu-avx2": the list for every operation, whatever else is configured. */
    const char *backends;
    /* "SECTION.KEY=VALUE" strings, ended by NULL, which override the file and the environment. */
    const char *const *settings;
    /* Gets messages up to the configured level. By default they go to standard error. */
    fwy_log_fn *log;
    void *log_context;
} fwy_engine_options;

/* Reads the configuration. Backends start when a call first needs them. */
FWY_API fwy_status fwy_engine_open(const fwy_engine_options *options, fwy_engine **engine);

/* No call may be in progress. The backends stop once the engine's streams and resident buffers
 * are closed too. */
FWY_API void fwy_engine_close(fwy_engine *engine);

/* ---- Calls: cancelling, progress, and what ran ---------------------------------------------- */

/* Collects which backends served the calls that it is given to, and why others did not. One thread
 * at a time. */
typedef struct fwy_report fwy_report;

typedef enum fwy_outcome {
    FWY_OUTCOME_RAN = 0,
    FWY_OUTCOME_UNAVAILABLE = 1,   /* no plugin, driver or device */
    FWY_OUTCOME_LOW_VRAM = 2,      /* the device is smaller than min_vram */
    FWY_OUTCOME_PASSED_OVER = 3,   /* the job is below min_work, or faster elsewhere */
    FWY_OUTCOME_DECLINED = 4,      /* the backend does not do this job */
    FWY_OUTCOME_OUT_OF_MEMORY = 5, /* not even the smallest slice fits */
    FWY_OUTCOME_FAILED = 6,        /* an error, crash, hang or wrong answer */
    FWY_OUTCOME_RESTING = 7,       /* it failed earlier and is not yet due for a restart */
    FWY_OUTCOME_NOTE = 8           /* something else worth knowing, such as a step on the host */
} fwy_outcome;

/* A few words, such as "out of memory"; NULL for any other number. */
FWY_API const char *fwy_outcome_name(fwy_outcome outcome);

/* Repeats of one outcome on one backend share an entry. Later releases may add members. */
typedef struct fwy_report_entry {
    const char *backend; /* the name in the configuration; "host" for the library's own steps */
    fwy_operation operation;
    fwy_outcome outcome;
    const char *reason; /* for FWY_OUTCOME_RAN, the device */
    uint64_t work;      /* done here: bytes of plain data, or alignment cells */
    double seconds;     /* spent on that work, start-up aside */
} fwy_report_entry;

FWY_API fwy_status fwy_report_open(fwy_report **report);
FWY_API void fwy_report_close(fwy_report *report);
FWY_API void fwy_report_clear(fwy_report *report);

/* Entries in the order in which they first happened; NULL past the last. Valid until the report
 * next changes. */
FWY_API const fwy_report_entry *fwy_report_get(const fwy_report *report, size_t index);

/* The backend that did the latest work, or NULL if none has. */
FWY_API const char *fwy_report_backend(const fwy_report *report);

/* The last argument of every operation. The callbacks run on the calling thread, about every 10 ms
 * of a long call, and must not call the engine. */
typedef struct fwy_call {
    size_t struct_size;
    /* Return true to end the call with FWY_CANCELLED. */
    bool (*cancelled)(void *context);
    /* `done` never falls, and reaches `total` when the call succeeds. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    fwy_report *report;
} fwy_call;

/* ---- Buffers -------------------------------------------------------------------------------- */

/*
 * Where an operation puts its result. The four kinds below work with every operation. A call
 * replaces the buffer's contents and reuses its memory. After a failure the buffer is empty, or
 * untouched if the arguments were refused.
 *
 * A library or resident buffer may be input and output of fwy_replace, fwy_tokenize and
 * fwy_decompress, and a failure then leaves it as it was. Elsewhere, an input that overlaps the
 * output may be refused.
 *
 * Many threads may read a buffer at once. One that is being written belongs to one thread.
 */
typedef struct fwy_buffer fwy_buffer;

/* What an operation reads. Make one with fwy_from_memory or fwy_from_buffer. */
typedef struct fwy_input {
    const void *data;
    size_t size;
    fwy_buffer *buffer;
} fwy_input;

static inline fwy_input fwy_from_memory(const void *data, size_t size)
{
    const fwy_input input = {data, size, NULL};
    return input;
}

static inline fwy_input fwy_from_buffer(fwy_buffer *buffer)
{
    const fwy_input input = {NULL, 0, buffer};
    return input;
}

/* A library buffer grows as needed, and reaches isolated backends and their GPUs with no copy. */
FWY_API fwy_status fwy_buffer_open(fwy_buffer **buffer);

/* The caller's own memory, which must outlive the buffer. A call may write to any of it. */
FWY_API fwy_status fwy_buffer_open_memory(void *data, size_t capacity, fwy_buffer **buffer);

/* A resident buffer stays on the device that last worked on it, so that a chain of operations
 * crosses the bus once each way. If that device is lost, the engine rebuilds the contents on the
 * next backend. Use it with this engine only. */
FWY_API fwy_status fwy_buffer_open_resident(fwy_engine *engine, fwy_buffer **buffer);

/* Takes the next piece of a result, on the calling thread. To fail the call with FWY_IO_ERROR,
 * set errno and return false. */
typedef bool fwy_sink_fn(void *context, const void *data, size_t size);

/* A sink hands the result over in order as it is made, so memory stays bounded. It keeps nothing:
 * its size is what the latest call handed over. */
FWY_API fwy_status fwy_buffer_open_sink(fwy_sink_fn *sink, void *context, fwy_buffer **buffer);

FWY_API void fwy_buffer_close(fwy_buffer *buffer);

/* In bytes. It moves no data. */
FWY_API size_t fwy_buffer_size(const fwy_buffer *buffer);

/* Borrows the contents until the buffer is next written or closed. A resident buffer is fetched
 * first, and stays on its device as well; nothing else is copied. */
FWY_API fwy_status fwy_buffer_view(fwy_buffer *buffer, const void **data, const fwy_call *call);

/* Sets the size, keeps the contents that still fit, and lends the memory for the caller to fill
 * until the buffer is next given to the library, or the process forks. */
FWY_API fwy_status fwy_buffer_resize(fwy_buffer *buffer, size_t size, void **data);

/* Replaces the contents with a copy of `input`. */
FWY_API fwy_status fwy_buffer_assign(fwy_buffer *buffer, fwy_input input, const fwy_call *call);

/* ---- Streams -------------------------------------------------------------------------------- */

/* An operation on data that arrives in chunks. Each operation has a function that opens one. The
 * outputs, joined, are the result for the chunks joined, wherever those were cut. One thread at a
 * time. After a failure, a stream can only be closed. */
typedef struct fwy_stream fwy_stream;

/* Says how much input will come in all, so that a backend is chosen for the whole of it. */
FWY_API void fwy_stream_expect(fwy_stream *stream, uint64_t size);

/* Takes all of `chunk`, and puts in `output` what is now certain. */
FWY_API fwy_status fwy_stream_write(fwy_stream *stream, fwy_input chunk, fwy_buffer *output,
                                    const fwy_call *call);

/* Ends the input, and puts the rest of the result in `output`. */
FWY_API fwy_status fwy_stream_finish(fwy_stream *stream, fwy_buffer *output, const fwy_call *call);

FWY_API void fwy_stream_close(fwy_stream *stream);

#include "fallway/replace.h"

#include "fallway/tokenize.h"

#include "fallway/tiles.h"

#include "fallway/align.h"

/* ---- For operators -------------------------------------------------------------------------- */

typedef enum fwy_backend_state {
    FWY_BACKEND_IDLE = 0, /* not started, or stopped after idle_timeout */
    FWY_BACKEND_RUNNING = 1,
    FWY_BACKEND_UNAVAILABLE = 2, /* its probe found nothing to run on */
    FWY_BACKEND_RESTING = 3,     /* it failed, and will be started again */
    FWY_BACKEND_RETIRED = 4      /* it gave a wrong answer, and gets no more work */
} fwy_backend_state;

/* One word, such as "running"; NULL for any other number. */
FWY_API const char *fwy_backend_state_name(fwy_backend_state state);

/* Since the engine was opened. */
typedef struct fwy_counters {
    uint64_t calls;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t bytes_uploaded;   /* bulk data that went from host memory to a device */
    uint64_t bytes_downloaded; /* and back */
    uint64_t nanoseconds;
    uint64_t restarts;
    uint64_t fallbacks[16]; /* jobs handed on, indexed by fwy_outcome */
} fwy_counters;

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
    fwy_counters counters;
} fwy_backend_info;

/* How many backends the configuration lists, for any operation. */
FWY_API size_t fwy_engine_backend_count(const fwy_engine *engine);

/* Describes a backend, by its place in priority order. With `start`, an idle one is started first,
 * so that the answer says whether it works. */
FWY_API fwy_status fwy_engine_backend_info(fwy_engine *engine, size_t index, bool start,
                                           fwy_backend_info *info);

/* Starts every backend and has its plugin check its own settings. */
FWY_API fwy_status fwy_engine_check(fwy_engine *engine);

/* Measures and tunes every listed backend, in under 30 seconds, and keeps the figures in the cache
 * for policy = fastest. The machine should be otherwise idle. */
FWY_API fwy_status fwy_engine_calibrate(fwy_engine *engine, const fwy_call *call);

/* Set struct_size before asking. All is 0 where there are no figures. Work is in bytes of plain
 * data, or in alignment cells, from host memory to host memory. */
typedef struct fwy_cost {
    size_t struct_size;
    double start_seconds;
    double call_seconds; /* for the least work */
    double throughput;   /* work a second, for a large job */
    /* The work from which it beats the best backend on the CPU, or 0 if it never does: once it is
     * running, and if it has to be started first. */
    uint64_t overtakes_warm;
    uint64_t overtakes_cold;
} fwy_cost;

/* The figures of the latest calibration, by this engine or an earlier one. It starts nothing. */
FWY_API fwy_status fwy_engine_cost(fwy_engine *engine, size_t index, fwy_operation operation,
                                   fwy_cost *cost);

/* The ini file that was read, or NULL. */
FWY_API const char *fwy_engine_config_file(const fwy_engine *engine);

/* The folders searched for plugins, in order; NULL past the last. */
FWY_API const char *fwy_engine_plugin_folder(const fwy_engine *engine, size_t index);

#include "fallway/operator.h"

#include "fallway/cache.h"

#ifdef __cplusplus
}
#endif

#endif
