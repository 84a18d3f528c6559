/*
 * One replace job. Threads take its chunks in order, and each reads its text from memory only
 * once.
 *
 * A chunk needs two numbers from the previous chunk: where its last match ended, and where its
 * output ended. Each is handed from chunk to chunk in a few instructions, so the threads do
 * everything else in parallel.
 */
#ifndef FALLWAY_CPU_REPLACE_JOB_H
#define FALLWAY_CPU_REPLACE_JOB_H

#include <stdatomic.h>

#include "cpu/eventcount.h"
#include "cpu/replace/driver.h"

/* A value that each chunk receives from the previous one, and passes on to the next. */
typedef struct chunk_handoff {
    _Alignas(CACHE_LINE) eventcount turn; /* The chunk that may use `value`. */
    uint64_t value;
} chunk_handoff;

typedef struct replace_job {
    cpu_backend *backend;
    const replace_kernels *kernels;
    const fwy_job *job;
    const fwy_replace_params *params;
    const fwy_replace_table *table;
    fwy_job_result *result;
    const automaton *set; /* The automaton of all the rules; NULL if it may not be needed. */
    const character_search *characters; /* NULL unless it matches by characters. */
    literal_pattern literal;
    uint64_t chunk_size;
    uint32_t thread_count;
    uint8_t *scratch;
    size_t thread_scratch; /* The bytes of `scratch` that each thread has. */
    uint64_t *counts;      /* Matches by thread and then by rule, or NULL. */
    atomic_int status;     /* A fwy_job_status. */
    atomic_bool has_ended;
    chunk_handoff text_end;
    chunk_handoff output_end; /* The chunk that has this turn may also write `result`. */
} replace_job;

/* Runs `body` for each chunk, with the job as its context. Set chunk_size and thread_scratch
 * first. */
void replace_job_run_chunks(replace_job *self, fwy_loop_body *body);

/* Reports progress, and returns whether the chunk is still wanted. Each body calls it first. */
bool replace_job_continues(replace_job *self, uint64_t index);

/* Ends the job early, so that no later chunk gets its turn. */
void replace_job_end(replace_job *self, fwy_job_status status);

/* Waits for chunk `index` to have its turn. Returns false if the job ends first. */
bool handoff_await(const replace_job *self, chunk_handoff *handoff, uint64_t index);
void handoff_pass(chunk_handoff *handoff, uint64_t value);

/* Returns the rules' automaton. If memory runs out, it ends the job and returns NULL. */
const automaton *replace_job_automaton(replace_job *self);

/* Lists the occurrences of any number of patterns. */
void chunk_find_with_automaton(const replace_kernels *kernels, const automaton *tables,
                               replace_chunk *self);

/* The same where the automaton reads `count` symbols that stand for the text. */
void chunk_find_symbols(const replace_kernels *kernels, const automaton *tables,
                        replace_chunk *self, const uint16_t *symbols, size_t count);

/* The same by characters, with scratch memory of the size that the first function gives. It returns
 * false if it has ended the job. */
size_t character_scratch_size(const replace_job *job);
bool chunk_find_characters(replace_job *job, replace_chunk *chunk, uint8_t *scratch);

/* Reduces the list to the matches from `begin` on, and works out the size of the output. */
void chunk_select(const replace_kernels *kernels, replace_chunk *self, uint32_t begin,
                  bool may_overlap);

void replace_run_pass(replace_job *self);
void replace_run_sequence(replace_job *self);

#endif
