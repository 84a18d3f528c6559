/*
 * How an operation meets the dispatcher.
 *
 * An operation describes its work as a task: how to cut a slice, whether a backend's answer is
 * possible, and how to take it in. The dispatcher does the rest: it chooses backends, moves memory
 * to them, appends output 0 to the caller's buffer, and after a failure offers the same part of the
 * task to another backend.
 *
 * A task runs along *positions* of its own choosing, such as bytes or tiles. Slices are cut ahead
 * and run in any order, but are checked and committed in order. Any slice may be thrown away, so
 * only commit and rewind may change what a task has done.
 */
#ifndef FALLWAY_DISPATCH_TASK_H
#define FALLWAY_DISPATCH_TASK_H

#include <fallway.h>
#include <fallway/plugin.h>

#include "backend/request.h"
#include "base/bytes.h"
#include "dispatch/call.h"
#include "memory/blob.h"

#define SLICE_MAX_PARAMS_SIZE REQUEST_MAX_PARAMS_SIZE

/* An input other than input 0: part of a blob, or plain memory that lasts as long as the slice. */
typedef struct side_input {
    blob *blob;
    const void *data; /* without a blob; aligned to 8 bytes */
    uint64_t offset;  /* within the blob */
    uint64_t size;
} side_input;

static inline side_input side_blob(blob *whole)
{
    return (side_input){.blob = whole, .size = blob_size(whole)};
}

static inline side_input side_memory(const void *data, uint64_t size)
{
    return (side_input){.data = data, .size = size};
}

/* Where a slice starts, and how large it may be. */
typedef struct slice_bounds {
    uint64_t start; /* the task's position, or the end of another slice */
    uint64_t stop;  /* the task's end, or the start of another slice */
    uint64_t size;  /* about the most bytes for its input, and for its likely output */
    uint64_t work;  /* about the most work */
    /* If another slice could be cut before this one is answered: the task's input, in which to look
     * for a good place to end. Otherwise NULL. */
    const uint8_t *text;
} slice_bounds;

/* One job. Arrays are indexed as the job's spans are, so their first element is not used. */
typedef struct slice {
    /* Set by cut. All but `params` starts as zero. */
    _Alignas(8) uint8_t params[SLICE_MAX_PARAMS_SIZE];
    uint64_t start;
    /* Where it is expected to end. If the answer stops short, the rest is cut again. If it goes
     * further, so is the next slice. */
    uint64_t end;
    bool is_open_ended; /* no slice can start at `end`, so the next waits for the answer */
    uint32_t params_size;
    bool is_last;
    uint64_t work; /* its share of the task's, if it is all consumed */

    uint64_t input_offset; /* input 0, within the task's input */
    uint64_t input_length;
    uint32_t input_count;
    side_input inputs[FWY_JOB_MAX_INPUTS];

    /* Output 0 gets at least `least_room`, with which every backend must get somewhere, and at most
     * `most_room`, which is all that the slice can produce. The dispatcher aims for `likely_room`.
     */
    uint64_t least_room;
    uint64_t likely_room;
    uint64_t most_room;
    uint32_t output_count;
    uint64_t output_sizes[FWY_JOB_MAX_OUTPUTS]; /* the dispatcher supplies this memory, unzeroed */

    /* Set by the dispatcher, for check and commit. `consumed` and `produced` fit their spans. */
    uint64_t room;
    const void *outputs[FWY_JOB_MAX_OUTPUTS];
    fwy_job_result result; /* without its reason */

    bytes scratch; /* for cut to keep side inputs in; it is not cleared */
} slice;

typedef struct task task;

typedef struct task_class {
    /* Back to the start, with side results cleared. Also called before the first cut. It sets
     * `position`, and `finished` if there is nothing to do. */
    void (*rewind)(task *self);

    /* Describes a slice within the bounds, or as small as will make progress. */
    fwy_status (*cut)(const task *self, const slice_bounds *bounds, slice *next);

    /* NULL if the answer is possible; otherwise what is wrong with it, and the backend has failed.
     * It must catch every answer that would make commit go out of bounds or the task go on for
     * ever. To confirm a complaint about the input, it can dispatch under call_on_reference. */
    const char *(*check)(task *self, call *call, const slice *answered);

    /* Takes the answer in, and updates `position`, `done` and `finished`. A failure ends the call,
     * and the slice's output 0 is then dropped. */
    fwy_status (*commit)(task *self, const slice *answered);

    /* For `verify`. The reference has answered a small slice cut at the same place, and
     * output 0 agrees as far as both go. Do the side outputs? */
    bool (*agrees)(const task *self, const slice *answered, const slice *sample);

    /* Optional; without them a resident output is made in host memory. `keep` copies the task to
     * the heap, so that it can be rewound and run again after the call has returned. The copy holds
     * its own references and writes nothing to the caller. NULL if memory runs out. */
    task *(*keep)(const task *self);
    void (*release)(task *kept);

    /* Two answers that consume as many bytes may still have stopped at different places. */
    bool stops_within_bytes;
} task_class;

/* What the framework knows about each operation. */
typedef struct operation_class {
    fwy_operation id;
    const char *name;

    /* No slice is made to have less work than this for the sake of being short. */
    uint64_t least_work;

    /* For `fallway info`, by variant number; ended by NULL. */
    const char *const *variant_names;

    /* Dispatches a small job of `variant` under `call`, which is tied to the backend on trial, and
     * sets *is_right by comparing with a known answer. */
    fwy_status (*self_test)(call *call, uint32_t variant, bool *is_right);

    /* For calibration: dispatches a typical job of about `work` under `call`, into `output`.
     * *fixture starts as NULL, and keeps the data made for one size from one run to the next. */
    fwy_status (*exercise)(call *call, uint64_t work, void **fixture, fwy_buffer *output);
    void (*release_fixture)(void *fixture);
} operation_class;

/* The first member of an operation's own task struct. */
struct task {
    const task_class *class;
    const operation_class *operation;
    uint32_t variant;
    uint64_t work;          /* in all: bytes of plain data, or alignment cells */
    uint64_t likely_output; /* bytes of output 0 in all, so that it is allocated once */
    uint64_t end;           /* the position at which it is all done */
    uint64_t position;      /* up to which it is committed */
    uint64_t done;          /* work committed */
    bool finished;
};

static inline fwy_status task_cut(const task *self, const slice_bounds *bounds, slice *next)
{
    const size_t first = offsetof(slice, start);
    memset((char *)next + first, 0, offsetof(slice, result) - first);
    next->start = bounds->start;
    return self->class->cut(self, bounds, next);
}

/*
 * Runs a task to its end. `output` is NULL for a task with no bulk output, and `input` may be the
 * same buffer. dispatch replaces the contents of `output`. dispatch_append adds to them, which
 * brings a resident buffer to host memory, and takes no input that is also its output.
 */
fwy_status dispatch(call *call, task *task, fwy_input input, fwy_buffer *output);
fwy_status dispatch_append(call *call, task *task, fwy_input input, fwy_buffer *output);

/* Whether a task on a resident input would go to a backend that keeps data on a device and has all
 * these variants of its operation. It may start that backend to find out. */
bool dispatch_finds_device(call *call, const task *task, fwy_input input, uint32_t variants);

#endif
