/*
 * BPE on many runs at once.
 *
 * Each look-up is in a table too large for the cache. So runs wait in a queue, and then take turns,
 * one look-up each, with each prefetching what its next turn needs. A run leaves its ids at the
 * start of its slots, of which it has one for each byte.
 */
#ifndef FALLWAY_CPU_TOKENIZE_MERGING_H
#define FALLWAY_CPU_TOKENIZE_MERGING_H

#include <stdlib.h>

#include "cpu/tokenize/encoder.h"

#include "algorithms/tokenize/bpe.h"

#define QUEUE_SIZE 64
#define WORK_BETWEEN_CHECKS (64 * 1024)

typedef struct queued_run {
    word_entry key;
    const u8 *text;
    u32 *slots;
    u32 size;
    u32 place;
    bool is_whole;
} queued_run;

typedef struct run_queue {
    u32 count;
    queued_run runs[QUEUE_SIZE];
} run_queue;

typedef struct pending_merge {
    short_merge merge;
    u32 *slots;
    u32 ids[SHORT_PIECE];
    u32 candidates[SHORT_PIECE];
} pending_merge;

/* Returns the number of ids. It may leave others after them. */
static u32 merge_long(tokenize_shared *shared, const u8 *text, u32 size, u32 *ids)
{
    const model *const m = &shared->model;
    merge_workspace nearby[MAX_TOKEN_SIZE / MERGE_BLOCK];
    merge_workspace *const workspace =
        size <= MAX_TOKEN_SIZE ? nearby : malloc(merge_blocks(size) * sizeof *workspace);
    if (!workspace) {
        shared->status = FWY_JOB_NO_MEMORY;
        return 0;
    }
    const long_merge merge = long_merge_in(workspace, ids, size);
    long_merge_begin(m, &merge, text);
    while (!long_merge_run(m, &merge, WORK_BETWEEN_CHECKS) && tokenize_continues(shared))
        continue;
    if (workspace != nearby)
        free(workspace);
    return long_merge_end(m, &merge);
}

static void merge_long_in_slots(tokenize_shared *shared, const queued_run *run)
{
    for (u32 i = merge_long(shared, run->text, run->size, run->slots); i < run->size; i++)
        run->slots[i] = NO_TOKEN;
}

static inline void prefetch_pair(const model *m, u32 left, u32 right)
{
    __builtin_prefetch(
        &TABLE(m, merge_bucket, merges)[hash_pair(left, right) & m->layout.merge_mask]);
}

/* Makes one merge and returns true, or writes the finished ids and returns false. */
static inline bool advance_merge(const model *m, pending_merge *self)
{
    short_merge *const merge = &self->merge;
    if (!short_merge_join(m, merge)) {
        short_merge_end(merge, self->slots);
        return false;
    }
    prefetch_pair(m, merge->ids[merge->left], merge->ids[merge->middle]);
    prefetch_pair(m, merge->ids[merge->middle], merge->ids[merge->right]);
    return true;
}

static void drain_queue(tokenize_shared *shared, run_queue *queue)
{
    const model m = shared->model;
    pending_merge pending[QUEUE_SIZE];
    pending_merge *merging[QUEUE_SIZE];
    u32 count = 0;
    for (const queued_run *run = queue->runs; run < queue->runs + queue->count; run++) {
        const u32 id = run->size <= m.layout.longest
                           ? find_word(&m, run->text, run->key, run->place)
                           : NO_TOKEN;
        if (is_word_of_run(&m, id, run->is_whole)) {
            run->slots[0] = id;
        } else if (run->size > SHORT_PIECE) {
            merge_long_in_slots(shared, run);
        } else {
            pending_merge *const next = merging[count] = &pending[count];
            next->merge = (short_merge){next->ids, next->candidates};
            next->slots = run->slots;
            short_merge_begin(&m, &next->merge, run->text, run->size);
            count += advance_merge(&m, next);
        }
    }
    queue->count = 0;
    while (count > 0) {
        for (u32 i = 0; i < count; i++)
            short_merge_rank_neighbours(&m, &merging[i]->merge);
        u32 left = 0;
        for (u32 i = 0; i < count; i++) {
            merging[left] = merging[i];
            left += advance_merge(&m, merging[i]);
        }
        count = left;
    }
}

static inline void enqueue_run(tokenize_shared *shared, run_queue *queue, const u8 *text, u32 size,
                               bool is_whole, u32 *slots)
{
    const model *const m = &shared->model;
    queued_run *const run = &queue->runs[queue->count++];
    run->text = text;
    run->slots = slots;
    run->size = size;
    run->is_whole = is_whole;
    if (size <= m->layout.longest) {
        run->place = hash_word(text, size, &run->key);
        __builtin_prefetch(&TABLE(m, word_entry, words)[run->place & m->layout.word_mask]);
    }
    if (queue->count == QUEUE_SIZE)
        drain_queue(shared, queue);
}

/* Copies the ids in some slots, which may lie at `cursor` itself, and returns the new cursor. */
static inline u32 *gather_slots(u32 *cursor, const u32 *slots, u32 count)
{
    for (u32 i = 0; i < count; i++) {
        const u32 id = slots[i];
        *cursor = id;
        cursor += id != NO_TOKEN;
    }
    return cursor;
}

#endif
