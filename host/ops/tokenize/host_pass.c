#include "ops/tokenize/host_pass.h"

#include "base/error.h"
#include "dispatch/buffer.h"
#include "dispatch/fixture.h"
#include "ops/tokenize/coverage.h"
#include "support/util.h"

#define ID_SIZE sizeof(uint32_t)

fwy_status read_special_choice(const fwy_vocab *vocab, fwy_special_tokens choice, uint32_t *flags)
{
    if ((unsigned)choice > FWY_SPECIAL_AS_TEXT)
        return fail(FWY_BAD_ARGUMENT, "options.special is not a fwy_special_tokens");
    const bool as_text =
        choice == FWY_SPECIAL_DEFAULT ? vocab->special_is_text : choice == FWY_SPECIAL_AS_TEXT;
    *flags = as_text ? FWY_TOKENIZE_SPECIAL_AS_TEXT : 0;
    return FWY_OK;
}

static bool marks_close_calls(const fwy_vocab *vocab)
{
    return vocab_header(vocab)->flags & FWY_VOCAB_MARKS_CLOSE_CALLS;
}

bool ids_pass_through_host(const fwy_vocab *vocab)
{
    return vocab->refuses_uncovered_bytes || marks_close_calls(vocab);
}

static fwy_status dispatch_and_settle(call *call, const fwy_vocab *vocab, text_task *task,
                                      running_score *score, fwy_buffer *output)
{
    SCOPED_HANDLE(fwy_buffer) marked = NULL;
    TRY(fwy_buffer_open(&marked));
    TRY(dispatch(call, &task->base, task->input, marked));
    const uint8_t *text;
    const uint8_t *ids;
    TRY(input_view(call, task->input, &text));
    TRY(input_view(call, fwy_from_buffer(marked), &ids));

    const text_range *const range = &task->range;
    SCOPED(bytes_free) bytes settled = {0};
    for (uint64_t i = 0, at = range->start, first = 0; i <= range->document_count; i++) {
        const bool is_listed = i < range->document_count;
        const uint64_t end = is_listed ? range->document_ends[i] : range->start + task->base.done;
        const uint64_t last = is_listed ? range->id_ends[i] : task->id_count;
        if (last > first)
            TRY(close_calls_settle(vocab, score, text + at, end - at, (const uint32_t *)ids + first,
                                   last - first, &settled));
        if (is_listed) {
            range->id_ends[i] = settled.size / ID_SIZE;
            *score = (running_score){0};
        }
        at = end;
        first = last;
    }
    task->id_count = settled.size / ID_SIZE;
    return output ? buffer_append(call, output, settled.data, settled.size) : FWY_OK;
}

fwy_status run_text_task(call *call, const fwy_vocab *vocab, text_task *task, running_score *score,
                         uint64_t offset, fwy_buffer *ids)
{
    if (marks_close_calls(vocab))
        return dispatch_and_settle(call, vocab, task, score, ids);
    if (vocab->refuses_uncovered_bytes)
        return coverage_dispatch(call, task, offset, ids);
    return dispatch_append(call, &task->base, task->input, ids);
}
