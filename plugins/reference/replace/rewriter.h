/* Takes the matches that a search finds, in order, and turns them into a job's result. */
#ifndef FALLWAY_REFERENCE_REPLACE_REWRITER_H
#define FALLWAY_REFERENCE_REPLACE_REWRITER_H

#include <fallway/plugin/replace.h>

#include "common/cpu_backend.h"

typedef struct rewriter {
    const fwy_host *host;
    const fwy_job *job;
    const fwy_replace_params *params;
    const fwy_replace_table *table;
    const uint8_t *text; /* After any context. */
    uint64_t context;
    uint64_t length;
    uint64_t *counts; /* Matches by rule, or NULL. */
    fwy_job_result *result;
    uint64_t next_poll;
    bool has_ended; /* The job ended before `stop`, because the output is full or it was cancelled.
                     */
    bool is_cancelled;
} rewriter;

/* The first replaces a match, and the second reports progress. Each returns whether the search
 * should go on. */
bool rewriter_match(rewriter *self, uint64_t offset, uint64_t length, uint32_t rule);
bool rewriter_continues(rewriter *self, uint64_t offset);

/* Adds to the output, or returns false if that has no room. */
bool rewriter_put(rewriter *self, const uint8_t *data, uint64_t size);

/* These run the variants SET, CHARACTERS and SEQUENCE. They return false if memory runs out, or the
 * job is cancelled before they have their trie. */
bool search_trie(cpu_backend *backend, rewriter *out);
bool search_characters(cpu_backend *backend, rewriter *out);
bool rewrite_stretches(cpu_backend *backend, rewriter *out);

#endif
