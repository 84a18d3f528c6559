/* One input, as ranges of whole records. It finds only the ends of a range, so that its cost does
 * not grow with the bytes between. */
#ifndef FALLWAY_PIPELINES_CORPUS_SOURCE_H
#define FALLWAY_PIPELINES_CORPUS_SOURCE_H

#include "pipelines/corpus/job.h"
#include "support/util.h"

/* Enough to make a backend call worth its cost, and little enough to stay in a core's cache. */
#define RANGE_SIZE (2 * MIB)

/* A large file's records are shared among threads. Small files are read whole, several at a time.
 */
static inline bool input_is_large(const corpus_input *input)
{
    return input->is_pipe || input->size > MIB;
}

typedef struct record_range {
    uint64_t first_line; /* 0 if it follows the range before */
    bytes joined;        /* its first line, if that lay in several pieces; the range's own */

    /* Lent until the source is next refilled. */
    fwy_input lines;
    fwy_text_rows rows;
} record_range;

typedef struct record_source {
    const corpus_job *job;
    const corpus_input *input;
    fwy_reader *reader;
    void *table; /* in place of the reader */

    /* What has been read and not yet taken. */
    bytes partial_line;
    fwy_input rest;
    fwy_text_rows rows;

    uint64_t first_line; /* of the next range, if it is the first */
    uint64_t lines_to_pass;
    uint64_t plain_size; /* so far */
    bool has_ended;
} record_source;

/* Close it whatever the outcome. Zeroed, it is closed. */
fwy_status source_open(record_source *self, const corpus_job *job, size_t input);
void source_close(record_source *self);

/* Takes the next range. If that needs a refill first, or none is left, the range is empty. */
fwy_status source_take(record_source *self, record_range *range);

static inline bool range_is_empty(const record_range *self)
{
    return self->joined.size == 0 && self->lines.size == 0 && self->rows.count == 0;
}

/* Reads the next piece into `rest` or `rows`, or sets `has_ended`. */
fwy_status source_refill(record_source *self, const fwy_call *call);

/* How far it has read, in the stored bytes of all the inputs. */
uint64_t source_position(const record_source *self);

#endif
