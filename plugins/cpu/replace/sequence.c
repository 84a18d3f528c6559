/* Runs a sequential list of rules over the chunks of a job. No match can cross a barrier, so
 * chunks that are cut at barriers are independent. sequence_template.h rewrites each of them. */
#include "cpu/replace/job.h"

/* Sets *border to the start of chunk `index`, which follows the last barrier in the CHUNK_SIZE
 * bytes before its nominal start. Returns false if there is no such barrier; the previous chunk
 * is then left empty and ends the job. */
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
    chunk_find_with_automaton(job->kernels, job->set, &chunk);
    const uint32_t done = job->kernels->rewrite_sequence(job->set, &chunk, scratch);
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
        handoff_pass(&job->output_end, place + scratch->output_size);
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
