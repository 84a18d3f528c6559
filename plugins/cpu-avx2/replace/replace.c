/*
 * Threads take chunks in order, and each reads its text from memory once.
 *
 * A chunk needs two things from the one before: where its last match ended, and where its output
 * did. Both are handed on in a few instructions, between phases that all threads run at once.
 */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/util.h"
#include "cpu-avx2/operations.h"
#include "cpu-avx2/replace/chunk.h"

#define CHUNK_SIZE (64 * KIB)
/* Looking past a chunk's end should be a small part of its work. */
#define PATTERNS_PER_CHUNK 4
/* Up to this size a job works on the stack. */
#define SMALL_JOB 2048
#define CHUNKS_WORTH_THREADS 8
/* An output this large would only push the input out of the cache. */
#define LARGE_JOB (12 * MIB)
#define CHUNKS_PER_POLL 4
#define SPINS_PER_YIELD 256
#define LISTS 3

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
    const automaton *set; /* NULL for one rule */
    literal literal;
    uint64_t chunk_size;
    uint32_t lanes;
    uint32_t *lists;   /* LISTS for each lane */
    uint64_t *counts;  /* an array for each lane, or NULL */
    atomic_int status; /* a fwy_job_status */
    atomic_bool has_ended;
    relay text_end;
    relay output_end; /* whoever has this turn may also write `result` */
} run;

static const cpu_derivation automaton_derivation = {automaton_build, automaton_destroy};

static void end_run(run *self, fwy_job_status status)
{
    if (status != FWY_JOB_OK)
        atomic_store(&self->status, status);
    atomic_store(&self->has_ended, true);
}

static bool has_turn(const relay *baton, uint64_t index)
{
    return atomic_load_explicit(&baton->turn, memory_order_acquire) == index;
}

/* False if the turn will never come. */
static bool await_turn(const run *self, const relay *baton, uint64_t index)
{
    for (unsigned spins = 1; !has_turn(baton, index); spins++) {
        if (atomic_load(&self->has_ended))
            return false;
        if (spins % SPINS_PER_YIELD == 0)
            sched_yield();
        _mm_pause();
    }
    return true;
}

static void pass_turn(relay *baton, uint64_t index, uint64_t value)
{
    baton->value = value;
    atomic_store_explicit(&baton->turn, index + 1, memory_order_release);
}

static size_t list_size(uint64_t chunk_size)
{
    return round_up(chunk_size + LIST_SLACK, LINE);
}

static chunk open_chunk(const run *self, uint64_t base, uint32_t lane)
{
    const uint32_t size = min_u64(self->chunk_size, self->params->stop - base);
    const size_t entries = list_size(self->chunk_size);
    uint32_t *const lists = self->lists + entries * LISTS * lane;
    return (chunk){
        .table = self->table,
        .findings = self->set ? self->set->findings : NULL,
        .text = (const uint8_t *)fwy_span_data(&self->job->inputs[0]) + base,
        .available = self->job->inputs[0].length - base,
        .first = min_u64(max_u64(self->params->first, base) - base, size),
        .size = size,
        .offsets = lists,
        .steps = lists + entries,
        .exits = lists + 2 * entries,
    };
}

static bool find(run *self, chunk *part)
{
    const automaton *tables = self->set;
    if (!tables && find_literal(&self->literal, part))
        return true;
    if (!tables)
        tables = cpu_derive(self->backend, &self->job->inputs[1], &automaton_derivation);
    if (tables)
        find_with_automaton(tables, part);
    else
        end_run(self, FWY_JOB_NO_MEMORY);
    return tables;
}

static bool select_in_turn(run *self, chunk *part, uint64_t index)
{
    const uint64_t base = index * self->chunk_size;
    const bool is_shared = self->lanes > 1;
    if (is_shared)
        chunk_find_exits(part);
    if (!await_turn(self, &self->text_end, index))
        return false;
    const uint32_t begin = self->text_end.value - base;
    if (is_shared)
        pass_turn(&self->text_end, index, base + chunk_exit(part, begin));
    chunk_select(part, begin, self->literal.may_overlap);
    if (!is_shared)
        pass_turn(&self->text_end, index, base + part->end);
    return true;
}

