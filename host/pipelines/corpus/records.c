#include "pipelines/corpus/records.h"

#include <errno.h>

#include "io/file.h"
#include "io/json_record.h"
#include "support/text.h"
#include "support/util.h"

/* A file that is one document is streamed if it is longer than this. */
#define LARGEST_HELD_DOCUMENT (4 * RANGE_SIZE)

DEFINE_SCOPED_HANDLE(fwy_stream)
DEFINE_SCOPED_HANDLE(fwy_buffer)

/* Once this returns, all that precedes the next record has been consumed. */
static fwy_status flush(share_reader *self)
{
    TRY(batch_encode(&self->batch, &self->call));
    return self->deliver(self, false);
}

/* Unless bad records are skipped, delivering one ends the run. */
static fwy_status reject(share_reader *self, record_place place, uint64_t column)
{
    TRY(batch_reject(&self->batch, place, column));
    return self->batch.job->options.flags & FWY_CORPUS_SKIP_BAD ? FWY_OK : flush(self);
}

/* ---- Lines and rows ------------------------------------------------------------------------- */

static fwy_status add_line(share_reader *self, size_t input, const uint8_t *line, size_t size)
{
    const char *const field = self->batch.job->options.field;
    const record_place place = {input, self->next_line++};
    if (batch_is_full(&self->batch))
        TRY(flush(self));
    if (place.line == 1 && !self->is_relative) {
        const size_t mark_size = text_bom_size(line, size);
        line += mark_size;
        size -= mark_size;
    }
    size -= size > 0 && line[size - 1] == '\r';
    if (field && json_record_is_blank(line, size))
        return FWY_OK;

    uint8_t *text;
    TRY(batch_lend(&self->batch, size, &text));
    json_field found = {.text_size = size};
    if (!field)
        memcpy(text, line, size);
    else if (json_record_read(line, size, field, text, &found) != FWY_OK)
        return reject(self, place, found.error_column);
    batch_add(&self->batch, place, found.text_size);
    return FWY_OK;
}

/* It has no line feed if it ends its file. */
static fwy_status add_joined_line(share_reader *self, size_t input, const bytes *line)
{
    const corpus_job *const job = self->batch.job;
    const char *const name = file_display_name(job->inputs.files[input].path);
    const bool has_end = line->data[line->size - 1] == '\n';
    if (line->size > FWY_CORPUS_MAX_LINE)
        return fail(FWY_BAD_INPUT, "%s: a line is longer than the limit of 1 GiB", name);
    if (!has_end && self->next_line == 1 && !self->is_relative && !job->options.field &&
        memchr(line->data, '\r', line->size - 1))
        return fail(FWY_BAD_INPUT, "%s: its lines end with CR alone; save it with LF or CRLF",
                    name);
    return add_line(self, input, line->data, line->size - has_end);
}

static fwy_status add_range(share_reader *self, size_t input, const record_range *range)
{
    if (range->first_line > 0) {
        self->is_relative = false;
        self->next_line = range->first_line;
    }
    if (range->rows.count > 0) {
        if (self->batch.count + batch_bad_count(&self->batch) > 0)
            TRY(flush(self));
        self->next_line += range->rows.count;
        return batch_add_rows(
            &self->batch, (record_place){input, self->next_line - range->rows.count}, range->rows);
    }
    if (range->joined.size > 0)
        TRY(add_joined_line(self, input, &range->joined));
    const uint8_t *line = range->lines.data;
    for (size_t size, left = range->lines.size; left > 0; line += size + 1, left -= size + 1) {
        size = (size_t)((const uint8_t *)memchr(line, '\n', left) - line);
        TRY(add_line(self, input, line, size));
    }
    return FWY_OK;
}

static fwy_status add_file_of_records(share_reader *self, size_t input)
{
    SCOPED(source_close) record_source source = {0};
    TRY(source_open(&source, self->batch.job, input));
    record_range *const range = &self->share.range;
    for (;;) {
        TRY(source_take(&source, range));
        if (!range_is_empty(range))
            TRY(add_range(self, input, range));
        else if (source.has_ended)
            return FWY_OK;
        else
            TRY(source_refill(&source, &self->call));
        if (self->batch.borrowed_text)
            TRY(flush(self));
    }
}

/* ---- Files that are one document ------------------------------------------------------------ */

typedef struct streamed_document {
    share_reader *reader;
    record_place place;
    bool has_begun;
    fwy_stream *replacing;
    fwy_stream *tokenizing;
    fwy_buffer *ids; /* a sink */
    fwy_status status;
    char failure[ERROR_MESSAGE_SIZE]; /* the sink's, since the stream's says only that it failed */
} streamed_document;

static fwy_status deliver_fragment(streamed_document *self, const void *ids, size_t size,
                                   bool is_unfinished)
{
    TRY(batch_take_fragment(&self->reader->batch, self->place, ids, size / sizeof(uint32_t),
                            self->has_begun, is_unfinished));
    self->has_begun = true;
    return self->reader->deliver(self->reader, false);
}

