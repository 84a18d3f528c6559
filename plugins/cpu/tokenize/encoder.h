/* An encoder is one thread's state for turning chunks of text into ids. */
#ifndef FALLWAY_CPU_TOKENIZE_ENCODER_H
#define FALLWAY_CPU_TOKENIZE_ENCODER_H

#include <stdatomic.h>

#include "algorithms/tokenize/tables.h"
#include "common/cpu_backend.h"
#include "cpu/tokenize/classes.h"
#include "cpu/tokenize/plain_words.h"

/* The bytes in an encoder's memo, which memo_template.h lays out. */
#define MEMO_SIZE (10 * MIB)

/* What all the encoders of one job share. */
typedef struct tokenize_shared {
    const fwy_host *host;
    const fwy_job *job;
    model model;
    const u8 *text;
    u32 length;
    u32 variant;
    const cut_classes *classes;
    const plain_words *plain_words;
    _Atomic fwy_job_status status;
    _Atomic u32 done; /* The bytes of text whose ids have a place in the output. */
} tokenize_shared;

/* Encoders outlast jobs, in a pool for each vocabulary, so that their memory stays in the cache
 * and their memos stay filled. */
typedef struct chunk_encoder {
    struct chunk_encoder *next;
    tokenize_shared *shared;
    u32 *ids;
    size_t capacity;
    u32 *cursor; /* Where the next id goes. */
    void *memo;  /* NULL until enough text has gone by to repay it. */
    u64 bytes_seen;
} chunk_encoder;

/* Reports progress. Returns false once the job has been cancelled or has failed. */
bool tokenize_continues(tokenize_shared *self);

#endif
