/* Turning a share of the inputs into batches of documents, on one thread. */
#ifndef FALLWAY_PIPELINES_CORPUS_RECORDS_H
#define FALLWAY_PIPELINES_CORPUS_RECORDS_H

#include "pipelines/corpus/batch.h"
#include "pipelines/corpus/feed.h"

typedef struct share_reader {
    corpus_feed *feed;
    feed_share share;
    document_batch batch;
    fwy_call call;

    /* Hands on the batch, which has its ids, and clears it. */
    fwy_status (*deliver)(struct share_reader *self, bool ends_share);

    /* A range that follows another counts its lines from 0, since it cannot know their numbers. */
    bool is_relative;
    uint64_t next_line;
} share_reader;

/* Delivers all of self->share. */
fwy_status share_read(share_reader *self);

#endif
