#include "pipelines/corpus/batch.h"

#include <stdlib.h>
#include <wchar.h>

#include "pipelines/corpus/source.h"
#include "support/util.h"

#define FULL_SIZE (4 * RANGE_SIZE)
#define FULL_COUNT (256 * KIB)
#define FIRST_CAPACITY KIB

/* ---- Gathering documents -------------------------------------------------------------------- */

static fwy_status grow(void *array, size_t size)
{
    void *const grown = realloc(*(void **)array, size);
    if (!grown)
        return fail_no_memory();
    *(void **)array = grown;
    return FWY_OK;
}

static fwy_status reserve_documents(document_batch *self, size_t count)
{
    if (count <= self->capacity)
        return FWY_OK;
    const size_t capacity = max_u64(count, 2 * self->capacity);
    TRY(grow(&self->places, capacity * sizeof *self->places));
    TRY(grow(&self->text_offsets, (capacity + 1) * sizeof(uint64_t)));
    TRY(grow(&self->replaced_offsets, (capacity + 1) * sizeof(uint64_t)));
    TRY(grow(&self->id_offsets, (capacity + 1) * sizeof(uint64_t)));
    self->capacity = capacity;
    return FWY_OK;
}

fwy_status batch_open(document_batch *self, const corpus_job *job)
{
    *self = (document_batch){job};
    TRY(reserve_documents(self, FIRST_CAPACITY));
    batch_clear(self);
    TRY(fwy_buffer_open(&self->own_text));
    TRY(fwy_buffer_open(&self->replaced_text));
    return fwy_buffer_open(&self->wide_ids);
}

void batch_close(document_batch *self)
{
    free(self->places);
    free(self->text_offsets);
    free(self->replaced_offsets);
    free(self->id_offsets);
    fwy_buffer_close(self->own_text);
    fwy_buffer_close(self->replaced_text);
    fwy_buffer_close(self->wide_ids);
    bytes_free(&self->bad_records);
    bytes_free(&self->causes);
    bytes_free(&self->packed_ids);
}

void batch_clear(document_batch *self)
{
    self->count = self->bad_records.size = self->causes.size = 0;
    self->text_offsets[0] = self->id_offsets[0] = 0;
    self->borrowed_text = self->text = NULL;
    self->continues = self->is_unfinished = false;
}

bool batch_is_full(const document_batch *self)
{
    return self->text_offsets[self->count] >= FULL_SIZE ||
           self->count + batch_bad_count(self) >= FULL_COUNT;
}

static fwy_status reserve_text(document_batch *self, size_t size)
{
    if (self->text && size <= self->text_capacity)
        return FWY_OK;
    /* It grows seldom, since a GPU must pin each new buffer. */
    if (size >= self->text_capacity)
        self->text_capacity = max_u64(size, RANGE_SIZE) * 5 / 4;
    return fwy_buffer_resize(self->own_text, self->text_capacity, (void **)&self->text);
}

fwy_status batch_lend(document_batch *self, size_t size, uint8_t **text)
{
    TRY(reserve_documents(self, self->count + 1));
    TRY(reserve_text(self, self->text_offsets[self->count] + size));
    *text = self->text + self->text_offsets[self->count];
    return FWY_OK;
}

void batch_add(document_batch *self, record_place place, size_t size)
{
    self->places[self->count] = place;
    self->text_offsets[self->count + 1] = self->text_offsets[self->count] + size;
    self->count++;
}

fwy_status batch_reject(document_batch *self, record_place place, uint64_t column)
{
    const char *const cause = fwy_error_message();
    const bad_record added = {place, column, self->causes.size};
    TRY(bytes_append(&self->causes, cause, strlen(cause) + 1));
    return bytes_append(&self->bad_records, &added, sizeof added);
}

/* A document is marked for removal through its place. */
#define REJECTED UINT64_MAX

static fwy_status reject_document(document_batch *self, size_t index)
{
    TRY(batch_reject(self, self->places[index], 0));
    self->places[index].input = REJECTED;
    return FWY_OK;
}

static fwy_status remove_rejected(document_batch *self)
{
    const size_t count = self->count;
    TRY(reserve_text(self, self->text_offsets[count]));
    const uint8_t *const source = self->borrowed_text ? self->borrowed_text : self->text;
    self->borrowed_text = NULL;
    self->count = 0;
    for (uint64_t i = 0, start = 0, end; i < count; i++, start = end) {
        end = self->text_offsets[i + 1];
        if (self->places[i].input == REJECTED)
            continue;
        memmove(self->text + self->text_offsets[self->count], source + start, end - start);
        batch_add(self, self->places[i], end - start);
    }
    return FWY_OK;
}

fwy_status batch_add_rows(document_batch *self, record_place first, fwy_text_rows rows)
{
    TRY(reserve_documents(self, rows.count));
    self->borrowed_text = rows.text ? (const uint8_t *)rows.text + rows.offsets[0] : (uint8_t *)"";
    for (size_t i = 0; i < rows.count; i++) {
        batch_add(self, (record_place){first.input, first.line + i},
                  rows.offsets[i + 1] - rows.offsets[i]);
        if (rows.is_null && rows.is_null[i]) {
            error_set("\"%s\" is null", self->job->options.field);
            TRY(reject_document(self, i));
        }
    }
    return batch_bad_count(self) > 0 ? remove_rejected(self) : FWY_OK;
}

/* ---- Packing ids ---------------------------------------------------------------------------- */

