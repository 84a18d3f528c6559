/* What all the parts of one run are given. It does not change during the run. */
#ifndef FALLWAY_PIPELINES_CORPUS_JOB_H
#define FALLWAY_PIPELINES_CORPUS_JOB_H

#include "pipelines/corpus/inputs.h"

/* Where a record is. Lines and rows count from 1, and a file that is one document is line 0. */
typedef struct record_place {
    uint64_t input;
    uint64_t line;
} record_place;

static inline bool record_precedes(record_place a, record_place b)
{
    return a.input != b.input ? a.input < b.input : a.line < b.line;
}

typedef struct corpus_job {
    fwy_engine *engine;
    const fwy_vocab *vocab;
    fwy_corpus_options options;
    fwy_table_reader tables; /* what options.tables points to */
    input_list inputs;
    record_place start; /* the records before this are passed over */

    /* How ids are handed on. */
    size_t id_size;
    bool leaves_empty_unmarked; /* a document with no ids gets no end id */
} corpus_job;

static inline bool job_has_lines(const corpus_job *self)
{
    return self->options.field || self->options.flags & FWY_CORPUS_LINES;
}

#endif
