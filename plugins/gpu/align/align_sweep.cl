/*
 * Aligns any pairs, with 32-bit scores. Build with IS_LOCAL and IS_TRACED, each 0 or 1.
 *
 * A matrix is cut into tiles, and a launch computes one antidiagonal of them for every pair. Short
 * pairs are a tile each and fill the device by their number; a long pair fills it with its tiles.
 *
 * A tile belongs to a team of lanes. Each keeps SWEEP_ROWS rows in registers and works one column
 * behind the lane above. A column travels down the team in a slot of a ring in local memory: a lane
 * reads the slot, computes its rows, and writes the new bottom values back. So no lane is special,
 * and a step costs one barrier. Every `lanes` steps, each lane swaps one finished slot for a new
 * column, which it fetched from global memory a round earlier.
 *
 * Scores are looked up cell by cell, so the matrix is repeated for each bank of local memory.
 */
#include "align_trace.clh"

#define BANKS 32
#define WORDS_PER_ROW ((CODES + 3) / 4)
#define TABLE_WORDS ((CODES + 1) * WORDS_PER_ROW * BANKS)

typedef struct __attribute__((aligned(16))) column {
    i32 h;
    i32 f;
    u32 letter; /* as an offset within a row of the table */
} sweep_column;

typedef struct sweep_tile {
    sweep_pair pair;
    u32 kind;
    i32 open;
    i32 extend;
    u32 band;
    u32 first_column;
    u32 width;     /* 0 for a team with nothing to do */
    u32 first_row; /* the lane's, from 0; in the padding it has wrapped round */
    bool is_last_band;
} sweep_tile;

typedef struct sweep_lane {
    sweep_side side;
    u32 letters[SWEEP_ROWS]; /* as offsets of rows of the table */
    sweep_end end;
} sweep_lane;

FUNCTION void fill_table(LOCAL u32 *table, GLOBAL const align_scoring *rules)
{
    for (u32 word = local_id(); word < TABLE_WORDS; word += ALIGN_GROUP) {
        const u32 entry = word / BANKS;
        table[word] =
            ((GLOBAL const u32 *)rules->matrix[entry / WORDS_PER_ROW])[entry % WORDS_PER_ROW];
    }
}

/* The letter is left as it is, so that nothing waits for the load until the next round. */
FUNCTION sweep_column fetch_column(const sweep_tile *at, GLOBAL const u8 *targets,
                                   GLOBAL const sweep_edge *top, u32 place)
{
    sweep_column next = {0, 0, 0};
    if (place >= at->width)
        return next;
    const u32 j = at->first_column + place;
    next.letter = targets[at->pair.target + j];
    next.h = top_border(at->kind, at->open, at->extend, j + 1);
    next.f = next.h - at->open;
    if (at->band) {
        next.h = top[j].h;
        next.f = top[j].f;
    }
    return next;
}

FUNCTION void retire_column(const sweep_tile *at, sweep_column done, u32 place,
                            GLOBAL sweep_edge *bottom, sweep_end *end)
{
    if (place >= at->width)
        return;
    const u32 j = at->first_column + place;
    if (!at->is_last_band) {
        const sweep_edge edge = {done.h, done.f};
        bottom[j] = edge;
    } else if (!IS_LOCAL && ends_in_last_row(at->kind) && done.h > end->score) {
        const sweep_end found = {done.h, at->pair.m, j + 1};
        *end = found;
    }
}

FUNCTION void load_rows(sweep_lane *self, const sweep_tile *at, GLOBAL const u8 *queries,
                        GLOBAL const sweep_side *left)
{
#pragma unroll
    for (u32 r = 0; r < SWEEP_ROWS; r++) {
        const u32 i = at->first_row + r;
        const u32 code =
            at->width && i < at->pair.m ? code_of(queries[at->pair.query + i]) : NO_LETTER;
        self->letters[r] = (code * WORDS_PER_ROW * BANKS + local_id() % BANKS) * 4;
        self->side.h[r] = left_border(at->kind, at->open, at->extend, i + 1, at->pair.m);
        self->side.e[r] = self->side.h[r] - at->open;
    }
    self->side.above = left_border(at->kind, at->open, at->extend, at->first_row, at->pair.m);
    if (at->width && at->first_column)
        self->side = *left;
}

