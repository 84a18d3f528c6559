/* Turns the sweep's trace into paths. A thread walks each pair back, and writes its runs backwards
 * from the end of a draft that has a word for each of the pair's letters. Once their numbers are
 * summed, the runs are packed. */
#include "align_trace.clh"

enum {
    RUN_SHIFT = 4,
    RUN_INSERTION = 1,
    RUN_DELETION = 2,
    RUN_MATCH = 7,
    RUN_MISMATCH = 8
};

typedef struct walk_path {
    i32 score;
    u32 query_begin;
    u32 query_end;
    u32 target_begin;
    u32 target_end;
    u32 run_count;
} walk_path;

FUNCTION sweep_end find_end(sweep_plan plan, GLOBAL const align_scoring *rules, sweep_pair pair,
                            GLOBAL const sweep_end *ends)
{
    if (pair.m == 0 || pair.n == 0)
        return end_of_nothing(rules, pair);
    const u32 bands = (pair.m - 1) / (plan.lanes * SWEEP_ROWS) + 1;
    sweep_end end = ends[0];
    for (u32 lane = 1; lane < bands * plan.lanes; lane++)
        end = better_end(end, ends[lane]);
    return end;
}

/* Kind 0 only writes out the run in hand. */
FUNCTION void add_run(sweep_walker *self, walk_path *found, GLOBAL u32 *draft_end, u32 kind,
                      u32 length)
{
    if (self->run % (1 << RUN_SHIFT) != kind) {
        if (self->run >> RUN_SHIFT)
            *(draft_end - ++found->run_count) = self->run;
        self->run = kind;
    }
    self->run += length << RUN_SHIFT;
}

FUNCTION void finish(sweep_walker *self, walk_path *found, GLOBAL u32 *draft_end, u32 kind)
{
    if (kind == KIND_GLOBAL ? self->i + self->j > 0 : kind == KIND_INFIX && self->i > 0) {
        add_run(self, found, draft_end, self->i ? RUN_INSERTION : RUN_DELETION, self->i + self->j);
        self->i = self->j = 0;
    }
    add_run(self, found, draft_end, 0, 0);
    found->query_begin = self->i;
    found->target_begin = self->j;
    self->is_done = true;
}

/* The kind of the next step back, or 0 at the start of a local path. */
FUNCTION u32 next_kind(u32 gap, u32 bits, bool letters_match)
{
    if (gap && bits & (gap == RUN_DELETION ? E_EXTENDS : F_EXTENDS))
        return gap;
    switch (bits & SOURCE_MASK) {
    case FROM_DIAGONAL:
        return letters_match ? RUN_MATCH : RUN_MISMATCH;
    case FROM_E:
        return RUN_DELETION;
    case FROM_F:
        return RUN_INSERTION;
    default:
        return 0;
    }
}

/* After a plain pass it walks all the way. After checkpoints it only finds the end cell, and after
 * each replay it walks through that tile. */
KERNEL(ALIGN_GROUP)
walk(sweep_plan plan, GLOBAL const align_scoring *rules, SPAN(const u8, letters),
     SPAN(const sweep_pair, pairs), GLOBAL const u64 *traces, GLOBAL const sweep_end *ends,
     GLOBAL sweep_walker *walkers, SPAN(walk_path, paths), GLOBAL u32 *drafts,
     GLOBAL u64 *run_counts)
{
    OPEN_SPAN(letters);
    OPEN_SPAN(pairs);
    OPEN_SPAN(paths);
    const u32 member = group_id() * ALIGN_GROUP + local_id();
    if (member >= plan.pair_count || (plan.pass == SWEEP_REPLAY && walkers[member].is_done))
        return;
    const sweep_pair pair = pairs[member];
    sweep_walker self = {0, 0, 0, 0, false};
    walk_path found = {0, 0, 0, 0, 0, 0};
    if (plan.pass == SWEEP_REPLAY) {
        self = walkers[member];
        found = paths[pair.index];
    } else {
        const sweep_end end =
            find_end(plan, rules, pair, ends + (u64)member * plan.bands * plan.lanes);
        found.score = end.score;
        found.query_end = self.i = end.i;
        found.target_end = self.j = end.j;
    }

    GLOBAL const u64 *const trace = traces + (u64)member * plan.trace_stride;
    GLOBAL u32 *const draft_end = drafts + pair.target + pair.n;
    const u32 height = plan.lanes * SWEEP_ROWS;
    const u32 padding = padding_of(rules->kind, pair.m, plan.lanes);
    const bool is_whole = plan.pass == SWEEP_PLAIN;
    const u32 first_row = is_whole ? 0 : (self.i - 1 + padding) / height * height;
    const u32 first_column = is_whole ? 0 : (self.j - 1) / SWEEP_COLUMNS * SWEEP_COLUMNS;
    u32 kind = RUN_MATCH;
    while (plan.pass != SWEEP_CHECKPOINT && self.i > 0 && self.i + padding > first_row &&
           self.j > first_column) {
        const u32 row = self.i - 1 + padding;
        const u64 word =
            trace[trace_index(plan, row / height, row % height / SWEEP_ROWS, self.j - 1)];
        kind = next_kind(self.gap, (u32)(word >> row % SWEEP_ROWS * 4),
                         rules->symbol[code_of(letters[pair.query + self.i - 1])] ==
                             rules->symbol[code_of(letters[pair.target + self.j - 1])]);
        if (!kind)
            break;
        add_run(&self, &found, draft_end, kind, 1);
        self.i -= kind != RUN_DELETION;
        self.j -= kind != RUN_INSERTION;
        self.gap = kind == RUN_DELETION || kind == RUN_INSERTION ? kind : 0;
    }
    if (!kind || self.i == 0 || self.j == 0)
        finish(&self, &found, draft_end, rules->kind);
    if (!is_whole)
        walkers[member] = self;
    paths[pair.index] = found;
    run_counts[pair.index] = found.run_count;
}

/* `firsts` are the prefix sums of the run counts. */
KERNEL(ALIGN_GROUP)
pack(GLOBAL const u64 *starts, u64 origin, u32 count, GLOBAL const u32 *drafts,
     GLOBAL const u64 *firsts, SPAN(u32, runs))
{
    OPEN_SPAN(runs);
    const u32 pair = group_id() * ALIGN_GROUP + local_id();
    if (pair >= count)
        return;
    const u32 run_count = (u32)(firsts[pair + 1] - firsts[pair]);
    GLOBAL const u32 *const draft = drafts + (starts[2 * pair + 2] - origin) - run_count;
    for (u32 run = 0; run < run_count; run++)
        runs[firsts[pair] + run] = draft[run];
}
