/* A raw line feed always ends a record, so the input is cut into parcels of whole lines. A thread
 * takes a parcel through every stage: it decodes the fields, replaces in them as one batch, and
 * writes the lines again. Only handing the results over is serial. */
#include "pipelines/rewrite/jsonl.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dispatch/buffer.h"
#include "dispatch/stream.h"
#include "io/json_record.h"
#include "ops/replace/replace.h"
#include "pipelines/rewrite/counts.h"
#include "pipelines/rewrite/json_edit.h"
#include "pipelines/rewrite/subcalls.h"
#include "support/text.h"
#include "support/util.h"

#define PARCEL_SIZE (256 * KIB)
#define PARCELS_AT_ONCE 64

typedef struct line_parcel {
    text_span lines;
    uint64_t line_count; /* after bad input, those before the line to blame */
    bool is_bad;
    bytes edited; /* empty if nothing changed */
} line_parcel;

/* What a thread reuses from parcel to parcel. */
typedef struct field_batch {
    bytes written; /* a text_span for each field */
    bytes text;
    bytes offsets;
    bytes replaced_offsets;
    bytes counts;
    fwy_buffer *replaced;
} field_batch;

typedef struct jsonl_stream {
    const fwy_rules *rules;
    const fwy_rewrite_options *options;
    fwy_replace_options results;
    uint64_t lines_done;
    line_parcel parcels[PARCELS_AT_ONCE];
    field_batch *batches; /* by thread */
    uint32_t batch_count;
} jsonl_stream;

static fwy_status add_offset(field_batch *batch)
{
    return bytes_append(&batch->offsets, &(uint64_t){batch->text.size}, sizeof(uint64_t));
}

static fwy_status read_line(const jsonl_stream *self, const uint8_t *line, size_t size,
                            field_batch *batch)
{
    const size_t mark = text_bom_size(line, size);
    if (json_record_is_blank(line + mark, size - mark))
        return FWY_OK;
    const char *const name = self->options->field;
    uint8_t *const text = batch->text.data + batch->text.size;
    json_field field;
    if (json_record_read(line + mark, size - mark, name, text, &field) != FWY_OK) {
        if (field.error_column > 0)
            return fail_within(FWY_BAD_INPUT, "byte %zu", mark + field.error_column);
        if (self->options->flags & FWY_REWRITE_ALLOW_MISSING)
            return FWY_OK;
        return fail(FWY_BAD_INPUT,
                    "there is no string field \"%s\"; --allow-missing copies such "
                    "records as they are",
                    name);
    }
    /* The other one would keep what was meant to be replaced. */
    if (field.is_repeated)
        return fail(FWY_BAD_INPUT, "the record has the field \"%s\" more than once", name);
    const text_span written = {line + mark + field.start, field.end - field.start};
    json_restore_surrogates(written, text, field.text_size);
    batch->text.size += field.text_size;
    TRY(bytes_append(&batch->written, &written, sizeof written));
    return add_offset(batch);
}

static fwy_status read_parcel(const jsonl_stream *self, line_parcel *parcel, field_batch *batch)
{
    batch->written.size = batch->text.size = batch->offsets.size = 0;
    TRY(bytes_reserve(&batch->text, parcel->lines.size));
    TRY(add_offset(batch));
    const uint8_t *const end = parcel->lines.data + parcel->lines.size;
    for (const uint8_t *line = parcel->lines.data; line < end; parcel->line_count++) {
        const uint8_t *const feed = memchr(line, '\n', end - line);
        const fwy_status status = read_line(self, line, (feed ? feed : end) - line, batch);
        parcel->is_bad = status == FWY_BAD_INPUT;
        TRY(status);
        line = feed ? feed + 1 : end;
    }
    return FWY_OK;
}

static text_span document_at(const uint8_t *text, const bytes *offsets, size_t index)
{
    const uint64_t *const ends = (const uint64_t *)offsets->data + index;
    return (text_span){text + ends[0], ends[1] - ends[0]};
}

static fwy_status write_parcel(line_parcel *parcel, const field_batch *batch,
                               const uint8_t *replaced)
{
    const text_span *const written = (const text_span *)batch->written.data;
    const uint8_t *copied = parcel->lines.data;
    for (size_t i = 0; i < batch->written.size / sizeof *written; i++) {
        const text_span text = document_at(batch->text.data, &batch->offsets, i);
        const text_span edited = document_at(replaced, &batch->replaced_offsets, i);
        if (text.size == edited.size && memcmp(text.data, edited.data, text.size) == 0)
            continue;
        TRY(bytes_append(&parcel->edited, copied, written[i].data - copied));
        TRY(json_edit(written[i], text, edited, &parcel->edited));
        copied = written[i].data + written[i].size;
    }
    if (copied == parcel->lines.data)
        return FWY_OK;
    return bytes_append(&parcel->edited, copied, parcel->lines.data + parcel->lines.size - copied);
}

