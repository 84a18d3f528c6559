/* One thread's share of a tokenize job. */
#ifndef FALLWAY_CPU_TOKENIZE_ENCODER_H
#define FALLWAY_CPU_TOKENIZE_ENCODER_H

#include <stdatomic.h>

#include "common/cpu_backend.h"
#include "common/tokenize/tables.h"

/* Kernels store whole vectors, so `ids` has this many places beyond one for each byte. */
#define IDS_SLACK 1024

/* What a job's lanes have in common. */
typedef struct tokenize_shared {
    const fwy_host *host;
    const fwy_job *job;
    model model;
    const u8 *text;
    u32 length;
    _Atomic fwy_job_status status;
    _Atomic u32 done;
} tokenize_shared;

/* Lanes outlast jobs, in a pool for each vocabulary, so that their memory stays warm. */
typedef struct chunk_encoder {
    struct chunk_encoder *next;
    tokenize_shared *shared;
    u32 *ids;
    size_t capacity;
    u32 *cursor;            /* where the next id goes */
    struct memo_line *memo; /* NULL until it is worth having */
    u64 bytes_seen;
} chunk_encoder;

/* Shows progress. False once the job has been cancelled or has failed. */
bool tokenize_continues(tokenize_shared *self);

/* These append the ids of one document's text to the lane's. */
void tokenize_encode_greedy(chunk_encoder *self, u32 start, u32 end);
void encode_words(chunk_encoder *self, u32 start, u32 end); /* WordPiece and BPE */

void memo_free(struct memo_line *memo);

#endif
