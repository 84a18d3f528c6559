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

typedef struct relay {
    _Alignas(LINE) atomic_uint_fast64_t turn; /* the chunk that may use `value` */
    uint64_t value;
} relay;

typedef struct run {
    cpu_backend *backend;
    const fwy_job *job;
    const fwy_replace_params *params;
    const fwy_replace_table *table;
    fwy_job_result *result;
    const automaton *set; /* of all the rules; NULL for a literal */
    literal literal;
    uint64_t chunk_size;
    uint32_t lanes;
    uint8_t *scratch;
    size_t lane_scratch; /* bytes of it for each lane */
    uint64_t *counts;    /* an array for each lane, or NULL */
    atomic_int status;   /* a fwy_job_status */
    atomic_bool has_ended;
    relay text_end;
    relay output_end; /* whoever has this turn may also write `result` */
} run;

/* Runs `body`, with the run as context, for each chunk. Set chunk_size and lane_scratch first. */
void run_chunks(run *self, fwy_loop_body *body);

/* For the start of a body: whether the chunk is still wanted. */
bool run_continues(run *self, uint64_t index);

/* No later chunk gets a turn. */
void end_run(run *self, fwy_job_status status);

/* False if the turn will never come. */
bool await_turn(const run *self, const relay *baton, uint64_t index);
void pass_turn(relay *baton, uint64_t index, uint64_t value);

/* The rules' automaton. If memory runs out, it ends the run and returns NULL. */
const automaton *run_automaton(run *self);

void run_pass(run *self);
void run_sequence(run *self);

#endif
