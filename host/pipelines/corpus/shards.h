/* The consumer that cuts documents into shards, and writes them. */
#ifndef FALLWAY_PIPELINES_CORPUS_SHARDS_H
#define FALLWAY_PIPELINES_CORPUS_SHARDS_H

#include "pipelines/corpus/ledger.h"
#include "pipelines/corpus/pipeline.h"

/* Runs the job, adds its shards to the ledger, and finishes that. */
fwy_status shards_write(call *call, const corpus_job *job, uint64_t shard_size,
                        corpus_ledger *ledger);

#endif
