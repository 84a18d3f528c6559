/* FWY_REPLACE_LITERAL: one pattern. */
#include <fallway/plugin/replace.h>
#include <string.h>

#include "acme.h"

#define BYTES_BETWEEN_REPORTS 4096

fwy_job_status acme_replace(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_replace_params *const params = job->params;
    const fwy_replace_table *const table = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TABLE]);
    const fwy_replace_rule *const rule = fwy_replace_rules(table);
    const uint8_t *const pattern = fwy_replace_string(table, rule->pattern_offset);
    const uint8_t *const replacement = fwy_replace_string(table, rule->replacement_offset);
    const uint8_t *const text = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TEXT]);
    const uint64_t length = job->inputs[FWY_REPLACE_IN_TEXT].length;
    uint8_t *const output = fwy_span_data(&job->outputs[FWY_REPLACE_OUT_TEXT]);
    const uint64_t room = job->outputs[FWY_REPLACE_OUT_TEXT].length;
    const bool writes = !(params->flags & FWY_REPLACE_COUNT_ONLY);

    uint64_t at = 0;
    uint64_t written = 0;
    for (uint64_t next_report = 0; at < params->stop;) {
        if (at >= next_report) {
            next_report = at + BYTES_BETWEEN_REPORTS;
            if (!acme_goes_on(self, job, at, params->stop))
                return acme_explain(&result->reason, FWY_JOB_CANCELLED, "cancelled");
        }
        const bool matches = at >= params->first && rule->pattern_length <= length - at &&
                             memcmp(text + at, pattern, rule->pattern_length) == 0;
        if (writes) {
            const uint64_t size = matches ? rule->replacement_length : 1;
            if (size > room - written)
                break; /* a full output is a normal stop: the host offers the rest again */
            memcpy(output + written, matches ? replacement : text + at, size);
            written += size;
        }
        if (matches) {
            result->state[FWY_REPLACE_STATE_MATCHES]++;
            result->state[FWY_REPLACE_STATE_LAST] = at;
        }
        at += matches ? rule->pattern_length : 1;
    }

    result->consumed = at;
    result->produced[FWY_REPLACE_OUT_TEXT] = written;
    if (job->output_count > FWY_REPLACE_OUT_COUNTS) {
        uint64_t *const counts = fwy_span_data(&job->outputs[FWY_REPLACE_OUT_COUNTS]);
        counts[0] = result->state[FWY_REPLACE_STATE_MATCHES];
        result->produced[FWY_REPLACE_OUT_COUNTS] = sizeof *counts;
    }
    return FWY_JOB_OK;
}
