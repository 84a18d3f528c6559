#include "ops/tokenize/coverage.h"

#include <inttypes.h>

#include "dispatch/buffer.h"
#include "support/util.h"

typedef struct coverage_filter {
    call *call;
    fwy_buffer *output; /* a sink, or NULL */
    uint32_t unknown_id;
    bool has_unknown;
} coverage_filter;

/* A fwy_sink_fn that passes ids on until it meets the unknown one. */
static bool filter_ids(void *context, const void *ids, size_t size)
{
    coverage_filter *const self = context;
    for (size_t at = 0; at < size && !self->has_unknown; at += sizeof(uint32_t))
        self->has_unknown = load_u32((const uint8_t *)ids + at) == self->unknown_id;
    return !self->has_unknown &&
           (!self->output || buffer_append(self->call, self->output, ids, size) == FWY_OK);
}

/* The ids do not say which byte it was, so the host matches the text again to find it. */
static fwy_status report_uncovered_byte(call *call, const text_task *task, uint64_t offset)
{
    const text_range *const range = &task->range;
    const uint8_t *text;
    TRY(input_view(call, task->input, &text));
    for (uint64_t at = range->start, document = 0; at < range->end;) {
        while (document < range->document_count && range->document_ends[document] <= at)
            document++;
        const uint64_t end =
            document < range->document_count ? range->document_ends[document] : range->end;
        const trie_match match =
            trie_longest_match(blob_data(task->vocab), FWY_ROOT_TOKENS, text + at, end - at);
        if (match.size == 0)
            return fail(FWY_BAD_INPUT,
                        "no token covers byte 0x%02x at offset %" PRIu64 ", and the vocabulary has "
                        "no <unk>; add one, or name an unknown id",
                        text[at], offset + at - range->start);
        at += match.size;
    }
    return fail(FWY_NO_BACKEND, "a backend gave an id that the vocabulary lacks");
}

fwy_status coverage_dispatch(call *call, text_task *task, uint64_t offset, fwy_buffer *ids)
{
    const fwy_vocab_header *const header = blob_data(task->vocab);
    coverage_filter filter = {call, .unknown_id = header->unknown_id};
    fwy_status status = FWY_OK;
    if (ids && !buffer_is_sink(ids)) {
        const size_t start = fwy_buffer_size(ids);
        const uint8_t *data;
        TRY(dispatch_append(call, &task->base, task->input, ids));
        TRY(input_view(call, fwy_from_buffer(ids), &data));
        filter_ids(&filter, data + start, fwy_buffer_size(ids) - start);
    } else {
        fwy_buffer *sink;
        filter.output = ids;
        TRY(fwy_buffer_open_sink(filter_ids, &filter, &sink));
        status = dispatch_append(call, &task->base, task->input, sink);
        fwy_buffer_close(sink);
    }
    return filter.has_unknown ? report_uncovered_byte(call, task, offset) : status;
}
