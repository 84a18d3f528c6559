/* One thread's share of a tokenize job. */
#ifndef FALLWAY_CPU_TOKENIZE_ENCODER_H
#define FALLWAY_CPU_TOKENIZE_ENCODER_H

#include <stdatomic.h>

#include "common/cpu_backend.h"
#include "common/tokenize/tables.h"

/* Kernels store whole vectors, so `ids` has this many places beyond one for each byte. */
#define IDS_SLACK 1024

/* What a job's lanes have in common. */
typedef struct team {
    const fwy_host *host;
    const fwy_job *job;
    model model;
    const u8 *text;
    u32 length;
    _Atomic fwy_job_status status;
    _Atomic u32 done;
} team;

/* Lanes outlast jobs, in a pool for each vocabulary, so that their memory stays warm. */
typedef struct lane {
    struct lane *next;
    team *team;
    u32 *ids;
    size_t capacity;
    u32 *cursor;            /* where the next id goes */
    struct memo_line *memo; /* NULL until it is worth having */
    u64 bytes_seen;
} lane;

/* Shows progress. False once the job has been cancelled or has failed. */
bool team_goes_on(team *self);

/* These append the ids of one document's text to the lane's. */
void encode_greedy(lane *self, u32 start, u32 end);
void encode_words(lane *self, u32 start, u32 end); /* WordPiece and BPE */

void memo_free(struct memo_line *memo);

#endif
