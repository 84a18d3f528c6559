/*
 * Every variant but greedy, with a memo of the words that a thread has already seen.
 *
 * Text repeats its words, so most segments need only a look-up in the memo. Segments go through
 * several loops in batches: one finds their bounds, one hashes them and prefetches their lines of
 * the memo, others deal with those that it lacks, and the last copies out their ids. The cache
 * misses of a batch thus overlap, and a mispredicted branch in one loop does not hold up the
 * others.
 *
 * The file that includes this defines the parameters of runs_template.h, and:
 *
 *   ENCODE_WORDS                      the name of the kernel
 *   find_opening(openings, text, at, end, length)
 *       returns the first offset from `at` whose two bytes pass the filter in packed_trie.openings.
 *       It may stop sooner, or pass `end`, and reads nothing from `length` on.
 */
#include "cpu/tokenize/runs_template.h"

#include "algorithms/tokenize/added.h"
#include "algorithms/tokenize/unigram.h"

#define BATCH 512
#define BATCH_SLOTS 8192

/* On less text than this, faulting in the memo's pages costs more than the memo saves. */
#define MEMO_THRESHOLD (32 * KIB)

/* The search for added tokens reads a chunk first, and would otherwise wait for memory. */
#define TEXT_FETCHED_AHEAD (64 * KIB)

/* A shorter text has too few runs for a queue to help. */
#define QUEUE_THRESHOLD 64

static inline bool is_bpe(const tokenize_shared *shared)
{
    return shared->variant == VARIANT_BPE || shared->variant == VARIANT_SPLIT_BPE;
}

/* ---- Without the memo ----------------------------------------------------------------------- */

static u32 encode_one_run(tokenize_shared *shared, const run_walk *run, u32 *ids)
{
    const model *const m = &shared->model;
    const u8 *const text = shared->text + run->start;
    const u32 size = run->end - run->start;
    if (shared->variant == VARIANT_UNIGRAM)
        return encode_unigram(m, text, size, ids);
    if (shared->variant == VARIANT_SPLIT_WORDPIECE)
        return encode_word(m, text, size, ids);
    const u32 count = encode_run(m, text, size, run_is_whole(run), ids);
    return count != NEEDS_LONG_MERGE ? count : merge_long(shared, text, size, ids);
}

static void encode_without_memo(chunk_encoder *self, u32 split, u32 start, u32 end)
{
    tokenize_shared *const shared = self->shared;
    if (shared->variant == VARIANT_WORDPIECE) {
        encode_wordpiece(&shared->model, shared->text, start, end, self);
        return;
    }
    if (is_bpe(shared) && end - start >= QUEUE_THRESHOLD) {
        run_queue queue;
        run_queue_begin(&queue, self);
        enqueue_text(&queue, split, start, end, self->cursor);
        drain_queue(&queue);
        self->cursor = gather_slots(self->cursor, self->cursor, end - start);
        return;
    }
    piece_walk pieces;
    run_walk run = run_walk_begin(&pieces, start, end);
    for (u32 runs = 1;
         next_run(&shared->model, shared->variant, split, &run, &pieces, shared->text) &&
         (runs % WORK_BETWEEN_CHECKS != 0 || tokenize_continues(shared));
         runs++)
        self->cursor += encode_one_run(shared, &run, self->cursor);
}

/* ---- Batches -------------------------------------------------------------------------------- */

/* Segment i runs from bounds[i] to bounds[i + 1]. KEY_SIZE bytes can be read at its start. */
typedef struct segment_batch {
    u32 split;
    u32 count;
    u32 wide_bytes; /* about how many are not ASCII */
    u32 bounds[BATCH + WINDOW + 1];
    memo_key keys[BATCH + WINDOW];
    memo_line *lines[BATCH + WINDOW];
} segment_batch;

/* A segment that has no entry in the memo. It may have neither a record nor slots. */
typedef struct missed_segment {
    u32 index;
    u32 hash;
    const u32 *record;
    const u32 *slots;
} missed_segment;

typedef struct batch_misses {
    u32 count;
    missed_segment segments[BATCH + WINDOW + 1];
    u32 slots[BATCH_SLOTS + SLOTS_CLEARED];
} batch_misses;

/* WordPiece encodes ASCII too quickly for records to pay, so there no misses are listed. */
static void list_misses(u32 variant, const segment_batch *segments, batch_misses *misses)
{
    const bool is_quick =
        variant == VARIANT_WORDPIECE && segments->wide_bytes < segments->count / 4;
    u32 count = 0;
    for (u32 i = is_quick ? segments->count : 0; i < segments->count; i++) {
        misses->segments[count].index = i;
        count += !memo_line_has(segments->lines[i], segments->keys[i]);
    }
    misses->segments[count].index = UINT32_MAX;
    misses->count = count;
}

/* A short word of ASCII that has no entry is nearly always new, so its record is sought only if its
 * line has a note that there is one. */
