/* Runs a replace job: a search finds the matches in order, and the rewriter writes the output
 * round them. One literal is found with memmem. */
#include "common/replace_job.h"
#include "reference/operations.h"
#include "reference/replace/rewriter.h"
#include "support/util.h"

#define POLL_INTERVAL (256 * KIB)
#define SEARCH_WINDOW (4 * KIB)

static uint64_t room_left(const rewriter *self)
{
    if (self->params->flags & FWY_REPLACE_COUNT_ONLY)
        return UINT64_MAX;
    return self->job->outputs[0].length - self->result->produced[0];
}

bool rewriter_put(rewriter *self, const uint8_t *data, uint64_t size)
{
    if (size > room_left(self))
        return false;
    if (size == 0 || self->params->flags & FWY_REPLACE_COUNT_ONLY)
        return true;
    uint8_t *const output = fwy_span_data(&self->job->outputs[0]);
    memcpy(output + self->result->produced[0], data, size);
    self->result->produced[0] += size;
    return true;
}

static void copy_until(rewriter *self, uint64_t offset)
{
    uint64_t *const consumed = &self->result->consumed;
    const uint64_t size = min_u64(offset - *consumed, room_left(self));
    rewriter_put(self, self->text + *consumed, size);
    *consumed += size;
    self->has_ended = *consumed < offset;
}

bool rewriter_match(rewriter *self, uint64_t offset, uint64_t length, uint32_t rule)
{
    if (offset >= self->params->stop)
        return false;
    const fwy_replace_rule *const entry = &fwy_replace_rules(self->table)[rule];
    copy_until(self, offset);
    const uint8_t *const replacement = fwy_replace_string(self->table, entry->replacement_offset);
    self->has_ended =
        self->has_ended || !rewriter_put(self, replacement, entry->replacement_length);
    if (self->has_ended)
        return false;
    self->result->consumed += length;
    self->result->state[FWY_REPLACE_STATE_MATCHES]++;
    self->result->state[FWY_REPLACE_STATE_LAST] = offset;
    if (self->counts)
        self->counts[rule]++;
    return true;
}

bool rewriter_continues(rewriter *self, uint64_t offset)
{
    if (offset < self->next_poll)
        return true;
    self->next_poll = offset + POLL_INTERVAL;
    self->is_cancelled = !job_continues(self->host, self->job, offset, self->length);
    self->has_ended = self->is_cancelled;
    return !self->has_ended;
}

static bool search_literal(cpu_backend *backend, rewriter *out)
{
    (void)backend;
    const fwy_replace_rule *const rule = fwy_replace_rules(out->table);
    const uint8_t *const pattern = fwy_replace_string(out->table, rule->pattern_offset);
    const uint64_t length = rule->pattern_length;
    const uint64_t stride = max_u64(SEARCH_WINDOW, length);
    for (uint64_t at = out->params->first; at < out->params->stop && rewriter_continues(out, at);) {
        const uint64_t window = min_u64(stride + length - 1, out->length - at);
        const uint8_t *const found = memmem(out->text + at, window, pattern, length);
        if (found && !rewriter_match(out, found - out->text, length, 0))
            break;
        at = found ? out->result->consumed : at + stride;
    }
    return true;
}

static fwy_job_status run(cpu_backend *backend, const fwy_job *job, fwy_job_result *result)
{
    static bool (*const searches[])(cpu_backend *, rewriter *) = {
        [FWY_REPLACE_LITERAL] = search_literal,
        [FWY_REPLACE_SET] = search_trie,
        [FWY_REPLACE_SEQUENCE] = rewrite_stretches,
        [FWY_REPLACE_CHARACTERS] = search_characters,
    };
    const uint64_t context = replace_job_context(job);
    rewriter out = {
        .host = backend->host,
        .job = job,
        .params = job->params,
        .table = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TABLE]),
        .text = (const uint8_t *)fwy_span_data(&job->inputs[0]) + context,
        .context = context,
        .length = job->inputs[0].length - context,
        .result = result,
        .next_poll = POLL_INTERVAL,
    };
    if (job->output_count > FWY_REPLACE_OUT_COUNTS) {
        result->produced[FWY_REPLACE_OUT_COUNTS] = out.table->rule_count * sizeof *out.counts;
        out.counts = memset(fwy_span_data(&job->outputs[FWY_REPLACE_OUT_COUNTS]), 0,
                            result->produced[FWY_REPLACE_OUT_COUNTS]);
    }
    if (!searches[job->variant](backend, &out))
        return out.is_cancelled ? FWY_JOB_CANCELLED
                                : job_fail(&result->reason, FWY_JOB_NO_MEMORY,
                                           "out of memory for the rules' trie");
    if (!out.has_ended && result->consumed < out.params->stop)
        copy_until(&out, out.params->stop);
    return out.is_cancelled ? FWY_JOB_CANCELLED : FWY_JOB_OK;
}

const cpu_operation reference_replace = {
    .run = run,
    .variants = EVERY_REPLACE_VARIANT,
};
