#include "pipelines/corpus/source.h"

#include "support/util.h"

/* A range of rows has this many at most, however short they are. */
#define RANGE_ROWS (256 * KIB)

fwy_status source_open(record_source *self, const corpus_job *job, size_t input)
{
    const uint64_t first_line = max_u64(input == job->start.input ? job->start.line : 0, 1);
    *self = (record_source){job, &job->inputs.files[input], .first_line = first_line,
                            .lines_to_pass = first_line - 1};
    /* A small file is decoded by the thread that uses it, and would only wait for a GPU. */
    const fwy_reader_options options = {
        sizeof options, job->options.reader_flags, .engine = job->engine,
        .job_size = input_is_large(self->input) ? max_u64(job->inputs.total_size, 1) : 0};
    return fwy_reader_open(self->input->path, &options, &self->reader);
}

void source_close(record_source *self)
{
    if (self->table)
        self->job->options.tables->close(self->table);
    fwy_reader_close(self->reader);
    bytes_free(&self->partial_line);
    *self = (record_source){0};
}

uint64_t source_position(const record_source *self)
{
    const uint64_t read = self->table ? self->plain_size : fwy_reader_stored_position(self->reader);
    return self->input->start + (self->input->is_pipe ? read : min_u64(read, self->input->size));
}

/* ---- Lines ---------------------------------------------------------------------------------- */

static fwy_input take_bytes(record_source *self, size_t size)
{
    const uint8_t *const start = self->rest.data;
    if (size > 0)
        self->rest = fwy_from_memory(start + size, self->rest.size - size);
    return fwy_from_memory(start, size);
}

/* Up to and with the first line feed at or after `from`, or 0 if there is none. */
static size_t size_to_line_end(fwy_input text, size_t from)
{
    const char *const start = text.data;
    const char *const end = from < text.size ? memchr(start + from, '\n', text.size - from) : NULL;
    return end ? (size_t)(end + 1 - start) : 0;
}

static size_t size_of_whole_lines(fwy_input text)
{
    const size_t most = min_u64(text.size, RANGE_SIZE);
    const char *const end = most > 0 ? memrchr(text.data, '\n', most) : NULL;
    return end ? (size_t)(end + 1 - (const char *)text.data) : size_to_line_end(text, most);
}

static fwy_status extend_partial_line(record_source *self, size_t size)
{
    /* One byte too many is kept, so that the line is refused in its turn, by its number. */
    const size_t room = FWY_CORPUS_MAX_LINE + 1 - self->partial_line.size;
    const fwy_input part = take_bytes(self, size);
    return size > 0 ? bytes_append(&self->partial_line, part.data, min_u64(size, room)) : FWY_OK;
}

static fwy_status take_lines(record_source *self, record_range *range)
{
    for (; self->lines_to_pass > 0; self->lines_to_pass--) {
        const size_t size = size_to_line_end(self->rest, 0);
        take_bytes(self, size ? size : self->rest.size);
        if (size == 0)
            return FWY_OK;
    }
    const size_t first_size = size_to_line_end(self->rest, 0);
    if (self->partial_line.size > 0 || first_size == 0)
        TRY(extend_partial_line(self, first_size ? first_size : self->rest.size));
    self->has_ended |= self->partial_line.size > FWY_CORPUS_MAX_LINE;
    if (first_size > 0 || self->has_ended) {
        const bytes spare = range->joined;
        range->joined = self->partial_line;
        self->partial_line = spare;
        range->lines = take_bytes(self, size_of_whole_lines(self->rest));
    }
    return FWY_OK;
}

/* ---- Rows ----------------------------------------------------------------------------------- */

static fwy_text_rows take_some_rows(record_source *self, size_t count)
{
    fwy_text_rows *const rest = &self->rows;
    const fwy_text_rows taken = {rest->text, rest->offsets, rest->is_null, count};
    if (count > 0)
        *rest = (fwy_text_rows){rest->text, rest->offsets + count,
                                rest->is_null ? rest->is_null + count : NULL, rest->count - count};
    return taken;
}

static void take_rows(record_source *self, record_range *range)
{
    self->lines_to_pass -=
        take_some_rows(self, min_u64(self->lines_to_pass, self->rows.count)).count;
    const uint64_t *const offsets = self->rows.offsets;
    size_t count = 0;
    while (count < min_u64(self->rows.count, RANGE_ROWS) && offsets[count] - *offsets < RANGE_SIZE)
        count++;
    range->rows = take_some_rows(self, count);
}

static fwy_status read_rows(record_source *self)
{
    const char *const problem = self->job->options.tables->next(self->table, &self->rows);
    if (problem)
        return fail(FWY_BAD_INPUT, "%s: %s", self->input->path, problem);
    self->has_ended = self->rows.count == 0;
    if (!self->has_ended)
        self->plain_size += self->rows.offsets[self->rows.count] - self->rows.offsets[0];
    return FWY_OK;
}

static fwy_status try_as_table(record_source *self)
{
    /* The table reader may call the library, and so replace the thread's message. */
    char refusal[ERROR_MESSAGE_SIZE];
    COPY_TEXT(refusal, fwy_error_message());
    const fwy_table_reader *const tables = self->job->options.tables;
    const char *const problem = tables->open(tables->context, self->input->path, &self->table);
    if (problem)
        return fail(FWY_BAD_INPUT, "%s: %s", self->input->path, problem);
    return self->table ? read_rows(self) : fail(FWY_BAD_INPUT, "%s", refusal);
}

/* ---- Either --------------------------------------------------------------------------------- */

fwy_status source_take(record_source *self, record_range *range)
{
    *range = (record_range){self->first_line, {range->joined.data, 0, range->joined.capacity}};
    if (self->table)
        take_rows(self, range);
    else
        TRY(take_lines(self, range));
    if (!range_is_empty(range))
        self->first_line = 0;
    return FWY_OK;
}

fwy_status source_refill(record_source *self, const fwy_call *call)
{
    if (self->table)
        return read_rows(self);
    const fwy_status status = fwy_reader_next(self->reader, &self->rest, call);
    if (status == FWY_BAD_INPUT && self->plain_size == 0 && self->job->options.tables &&
        !self->input->is_pipe)
        return try_as_table(self);
    self->plain_size += self->rest.size;
    self->has_ended = self->rest.size == 0;
    return status;
}
