/*
 * The Fallway plugin ABI: all that a compute backend needs.
 *
 * A plugin is a shared object that exports one symbol, fwy_plugin_entry. The host calls its probe
 * and gets a ComputeBackend. The host may live in the application or in a worker process; a plugin
 * cannot tell which.
 *
 * This file holds what all operations share. The headers in plugin/ define what each operation
 * means and how its data is laid out; plugin/interop.h, how device memory is shared; and
 * plugin/excerpts.h, how headers are found in it.
 *
 * Compatibility: a plugin that follows these headers keeps working with later hosts of this major
 * version. A release breaks one only where users gain from it, and the changelog then gives the
 * step to take.
 *
 * - A struct that begins with struct_size grows only at its end, so read no member that lies beyond
 *   the size its writer gave. No other struct changes.
 * - A variant's meaning, spans, flags, enum values and limits are fixed. Anything new is a new
 *   variant, which only a backend that lists it is given.
 * - Further abilities are tables asked for by name and revision.
 */
#ifndef FALLWAY_PLUGIN_H
#define FALLWAY_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The host loads a plugin of its own major version, whatever the minor. */
#define FWY_ABI_MAJOR 1
#define FWY_ABI_MINOR 1

/* ---- Outcomes ------------------------------------------------------------------------------- */

typedef enum fwy_job_status {
    FWY_JOB_OK = 0,
    /* The data breaks the operation's rules. The host confirms this on the reference backend, and
     * counts a backend that rejects good input as failed. */
    FWY_JOB_BAD_INPUT = 1,
    /* This backend does not do this job, or (from probe) this machine lacks what it needs. The
     * host moves on and holds nothing against it. */
    FWY_JOB_DECLINED = 2,
    /* The job does not fit. The host offers smaller slices, then moves on. */
    FWY_JOB_NO_MEMORY = 3,
    /* The backend is no longer to be trusted. The host releases it and may probe again later. */
    FWY_JOB_FAILED = 4,
    /* Stopped because fwy_host.cancelled said so. */
    FWY_JOB_CANCELLED = 5
} fwy_job_status;

/* Why a call did not return FWY_JOB_OK. The host zeroes it first. */
typedef struct fwy_reason {
    char message[256]; /* what happened, for an operator: lower case, no final stop */
    char remedy[192];  /* what would fix it, if that is known */
} fwy_reason;

/* ---- Memory --------------------------------------------------------------------------------- */

enum {
    /* Rules, a vocabulary or the like. The host has validated it, and the same identity always
     * means the same bytes, so a backend may keep a device copy or tables derived from it. Its
     * address holds for this call only. */
    FWY_MEMORY_PREPARED = 1 << 0,
    /* Whole pages that stay mapped at this address, so a backend may pin them. Their contents
     * change between calls unless they are PREPARED too. */
    FWY_MEMORY_PINNABLE = 1 << 1,
    /* The pages may be written during this call. An identity that first came without this flag
     * never gains it. */
    FWY_MEMORY_WRITABLE = 1 << 2
};

/* A buffer in host memory or resident on this backend. Valid until the call returns. */
typedef struct fwy_memory {
    uint8_t *data;     /* host address, or NULL if resident */
    uint64_t size;     /* in bytes */
    uint64_t resident; /* a handle from fwy_resident_table.allocate, or 0 */
    uint64_t identity; /* names PREPARED or PINNABLE memory until fwy_retain_table.forget */
    uint64_t flags;
} fwy_memory;

/*
 * The part of a buffer that a job may touch. A backend never writes to an input span and never
 * reads or writes host memory outside its spans.
 *
 * Input 0 and output 0 carry the bulk data. They start at any byte, and are the only spans that
 * can be resident. All others are host memory, aligned to 8 bytes; PREPARED memory starts on a
 * multiple of 64. An empty span still has a buffer.
 */
typedef struct fwy_span {
    const fwy_memory *buffer;
    uint64_t offset;
    uint64_t length;
} fwy_span;

