/*
 * Divides a text of BPE into runs, and puts them in the queue.
 *
 * Most texts go through pieces.h, a run at a time. One with wide characters, such as a line of
 * Chinese, is quicker in separate passes. All its bonds are tested first, with no branch on the
 * answers, which are past predicting. And if there are several splitters, its characters are
 * decoded once for them all.
 *
 * The file that includes this defines the parameters of segments_template.h and merging_template.h,
 * and:
 *
 *   count_trailing_zeros(bits)        of 64 bits, which may all be 0
 */
#include "cpu/tokenize/merging_template.h"
#include "cpu/tokenize/segments_template.h"

typedef chunk_encoder sink;

#include "algorithms/tokenize/pieces.h"

#define LONGEST_WIDE_TEXT 4096
#define SLOTS_CLEARED 16

/* Offsets count from `start`. */
typedef struct wide_text {
    run_queue *queue;
    u32 start;
    u32 size;
    u32 *slots;
    u64 unbonded[LONGEST_WIDE_TEXT / WINDOW + 1]; /* a bit for each place that no token spans */

    /* The column and the offset of each character. */
    u8 columns[LONGEST_WIDE_TEXT];
    u16 offsets[LONGEST_WIDE_TEXT + 1];
} wide_text;

static inline u64 find_wide_leads(const u8 *text, u32 size)
{
    return keep_low_bits(bytes_between(load_window(text), WIDE_LEAD, UINT8_MAX),
                         (u32)min_u64(size, WINDOW));
}

static void find_unbonded(const model *m, wide_text *self, const u8 *text)
{
    const u32 end = self->size - BOND_AFTER + 1;
    for (u32 at = 0; at < self->size; at += WINDOW) {
        u64 leads =
            at < end && m->layout.bond_shift != 0 ? find_wide_leads(text + at, end - at) : 0;
        u64 unbonded = 0;
        for (leads &= UINT64_MAX << (at == 0) * BOND_BEFORE; leads != 0; leads &= leads - 1) {
            const u32 lead = count_trailing_zeros(leads);
            unbonded |= (u64)!is_bonded(m, text + at + lead) << lead;
        }
        self->unbonded[at / WINDOW] = unbonded;
    }
}

static void enqueue_piece(const wide_text *self, u32 start, u32 end)
{
    u32 from = start;
    for (u32 at = start + 1; at < end; at = (at / WINDOW + 1) * WINDOW) {
        for (u64 cuts = keep_low_bits(self->unbonded[at / WINDOW] >> at % WINDOW,
                                      (u32)min_u64(end - at, WINDOW));
             cuts != 0; cuts &= cuts - 1) {
            const u32 cut = at + count_trailing_zeros(cuts);
            enqueue_run(self->queue, self->start + from, cut - from, false, false,
                        self->slots + from);
            from = cut;
        }
    }
    enqueue_run(self->queue, self->start + from, end - from, from == start,
                end - from == self->size, self->slots + from);
}

/* Each splitter reads the columns as if they were bytes.
 * It goes no deeper than MAX_SPLITTERS. NOLINTNEXTLINE(misc-no-recursion) */
static void split_columns(const model *m, const wide_text *self, u32 depth, u32 at, u32 end)
{
    splitter rule = TABLE(m, splitter, splitters)[depth];
    rule.flags |= SPLITTER_READS_BYTES;
    for (u32 stop; at < end; at = stop) {
        bool is_dropped;
        stop = splitter_step(m, rule, self->columns, at, end, &is_dropped);
        if (is_dropped)
            continue;
        if (depth + 1 < m->layout.splitter_count)
            split_columns(m, self, depth + 1, at, stop);
        else
            enqueue_piece(self, self->offsets[at], self->offsets[stop]);
    }
}

static bool can_share_columns(const model *m)
{
    u32 flags = 0;
    for (u32 i = 0; i < m->layout.splitter_count; i++)
        flags |= TABLE(m, splitter, splitters)[i].flags;
    return m->layout.splitter_count > 1 && !(flags & SPLITTER_READS_BYTES);
}

