/* Deals the inputs out to threads, in numbered shares. A share is a range of one large file, which
 * the feed reads, or else some whole files, which the thread reads for itself. */
#ifndef FALLWAY_PIPELINES_CORPUS_FEED_H
#define FALLWAY_PIPELINES_CORPUS_FEED_H

#include "os/thread.h"
#include "pipelines/corpus/source.h"

typedef struct feed_share {
    uint64_t number;
    size_t input;
    size_t file_count; /* 0 for a range */
    record_range range;
    bool is_borrowing; /* the range lies in the feed's memory */
    uint64_t position; /* in stored bytes, once this share is done */
    uint64_t job_size; /* an estimate of all the plain bytes */
} feed_share;

typedef struct corpus_feed {
    const corpus_job *job;

    pthread_mutex_t dealing; /* its holder may wait for a file, and owns the next members */
    uint64_t dealt;
    size_t next_input;
    record_source source;
    uint64_t plain_size; /* of the large files before the source */
    uint64_t stored_size;
    bool has_ended;

    monitor lending;
    uint32_t borrowers;
} corpus_feed;

void feed_open(corpus_feed *self, const corpus_job *job);
void feed_close(corpus_feed *self);

/* Any thread. At the end it sets *has_ended, and the share has only a number. A failure takes the
 * place of a share, has a number too, and is the last. */
fwy_status feed_deal(corpus_feed *self, feed_share *share, bool *has_ended, const fwy_call *call);

/* Says that the share's range is no longer needed. The feed cannot read on until all have. */
void feed_release(corpus_feed *self, feed_share *share);

#endif
