/*
 * Computes local scores against a database with the DPX instructions of sm_90 and later. Each of
 * them adds and takes a maximum in both 16-bit halves of a word, so a lane works on two targets at
 * once, and spends 4.5 integer instructions on the two cells.
 *
 * Teams and rings are those of align_sweep.cl, cut down to the least integer work for each cell. A
 * team is a quarter of a warp, so it waits for no other warp. A whole group works on one band of
 * one query, whose scores for each letter it lays out in local memory: one load then serves 16
 * rows, and each lane of a team has its own banks. Padding, before and after a target and below a
 * query, can raise no local score, so the inner loop tests nothing.
 */
#include "align_abi.clh"
#include "align_halves.clh"

#define RING (2 * DPX_LANES)
#define LOAD_ROWS 16
#define SYNCED_TARGETS (SYNCED_THREADS / DPX_LANES * 2)

/* H and F of a band's last row, for two targets. */
typedef struct __attribute__((aligned(8))) dpx_edge {
    u32 h;
    u32 f;
} dpx_edge;

typedef struct dpx_team {
    GLOBAL const u8 *letters[2];
    u32 lengths[2]; /* the first is the longer */
    u32 longest;    /* among the threads that wait for each other */
    GLOBAL dpx_edge *edges;
    LOCAL u32x4 *ring;
    u32 open; /* negated, in both halves */
    u32 extend;
} dpx_team;

typedef struct dpx_lane {
    u32 h[DPX_ROWS];
    u32 e[DPX_ROWS];
    u32 above;
    u32 best;
} dpx_lane;

/* A column in its slot is H and F, and each target's letter as an offset within the profile. */
FUNCTION u32x4 fetch_column(const dpx_team *team, bool has_top, u32 j)
{
    dpx_edge edge = {0, 0};
    if (has_top && j < team->lengths[0])
        edge = team->edges[j];
    const u32 a = j < team->lengths[0] ? code_of(team->letters[0][j]) : NO_LETTER;
    const u32 b = j < team->lengths[1] ? code_of(team->letters[1][j]) : NO_LETTER;
    return make_u32x4(edge.h, edge.f, a * DPX_BAND, b * DPX_BAND);
}

/* The word that holds row r of a load. */
FUNCTION u32 word_of(u32x4 loaded, u32 r)
{
    return r < 4 ? loaded.x : r < 8 ? loaded.y : r < 12 ? loaded.z : loaded.w;
}

FUNCTION void compute_column(dpx_lane *self, const dpx_team *team, u32 rows, LOCAL u32x4 *slot,
                             LOCAL const i8 *profile)
{
    const u32x4 top = *slot;
    u32 matched[DPX_ROWS];
#pragma unroll
    for (u32 first = 0; first < DPX_ROWS; first += LOAD_ROWS) {
        const u32x4 a = *(LOCAL const u32x4 *)(profile + top.z + first * DPX_LANES);
        const u32x4 b = *(LOCAL const u32x4 *)(profile + top.w + first * DPX_LANES);
#pragma unroll
        for (u32 r = 0; r < LOAD_ROWS; r++)
            matched[first + r] = halves_add(first + r ? self->h[first + r - 1] : self->above,
                                            halves_of_bytes(word_of(a, r), word_of(b, r), r % 4));
    }
    dpx_edge bottom = {0, top.y};
    self->above = top.x;
#pragma unroll
    for (u32 r = 0; r < DPX_ROWS; r++) {
        if (r >= rows)
            continue;
        self->h[r] = bottom.h = halves_max3_or_zero(matched[r], self->e[r], bottom.f);
        const u32 opened = halves_add(bottom.h, team->open);
        self->e[r] = halves_add_max(self->e[r], team->extend, opened);
        bottom.f = halves_add_max(bottom.f, team->extend, opened);
        /* The best H is always a match. Using the sum twice also keeps the compiler from fusing it
         * with a maximum, which would move it to the one pipe that is full. */
        if (r % 2)
            self->best = halves_max3(self->best, matched[r - 1], matched[r]);
    }
    *(LOCAL dpx_edge *)slot = bottom;
}

/* Returns the best scores in the lane's `rows`. */
FUNCTION u32 compute_band(const dpx_team *team, dpx_band band, u32 rows, LOCAL const i8 *profile)
{
    const u32 lane = local_id() % DPX_LANES;
    const u32 steps = as_uniform(team->longest) + DPX_LANES - 1;
    const u32 kept = band.rows > DPX_BAND ? team->lengths[0] : 0;
    dpx_lane self;
#pragma unroll
    for (u32 r = 0; r < DPX_ROWS; r++)
        self.h[r] = self.e[r] = 0;
    self.above = self.best = 0;
    team->ring[DPX_LANES + lane] = make_u32x4(0, 0, NO_LETTER * DPX_BAND, NO_LETTER * DPX_BAND);
    u32x4 next = fetch_column(team, !band.is_first, lane);
    sync_threads();
    for (u32 base = 0; base < steps + RING; base += DPX_LANES) {
        LOCAL u32x4 *const own = team->ring + (base + lane) % RING;
        if (base + lane - RING < kept)
            team->edges[base + lane - RING] = *(LOCAL const dpx_edge *)own;
        *own = next;
        next = fetch_column(team, !band.is_first, base + DPX_LANES + lane);
#pragma unroll 1
        for (u32 step = base; step < min(base + DPX_LANES, steps); step++) {
            compute_column(&self, team, rows, team->ring + (step - lane) % RING,
                           profile + lane * LOAD_ROWS);
            sync_threads();
        }
    }
    return self.best;
}

