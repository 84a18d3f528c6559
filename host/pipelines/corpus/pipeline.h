/* From the inputs to ids, on many threads, and from there to a consumer, in order. */
#ifndef FALLWAY_PIPELINES_CORPUS_PIPELINE_H
#define FALLWAY_PIPELINES_CORPUS_PIPELINE_H

#include "dispatch/call.h"
#include "pipelines/corpus/batch.h"

#define MOST_EXTENTS 4

/* A run of a batch's documents that go to one place. */
typedef struct batch_extent {
    size_t first;
    size_t end;
    /* The rest is the consumer's. */
    struct shard *shard;
    uint64_t offset;
    uint32_t checksum;
} batch_extent;

/* As much of a batch as is consumed at once. */
typedef struct batch_portion {
    const document_batch *batch;
    size_t end; /* the documents before this one have been placed */
    size_t extent_count;
    batch_extent extents[MOST_EXTENTS];
    uint64_t line_base; /* to add to the lines of the batch's places; known from `take` on */
} batch_portion;

typedef struct corpus_consumer corpus_consumer;

/* All but `write` run on the calling thread, in order. A consumer that needs no work done in
 * parallel has neither `place` nor `write`, and its portions are whole batches. */
struct corpus_consumer {
    /* Adds extents for one or more of the documents from portion->end on. */
    fwy_status (*place)(corpus_consumer *self, batch_portion *portion);
    fwy_status (*write)(corpus_consumer *self, batch_portion *portion);
    /* Optional. It comes before `take` of the documents that follow the record. */
    fwy_status (*skip)(corpus_consumer *self, record_place place, const char *cause);
    fwy_status (*take)(corpus_consumer *self, const batch_portion *portion);
};

fwy_status pipeline_run(call *call, const corpus_job *job, corpus_consumer *consumer);

#endif
