/* Replaces one literal, or a set of rules simultaneously, in one pass over the text. */
#include "cpu/replace/job.h"

/* A chunk is at least this many patterns long, so that reading past its end is a small part of
 * its work. */
#define PATTERNS_PER_CHUNK 4
/* The output of a job this large bypasses the cache, where it would only evict the input. */
#define LARGE_JOB (12 * MIB)
/* A longer pattern is assumed to overlap itself, which is only slower. */
#define LONGEST_EXAMINED 32
#define LISTS 3 /* A chunk has offsets, steps and exits. */

static literal_pattern literal_pattern_of(const fwy_replace_table *table)
{
    const fwy_replace_rule *const rule = fwy_replace_rules(table);
    const uint8_t *const pattern = fwy_replace_string(table, rule->pattern_offset);
    const uint32_t length = rule->pattern_length;
    literal_pattern self = {pattern, length, length / 2, length > LONGEST_EXAMINED};
    /* A byte that differs from both ends rules out more offsets, above all in runs of one byte. */
    for (uint32_t tried = 0; tried < length; tried++) {
        const uint32_t at = length / 2 + tried - (length / 2 + tried >= length ? length : 0);
        if (pattern[at] != pattern[0] && pattern[at] != pattern[length - 1]) {
            self.middle = at;
            break;
        }
    }
    for (uint32_t shift = 1; shift < length && !self.may_overlap; shift++)
        self.may_overlap =
            pattern[shift] == pattern[0] && memcmp(pattern, pattern + shift, length - shift) == 0;
    return self;
}

static size_t list_size(uint64_t chunk_size)
{
    return round_up(chunk_size + LIST_SLACK, CACHE_LINE);
}

static replace_chunk open_chunk(const replace_job *self, uint64_t base, uint32_t thread)
{
    const uint32_t size = min_u64(self->chunk_size, self->params->stop - base);
    const size_t entries = list_size(self->chunk_size);
    uint32_t *const lists = (uint32_t *)(self->scratch + thread * self->thread_scratch);
    const uint64_t start = replace_job_context(self->job) + base;
    return (replace_chunk){
        .table = self->table,
        .findings = self->set ? self->set->findings : NULL,
        .text = (const uint8_t *)fwy_span_data(&self->job->inputs[0]) + start,
        .available = self->job->inputs[0].length - start,
        .first = min_u64(max_u64(self->params->first, base) - base, size),
        .size = size,
        .offsets = lists,
        .steps = lists + entries,
        .exits = lists + 2 * entries,
    };
}

/* The automaton also takes over when the literal search gives up. Returns false if memory runs
 * out. */
static bool find_occurrences(replace_job *self, replace_chunk *chunk)
{
    if (self->characters) /* Its scratch memory follows the lists. */
        return chunk_find_characters(self, chunk,
                                     (uint8_t *)(chunk->exits + list_size(self->chunk_size)));
    if (!self->set && (chunk->available < self->literal.length ||
                       self->kernels->find_literal(&self->literal, chunk)))
        return true;
    const automaton *const tables = self->set ? self->set : replace_job_automaton(self);
    if (tables)
        chunk_find_with_automaton(self->kernels, tables, chunk);
    return tables;
}

/* With several threads, the chunk's end is looked up among its exits and passed on first, so
 * that the next chunk does not wait for the selection. */
static bool select_in_turn(replace_job *self, replace_chunk *chunk, uint64_t index)
{
    const uint64_t base = index * self->chunk_size;
    const bool is_shared = self->thread_count > 1;
    if (is_shared)
        chunk_find_exits(chunk);
    if (!handoff_await(self, &self->text_end, index))
        return false;
    const uint32_t begin = self->text_end.value - base;
    if (is_shared)
        handoff_pass(&self->text_end, base + chunk_exit(chunk, begin));
    chunk_select(self->kernels, chunk, begin, self->literal.may_overlap);
    if (!is_shared)
        handoff_pass(&self->text_end, base + chunk->end);
    return true;
}

/* Adds the chunk to the result, or as much of it as fits, and sets *place to the offset of its
 * output. */
static bool place_in_turn(replace_job *self, replace_chunk *chunk, uint64_t index, uint64_t *place)
{
    if (!handoff_await(self, &self->output_end, index))
        return false;
    if (self->params->flags & FWY_REPLACE_COUNT_ONLY)
        chunk->output_size = 0;
    *place = self->output_end.value;
    const uint64_t room = self->job->outputs[0].length - *place;
    const bool fits = chunk->output_size <= room;
    if (!fits)
        chunk_shorten(chunk, room);

    fwy_job_result *const result = self->result;
    const uint64_t base = index * self->chunk_size;
    result->consumed = base + chunk->end;
    result->produced[0] = *place + chunk->output_size;
    result->state[FWY_REPLACE_STATE_MATCHES] += chunk->count;
    if (chunk->count > 0)
        result->state[FWY_REPLACE_STATE_LAST] = base + chunk->offsets[chunk->count - 1];
    if (fits)
        handoff_pass(&self->output_end, result->produced[0]);
    else
        replace_job_end(self, FWY_JOB_OK);
    return true;
}

static void run_chunk(void *context, uint64_t index, uint32_t thread)
{
    replace_job *const self = context;
    const uint64_t base = index * self->chunk_size;
    replace_chunk chunk = open_chunk(self, base, thread);
    uint64_t place;
    if (!replace_job_continues(self, index) || !find_occurrences(self, &chunk) ||
        !select_in_turn(self, &chunk, index) || !place_in_turn(self, &chunk, index, &place))
        return;
    if (chunk.output_size > 0) {
        const chunk_write_options options = {.bypasses_cache = self->params->stop >= LARGE_JOB,
                                             .fetches_next = self->thread_count == 1};
        self->kernels->write_chunk(&chunk, (uint8_t *)fwy_span_data(&self->job->outputs[0]) + place,
                                   options);
    }
    if (self->counts) {
        uint64_t *const counts = self->counts + (size_t)thread * self->table->rule_count;
        for (uint32_t i = 0; i < chunk.count; i++)
            counts[chunk_finding(&chunk, chunk.offsets[i]).rule]++;
    }
}

void replace_run_pass(replace_job *self)
{
    self->chunk_size =
        min_u64(max_u64(CHUNK_SIZE, (uint64_t)PATTERNS_PER_CHUNK * self->table->longest_pattern),
                self->params->stop);
    self->thread_scratch = LISTS * list_size(self->chunk_size) * sizeof(uint32_t);
    if (self->characters)
        self->thread_scratch += character_scratch_size(self);
    else if (!self->set)
        self->literal = literal_pattern_of(self->table);
    replace_job_run_chunks(self, run_chunk);
}
