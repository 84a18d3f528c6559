/* The JSON of the manifest and the journal. A function that returns NULL has run out of memory. */
#ifndef FALLWAY_PIPELINES_CORPUS_MANIFEST_H
#define FALLWAY_PIPELINES_CORPUS_MANIFEST_H

#include <jansson.h>

#include "pipelines/corpus/job.h"
#include "pipelines/corpus/shard_format.h"

typedef struct shard_summary {
    uint64_t documents;
    uint64_t tokens;
    uint64_t sizes[SHARD_MOST_FILES];
    uint32_t checksums[SHARD_MOST_FILES]; /* CRC-32 */
    record_place next;                    /* the first record after it; only in the journal */
} shard_summary;

/* All that the shards' bytes depend on. */
json_t *manifest_heading(const corpus_job *job, const fwy_shard_options *options);

/* Fails, with what differs as its message, unless a run with `ours` may go on from `earlier`. */
fwy_status manifest_match_heading(const json_t *ours, const json_t *earlier);

json_t *manifest_input(const corpus_input *input);
json_t *manifest_skipped(const corpus_input *input, uint64_t line, const char *cause);
json_t *manifest_shard(const shard_format *format, uint64_t number, const shard_summary *summary);

/* Returns false if `entry` is not what manifest_shard makes. */
bool manifest_read_shard(const shard_format *format, json_t *entry, shard_summary *summary);

#endif