/* The first byte of a span in host memory. */
static inline void *fwy_span_data(const fwy_span *span)
{
    return span->buffer->data + span->offset;
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

#define FWY_JOB_MAX_INPUTS 8
#define FWY_JOB_MAX_OUTPUTS 4
#define FWY_JOB_STATE_WORDS 8

enum {
    /* The host is calibrating. The backend may run the job many times over, to find what suits its
     * device, and put what it learns in the cache. */
    FWY_JOB_TUNE = 1 << 0
};

/*
 * One slice of an application's call: a pure function of the members below, which is what lets the
 * host redo it on another backend. A backend carries nothing from one job to the next but caches.
 */
typedef struct fwy_job {
    uint32_t struct_size;
    uint32_t variant;   /* which kind of the operation; one that info() listed */
    const void *params; /* the operation's parameter struct: plain data, aligned to 8 bytes */
    uint32_t params_size;
    uint32_t is_last; /* 0 if more of input 0 may follow in a later job */
    const fwy_span *inputs;
    const fwy_span *outputs;
    uint32_t input_count;
    uint32_t output_count;
    uint64_t state[FWY_JOB_STATE_WORDS]; /* carried from the slice before, as the operation says */
    void *host_context;                  /* for the host's services alone */
    uint64_t flags;                      /* hints; ignore unknown ones */
} fwy_job;

/*
 * How far a job got. The host zeroes it first and checks every number afterwards. A full output or
 * an undecided tail of input is a normal stop with FWY_JOB_OK. Output bytes past `produced` may
 * hold anything, and so may all outputs after any other status.
 */
typedef struct fwy_job_result {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t consumed;                      /* bytes of input 0 that are dealt with */
    uint64_t produced[FWY_JOB_MAX_OUTPUTS]; /* bytes written to each output */
    uint64_t state[FWY_JOB_STATE_WORDS];    /* for the next slice */
    fwy_reason reason;
} fwy_job_result;

/* ---- What the host offers ------------------------------------------------------------------- */

typedef enum fwy_plugin_log_level {
    FWY_PLUGIN_LOG_WARN = 2,
    FWY_PLUGIN_LOG_INFO = 3,
    FWY_PLUGIN_LOG_DEBUG = 4
} fwy_plugin_log_level;

/* Names an entry of the persistent cache. */
typedef struct fwy_cache_key {
    const char *scope;  /* the plugin's own word for this kind of entry, such as "cuda-kernels" */
    uint32_t layout;    /* raise it when the scope's entries change form: older ones are purged */
    const char *device; /* model, architecture and driver version; never an index */
    const void *key;    /* everything else that the entry depends on, of any length */
    size_t key_size;
} fwy_cache_key;

/* One step of a parallel loop. Steps that run at the same time have different lanes. */
typedef void fwy_loop_body(void *context, uint64_t index, uint32_t lane);

/* Valid from probe until release returns. Every function may be called from any thread. */
typedef struct fwy_host fwy_host;
struct fwy_host {
    uint32_t struct_size;
    uint16_t abi_major;
    uint16_t abi_minor;

    /* The most steps that parallel_for runs at once; lanes are below this. At least 1. */
    uint32_t threads;

    void (*log)(const fwy_host *host, fwy_plugin_log_level level, const char *message);

    /* A value from this backend's section of the configuration, or NULL if it is unset: "device",
     * "device_type", "max_vram" (decimal bytes) or the plugin's own "option.NAME". Ask for every
     * option at the start of probe: that is how the host learns which names are misspelt. */
    const char *(*setting)(const fwy_host *host, const char *key);

    /* Runs body for each index below count and returns when all are done. Steps start in order of
     * index, so a step may wait for an earlier one, never for a later one. The calling thread
     * takes part, and may be the only one. */
    void (*parallel_for)(const fwy_host *host, uint64_t count, fwy_loop_body *body, void *context);

    /* Shows how much of `job` is done, in any unit. Call it at least once a second with numbers
     * that have changed: a job that shows no change for the backend's timeout is taken for hung.
     * `done` may pass `total`. Cheap. */
    void (*progress)(const fwy_job *job, uint64_t done, uint64_t total);

    /* Whether to give up on `job`. Ask at least every 20 ms of work. Cheap. */
    bool (*cancelled)(const fwy_job *job);

    /* Brackets a step that cannot report progress, such as compiling a kernel. In between, the
     * longer start-up timeout applies. */
    void (*preparing)(const fwy_job *job, bool is_preparing);

    /* Returns a checked copy of an entry, for free(), or NULL. A miss only costs time. */
    void *(*cache_load)(const fwy_host *host, const fwy_cache_key *key, size_t *size);

    /* Stores an entry if it can. With data NULL, drops the entry. */
    void (*cache_store)(const fwy_host *host, const fwy_cache_key *key, const void *data,
                        size_t size);
};

/* ---- What a backend offers ------------------------------------------------------------------ */

/* The operations, in the order of their slots. */
typedef enum fwy_slot {
    FWY_SLOT_REPLACE = 0,
    FWY_SLOT_TOKENIZE = 1,
    FWY_SLOT_DECOMPRESS_TILES = 2,
    FWY_SLOT_ALIGN = 3
} fwy_slot;

#define FWY_MAX_SLOTS 8
#define FWY_VARIANT_BIT(variant) (UINT32_C(1) << (variant))

enum {
    /* The operation slots may be called from several threads at once. In a worker, such a backend
     * gets up to four jobs at once, even from one call of the application. Any other backend gets
     * one job at a time. */
    FWY_BACKEND_CONCURRENT = 1 << 0
};

/* The host zeroes it and sets struct_size. Strings end with NUL; leave unknown ones empty. */
typedef struct fwy_device_info {
    uint32_t struct_size;
    uint32_t flags;
    char device[128];
    char vendor[64];
    char api[64]; /* such as "CUDA 13.0" */
    char driver_version[64];
    char cpu_features[128]; /* those that the backend uses, separated by spaces */
    uint64_t total_memory;  /* device memory in bytes; 0 for a backend that has none */
    uint64_t free_memory;
    uint32_t variants[FWY_MAX_SLOTS]; /* for each slot, FWY_VARIANT_BIT of each variant it runs */
} fwy_device_info;

typedef struct ComputeBackend ComputeBackend;

/*
 * Runs one job.
 *
 * Threads: any thread, one call at a time unless the backend is FWY_BACKEND_CONCURRENT.
 * Ownership: the host owns job, result and every span. When the call returns, with any status, no
 * thread or transfer may still touch them.
 * Failure: set result->reason. After any status but FWY_JOB_FAILED the backend must be fit for the
 * next job, with its resident buffers intact.
 */
typedef fwy_job_status fwy_operation_fn(ComputeBackend *self, const fwy_job *job,
                                        fwy_job_result *result);

/* Owned by the plugin, from probe until release. Embed it in a struct to keep state beside it. */
struct ComputeBackend {
    uint32_t struct_size;

    /* Required. The plugin's short name, valid until release. */
    const char *name;

    /* Required. Describes the device as it is now. Threads: as for an operation. Any status but
     * FWY_JOB_OK counts as a failed backend. */
    fwy_job_status (*info)(ComputeBackend *self, fwy_device_info *info, fwy_reason *reason);

    /* Each may be NULL. Threads, ownership and failure: see fwy_operation_fn. */

    /* plugin/replace.h. May stop early; the host offers the rest again. */
    fwy_operation_fn *replace;
    /* plugin/tokenize.h. May stop early; the host offers the rest again. */
    fwy_operation_fn *tokenize;
    /* plugin/tiles.h. A damaged tile is that tile's result, never a failed job. */
    fwy_operation_fn *decompress_tiles;
    /* plugin/align.h. Scores are exact; a backend that cannot make them so declines. */
    fwy_operation_fn *align;

    /* Required. Frees all that the backend holds, resident buffers and `self` included. Called
     * once, with no other call in progress, also after FWY_JOB_FAILED. It cannot fail. The host
     * may probe again afterwards, in the same process. */
    void (*release)(ComputeBackend *self);

    /* May be NULL. Returns the optional table of that name and revision, valid until release, or
     * NULL. Called after probe, before any job. */
    const void *(*extension)(ComputeBackend *self, const char *name, uint32_t revision);
};

/* Optional: for a backend that keeps anything by identity. Without it, keep nothing. */
#define FWY_RETAIN_TABLE "fallway.retain"
#define FWY_RETAIN_REVISION 1

typedef struct fwy_retain_table {
    /* Drops every copy, derived table and pin of `identity`, which may be one the backend kept
     * nothing for. No running job uses it. Threads: as for an operation. It cannot fail. */
    void (*forget)(ComputeBackend *self, uint64_t identity);
} fwy_retain_table;

/* Optional: buffers that stay on the device between jobs. A backend with this table accepts a
 * resident input 0 and output 0 in every job. Threads and failure: as for an operation. */
#define FWY_RESIDENT_TABLE "fallway.resident"
#define FWY_RESIDENT_REVISION 1

typedef struct fwy_resident_table {
    /* Makes a buffer of `size` bytes (at least 1) and sets *handle, which is never 0. */
    fwy_job_status (*allocate)(ComputeBackend *self, uint64_t size, uint64_t *handle,
                               fwy_reason *reason);

    /* Frees a buffer that no running job uses. It cannot fail. */
    void (*free)(ComputeBackend *self, uint64_t handle);

    /* A job that copies input 0 to output 0, of the same length, and reports them
     * produced. One or both are resident. */
    fwy_operation_fn *copy;
} fwy_resident_table;

/* ---- The entry point ------------------------------------------------------------------------ */

typedef struct fwy_plugin {
    uint16_t abi_major; /* FWY_ABI_MAJOR */
    uint16_t abi_minor; /* FWY_ABI_MINOR */

    /* Looks for the device and sets *backend. Returns FWY_JOB_DECLINED if the machine has nothing
     * for this plugin, FWY_JOB_BAD_INPUT for a bad setting, and FWY_JOB_FAILED if something is
     * broken; it then holds nothing. Any thread. One plugin may be probed several times, for
     * several devices or engines, so it keeps its state in the backend and not in globals. Leave
     * slow work, such as compiling, to the first job that needs it. */
    fwy_job_status (*probe)(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason);
} fwy_plugin;

#define FWY_PLUGIN_SYMBOL "fwy_plugin_entry"

/* Define this in the plugin. */
__attribute__((visibility("default"))) extern const fwy_plugin fwy_plugin_entry;

#ifdef __cplusplus
}
#endif

#endif
