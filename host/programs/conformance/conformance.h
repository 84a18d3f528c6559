/*
 * Writing conformance cases. A case makes seeded random jobs and has each compared between the
 * reference and the backend under test. The suite runs it in three set-ups: as configured, with
 * tiny slices, and in the other isolation mode. Meanwhile it cancels some jobs, times the backend's
 * reports and repeats a job to find leaks, and a case need do nothing for that.
 *
 *     static fwy_status replace_job(fwy_engine *engine, const void *rules, fwy_input input,
 *                                   fwy_buffer *output, const fwy_call *call) { ... }
 *
 *     static void short_texts(case_state *t)
 *     {
 *         ...
 *         case_describe_bytes(t, "pattern", pattern, pattern_size);
 *         case_compare(t, replace_job, rules, text, text_size);
 *     }
 *
 *     const conformance_case replace_cases[] = {{"short-texts", short_texts, 200}, {0}};
 */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_CONFORMANCE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_CONFORMANCE_H

#include <fallway.h>
#include <stdio.h>

#include "programs/conformance/random.h"
#include "support/scoped.h"

#define TINY_SLICE_SIZE 4096

/* Some of a job's independent parts, such as its tiles. */
typedef struct case_parts {
    size_t first;
    size_t count;
} case_parts;

typedef struct case_state {
    fwy_engine *engine; /* has the backend under test alone */
    fwy_engine *reference;
    rng random;          /* seeded from the suite's seed, the case's name and the set-up */
    uint64_t slice_size; /* TINY_SLICE_SIZE, or 0 for the default */
    bool is_main_setup;
    bool is_exacting; /* a decoder must take all that the reference takes, not only what is standard
                       */
    bool failed;
    unsigned round;         /* counted from 0 */
    const void *parameters; /* those of the conformance_case */
    /* A case may point this at the parts that its jobs do. A job that fails is then shrunk by
     * narrowing them, and not by cutting its input. */
    case_parts *parts;

    /* The rest is the suite's. */
    double effort;
    struct inspection *inspection;
    bool is_due_leak_check;
    bool is_due_together; /* once a case, where the backend is in this process */
    unsigned compared;
    unsigned declined;
    FILE *findings;
    char description[2048];
    bool description_is_used;
    fwy_report *report;
    fwy_buffer *expected;
} case_state;

enum {
    CASE_LARGE = 1 << 0,      /* run in the main set-up only */
    CASE_MAY_DECLINE = 1 << 1 /* even a required backend may decline these jobs */
};

/* Keep to one variant of the operation in a case, so that a backend without it skips the case. */
typedef struct conformance_case {
    const char *name;
    void (*run)(case_state *t);
    unsigned rounds; /* how often to call `run`, as case_rounds scales it; 0 is exactly once */
    unsigned flags;
    const void *parameters; /* for a function that serves several cases */
} conformance_case;

/* Each in the file of its name, and ended by {0}. */
extern const conformance_case replace_cases[];
extern const conformance_case tokenize_cases[];
extern const conformance_case large_tokenize_cases[];
extern const conformance_case tiles_cases[];
extern const conformance_case gzip_cases[];
extern const conformance_case align_cases[];

/* `usual`, scaled by the effort asked for, and fewer outside the main set-up; at least 1. */
unsigned case_rounds(const case_state *t, unsigned usual);

#define CASE_PRINTF_LIKE __attribute__((format(printf, 2, 3)))

/* Add a line to what is printed if the next comparison fails. Lines last until the first that is
 * added after a comparison. Bytes are printed as a C string. */
void case_describe(case_state *t, const char *format, ...) CASE_PRINTF_LIKE;
void case_describe_bytes(case_state *t, const char *label, const void *data, size_t size);

/* Fails the case, printing the message and the description. */
void case_fail(case_state *t, const char *format, ...) CASE_PRINTF_LIKE;

/* For preparing a job: unless `status` is FWY_OK, fails the case with the library's message. */
bool case_ok(case_state *t, fwy_status status);

/* malloc that fails the case if it returns NULL. */
void *case_allocate(case_state *t, size_t size);

/* Text that a case prints into memory, and then has the library parse. */
typedef struct case_text {
    FILE *file;
    char *data;
    size_t size;
} case_text;

/* These fail the case if memory runs out. `data` and `size` are valid after a flush. */
bool case_text_open(case_state *t, case_text *self);
bool case_text_flush(case_state *t, case_text *self);
void case_text_close(case_text *self);

static inline size_t case_input_size(fwy_input input)
{
    return input.buffer ? fwy_buffer_size(input.buffer) : input.size;
}

/* One public call. It may ignore `input`, and is then compared with a size of 0. */
typedef fwy_status case_job(fwy_engine *engine, const void *context, fwy_input input,
                            fwy_buffer *output, const fwy_call *call);

/*
 * Runs the job on both engines. Status and output must be the same, and for bad input the message.
 * Successive comparisons take turns through the kinds of buffer: caller's memory between guard
 * bytes (an exact fit, roomy, and a byte too small), library, resident and sink. A failing input is
 * shrunk and printed. Returns false if the case has failed.
 */
bool case_compare(case_state *t, case_job *job, const void *context, const void *data, size_t size);

/* The same through every kind of buffer. */
bool case_compare_all(case_state *t, case_job *job, const void *context, const void *data,
                      size_t size);

/* The same as case_compare where the answer is known: the reference must give it too. */
bool case_expect(case_state *t, case_job *job, const void *context, const void *data, size_t size,
                 const void *answer, size_t answer_size);

/* One job of over `least` bytes of plain data, made of copies of `unit`. Its output must be as many
 * copies of the unit's, so the reference is spared all but one. */
bool case_compare_huge(case_state *t, case_job *job, const void *context, const void *unit,
                       size_t unit_size, size_t least);

/* The usual `least`: past what 24 bits can count. */
#define CASE_HUGE_SIZE (17 * MIB)

typedef fwy_status case_stream_opener(fwy_engine *engine, const void *context, fwy_stream **stream);

/* A stream on the backend, fed in random chunks, against `job` on the reference. */
bool case_compare_stream(case_state *t, case_job *job, case_stream_opener *open,
                         const void *context, const void *data, size_t size);

/* For a call that the helpers above cannot make: give it this, then pass its status to
 * case_was_answered, which returns false if the backend declined or failed, and counts that. */
fwy_call case_call(case_state *t);
bool case_was_answered(case_state *t, fwy_status status);

#endif
