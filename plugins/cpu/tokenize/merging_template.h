/*
 * BPE on many runs at once.
 *
 * Each look-up is in a table too large for the cache. So runs wait in a queue, and then take turns,
 * one look-up each, with each prefetching what its next turn needs. A run is sought in the memo's
 * lines, among the tokens, and in the memo's records. The few that are left wait until there are
 * enough of them to merge by turns too.
 *
 * A run leaves its ids at the start of its slots, of which it has one for each byte. It may write
 * NO_TOKEN to the next few, so runs must be queued in the order of their slots.
 *
 * The file that includes this defines the parameters of memo_template.h, and:
 *
 *   PROBED_MERGES                          how many entries the next function takes
 *   match_or_empty(entries, key, shift)    a bit for each u64 that has all bits set, or that has
 *                                          `key` above its lowest `shift` bits
 */
#include <stdlib.h>

#include "cpu/tokenize/memo_template.h"

#include "algorithms/tokenize/bpe.h"

#define QUEUE_SIZE 64
#define WORK_BETWEEN_CHECKS (64 * 1024)

typedef struct queued_run {
    word_entry key;
    memo_key line_key;
    memo_line *line; /* NULL if the run is not to have an entry */
    const u8 *text;
    u32 *slots;
    u32 size;
    u32 place;
    bool is_whole;
    bool is_remembered; /* and then `place` becomes its hash for the memo */
    const u32 *record;
} queued_run;

typedef struct pending_merge {
    _Alignas(64) u32 candidates[SHORT_PIECE];
    u32 ids[SHORT_PIECE];
    short_merge merge;
    queued_run run;
    const u64 *places[2]; /* where the pairs on each side of the latest token hash to */
} pending_merge;

typedef struct run_queue {
    tokenize_shared *shared;
    word_memo *memo; /* or NULL */
    u32 count;
    u32 pending_count;
    queued_run runs[QUEUE_SIZE];
    pending_merge pending[QUEUE_SIZE];
} run_queue;

