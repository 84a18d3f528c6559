/*
 * A sequential list, in time that depends on the matches and not on the number of rules.
 *
 * One scan finds the stretches in which any rule occurs. In each, every offset is labelled with the
 * earliest rule still to come that occurs there, and the leftmost least label is always the next
 * match. After it is replaced, the automaton runs backwards over the replacement and on until it is
 * in the state that it had before, which renews the only labels that can have changed.
 */
#include "cpu/replace/job.h"

/* Past any of these limits the job ends, and the host makes passes over the stretch. */
#define LONGEST_STRETCH (32 * KIB)
#define MOST_OUTPUT (8 * CHUNK_SIZE)
#define MOST_MATCHES (4 * CHUNK_SIZE)
/* Each match costs about two passes over its stretch, so passes win if there are very many. */
#define MOST_STRETCH_MATCHES(rule_count) min_u64((rule_count) / 2 + 64, 8 * KIB)

/* A chunk begins and ends at barriers, so it can be nearly twice the usual size. */
#define LIST_SIZE (2 * CHUNK_SIZE + LIST_SLACK)

typedef struct labelled_stretch {
    uint32_t size;
    uint32_t steps[LONGEST_STRETCH + 1];
    uint32_t labels[LONGEST_STRETCH + LANES];
    uint8_t text[LONGEST_STRETCH];
} labelled_stretch;

typedef struct sequence_scratch {
    uint32_t offsets[LIST_SIZE];
    uint32_t steps[LIST_SIZE];
    labelled_stretch current;
    uint32_t match_count;
    uint32_t matches[MOST_MATCHES]; /* their rules */
    uint32_t output_size;
    uint8_t output[MOST_OUTPUT];
} sequence_scratch;

static bool is_barrier(const automaton *tables, uint8_t byte)
{
    return tables->classes[byte] == 0;
}

/* The earliest rule from `first` on that occurs where the automaton takes `step`. */
static uint32_t label_of(const automaton *tables, uint32_t step, uint32_t first)
{
    uint32_t label = NO_RULE;
    if (STEP_LENGTH(step) == 0)
        return label;
    for (uint32_t rule = tables->findings[STEP_STATE(step)].rule; rule != NO_RULE;
         rule = tables->links[rule].shorter) {
        uint32_t same = rule;
        while (same < first)
            same = tables->links[same].same;
        label = same < label ? same : label;
    }
    return label;
}

/* Returns the least label, and sets *offset to where it first is. */
static uint32_t find_least_label(labelled_stretch *self, uint32_t *offset)
{
    __m256i least = _mm256_set1_epi32((int)NO_RULE);
    store_vector(self->labels + self->size, least);
    for (uint32_t at = 0; at < self->size; at += LANES)
        least = _mm256_min_epu32(least, load_vector(self->labels + at));
    least = _mm256_min_epu32(least, _mm256_permute2x128_si256(least, least, 1));
    least = _mm256_min_epu32(least, _mm256_shuffle_epi32(least, _MM_SHUFFLE(1, 0, 3, 2)));
    least = _mm256_min_epu32(least, _mm256_shuffle_epi32(least, _MM_SHUFFLE(2, 3, 0, 1)));
    for (uint32_t at = 0;; at += LANES) {
        const __m256i equal = _mm256_cmpeq_epi32(least, load_vector(self->labels + at));
        const uint32_t mask = _mm256_movemask_ps(_mm256_castsi256_ps(equal));
        if (mask != 0) {
            *offset = at + _tzcnt_u32(mask);
            return _mm256_cvtsi256_si32(least);
        }
    }
}

static bool splice(const replace_job *job, labelled_stretch *self, uint32_t offset, uint32_t index)
{
    const automaton *const tables = job->set;
    const fwy_replace_rule *const rule = &fwy_replace_rules(job->table)[index];
    const uint32_t old_end = offset + rule->pattern_length;
    const uint32_t new_end = offset + rule->replacement_length;
    const size_t tail = self->size - old_end;
    if (new_end + tail > LONGEST_STRETCH)
        return false;
    if (new_end != old_end) {
        memmove(self->text + new_end, self->text + old_end, tail);
        memmove(self->steps + new_end, self->steps + old_end, (tail + 1) * sizeof *self->steps);
        memmove(self->labels + new_end, self->labels + old_end, tail * sizeof *self->labels);
    }
    memcpy(self->text + offset, fwy_replace_string(job->table, rule->replacement_offset),
           rule->replacement_length);
    self->size = new_end + tail;

    uint32_t step = self->steps[new_end];
    for (uint32_t at = new_end; at-- > 0;) {
        step = automaton_step(tables, STEP_STATE(step), tables->classes[self->text[at]]);
        if (at < offset && step == self->steps[at])
            break;
        self->steps[at] = step;
        self->labels[at] = label_of(tables, step, index + 1);
    }
    return true;
}