static inline bool needs_note(memo_key key)
{
    static const u64 long_or_wide[] = {UINT64_C(0x8080808080808080), UINT64_C(0x1080808080808080)};
    return key_is_clear(key, key_load(long_or_wide));
}

/* A note is an entry with no ids, and with a size that no segment's key has. */
static inline memo_key note_for(memo_key key)
{
    return key_with_last_byte(key, key_last_byte(key) | KEY_SIZE);
}

static inline bool may_have_record(const memo_line *line, memo_key key)
{
    return (int)!needs_note(key) | (int)memo_line_has(line, note_for(key));
}

static void find_records(const chunk_encoder *self, const segment_batch *segments,
                         batch_misses *misses)
{
    word_memo *const memo = self->memo;
    const u8 *const text = self->shared->text;
    missed_segment *sought[BATCH + WINDOW];
    u32 count = 0;
    for (missed_segment *miss = misses->segments; miss < misses->segments + misses->count; miss++) {
        miss->record = miss->slots = NULL;
        sought[count] = miss;
        count += may_have_record(segments->lines[miss->index], segments->keys[miss->index]);
    }
    forget_records_if_full(memo);
    for (u32 i = 0; i < count; i++) {
        const u32 *const bounds = &segments->bounds[sought[i]->index];
        sought[i]->hash = hash_segment(text + bounds[0], bounds[1] - bounds[0]);
        __builtin_prefetch(long_slot_for(memo, sought[i]->hash));
    }
    for (u32 i = 0; i < count; i++)
        sought[i]->record = likely_record(memo, sought[i]->hash);
    for (u32 i = 0; i < count; i++) {
        const u32 *const bounds = &segments->bounds[sought[i]->index];
        if (!record_matches(sought[i]->record, text + bounds[0], bounds[1] - bounds[0], 0))
            sought[i]->record = NULL;
    }
}

static void merge_misses(const chunk_encoder *self, const segment_batch *segments,
                         batch_misses *misses)
{
    run_queue queue;
    run_queue_begin(&queue, self);
    u32 used = 0;
    for (missed_segment *miss = misses->segments; miss < misses->segments + misses->count; miss++) {
        const u32 *const bounds = &segments->bounds[miss->index];
        if (miss->record || bounds[1] - bounds[0] > BATCH_SLOTS - used)
            continue;
        miss->slots = misses->slots + used;
        enqueue_text(&queue, segments->split, bounds[0], bounds[1], misses->slots + used);
        used += bounds[1] - bounds[0];
    }
    drain_queue(&queue);
}

/* `miss` is NULL if the segment was not listed as one. */
static void encode_after_miss(chunk_encoder *self, const segment_batch *segments, u32 index,
                              const missed_segment *miss)
{
    memo_line *const line = segments->lines[index];
    const memo_entry older = line->ways[1];
    if (memo_entry_matches(&older, segments->keys[index])) {
        self->cursor = copy_ids(self->cursor, &older);
        *line = (memo_line){{older, line->ways[0]}};
        return;
    }
    const u32 start = segments->bounds[index];
    const u32 size = segments->bounds[index + 1] - start;
    const u32 *const ids = self->cursor;
    if (miss && miss->slots)
        self->cursor = gather_slots(self->cursor, miss->slots, size);
    else
        encode_without_memo(self, segments->split, start, start + size);
    const u32 count = (u32)(self->cursor - ids);
    if (self->shared->status != FWY_JOB_OK)
        return;
    const memo_key key = segments->keys[index];
    const u8 *const text = self->shared->text + start;
    if (fits_entry(size, count)) {
        memo_store(line, key, ids, count);
        return;
    }
    if (!miss)
        return;
    store_record(self->memo, hash_segment(text, size), text, size, 0, ids, count);
    if (!may_have_record(line, key))
        memo_store(line, note_for(key), ids, 0);
}

/* Appends the batch's ids, and leaves it empty and starting where it ended. */
static void encode_batch(chunk_encoder *self, segment_batch *segments)
{
    const u8 *const text = self->shared->text;
    word_memo *const memo = self->memo;
    const u32 count = segments->count;
    const u32 *const bounds = segments->bounds;
    for (size_t i = 0; i < count; i++) {
        const memo_key key = make_key(text + bounds[i], bounds[i + 1] - bounds[i]);
        segments->keys[i] = key;
        __builtin_prefetch(segments->lines[i] = memo_line_for(memo, key));
    }
    batch_misses misses;
    list_misses(self->shared->variant, segments, &misses);
    find_records(self, segments, &misses);
    /* The queue only pays by overlapping merges. */
    if (is_bpe(self->shared) && misses.count > 1)
        merge_misses(self, segments, &misses);

    u32 *cursor = self->cursor;
    const missed_segment *miss = misses.segments;
    for (u32 i = 0; i < count; i++) {
        const memo_entry *const newer = &segments->lines[i]->ways[0];
        if (__builtin_expect(memo_entry_matches(newer, segments->keys[i]), true)) {
            cursor = copy_ids(cursor, newer);
            continue;
        }
        while (miss->index < i)
            miss++;
        if (miss->index == i && miss->record) {
            cursor = copy_record_ids(cursor, miss++->record);
            continue;
        }
        self->cursor = cursor;
        encode_after_miss(self, segments, i, miss->index == i ? miss++ : NULL);
        cursor = self->cursor;
    }
    self->cursor = cursor;
    segments->bounds[0] = bounds[count];
    segments->count = segments->wide_bytes = 0;
}