static inline void run_queue_begin(run_queue *self, const chunk_encoder *encoder)
{
    self->shared = encoder->shared;
    self->memo = encoder->memo;
    self->count = self->pending_count = 0;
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
    if (run->line && count <= MEMO_IDS)
        memo_store_padded(run->line, run->line_key, run->slots, count);
    else if (run->is_remembered)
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

static inline const u64 *prefetch_pair(const model *m, u32 left, u32 right)
{
    const merge_bucket *const bucket =
        &TABLE(m, merge_bucket, merges)[hash_pair(left, right) & m->layout.merge_mask];
    __builtin_prefetch(bucket);
    __builtin_prefetch(bucket + 1);
    return &bucket->first;
}

/* Like pair_rank, but it tries PROBED_MERGES places at once, so that it seldom needs a branch. */
static inline u32 probe_rank(const model *m, const u64 *places, u32 left, u32 right)
{
    const u64 *const end = &TABLE(m, merge_bucket, merges)[m->layout.merge_mask].second + 1;
    const u32 found = places + PROBED_MERGES <= end
                          ? match_or_empty(places, pair_key(left, right), RANK_BITS)
                          : 0;
    return __builtin_expect(found != 0, true) ? places[trailing_zeros(found)] & NO_RANK
                                              : pair_rank(m, left, right);
}

static inline void rank_neighbours(const model *m, pending_merge *self)
{
    const short_merge *const merge = &self->merge;
    const u32 left = merge->left;
    const u32 middle = merge->middle;
    const u32 left_rank = probe_rank(m, self->places[0], self->ids[left], self->ids[middle]);
    const u32 right_rank =
        probe_rank(m, self->places[1], self->ids[middle], self->ids[merge->right]);
    self->candidates[left] = left_rank * SHORT_PIECE + left;
    self->candidates[middle] = (right_rank * SHORT_PIECE + middle) | -(u32)(merge->right == middle);
}

/* Makes one merge and returns true, or returns false if there is none to make. */
static inline bool advance_merge(const model *m, pending_merge *self)
{
    /* With a constant size, the search for the best candidate is a few vector steps. */
    short_merge merge = {self->ids, self->candidates, SHORT_PIECE + 1, self->merge.starts};
    if (!short_merge_join(m, &merge))
        return false;
    /* Copying the whole struct would stall on the stores that have just filled it. */
    self->merge.starts = merge.starts;
    self->merge.left = merge.left;
    self->merge.middle = merge.middle;
    self->merge.right = merge.right;
    self->places[0] = prefetch_pair(m, self->ids[merge.left], self->ids[merge.middle]);
    self->places[1] = prefetch_pair(m, self->ids[merge.middle], self->ids[merge.right]);
    return true;
}

static void finish_merges(run_queue *queue)
{
    const model copy = queue->shared->model;
    const model *const m = &copy;
    pending_merge *const pending = queue->pending;
    const u32 count = queue->pending_count;
    queue->pending_count = 0;
    pending_merge *merging[QUEUE_SIZE];
    for (u32 i = 0; i < count; i++)
        merging[i] = &pending[i];
    for (u32 active = count; active > 0;) {
        u32 left = 0;
        for (u32 i = 0; i < active; i++) {
            pending_merge *const next = merging[left] = merging[i];
            left += advance_merge(m, next);
        }
        active = left;
        for (u32 i = 0; i < active; i++)
            rank_neighbours(m, merging[i]);
    }
    for (const pending_merge *done = pending; done < pending + count; done++)
        remember_run(queue, &done->run, short_merge_end(&done->merge, done->run.slots));
}

static inline void prefetch_word(const model *m, queued_run *run)
{
    if (run->size > m->layout.longest)
        return;
    run->place = hash_word(run->text, run->size, &run->key);
    __builtin_prefetch(&TABLE(m, word_entry, words)[run->place & m->layout.word_mask]);
}

/* Settles the runs that have entries in the memo, and lists the others. Returns their number. */
static u32 recall_runs(const model *m, run_queue *queue, queued_run **others)
{
    u32 count = 0;
    for (queued_run *run = queue->runs; run < queue->runs + queue->count; run++) {
        const memo_entry *const entry = run->line ? memo_find(run->line, run->line_key) : NULL;
        if (entry) {
            memcpy(run->slots, entry->ids, sizeof entry->ids);
            continue;
        }
        others[count++] = run;
        if (run->line)
            prefetch_word(m, run);
    }
    queue->count = 0;
    return count;
}

/* The same for those of the listed runs that are tokens. */
static u32 look_up_runs(const model *m, const run_queue *queue, queued_run **runs, u32 listed)
{
    u32 count = 0;
    for (u32 i = 0; i < listed; i++) {
        queued_run *const run = runs[i];
        const bool may_be_token = run->size <= m->layout.longest;
        const u32 id = may_be_token ? find_word(m, run->text, run->key, run->place) : NO_TOKEN;
        if (is_word_of_run(m, id, run->is_whole)) {
            run->slots[0] = id;
            if (run->line)
                remember_run(queue, run, 1);
            continue;
        }
        runs[count++] = run;
        if (run->is_remembered) {
            run->place = ~hash_segment(run->text, run->size);
            __builtin_prefetch(long_slot_for(queue->memo, run->place));
        }
    }
    for (u32 i = 0; i < count; i++)
        if (runs[i]->is_remembered)
            runs[i]->record = likely_record(queue->memo, runs[i]->place);
    return count;
}

static void settle_runs(run_queue *queue)
{
    const model m = queue->shared->model;
    queued_run *runs[QUEUE_SIZE];
    const u32 count = look_up_runs(&m, queue, runs, recall_runs(&m, queue, runs));
    for (u32 i = 0; i < count; i++) {
        const queued_run *const run = runs[i];
        if (run->is_remembered && record_matches(run->record, run->text, run->size, LABEL_IS_RUN)) {
            for (u32 j = 0; j < record_id_count(run->record); j++)
                run->slots[j] = run->record[1 + j];
        } else if (run->size > SHORT_PIECE) {
            merge_long_run(queue, run);
        } else {
            pending_merge *const next = &queue->pending[queue->pending_count++];
            memset(next->candidates, (u8)NO_TOKEN, sizeof next->candidates);
            next->merge = (short_merge){next->ids, next->candidates};
            next->run = *run;
            short_merge_begin(&m, &next->merge, run->text, run->size);
            if (queue->pending_count == QUEUE_SIZE)
                finish_merges(queue);
        }
    }
}

static void drain_queue(run_queue *queue)
{
    settle_runs(queue);
    finish_merges(queue);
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
    run->line = NULL;
    if (run->is_remembered && size <= LONGEST_RUN_KEY) {
        run->line_key = make_run_key(text, size, is_whole);
        __builtin_prefetch(run->line = memo_line_for(queue->memo, run->line_key));
    } else {
        prefetch_word(m, run);
    }
    if (queue->count == QUEUE_SIZE)
        settle_runs(queue);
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