static void copy_ids(void *restrict target, const uint32_t *restrict ids, size_t count, size_t size)
{
    if (size == sizeof(uint32_t)) {
        memcpy(target, ids, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)target)[i] = (uint16_t)ids[i];
}

/* Narrows the ids, and puts the end id after each document. */
static fwy_status pack_ids(document_batch *self, const uint32_t *ids)
{
    const corpus_job *const job = self->job;
    const size_t size = job->id_size;
    const bool marks_ends = job->options.flags & FWY_CORPUS_HAS_EOD && !self->is_unfinished;
    self->ids = ids;
    if (size == sizeof *ids && !marks_ends)
        return FWY_OK;
    TRY(bytes_reserve(&self->packed_ids, (self->id_offsets[self->count] + self->count) * size));
    uint8_t *const packed = self->packed_ids.data;
    self->ids = packed;
    for (uint64_t i = 0, start = 0, packed_count = 0; i < self->count; i++) {
        const uint64_t length = self->id_offsets[i + 1] - start;
        copy_ids(packed + packed_count * size, ids + start, length, size);
        start += length;
        packed_count += length;
        if (marks_ends && (length > 0 || self->continues || !job->leaves_empty_unmarked))
            copy_ids(packed + packed_count++ * size, &job->options.eod, 1, size);
        self->id_offsets[i + 1] = packed_count;
    }
    return FWY_OK;
}

/* An end token that is not special, as in any greedy vocabulary, cannot be taken as text. */
static fwy_status check_for_end_id(const corpus_job *job, const uint32_t *ids, size_t count)
{
    _Static_assert(sizeof(wchar_t) == sizeof *ids, "wmemchr searches ids");
    const fwy_corpus_options *const options = &job->options;
    if (options->flags & FWY_CORPUS_HAS_EOD && options->special != FWY_SPECIAL_ALLOW && count > 0 &&
        wmemchr((const wchar_t *)ids, (wchar_t)options->eod, count))
        return fail(FWY_BAD_INPUT, "the text itself gives the end id, which would end the document "
                                   "early; choose an id that text cannot give, or allow special "
                                   "tokens");
    return FWY_OK;
}

fwy_status batch_take_fragment(document_batch *self, record_place place, const uint32_t *ids,
                               size_t count, bool continues, bool is_unfinished)
{
    TRY(check_for_end_id(self->job, ids, count));
    batch_add(self, place, 0);
    self->id_offsets[1] = count;
    self->continues = continues;
    self->is_unfinished = is_unfinished;
    return pack_ids(self, ids);
}

/* ---- Encoding ------------------------------------------------------------------------------- */

/* Puts the ids of `count` documents, from number `first`, in wide_ids and id_offsets. */
static fwy_status tokenize_some(document_batch *self, size_t first, size_t count,
                                const uint32_t **ids, const fwy_call *call)
{
    const corpus_job *const job = self->job;
    const uint64_t *offsets = self->text_offsets + first;
    fwy_input text = self->borrowed_text
                         ? fwy_from_memory(self->borrowed_text, self->text_offsets[self->count])
                         : fwy_from_buffer(self->own_text);
    if (job->options.rules) {
        TRY(fwy_replace_batch(job->engine, job->options.rules, text, offsets, count, NULL,
                              self->replaced_text, self->replaced_offsets, call));
        text = fwy_from_buffer(self->replaced_text);
        offsets = self->replaced_offsets;
    }
    const fwy_tokenize_options options = {sizeof options, job->options.special};
    TRY(fwy_tokenize_batch(job->engine, job->vocab, text, offsets, count, &options, self->wide_ids,
                           self->id_offsets, call));
    TRY(fwy_buffer_view(self->wide_ids, (const void **)ids, call));
    return check_for_end_id(job, *ids, self->id_offsets[count]);
}

/* A failure does not say which document is bad, so ever shorter runs are tried to find each. */
static fwy_status reject_bad_documents(document_batch *self, const fwy_call *call)
{
    for (size_t first = 0, count = divide_up(self->count, 2); first < self->count;) {
        count = min_u64(count, self->count - first);
        const uint32_t *ids;
        const fwy_status status = tokenize_some(self, first, count, &ids, call);
        if (status == FWY_OK) {
            first += count;
            count *= 2;
        } else if (status != FWY_BAD_INPUT) {
            return status;
        } else if (count > 1) {
            count /= 2;
        } else {
            TRY(reject_document(self, first++));
            if (!(self->job->options.flags & FWY_CORPUS_SKIP_BAD))
                self->count = first;
        }
    }
    return remove_rejected(self);
}

static int compare_bad_records(const void *a, const void *b)
{
    return record_precedes(((const bad_record *)a)->place, ((const bad_record *)b)->place) ? -1 : 1;
}

fwy_status batch_encode(document_batch *self, const fwy_call *call)
{
    const uint32_t *ids = NULL;
    fwy_status status = self->count > 0 ? tokenize_some(self, 0, self->count, &ids, call) : FWY_OK;
    if (status == FWY_BAD_INPUT) {
        self->text = NULL;
        TRY(reject_bad_documents(self, call));
        status = self->count > 0 ? tokenize_some(self, 0, self->count, &ids, call) : FWY_OK;
    }
    TRY(status);
    if (batch_bad_count(self) > 1)
        qsort(self->bad_records.data, batch_bad_count(self), sizeof(bad_record),
              compare_bad_records);
    return ids ? pack_ids(self, ids) : FWY_OK;
}
