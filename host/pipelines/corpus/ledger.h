/*
 * The output folder's record of what it holds. While the corpus is unfinished that is a journal,
 * which gets a line for each whole shard and each skipped record. At the end the manifest takes its
 * place. Either begins with the options and a stamp of the inputs, which a later run must match.
 */
#ifndef FALLWAY_PIPELINES_CORPUS_LEDGER_H
#define FALLWAY_PIPELINES_CORPUS_LEDGER_H

#include "pipelines/corpus/manifest.h"

DEFINE_SCOPED_HANDLE(fwy_output)

typedef struct corpus_ledger {
    const corpus_job *job;
    const char *folder;
    const char *rule_file;
    const shard_format *format;
    json_t *heading;
    int lock;
    FILE *journal;

    bytes shards; /* of shard_summary: those of earlier runs, and then this one's */
    size_t earlier_shards;
    uint64_t skipped;
    bool was_finished;
} corpus_ledger;

static inline size_t ledger_shard_count(const corpus_ledger *self)
{
    return self->shards.size / sizeof(shard_summary);
}

static inline const shard_summary *ledger_shard(const corpus_ledger *self, size_t number)
{
    return (const shard_summary *)self->shards.data + number;
}

/* Locks the folder, checks what earlier runs left in it, and begins the journal. Close the ledger
 * whatever the outcome. */
fwy_status ledger_open(corpus_ledger *self, const corpus_job *job, const char *folder,
                       const fwy_shard_options *options, progress *watch);
void ledger_close(corpus_ledger *self);

/* The shard that this run makes first. A pipe cannot be told unchanged without reading it, so with
 * one the run starts again from 0, and compares its shards with the earlier ones. */
size_t ledger_first_shard(const corpus_ledger *self);

/* The record that this run reads first. */
record_place ledger_first_record(const corpus_ledger *self);

/* Opens a file of the folder that is no more readable than any input. */
fwy_status ledger_open_output(const corpus_ledger *self, const char *name, fwy_output **output);

/* Gives the shard's files their names, and records it. */
fwy_status ledger_add_shard(corpus_ledger *self, size_t number, const shard_summary *summary,
                            fwy_output *const *files);

fwy_status ledger_add_skipped(corpus_ledger *self, record_place place, const char *cause);

/* Withdraws every shard, since a backend that may have made them has given a wrong answer. */
void ledger_disown(corpus_ledger *self);

/* Writes the manifest, once the run has reached the end with this many shards. */
fwy_status ledger_finish(corpus_ledger *self, size_t shard_count);

fwy_corpus_totals ledger_totals(const corpus_ledger *self);

#endif
