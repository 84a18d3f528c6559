/* One pass of a literal or a set. */
#include "cpu/replace/job.h"

/* Looking past a chunk's end should be a small part of its work. */
#define PATTERNS_PER_CHUNK 4
/* An output this large would only push the input out of the cache. */
#define LARGE_JOB (12 * MIB)
#define LISTS 3

static size_t list_size(uint64_t chunk_size)
{
    return round_up(chunk_size + LIST_SLACK, LINE);
}

static chunk open_chunk(const run *self, uint64_t base, uint32_t lane)
{
    const uint32_t size = min_u64(self->chunk_size, self->params->stop - base);
    const size_t entries = list_size(self->chunk_size);
    uint32_t *const lists = (uint32_t *)(self->scratch + lane * self->lane_scratch);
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
    if (!self->set && find_literal(&self->literal, part))
        return true;
    const automaton *const tables = self->set ? self->set : run_automaton(self);
    if (tables)
        find_with_automaton(tables, part);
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
    result->state[FWY_REPLACE_STATE_MATCHES] += part->count;
    if (part->count > 0)
        result->state[FWY_REPLACE_STATE_LAST] = base + part->offsets[part->count - 1];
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
    chunk part = open_chunk(self, base, lane);
    uint64_t place;
    if (!run_continues(self, index) || !find(self, &part) || !select_in_turn(self, &part, index) ||
        !place_in_turn(self, &part, index, &place))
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

void run_pass(run *self)
{
    self->chunk_size =
        min_u64(max_u64(CHUNK_SIZE, (uint64_t)PATTERNS_PER_CHUNK * self->table->longest_pattern),
                self->params->stop);
    self->lane_scratch = LISTS * list_size(self->chunk_size) * sizeof(uint32_t);
    if (!self->set)
        self->literal = literal_of(self->table);
    run_chunks(self, run_chunk);
}