static bool take_ids(void *context, const void *ids, size_t size)
{
    streamed_document *const self = context;
    self->status = size > 0 ? deliver_fragment(self, ids, size, true) : FWY_OK;
    if (self->status != FWY_OK)
        COPY_TEXT(self->failure, fwy_error_message());
    errno = ECANCELED;
    return self->status == FWY_OK;
}

/* Empty text is the end. */
static fwy_status pass_through_streams(streamed_document *self, fwy_input text)
{
    const fwy_call *const call = &self->reader->call;
    fwy_buffer *const replaced = self->reader->batch.replaced_text;
    const bool is_end = text.size == 0;
    if (self->replacing) {
        TRY(is_end ? fwy_stream_finish(self->replacing, replaced, call)
                   : fwy_stream_write(self->replacing, text, replaced, call));
        text = fwy_from_buffer(replaced);
    }
    TRY(fwy_stream_write(self->tokenizing, text, self->ids, call));
    if (!is_end)
        return FWY_OK;
    TRY(fwy_stream_finish(self->tokenizing, self->ids, call));
    return deliver_fragment(self, "", 0, false);
}

static fwy_status stream_piece(streamed_document *self, const record_source *source, fwy_input text)
{
    self->reader->share.position = source_position(source);
    fwy_status status = pass_through_streams(self, text);
    if (self->status != FWY_OK)
        status = fail(self->status, "%s", self->failure);
    return status == FWY_BAD_INPUT
               ? fail_within(status, "%s", file_display_name(source->input->path))
               : status;
}

/* The document is `head`, and then all that the source has not yet read. */
static fwy_status stream_document(share_reader *reader, size_t input, record_source *source,
                                  fwy_input head)
{
    const corpus_job *const job = reader->batch.job;
    const fwy_tokenize_options options = {sizeof options, job->options.special};
    streamed_document self = {reader, {input, 0}};
    SCOPED_HANDLE(fwy_stream) replacing = NULL;
    SCOPED_HANDLE(fwy_stream) tokenizing = NULL;
    SCOPED_HANDLE(fwy_buffer) ids = NULL;
    if (job->options.rules)
        TRY(fwy_replace_stream_open(job->engine, job->options.rules, NULL, &replacing));
    TRY(fwy_tokenize_stream_open(job->engine, job->vocab, &options, &tokenizing));
    TRY(fwy_buffer_open_sink(take_ids, &self, &ids));
    self.replacing = replacing;
    self.tokenizing = tokenizing;
    self.ids = ids;
    if (head.size > 0)
        TRY(stream_piece(&self, source, head));
    if (source->rest.size > 0)
        TRY(stream_piece(&self, source, source->rest));
    while (!source->has_ended) {
        TRY(source_refill(source, &reader->call));
        TRY(stream_piece(&self, source, source->rest));
    }
    return FWY_OK;
}

static fwy_status add_file(share_reader *self, size_t input)
{
    const corpus_input *const file = &self->batch.job->inputs.files[input];
    /* A long document waits for its turn, so that only one at a time takes memory. */
    const bool is_long = file->is_pipe || file->size > LARGEST_HELD_DOCUMENT;
    if (is_long || batch_is_full(&self->batch))
        TRY(flush(self));
    SCOPED(source_close) record_source source = {0};
    TRY(source_open(&source, self->batch.job, input));
    bytes *const head = &self->share.range.joined;
    head->size = 0;
    for (;;) {
        const fwy_status status = source_refill(&source, &self->call);
        if (status == FWY_BAD_INPUT && self->batch.job->options.flags & FWY_CORPUS_SKIP_BAD)
            return reject(self, (record_place){input, 0}, 0);
        TRY(status);
        if (source.has_ended)
            break;
        if (is_long || source.plain_size > LARGEST_HELD_DOCUMENT) {
            TRY(flush(self));
            return stream_document(self, input, &source, fwy_from_memory(head->data, head->size));
        }
        TRY(bytes_append(head, source.rest.data, source.rest.size));
    }
    uint8_t *text;
    TRY(batch_lend(&self->batch, head->size, &text));
    if (head->size > 0)
        memcpy(text, head->data, head->size);
    batch_add(&self->batch, (record_place){input, 0}, head->size);
    return FWY_OK;
}

/* ---- Shares --------------------------------------------------------------------------------- */

fwy_status share_read(share_reader *self)
{
    feed_share *const share = &self->share;
    self->is_relative = share->file_count == 0;
    self->next_line = 0;
    if (share->file_count == 0)
        TRY(add_range(self, share->input, &share->range));
    for (size_t input = share->input; input < share->input + share->file_count; input++)
        TRY(job_has_lines(self->batch.job) ? add_file_of_records(self, input)
                                           : add_file(self, input));
    if (!self->batch.borrowed_text)
        feed_release(self->feed, share);
    TRY(batch_encode(&self->batch, &self->call));
    feed_release(self->feed, share);
    return self->deliver(self, true);
}
