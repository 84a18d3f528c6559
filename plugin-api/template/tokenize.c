/* FWY_TOKENIZE_GREEDY: the longest token at each place. */
#include <fallway/plugin/tokenize.h>
#include <string.h>

#include "acme.h"

#define IDS_BETWEEN_REPORTS 1024

/* Walks the vocabulary's trie. Returns the token's length. */
static uint64_t longest_token(const fwy_vocab_header *vocab, const uint8_t *text, uint64_t length,
                              uint32_t *id)
{
    const uint32_t *const base = fwy_vocab_data(vocab, vocab->base);
    const uint32_t *const check = fwy_vocab_data(vocab, vocab->check);
    const uint32_t *const values = fwy_vocab_data(vocab, vocab->values);
    uint64_t longest = 1;
    *id = vocab->unknown_id;
    uint32_t slot = vocab->roots[FWY_ROOT_TOKENS];
    for (uint64_t at = 0; slot != FWY_NO_TOKEN && at < length; at++) {
        const uint32_t next = base[slot] + text[at];
        if (next >= vocab->check.count || check[next] != slot)
            break;
        slot = next;
        if (values[slot] != FWY_NO_TOKEN) {
            *id = values[slot];
            longest = at + 1;
        }
    }
    return longest;
}

fwy_job_status acme_tokenize(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_tokenize_params *const params = job->params;
    const fwy_vocab_header *const vocab = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_VOCAB]);
    const uint8_t *const text = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_TEXT]);
    const uint64_t length = job->inputs[FWY_TOKENIZE_IN_TEXT].length;
    const uint64_t *const ends = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_ENDS]);
    const uint64_t end_count = job->inputs[FWY_TOKENIZE_IN_ENDS].length / sizeof *ends;
    uint8_t *const ids = fwy_span_data(&job->outputs[FWY_TOKENIZE_OUT_IDS]);
    const uint64_t room = job->outputs[FWY_TOKENIZE_OUT_IDS].length / sizeof(uint32_t);
    uint64_t *const id_ends = fwy_span_data(&job->outputs[FWY_TOKENIZE_OUT_ENDS]);
    const bool writes = !(params->flags & FWY_TOKENIZE_COUNT_ONLY);

    uint64_t at = 0;
    uint64_t count = 0;
    uint64_t document = 0;
    while (at < length && !(writes && count == room)) {
        if (count % IDS_BETWEEN_REPORTS == 0 && !acme_goes_on(self, job, at, length))
            return acme_explain(&result->reason, FWY_JOB_CANCELLED, "cancelled");
        const bool has_end = document < end_count;
        const uint64_t left = (has_end ? ends[document] - params->origin : length) - at;
        if (!has_end && !job->is_last && left < vocab->longest)
            break; /* text that is still to come may make a longer token */
        uint32_t id;
        at += longest_token(vocab, text + at, left, &id);
        if (writes) /* output 0 may start at any byte */
            memcpy(ids + count * sizeof id, &id, sizeof id);
        count++;
        while (document < end_count && ends[document] - params->origin == at)
            id_ends[document++] = count;
    }

    result->consumed = at;
    result->produced[FWY_TOKENIZE_OUT_IDS] = writes ? count * sizeof(uint32_t) : 0;
    result->produced[FWY_TOKENIZE_OUT_ENDS] = document * sizeof *id_ends;
    result->state[FWY_TOKENIZE_STATE_IDS] = count;
    return FWY_JOB_OK;
}