/* Returns the column's trace. */
FUNCTION u64 compute_column(sweep_lane *self, const sweep_tile *at, LOCAL const i8 *table,
                            LOCAL sweep_column *slot, u32 j)
{
    const sweep_column top = *slot;
    i32 diagonal = self->side.above;
    i32 f = top.f;
    i32 best = IS_TRACED ? 0 : self->end.score;
    u32 trace[2] = {0, 0};
    self->side.above = top.h;
#pragma unroll
    for (u32 r = 0; r < SWEEP_ROWS; r++) {
        const i32 matched = diagonal + table[self->letters[r] + top.letter];
        const i32 e = self->side.e[r];
        const i32 any = max(max(matched, e), f);
        const i32 h = IS_LOCAL ? max(any, 0) : any;
        const i32 opened = h - at->open;
        diagonal = self->side.h[r];
        self->side.h[r] = h;
        self->side.e[r] = max(e - at->extend, opened);
        f = max(f - at->extend, opened);
        best = max(best, matched); /* the best H is always a match */

        u32 bits = h == matched ? FROM_DIAGONAL : h == e ? FROM_E : FROM_F;
        bits = IS_LOCAL && h == 0 ? FROM_NOWHERE : bits;
        bits |= (self->side.e[r] > opened ? E_EXTENDS : 0) | (f > opened ? F_EXTENDS : 0);
        trace[r / 8] += bits << r % 8 * 4;
    }
    slot->h = self->side.h[SWEEP_ROWS - 1];
    slot->f = f;

    if (IS_LOCAL && IS_TRACED && best > self->end.score) {
        u32 row = 0;
#pragma unroll
        for (u32 r = SWEEP_ROWS; r > 0; r--)
            row = self->side.h[r - 1] == best ? r : row;
        const sweep_end found = {best, at->first_row + row, j + 1};
        self->end = found;
    }
    if (IS_LOCAL && !IS_TRACED)
        self->end.score = best;
    return (u64)trace[1] << 32 | trace[0];
}

FUNCTION void consider_last_column(sweep_lane *self, const sweep_tile *at)
{
#pragma unroll
    for (u32 r = 0; r < SWEEP_ROWS; r++) {
        const u32 i = at->first_row + r;
        const sweep_end here = {self->side.h[r], i + 1, at->pair.n};
        if (at->kind == KIND_SEMIGLOBAL ? i < at->pair.m : i + 1 == at->pair.m)
            self->end = better_end(self->end, here);
    }
}

FUNCTION sweep_tile find_tile(sweep_plan plan, GLOBAL const align_scoring *rules,
                              GLOBAL const sweep_pair *pairs, GLOBAL const sweep_walker *walkers,
                              u32 member, u32 band, u32 lane)
{
    sweep_tile at = {{0, 0, 0, 0, 0},
                     IS_LOCAL ? KIND_LOCAL : rules->kind,
                     rules->open,
                     rules->extend,
                     band,
                     (plan.wave - band) * SWEEP_COLUMNS,
                     0,
                     0,
                     false};
    if (member >= plan.pair_count)
        return at;
    at.pair = pairs[member];
    const u32 height = plan.lanes * SWEEP_ROWS;
    const u32 padding = padding_of(at.kind, at.pair.m, plan.lanes);
    u32 end = at.pair.n;
    if (IS_TRACED && plan.pass == SWEEP_REPLAY) {
        const sweep_walker walker = walkers[member];
        if (walker.is_done)
            return at;
        at.band = (walker.i - 1 + padding) / height;
        at.first_column = (walker.j - 1) / SWEEP_COLUMNS * SWEEP_COLUMNS;
        end = walker.j;
    }
    at.first_row = at.band * height + lane * SWEEP_ROWS - padding;
    at.is_last_band = (at.band + 1) * height >= at.pair.m;
    if (at.band * height < at.pair.m && at.first_column < end)
        at.width = min(end - at.first_column, (u32)SWEEP_COLUMNS);
    return at;
}

