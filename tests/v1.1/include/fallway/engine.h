/* Errors, engines, and the cancelling, progress and reports of a call. */
#ifndef FALLWAY_ENGINE_H
#define FALLWAY_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FWY_API __attribute__((visibility("default")))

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
    FWY_CANCELLED = 8,
    /* A backend was caught in a wrong answer after a sink or a stream had been given its earlier
     * results, or a lost resident buffer had been rebuilt from them. Discard those and do the job
     * again: that backend gets no more work. */
    FWY_WRONG_ANSWER = 9,
    FWY_TIMED_OUT = 10 /* the call's deadline passed */
} fwy_status;

/* The cause of this thread's latest failure. Valid until the thread next calls the library. */
FWY_API const char *fwy_error_message(void);

/* A status in a word or two, such as "bad input". Never NULL. */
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

/* A message with its fields, valid during the callback. Strings are empty where they do not apply.
 * Later releases may add members. */
typedef struct fwy_log_record {
    fwy_log_level level;
    const char *event; /* a fixed word for what happened, such as "failed" */
    const char *backend;
    const char *operation;
    const char *reason;
    const char *message; /* all of that as a sentence */
    const char *line;    /* as log_format has it on standard error, without the newline */
} fwy_log_record;

/* Called as a fwy_log_fn is. */
typedef void fwy_log_record_fn(void *context, const fwy_log_record *record);

/* For a language runtime that is shutting down: from now on, every engine in the process logs to
 * standard error. It waits up to a second for the log callbacks that are running. */
FWY_API void fwy_log_end_callbacks(void);

typedef struct fwy_engine_options {
    size_t struct_size;
    /* The ini file. By default the first that exists of $FALLWAY_CONFIG,
     * $XDG_CONFIG_HOME/fallway/fallway.ini and the system's. "" reads none. */
    const char *config_file;
    /* Such as "cuda, cpu-avx2": the list for every operation, whatever else is configured. */
    const char *backends;
    /* "SECTION.KEY=VALUE" strings, ended by NULL, which override the file and the environment. */
    const char *const *settings;
    /* Gets messages up to the configured level, each as a JSON object under log_format = json. By
     * default they go to standard error. */
    fwy_log_fn *log;
    void *log_context;
    /* Gets them with their fields, in place of `log`. */
    fwy_log_record_fn *log_record;
    /* The value of the `log` setting if nothing else sets it, such as "info". */
    const char *default_log_level;
} fwy_engine_options;

/* Reads the configuration. Backends start when a call first needs them. */
FWY_API fwy_status fwy_engine_open(const fwy_engine_options *options, fwy_engine **engine);

/* For a job of several calls, before its result is published. Fails with FWY_WRONG_ANSWER if a
 * backend has been caught in a wrong answer after serving calls that succeeded later than `since`,
 * which is the time of fwy_now at which the job began. */
FWY_API fwy_status fwy_engine_confirm(fwy_engine *engine, uint64_t since);

/* No call may be in progress. The backends stop once its streams and resident buffers are closed
 * too. */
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
    const char *backend;     /* the name in the configuration; "host" for the library's own steps */
    fwy_operation operation; /* compressing counts as decompress, and detokenizing as tokenize */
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

/* A call that has been submitted, and runs on one of the engine's threads. Any thread may use it.
 */
typedef struct fwy_future fwy_future;

/* The last argument of every operation. The callbacks run about every 10 ms of a long call, on the
 * thread that runs it, and must not call the engine. */
typedef struct fwy_call {
    size_t struct_size;
    /* Return true to end the call with FWY_CANCELLED. */
    bool (*cancelled)(void *context);
    /* Neither number falls, but `total` may rise. They meet when a call that had work succeeds. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    fwy_report *report;
    /* If not 0, the time of fwy_now at which the call ends with FWY_TIMED_OUT. */
    uint64_t deadline;
    /* If the call is one part of a larger job: the bytes of input in all of it, or if that is not
     * known, so far. Backends are then chosen for the whole. */
    uint64_t job_size;
    /* If not NULL, the operation is submitted: it sets *future and returns at once, or once fewer
     * than 1,024 submitted calls are waiting. Its result comes from fwy_future_result. This struct
     * and the options are copied. All else that the call was given must stay as it is, and unused,
     * until the future is done; inputs and prepared things may still be read. */
    fwy_future **future;
} fwy_call;

/* Nanoseconds on CLOCK_MONOTONIC. */
FWY_API uint64_t fwy_now(void);

#define FWY_FOREVER UINT64_MAX

/* Waits up to that long, and returns whether the call is done. */
FWY_API bool fwy_future_wait(fwy_future *future, uint64_t nanoseconds);

/* Waits until the call is done, and returns its status. fwy_error_message() then gives its cause.
 */
FWY_API fwy_status fwy_future_result(fwy_future *future);

/* A descriptor for poll or an event loop, which is readable once the call is done. It is the
 * future's: do not read or close it. */
FWY_API fwy_status fwy_future_descriptor(fwy_future *future, int *fd);

/* Asks the call to end with FWY_CANCELLED, and does not wait for that. */
FWY_API void fwy_future_cancel(fwy_future *future);

/* Cancels the call if it is not done, and waits for it to end. A future keeps its engine open. */
FWY_API void fwy_future_close(fwy_future *future);

typedef struct fwy_warm_options {
    size_t struct_size;
    uint64_t operations; /* 1 << each fwy_operation that will be used; by default all */
} fwy_warm_options;

/* Starts the backends that would get a large job, and has them compile their kernels, so that the
 * first request does not wait for that. A backend that is missing or fails is no error. */
FWY_API fwy_status fwy_engine_warm(fwy_engine *engine, const fwy_warm_options *options,
                                   const fwy_call *call);

#ifdef __cplusplus
}
#endif

#endif