/* Leaves the result in work->current. Returns false, with no match noted, if it is too much. */
static bool rewrite_stretch(const replace_job *job, sequence_scratch *scratch,
                            const replace_chunk *chunk, uint32_t begin, uint32_t end)
{
    labelled_stretch *const self = &scratch->current;
    self->size = end - begin;
    if (self->size > LONGEST_STRETCH)
        return false;
    for (uint32_t at = 0; at < self->size; at++) {
        self->text[at] = chunk->text[begin + at];
        self->steps[at] = chunk->steps[begin + at];
        self->labels[at] = label_of(job->set, self->steps[at], 0);
    }
    self->steps[self->size] = 0;

    uint32_t count = scratch->match_count;
    const uint32_t most =
        min_u64(count + MOST_STRETCH_MATCHES(job->table->rule_count), MOST_MATCHES);
    for (uint32_t offset, rule; (rule = find_least_label(self, &offset)) != NO_RULE;) {
        if (count == most || !splice(job, self, offset, rule))
            return false;
        scratch->matches[count++] = rule;
    }
    /* What is left of the chunk must fit as it is. */
    if (scratch->output_size + self->size + (chunk->size - end) > MOST_OUTPUT)
        return false;
    scratch->match_count = count;
    return true;
}

static void append_output(sequence_scratch *scratch, const uint8_t *data, uint32_t size)
{
    memcpy(scratch->output + scratch->output_size, data, size);
    scratch->output_size += size;
}

/* Returns how much of the chunk is done. */
static uint32_t rewrite_chunk(const replace_job *job, sequence_scratch *scratch,
                              replace_chunk *chunk)
{
    chunk_find_with_automaton(job->set, chunk);
    uint32_t done = 0;
    for (uint32_t i = 0; i < chunk->count; i++) {
        if (chunk->offsets[i] < done)
            continue;
        uint32_t begin = chunk->offsets[i];
        uint32_t end = begin;
        while (begin > done && !is_barrier(job->set, chunk->text[begin - 1]))
            begin--;
        while (end < chunk->size && !is_barrier(job->set, chunk->text[end]))
            end++;
        append_output(scratch, chunk->text + done, begin - done);
        if (!rewrite_stretch(job, scratch, chunk, begin, end))
            return begin;
        append_output(scratch, scratch->current.text, scratch->current.size);
        done = end;
    }
    append_output(scratch, chunk->text + done, chunk->size - done);
    return chunk->size;
}

/* Where chunk `index` begins: after the last barrier in the usual chunk before it. Without one
 * there, the chunk before is empty and ends the job. */
static bool find_border(const replace_job *job, uint64_t index, uint64_t *border)
{
    const uint8_t *const text = fwy_span_data(&job->job->inputs[0]);
    *border = min_u64(index * CHUNK_SIZE, job->params->stop);
    if (index == 0 || *border == job->params->stop)
        return true;
    for (; *border > (index - 1) * CHUNK_SIZE; --*border)
        if (is_barrier(job->set, text[*border - 1]))
            return true;
    return false;
}

static void run_chunk(void *context, uint64_t index, uint32_t thread)
{
    replace_job *const job = context;
    sequence_scratch *const scratch = (sequence_scratch *)job->scratch + thread;
    uint64_t begin;
    uint64_t end;
    if (!replace_job_continues(job, index) || !find_border(job, index, &begin))
        return;
    const bool has_end = find_border(job, index + 1, &end);
    const uint32_t size = has_end ? end - begin : 0;
    replace_chunk chunk = {.table = job->table,
                           .text = (const uint8_t *)fwy_span_data(&job->job->inputs[0]) + begin,
                           .available = size,
                           .size = size,
                           .offsets = scratch->offsets,
                           .steps = scratch->steps};
    scratch->match_count = scratch->output_size = 0;
    const uint32_t done = rewrite_chunk(job, scratch, &chunk);
    if (job->params->flags & FWY_REPLACE_COUNT_ONLY)
        scratch->output_size = 0;

    if (!handoff_await(job, &job->output_end, index))
        return;
    const uint64_t place = job->output_end.value;
    const bool fits = scratch->output_size <= job->job->outputs[0].length - place;
    if (fits) {
        job->result->consumed = begin + done;
        job->result->produced[0] += scratch->output_size;
        job->result->state[FWY_REPLACE_STATE_MATCHES] += scratch->match_count;
    }
    if (fits && has_end && done == size)
        handoff_pass(&job->output_end, index, place + scratch->output_size);
    else
        replace_job_end(job, FWY_JOB_OK);
    if (!fits)
        return;
    memcpy((uint8_t *)fwy_span_data(&job->job->outputs[0]) + place, scratch->output,
           scratch->output_size);
    for (uint32_t i = 0; job->counts && i < scratch->match_count; i++)
        job->counts[(size_t)thread * job->table->rule_count + scratch->matches[i]]++;
}

void replace_run_sequence(replace_job *self)
{
    self->chunk_size = CHUNK_SIZE;
    self->thread_scratch = sizeof(sequence_scratch);
    replace_job_run_chunks(self, run_chunk);
}
