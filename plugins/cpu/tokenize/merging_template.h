/*
 * BPE on many runs at once.
 *
 * Each look-up is in a table too large for the cache. So runs wait in a queue, and then take turns,
 * one look-up each, with each prefetching what its next turn needs. A run leaves its ids at the
 * start of its slots, of which it has one for each byte.
 *
 * A run that is not a token is sought among the memo's records before it is merged.
 *
 * The file that includes this defines the parameters of memo_template.h.
 */
#include <stdlib.h>

#include "cpu/tokenize/memo_template.h"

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
    bool is_remembered; /* and then `place` becomes its hash for the memo */
    const u32 *record;
} queued_run;

typedef struct run_queue {
    tokenize_shared *shared;
    word_memo *memo; /* or NULL */
    u32 count;
    queued_run runs[QUEUE_SIZE];
} run_queue;

typedef struct pending_merge {
    short_merge merge;
    const queued_run *run;
    u32 ids[SHORT_PIECE];
    u32 candidates[SHORT_PIECE];
} pending_merge;

static inline void run_queue_begin(run_queue *self, const chunk_encoder *encoder)
{
    self->shared = encoder->shared;
    self->memo = encoder->memo;
    self->count = 0;
}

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

static inline void remember_run(const run_queue *queue, const queued_run *run, u32 count)
{
    if (run->is_remembered)
        store_record(queue->memo, run->place, run->text, run->size, LABEL_IS_RUN, run->slots,
                     count);
}

static void merge_long_run(const run_queue *queue, const queued_run *run)
{
    const u32 count = merge_long(queue->shared, run->text, run->size, run->slots);
    for (u32 i = count; i < run->size; i++)
        run->slots[i] = NO_TOKEN;
    remember_run(queue, run, count);
}

static inline void prefetch_pair(const model *m, u32 left, u32 right)
{
    __builtin_prefetch(
        &TABLE(m, merge_bucket, merges)[hash_pair(left, right) & m->layout.merge_mask]);
}

/* Makes one merge and returns true, or writes the finished ids and returns false. */
static inline bool advance_merge(const model *m, const run_queue *queue, pending_merge *self)
{
    short_merge *const merge = &self->merge;
    if (!short_merge_join(m, merge)) {
        remember_run(queue, self->run, short_merge_end(merge, self->run->slots));
        return false;
    }
    prefetch_pair(m, merge->ids[merge->left], merge->ids[merge->middle]);
    prefetch_pair(m, merge->ids[merge->middle], merge->ids[merge->right]);
    return true;
}

/* Settles the runs that are tokens, and lists the others. Returns their number. */
static u32 look_up_runs(const model *m, run_queue *queue, queued_run **others)
{
    u32 count = 0;
    for (queued_run *run = queue->runs; run < queue->runs + queue->count; run++) {
        const bool may_be_token = run->size <= m->layout.longest;
        const u32 id = may_be_token ? find_word(m, run->text, run->key, run->place) : NO_TOKEN;
        if (is_word_of_run(m, id, run->is_whole)) {
            run->slots[0] = id;
            continue;
        }
        others[count++] = run;
        if (run->is_remembered) {
            run->place = ~hash_segment(run->text, run->size);
            __builtin_prefetch(long_slot_for(queue->memo, run->place));
        }
    }
    for (u32 i = 0; i < count; i++)
        if (others[i]->is_remembered)
            others[i]->record = likely_record(queue->memo, others[i]->place);
    queue->count = 0;
    return count;
}

static void drain_queue(run_queue *queue)
{
    const model m = queue->shared->model;
    queued_run *runs[QUEUE_SIZE];
    pending_merge pending[QUEUE_SIZE];
    pending_merge *merging[QUEUE_SIZE];
    u32 count = 0;
    for (u32 i = 0, run_count = look_up_runs(&m, queue, runs); i < run_count; i++) {
        const queued_run *const run = runs[i];
        if (run->is_remembered && record_matches(run->record, run->text, run->size, LABEL_IS_RUN)) {
            for (u32 j = 0; j < record_id_count(run->record); j++)
                run->slots[j] = run->record[1 + j];
        } else if (run->size > SHORT_PIECE) {
            merge_long_run(queue, run);
        } else {
            pending_merge *const next = merging[count] = &pending[count];
            next->merge = (short_merge){next->ids, next->candidates};
            next->run = run;
            short_merge_begin(&m, &next->merge, run->text, run->size);
            count += advance_merge(&m, queue, next);
        }
    }
    while (count > 0) {
        for (u32 i = 0; i < count; i++)
            short_merge_rank_neighbours(&m, &merging[i]->merge);
        u32 left = 0;
        for (u32 i = 0; i < count; i++) {
            merging[left] = merging[i];
            left += advance_merge(&m, queue, merging[i]);
        }
        count = left;
    }
}

/* A run that is a whole segment will be remembered as that. */
static inline void enqueue_run(run_queue *queue, u32 start, u32 size, bool is_whole,
                               bool is_segment, u32 *slots)
{
    const model *const m = &queue->shared->model;
    const u8 *const text = queue->shared->text + start;
    queued_run *const run = &queue->runs[queue->count++];
    run->text = text;
    run->slots = slots;
    run->size = size;
    run->is_whole = is_whole;
    run->is_remembered = queue->memo && !is_segment && start + KEY_SIZE <= queue->shared->length;
    if (size <= m->layout.longest) {
        run->place = hash_word(text, size, &run->key);
        __builtin_prefetch(&TABLE(m, word_entry, words)[run->place & m->layout.word_mask]);
    }
    if (queue->count == QUEUE_SIZE)
        drain_queue(queue);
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