static inline bool is_one_han_piece(const tokenize_shared *shared, const u8 *text, u32 size)
{
    if (!(shared->plain_words->scripts[text[0]] & ONLY(SCRIPT_HAN)))
        return false;
    u32 count = 0;
    for (u32 at = 0; at + 2 < size; at += WINDOW - 1)
        count += (u32)__builtin_popcountll(
            keep_low_bits(han_starts(load_window(text + at)), (u32)min_u64(size - at - 2, WINDOW)));
    return 3 * count == size;
}

static void enqueue_wide_text(run_queue *queue, u32 split, u32 start, u32 size, u32 *slots)
{
    const model *const m = &queue->shared->model;
    const u8 *const text = queue->shared->text + start;
    wide_text self;
    self.queue = queue;
    self.start = start;
    self.size = size;
    self.slots = slots;
    find_unbonded(m, &self, text);
    if (is_one_han_piece(queue->shared, text, size)) {
        enqueue_piece(&self, 0, size);
        return;
    }
    if (can_share_columns(m)) {
        u32 count = 0;
        for (u32 at = 0; at < size; count++) {
            const character c = column_at(m, (splitter){0}, text, at, size);
            self.columns[count] = (u8)c.description;
            self.offsets[count] = (u16)at;
            at += c.size;
        }
        self.offsets[count] = (u16)size;
        split_columns(m, &self, 0, 0, count);
        return;
    }
    piece_walk pieces;
    piece_walk_begin(&pieces, size);
    for (u32 at = 0, end; at < size; at = end) {
        end = queue->shared->variant == VARIANT_BPE ? piece_end(m, split, text, at, size)
                                                    : next_piece(m, &pieces, text, &at);
        if (at < end)
            enqueue_piece(&self, at, end);
    }
}

/* Whether a text of 2 to WINDOW bytes is a word that needs no splitting. */
static inline bool is_plain_word(const plain_words *plain, const u8 *text, u32 size)
{
    const text_window w = load_window(text);
    const u32 scripts = plain->scripts[text[0]];
    const u64 tail = keep_low_bits(UINT64_MAX, size) & UINT64_MAX << (text[0] <= INT8_MAX);
    if ((tail & ~bytes_between(w, 'a', 'z')) == 0)
        return scripts & ONLY(SCRIPT_LATIN);
    const u64 starts = keep_low_bits((bytes_equal(w, 0xd0) & bytes_between(w, 0xb0, 0xbf) >> 1) |
                                         (bytes_equal(w, 0xd1) & bytes_between(w, 0x80, 0x8f) >> 1),
                                     size - 1);
    return (tail & ~(starts | starts << 1)) == 0 && size > 2 && scripts & ONLY(SCRIPT_CYRILLIC);
}

/* `slots` has an element for each byte, and at least SLOTS_CLEARED; MEMO_IDS more may be
 * overwritten. */
static void enqueue_text(run_queue *queue, u32 split, u32 start, u32 end, u32 *slots)
{
    tokenize_shared *const shared = queue->shared;
    const u32 size = end - start;
    if (size <= SLOTS_CLEARED)
        memset(slots, (u8)NO_TOKEN, SLOTS_CLEARED * sizeof *slots);
    else
        memset(slots, (u8)NO_TOKEN, size * sizeof *slots);
    if (size > 1 && size <= LONGEST_WIDE_TEXT && end + WINDOW <= shared->length) {
        const u8 *const text = shared->text + start;
        if (size <= WINDOW && is_plain_word(shared->plain_words, text, size)) {
            enqueue_run(queue, start, size, true, true, slots);
            return;
        }
        if (size >= BOND_BEFORE + BOND_AFTER &&
            (size > WINDOW || find_wide_leads(text, size) != 0)) {
            enqueue_wide_text(queue, split, start, size, slots);
            return;
        }
    }
    piece_walk pieces;
    run_walk run = run_walk_begin(&pieces, start, end);
    for (u32 runs = 1;
         next_run(&shared->model, shared->variant, split, &run, &pieces, shared->text) &&
         (runs % WORK_BETWEEN_CHECKS != 0 || tokenize_continues(shared));
         runs++)
        enqueue_run(queue, run.start, run.end - run.start, run_is_whole(&run),
                    run.end - run.start == size, slots + (run.start - start));
}
