/* Runs a replace job's chunks on the host's threads, and keeps their results in order. */
#include <stdlib.h>

#include "cpu/replace/job.h"

/* A job that needs no more scratch memory than this keeps it on the stack. */
#define SMALL_SCRATCH (24 * KIB)
#define CHUNKS_WORTH_THREADS 8
#define CHUNKS_PER_POLL 4

void replace_job_end(replace_job *self, fwy_job_status status)
{
    if (status != FWY_JOB_OK)
        atomic_store(&self->status, status);
    atomic_store(&self->has_ended, true);
    eventcount_close(&self->text_end.turn);
    eventcount_close(&self->output_end.turn);
}

bool handoff_await(const replace_job *self, chunk_handoff *handoff, uint64_t index)
{
    return eventcount_await(&handoff->turn, (uint32_t)index, self->kernels->spin_pause);
}

void handoff_pass(chunk_handoff *handoff, uint64_t value)
{
    handoff->value = value;
    eventcount_advance(&handoff->turn);
}

bool replace_job_continues(replace_job *self, uint64_t index)
{
    /* A chunk of a sequential list can take milliseconds, so each of those polls. */
    const bool is_due =
        self->job->variant == FWY_REPLACE_SEQUENCE || (index + 1) % CHUNKS_PER_POLL == 0;
    if (is_due && !job_continues(self->backend->host, self->job, index * self->chunk_size,
                                 self->params->stop))
        replace_job_end(self, FWY_JOB_CANCELLED);
    return !atomic_load(&self->has_ended);
}

static const void *derive(replace_job *self, const cpu_derivation *how)
{
    fwy_job_status failure;
    const void *const tables =
        cpu_derive(self->backend, self->job, FWY_REPLACE_IN_TABLE, how, &failure);
    if (!tables)
        replace_job_end(self, failure);
    return tables;
}

const automaton *replace_job_automaton(replace_job *self)
{
    static const cpu_derivation of_bytes = {automaton_build, automaton_destroy};
    static const cpu_derivation of_characters = {character_automaton_build, automaton_destroy};
    return derive(self, self->characters ? &of_characters : &of_bytes);
}

static void sum_counts(const replace_job *self)
{
    const size_t rule_count = self->table->rule_count;
    uint64_t *const totals = fwy_span_data(&self->job->outputs[FWY_REPLACE_OUT_COUNTS]);
    self->result->produced[FWY_REPLACE_OUT_COUNTS] = rule_count * sizeof *totals;
    memcpy(totals, self->counts, self->result->produced[FWY_REPLACE_OUT_COUNTS]);
    for (size_t thread = 1; thread < self->thread_count; thread++)
        for (size_t rule = 0; rule < rule_count; rule++)
            totals[rule] += self->counts[thread * rule_count + rule];
}

void replace_job_run_chunks(replace_job *self, fwy_loop_body *body)
{
    const fwy_host *const host = self->backend->host;
    const uint64_t chunks = divide_up(self->params->stop, self->chunk_size);
    self->thread_count = chunks >= CHUNKS_WORTH_THREADS ? host->threads : 1;
    _Alignas(CACHE_LINE) uint8_t small_scratch[SMALL_SCRATCH];
    const bool is_small = self->thread_count * self->thread_scratch <= sizeof small_scratch;
    const bool is_counting = self->job->output_count > FWY_REPLACE_OUT_COUNTS;
    self->scratch = is_small ? small_scratch : malloc(self->thread_count * self->thread_scratch);
    if (is_counting)
        self->counts =
            calloc((size_t)self->thread_count * self->table->rule_count, sizeof *self->counts);

    if (!self->scratch || (is_counting && !self->counts))
        replace_job_end(self, FWY_JOB_NO_MEMORY);
    else if (self->thread_count > 1)
        host->parallel_for(host, chunks, body, self);
    else
        for (uint64_t index = 0; index < chunks; index++)
            body(self, index, 0);

    if (self->counts)
        sum_counts(self);
    free(self->counts);
    if (!is_small)
        free(self->scratch);
    self->scratch = NULL;
}

fwy_job_status replace_run(cpu_backend *backend, const replace_kernels *kernels, const fwy_job *job,
                           fwy_job_result *result)
{
    static const cpu_derivation search = {character_search_build, character_search_destroy};
    replace_job self = {.backend = backend,
                        .kernels = kernels,
                        .job = job,
                        .params = job->params,
                        .table = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TABLE]),
                        .result = result};
    if (job->variant == FWY_REPLACE_CHARACTERS)
        self.characters = derive(&self, &search);
    else if (job->variant != FWY_REPLACE_LITERAL)
        self.set = replace_job_automaton(&self);
    if (!atomic_load(&self.has_ended))
        (job->variant == FWY_REPLACE_SEQUENCE ? replace_run_sequence : replace_run_pass)(&self);
    const fwy_job_status status = atomic_load(&self.status);
    return status == FWY_JOB_NO_MEMORY ? job_fail(&result->reason, status, "out of memory")
                                       : status;
}