KERNEL(ALIGN_GROUP)
sweep(sweep_plan plan, GLOBAL const align_scoring *rules, SPAN(const u8, queries),
      SPAN(const u8, targets), SPAN(const sweep_pair, pairs), GLOBAL sweep_edge *edges,
      GLOBAL sweep_side *sides, GLOBAL u64 *traces, GLOBAL sweep_end *ends,
      GLOBAL const sweep_walker *walkers, SPAN(i32, scores))
{
    GROUP_SHARED u32 table[TABLE_WORDS];
    GROUP_SHARED sweep_column rings[2 * ALIGN_GROUP];
    GROUP_SHARED u32 widest;
    OPEN_SPAN(queries);
    OPEN_SPAN(targets);
    OPEN_SPAN(pairs);
    OPEN_SPAN(scores);

    const u32 lanes = plan.lanes;
    const u32 teams = ALIGN_GROUP / lanes;
    const u32 team = local_id() / lanes;
    const u32 lane = local_id() % lanes;
    const u32 groups_per_band = (plan.pair_count + teams - 1) / teams;
    const u32 member = team < teams ? group_id() % groups_per_band * teams + team : plan.pair_count;
    const sweep_tile at = find_tile(plan, rules, pairs, walkers, member,
                                    plan.first_band + group_id() / groups_per_band, lane);
    if (local_id() == 0)
        widest = 0;
    group_barrier();
    if (lane == 0)
        atomic_max(&widest, at.width);
    group_barrier();
    const u32 steps = widest ? widest + lanes - 1 : 0;
    if (steps)
        fill_table(table, rules);

    /* Without checkpoints, each tile overwrites the edges that it read. */
    const u32 kept = IS_TRACED && plan.pass != SWEEP_PLAIN;
    const u32 place_in_pair = at.band * lanes + lane;
    const u32 all_lanes = plan.bands * lanes;
    GLOBAL sweep_edge *const bottom =
        edges + (u64)member * plan.edge_stride + kept * at.band * plan.columns;
    GLOBAL const sweep_edge *const top = bottom - kept * plan.columns;
    GLOBAL sweep_side *const right = sides + (u64)member * plan.side_stride + place_in_pair +
                                     kept * (at.first_column / SWEEP_COLUMNS) * all_lanes;
    GLOBAL u64 *const trace = traces + (u64)member * plan.trace_stride +
                              trace_index(plan, at.band, lane, at.first_column);
    LOCAL sweep_column *const ring = rings + 2 * team * lanes;

    sweep_lane self;
    const sweep_end no_end = {IS_LOCAL ? 0 : WORST_SCORE, 0, 0};
    self.end = no_end;
    load_rows(&self, &at, queries, right - kept * all_lanes);
    sweep_column next = fetch_column(&at, targets, top, lane);
    u32 slot = 0;
    for (u32 base = 0, own = lane; base < steps + 2 * lanes; base += lanes) {
        if (at.width) {
            retire_column(&at, ring[own], base + lane - 2 * lanes, bottom, &self.end);
            const u32 code = code_of(next.letter);
            next.letter = code / 4 * BANKS * 4 + code % 4;
            ring[own] = next;
            next = fetch_column(&at, targets, top, base + lanes + lane);
        }
        own = own == lane ? lane + lanes : lane;
        group_barrier();
        for (u32 step = base; step < min(base + lanes, steps); step++) {
            const u32 place = step - lane;
            if (place < at.width) {
                const u64 bits = compute_column(&self, &at, (LOCAL const i8 *)table, ring + slot,
                                                at.first_column + place);
                if (IS_TRACED && plan.pass != SWEEP_CHECKPOINT)
                    trace[place * lanes] = bits;
                slot = slot + 1 == 2 * lanes ? 0 : slot + 1;
            }
            group_barrier();
        }
    }

    if (!at.width || (IS_TRACED && plan.pass == SWEEP_REPLAY))
        return;
    if (at.first_column + at.width < at.pair.n)
        *right = self.side;
    else if (!IS_LOCAL)
        consider_last_column(&self, &at);
    if (IS_TRACED) {
        GLOBAL sweep_end *const end = ends + (u64)member * all_lanes + place_in_pair;
        *end = at.first_column ? better_end(*end, self.end) : self.end;
    } else if (self.end.score > no_end.score) {
        atomic_max(&scores[at.pair.index], self.end.score);
    }
}

/* Sets each score to what the sweep can only raise. */
KERNEL(ALIGN_GROUP)
clear_scores(GLOBAL const align_scoring *rules, GLOBAL const sweep_pair *pairs, u32 count,
             SPAN(i32, scores))
{
    OPEN_SPAN(scores);
    const u32 member = group_id() * ALIGN_GROUP + local_id();
    if (member >= count)
        return;
    const sweep_pair pair = pairs[member];
    scores[pair.index] =
        IS_LOCAL || !pair.m || !pair.n ? end_of_nothing(rules, pair).score : WORST_SCORE;
}

/* Lists a job's pairs as they stand, from `first`. */
KERNEL(ALIGN_GROUP)
list_pairs(GLOBAL const u64 *starts, u64 origin, u32 first, u32 count, GLOBAL sweep_pair *pairs)
{
    const u32 member = group_id() * ALIGN_GROUP + local_id();
    if (member >= count)
        return;
    starts += 2 * (u64)(first + member);
    const sweep_pair pair = {(u32)(starts[0] - origin), (u32)(starts[1] - origin),
                             (u32)(starts[1] - starts[0]), (u32)(starts[2] - starts[1]),
                             first + member};
    pairs[member] = pair;
}