/* ---- Stretches ------------------------------------------------------------------------------ */

/* Lists the cuts eight at a time, even past the last, so that the end of the loop can be
 * predicted. */
static inline u32 append_bounds(u32 *bounds, u32 at, u64 cuts)
{
    const u32 count = (u32)__builtin_popcountll(cuts);
    for (u32 i = 0; i < count || i < WINDOW / 4; i += 8)
#pragma GCC unroll 8
        for (u32 j = 0; j < 8; j++, cuts &= cuts - 1)
            bounds[i + j] = at + count_trailing_zeros(cuts);
    return count;
}

/* Returns the offset that it reached. It stops where a window would pass the end of the job's
 * text. */
static u32 encode_with_memo(chunk_encoder *self, const model *m, u32 start, u32 end)
{
    const u8 *const text = self->shared->text;
    const u32 variant = self->shared->variant;
    const u32 inner_split = m->layout.split == SPLIT_CL100K ? SPLIT_LLAMA3 : m->layout.split;
    segment_batch segments;
    segments.split = inner_split;
    segments.count = segments.wide_bytes = 0;
    segments.bounds[0] = start;
    u64 wanted = WINDOW_CUTS | 1 << 1;
    for (u32 at = start; at + 2 < end && at + WINDOW + KEY_SIZE <= self->shared->length;
         at += WINDOW_STEP) {
        __builtin_prefetch(text + min_u64(at + TEXT_FETCHED_AHEAD, self->shared->length), 0, 2);
        const text_window w = load_window(text + at);
        const u64 wide_bytes = non_ascii_bytes(w);
        const wide_starts wide = wide_bytes != 0 ? find_wide_starts(w, end - at) : (wide_starts){0};
        segments.wide_bytes += (u32)__builtin_popcountll(wide_bytes);
        const u64 cuts =
            wanted & (variant == VARIANT_BPE         ? bpe_cuts(w, wide, m->layout.split)
                      : variant == VARIANT_WORDPIECE ? wordpiece_cuts(w)
                                                     : class_cuts(w, wide, self->shared->classes));
        segments.count += append_bounds(segments.bounds + segments.count + 1, at,
                                        keep_low_bits(cuts, (u32)min_u64(end - at - 1, WINDOW)));
        wanted = WINDOW_CUTS;
        if (segments.count >= BATCH || at - segments.bounds[0] >= BATCH_SLOTS - 4 * WINDOW)
            encode_batch(self, &segments);
    }
    const bool may_end_in_space = text[end - 1] <= ' ' || text[end - 1] > INT8_MAX;
    if (segments.bounds[segments.count] + KEY_SIZE <= self->shared->length &&
        (inner_split == m->layout.split || !may_end_in_space))
        segments.bounds[++segments.count] = end;
    encode_batch(self, &segments);
    return segments.bounds[0];
}

FUNCTION void encode_stretch(const model *m, const u8 *text, u32 start, u32 end, sink *out)
{
    (void)text;
    if (out->memo && start < end)
        start = encode_with_memo(out, m, start, end);
    if (start < end)
        encode_without_memo(out, m->layout.split, start, end);
}

FUNCTION u32 skip_plain_text(sink *out, u32 root, const u8 *text, u32 at, u32 end)
{
    const model *const m = &out->shared->model;
    const u8 *const openings =
        TABLE(m, u8, openings) + (root == m->layout.late_root) * OPENING_SIZE;
    return find_opening(openings, text, at, end, out->shared->length);
}

static void encode_with_markers(chunk_encoder *self, u32 at, u32 end)
{
    const u8 *const text = self->shared->text;
    while (at < end) {
        const u8 *const marker = memchr(text + at, MARKER, end - at);
        const u32 stop = marker ? (u32)(marker - text) : end;
        encode_stretch(&self->shared->model, text, at, stop, self);
        const u32 id = marker_id(text, stop, end);
        if (id != MARKER_NO_ID)
            *self->cursor++ = id;
        at = stop + MARKER_SIZE;
    }
}

void ENCODE_WORDS(chunk_encoder *self, u32 start, u32 end)
{
    /* If the memo cannot be allocated, encoding is only slower. */
    self->bytes_seen += end - start;
    if (!self->memo && self->bytes_seen >= MEMO_THRESHOLD) {
        self->memo = table_memory(MEMO_SIZE);
        self->bytes_seen = 0;
    }
    if (self->shared->variant >= VARIANT_SPLIT_WORDPIECE)
        encode_with_markers(self, start, end);
    else
        encode_with_added(&self->shared->model, self->shared->text, start, end, self);
}
