/*
 * One job. Threads take its chunks in order, and each reads its text from memory once.
 *
 * A chunk needs two things from the one before: where its last match ended, and where its output
 * did. Both are handed on in a few instructions, between phases that all threads run at once.
 */
#ifndef FALLWAY_CPU_REPLACE_JOB_H
#define FALLWAY_CPU_REPLACE_JOB_H

#include <stdatomic.h>

#include "common/cpu_backend.h"
#include "common/util.h"
#include "cpu/replace/chunk.h"

#define CHUNK_SIZE (64 * KIB)

typedef struct chunk_handoff {
    _Alignas(CACHE_LINE) atomic_uint_fast64_t turn; /* the chunk that may use `value` */
    uint64_t value;
} chunk_handoff;

typedef struct replace_job {
    cpu_backend *backend;
    const fwy_job *job;
    const fwy_replace_params *params;
    const fwy_replace_table *table;
    fwy_job_result *result;
    const automaton *set; /* of all the rules; NULL for a literal */
    literal_pattern literal;
    uint64_t chunk_size;
    uint32_t thread_count;
    uint8_t *scratch;
    size_t thread_scratch; /* bytes of it for each lane */
    uint64_t *counts;      /* an array for each lane, or NULL */
    atomic_int status;     /* a fwy_job_status */
    atomic_bool has_ended;
    chunk_handoff text_end;
    chunk_handoff output_end; /* whoever has this turn may also write `result` */
} replace_job;

/* Runs `body`, with the run as context, for each chunk. Set chunk_size and lane_scratch first. */
void replace_job_run_chunks(replace_job *self, fwy_loop_body *body);

/* For the start of a body: whether the chunk is still wanted. */
bool replace_job_continues(replace_job *self, uint64_t index);

/* No later chunk gets a turn. */
void replace_job_end(replace_job *self, fwy_job_status status);

/* False if the turn will never come. */
bool handoff_await(const replace_job *self, const chunk_handoff *handoff, uint64_t index);
void handoff_pass(chunk_handoff *handoff, uint64_t index, uint64_t value);

/* The rules' automaton. If memory runs out, it ends the run and returns NULL. */
const automaton *replace_job_automaton(replace_job *self);

void replace_run_pass(replace_job *self);
void replace_run_sequence(replace_job *self);

#endif