/* Enters the chunk in the result, or what fits of it, and sets *place to where its output goes. */
static bool place_in_turn(run *self, chunk *part, uint64_t index, uint64_t *place)
{
    if (!await_turn(self, &self->output_end, index))
        return false;
    if (self->params->flags & FWY_REPLACE_COUNT_ONLY)
        part->output_size = 0;
    *place = self->output_end.value;
    const uint64_t room = self->job->outputs[0].length - *place;
    const bool fits = part->output_size <= room;
    if (!fits)
        chunk_shorten(part, room);

    fwy_job_result *const result = self->result;
    const uint64_t base = index * self->chunk_size;
    result->consumed = base + part->end;
    result->produced[0] = *place + part->output_size;
    result->state[FWY_REPLACE_MATCHES] += part->count;
    if (part->count > 0)
        result->state[FWY_REPLACE_LAST_MATCH] = base + part->offsets[part->count - 1];
    if (fits)
        pass_turn(&self->output_end, index, result->produced[0]);
    else
        end_run(self, FWY_JOB_OK);
    return true;
}

static void run_chunk(void *context, uint64_t index, uint32_t lane)
{
    run *const self = context;
    const uint64_t base = index * self->chunk_size;
    if (index % CHUNKS_PER_POLL == CHUNKS_PER_POLL - 1 &&
        !job_continues(self->backend->host, self->job, base, self->params->stop))
        end_run(self, FWY_JOB_CANCELLED);
    chunk part = open_chunk(self, base, lane);
    uint64_t place;
    if (atomic_load(&self->has_ended) || !find(self, &part) ||
        !select_in_turn(self, &part, index) || !place_in_turn(self, &part, index, &place))
        return;
    if (part.output_size > 0) {
        const write_options options = {.bypasses_cache = self->params->stop >= LARGE_JOB,
                                       .fetches_next = self->lanes == 1};
        chunk_write(&part, (uint8_t *)fwy_span_data(&self->job->outputs[0]) + place, options);
    }
    if (self->counts) {
        uint64_t *const counts = self->counts + (size_t)lane * self->table->rule_count;
        for (uint32_t i = 0; i < part.count; i++)
            counts[chunk_finding(&part, part.offsets[i]).rule]++;
    }
}

static void sum_counts(const run *self)
{
    const size_t rule_count = self->table->rule_count;
    uint64_t *const totals = fwy_span_data(&self->job->outputs[1]);
    self->result->produced[1] = rule_count * sizeof *totals;
    memcpy(totals, self->counts, self->result->produced[1]);
    for (size_t lane = 1; lane < self->lanes; lane++)
        for (size_t rule = 0; rule < rule_count; rule++)
            totals[rule] += self->counts[lane * rule_count + rule];
}

static fwy_job_status run_chunks(run *self)
{
    const fwy_host *const host = self->backend->host;
    const uint64_t chunks = divide_up(self->params->stop, self->chunk_size);
    self->lanes = chunks >= CHUNKS_WORTH_THREADS ? host->threads : 1;
    uint32_t small_lists[LISTS * (SMALL_JOB + LINE)];
    const bool is_small = self->chunk_size <= SMALL_JOB;
    const bool is_counting = self->job->output_count > 1;
    self->lists =
        is_small ? small_lists
                 : malloc(list_size(self->chunk_size) * LISTS * self->lanes * sizeof(uint32_t));
    if (is_counting)
        self->counts = calloc((size_t)self->lanes * self->table->rule_count, sizeof *self->counts);

    if (!self->lists || (is_counting && !self->counts))
        end_run(self, FWY_JOB_NO_MEMORY);
    else if (self->lanes > 1)
        host->parallel_for(host, chunks, run_chunk, self);
    else
        for (uint64_t index = 0; index < chunks; index++)
            run_chunk(self, index, 0);

    if (self->counts)
        sum_counts(self);
    free(self->counts);
    if (!is_small)
        free(self->lists);
    self->lists = NULL;
    return atomic_load(&self->status);
}

static fwy_job_status run_job(cpu_backend *backend, const fwy_job *job, fwy_job_result *result)
{
    run self = {.backend = backend,
                .job = job,
                .params = job->params,
                .table = fwy_span_data(&job->inputs[1]),
                .result = result};
    self.chunk_size =
        min_u64(max_u64(CHUNK_SIZE, (uint64_t)PATTERNS_PER_CHUNK * self.table->longest_pattern),
                self.params->stop);
    const bool is_set = job->variant == FWY_REPLACE_SET;
    if (is_set)
        self.set = cpu_derive(backend, &job->inputs[1], &automaton_derivation);
    else
        self.literal = literal_of(self.table);
    const fwy_job_status status = is_set && !self.set ? FWY_JOB_NO_MEMORY : run_chunks(&self);
    return status == FWY_JOB_NO_MEMORY ? explain(&result->reason, status, "out of memory") : status;
}

const cpu_operation avx2_replace = {
    .run = run_job,
    .variants = FWY_VARIANT_BIT(FWY_REPLACE_LITERAL) | FWY_VARIANT_BIT(FWY_REPLACE_SET),
};