/* On a GPU each height has a loop of its own, so that its rows stay in registers. */
FUNCTION u32 compute_any_band(const dpx_team *team, dpx_band band, u32 rows,
                              LOCAL const i8 *profile)
{
    if (SYNCED_THREADS == ALIGN_GROUP)
        return compute_band(team, band, rows, profile);
    return rows == DPX_ROWS           ? compute_band(team, band, DPX_ROWS, profile)
           : rows == DPX_ROWS * 3 / 4 ? compute_band(team, band, DPX_ROWS * 3 / 4, profile)
           : rows == DPX_ROWS / 2     ? compute_band(team, band, DPX_ROWS / 2, profile)
                                      : compute_band(team, band, DPX_ROWS / 4, profile);
}

/* For each letter: the first LOAD_ROWS rows of each lane in turn, then the rest. */
FUNCTION void fill_profile(LOCAL i8 *profile, GLOBAL const align_scoring *rules,
                           GLOBAL const u8 *letters, u32 row_count, u32 rows_per_lane)
{
    for (u32 place = local_id(); place < DPX_BAND; place += ALIGN_GROUP) {
        const u32 r = place / (DPX_LANES * LOAD_ROWS) * LOAD_ROWS + place % LOAD_ROWS;
        const u32 row = place / LOAD_ROWS % DPX_LANES * rows_per_lane + r;
        GLOBAL const i8 *const scores =
            rules->matrix[row < row_count ? code_of(letters[row]) : NO_LETTER];
        for (u32 code = 0; code <= NO_LETTER; code++)
            profile[code * DPX_BAND + place] = scores[code];
    }
}

FUNCTION u32 length_at(GLOBAL const u64 *starts, u32 count, u32 target)
{
    return (u32)(starts[min(target + 1, count)] - starts[min(target, count)]);
}

#ifdef FWY_CUDA
extern "C" __global__ void __launch_bounds__(ALIGN_GROUP, DPX_GROUPS_PER_UNIT)
#else
KERNEL(ALIGN_GROUP)
#endif
    /* `starts` and `scores` begin at the first target to be done. */
    search(GLOBAL const align_scoring *rules, SPAN(const u8, queries), GLOBAL const dpx_band *bands,
           u32 band_count, SPAN(const u8, letters), SPAN(const u64, starts), u64 origin,
           u32 target_count, GLOBAL dpx_edge *edges, u64 track_size, SPAN(i32, scores),
           u32 row_size, GLOBAL u32 *has_overflowed)
{
    GROUP_SHARED u32x4 profile[(CODES + 1) * DPX_BAND / sizeof(u32x4)];
    GROUP_SHARED u32x4 rings[ALIGN_GROUP / DPX_LANES][RING];
    OPEN_SPAN(queries);
    OPEN_SPAN(letters);
    OPEN_SPAN(starts);
    OPEN_SPAN(scores);

    const dpx_band band = bands[group_id() % band_count];
    const u32 rows = min((band.rows - 1) / (DPX_BAND / 4) + 1, 4u) * (DPX_ROWS / 4);
    fill_profile((LOCAL i8 *)profile, rules, queries + band.letters, band.rows, rows);
    group_barrier();

    const u32 first = group_id() / band_count * DPX_BUNDLE + local_id() / DPX_LANES * 2;
    dpx_team team;
#pragma unroll
    for (u32 k = 0; k < 2; k++) {
        team.letters[k] = letters + (starts[min(first + k, target_count)] - origin);
        team.lengths[k] = length_at(starts, target_count, first + k);
    }
    team.longest = length_at(starts, target_count, first - first % SYNCED_TARGETS);
    /* Lengths fall, so this leaves each team a column for each letter of its longer target. */
    const u64 letters_before = starts[min(first, target_count)] - starts[0];
    const u64 longest = starts[1] - starts[0];
    team.edges = edges + band.track * track_size + (letters_before + longest - team.lengths[0]) / 2;
    team.ring = rings[local_id() / DPX_LANES];
    team.open = (u16)-rules->open * 0x10001u;
    team.extend = (u16)-rules->extend * 0x10001u;

    const u32 lane = local_id() % DPX_LANES;
    const u32 best = compute_any_band(&team, band, rows, (LOCAL const i8 *)profile);
    team.ring[lane].x = best;
    sync_threads();

    /* The first two lanes each report one target. */
    if (lane < 2 && first + lane < target_count) {
        GLOBAL i32 *const score = scores + (u64)band.query * row_size + first + lane;
        i32 found = band.is_first ? 0 : *score;
        for (u32 other = 0; other < DPX_LANES; other++)
            found = max(found, (i32)(i16)(team.ring[other].x >> 16 * lane));
        *score = found;
        if (found >= DPX_OVERFLOW)
            *has_overflowed = true;
    }
}
