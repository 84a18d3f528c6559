/* The documents that one thread has in hand, from their records to their ids. Its memory is used
 * again and again. */
#ifndef FALLWAY_PIPELINES_CORPUS_BATCH_H
#define FALLWAY_PIPELINES_CORPUS_BATCH_H

#include "pipelines/corpus/job.h"

typedef struct bad_record {
    record_place place;
    uint64_t column; /* 0 if it has none */
    size_t cause;    /* where that starts in the batch's `causes` */
} bad_record;

typedef struct document_batch {
    const corpus_job *job;
    size_t count;
    record_place *places;
    uint64_t *text_offsets;
    size_t capacity; /* of each array, in documents */

    /* The text is in `own_text`, which a backend's worker can see, unless it is borrowed. */
    const uint8_t *borrowed_text;
    fwy_buffer *own_text;
    uint8_t *text;
    size_t text_capacity;

    bytes bad_records;
    bytes causes;

    /* The result of batch_encode or batch_take_fragment. */
    const void *ids; /* each of job->id_size bytes */
    uint64_t *id_offsets;
    bool continues;     /* the first document began in the batch before */
    bool is_unfinished; /* the last one goes on in the next */

    fwy_buffer *replaced_text;
    uint64_t *replaced_offsets;
    fwy_buffer *wide_ids;
    bytes packed_ids;
} document_batch;

/* Close it whatever the outcome. */
fwy_status batch_open(document_batch *self, const corpus_job *job);
void batch_close(document_batch *self);
void batch_clear(document_batch *self);

bool batch_is_full(const document_batch *self);

/* Lends room for `size` bytes of the next document, and keeps those that it lent before. */
fwy_status batch_lend(document_batch *self, size_t size, uint8_t **text);

/* Adds the document that was written there. */
void batch_add(document_batch *self, record_place place, size_t size);

/* Adds rows to an empty batch. `first` is the place of the first. */
fwy_status batch_add_rows(document_batch *self, record_place first, fwy_text_rows rows);

/* Notes a bad record, whose cause is the thread's error message. */
fwy_status batch_reject(document_batch *self, record_place place, uint64_t column);

static inline size_t batch_bad_count(const document_batch *self)
{
    return self->bad_records.size / sizeof(bad_record);
}

/* Applies the rules and tokenizes. Documents that prove bad are taken out, and the bad records are
 * then in order. */
fwy_status batch_encode(document_batch *self, const fwy_call *call);

/* Makes an empty batch hold these ids, which it may borrow, as part of one long document. */
fwy_status batch_take_fragment(document_batch *self, record_place place, const uint32_t *ids,
                               size_t count, bool continues, bool is_unfinished);

#endif