static fwy_status replace_fields(const jsonl_stream *self, call *call, field_batch *batch,
                                 fwy_matches *matches)
{
    const size_t rule_count = self->results.counts ? fwy_rules_count(self->rules) : 0;
    TRY(bytes_reserve(&batch->counts, rule_count * sizeof(uint64_t)));
    TRY(bytes_reserve(&batch->replaced_offsets, batch->offsets.size));
    if (!batch->replaced)
        TRY(fwy_buffer_open(&batch->replaced));
    buffer_clear(batch->replaced);
    const fwy_replace_options wanted = {sizeof wanted, .matches = matches,
                                        .counts =
                                            rule_count ? (uint64_t *)batch->counts.data : NULL};
    fwy_replace_options options;
    TRY(replace_begin(self->rules, &wanted, &options));
    const replace_documents fields = {batch->text.data, (const uint64_t *)batch->offsets.data,
                                      batch->written.size / sizeof(text_span)};
    TRY(replace_batch(call, self->rules, fields, &options, batch->replaced,
                      (uint64_t *)batch->replaced_offsets.data));
    counts_add(&self->results.matches->count, &matches->count, 1);
    counts_add(self->results.counts, options.counts, rule_count);
    return FWY_OK;
}

static fwy_status run_parcel(void *context, uint64_t index, subcall *own)
{
    jsonl_stream *const self = context;
    line_parcel *const parcel = &self->parcels[index];
    field_batch *const batch = &self->batches[own->thread];
    TRY(read_parcel(self, parcel, batch));
    fwy_matches matches;
    TRY(replace_fields(self, &own->call, batch, &matches));
    const uint8_t *replaced;
    TRY(input_view(&own->call, fwy_from_buffer(batch->replaced), &replaced));
    return matches.count > 0 ? write_parcel(parcel, batch, replaced) : FWY_OK;
}

/* Returns how many parcels it took from the start of `lines`. */
static size_t cut_parcels(jsonl_stream *self, text_span *lines)
{
    size_t count = 0;
    for (; count < PARCELS_AT_ONCE && lines->size > 0; count++) {
        const size_t least = min_u64(PARCEL_SIZE, lines->size);
        const uint8_t *const feed = memchr(lines->data + least, '\n', lines->size - least);
        const size_t size = feed ? (size_t)(feed + 1 - lines->data) : lines->size;
        line_parcel *const parcel = &self->parcels[count];
        *parcel = (line_parcel){{lines->data, size}, .edited = parcel->edited};
        parcel->edited.size = 0;
        *lines = (text_span){lines->data + size, lines->size - size};
    }
    return count;
}

static fwy_status run_parcels(jsonl_stream *self, call *call, size_t count, fwy_buffer *output)
{
    const fwy_status status = subcalls_run(call, count, run_parcel, self);
    for (const line_parcel *parcel = self->parcels; parcel < self->parcels + count; parcel++) {
        self->lines_done += parcel->line_count;
        if (status == FWY_BAD_INPUT && parcel->is_bad)
            return fail_within(status, "line %" PRIu64, self->lines_done + 1);
    }
    TRY(status);
    for (const line_parcel *parcel = self->parcels; parcel < self->parcels + count; parcel++)
        TRY(parcel->edited.size > 0
                ? buffer_append(call, output, parcel->edited.data, parcel->edited.size)
                : buffer_append(call, output, parcel->lines.data, parcel->lines.size));
    return FWY_OK;
}

static fwy_status step_jsonl(void *state, call *call, fwy_input input, uint64_t offset,
                             bool is_last, fwy_buffer *output, uint64_t *consumed)
{
    jsonl_stream *const self = state;
    const size_t size = input_size(input) - offset;
    *consumed = 0;
    if (size == 0)
        return FWY_OK;
    if (!self->batches && !(self->batches = calloc(call_threads(call), sizeof *self->batches)))
        return fail_no_memory();
    self->batch_count = call_threads(call);
    const uint8_t *data;
    TRY(input_view(call, input, &data));
    data += offset;
    const uint8_t *const feed = memrchr(data, '\n', size);
    *consumed = is_last ? size : feed ? (size_t)(feed + 1 - data) : 0;
    const uint8_t *const first_feed = memchr(data, '\n', size);
    if ((first_feed ? (size_t)(first_feed - data) : size) > FWY_REWRITE_MAX_RECORD)
        return fail(FWY_BAD_INPUT, "line %" PRIu64 ": the record is longer than the limit of 1 GiB",
                    self->lines_done + 1);
    for (text_span lines = {data, *consumed}; lines.size > 0;)
        TRY(run_parcels(self, call, cut_parcels(self, &lines), output));
    return FWY_OK;
}

static void release_jsonl(void *state)
{
    jsonl_stream *const self = state;
    for (size_t i = 0; i < PARCELS_AT_ONCE; i++)
        bytes_free(&self->parcels[i].edited);
    for (size_t i = 0; i < self->batch_count; i++) {
        field_batch *const batch = &self->batches[i];
        bytes_free(&batch->written);
        bytes_free(&batch->text);
        bytes_free(&batch->offsets);
        bytes_free(&batch->replaced_offsets);
        bytes_free(&batch->counts);
        fwy_buffer_close(batch->replaced);
    }
    free(self->batches);
    free(self);
}

fwy_status jsonl_stream_open(fwy_engine *engine, const fwy_rules *rules,
                             const fwy_rewrite_options *options, const fwy_replace_options *results,
                             fwy_stream **stream)
{
    static const stream_class class = {step_jsonl, release_jsonl};
    jsonl_stream *const self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = (jsonl_stream){rules, options, *results};
    return stream_open(engine, &class, self, stream);
}
