/*
 * Computes local scores against a database with the DPX instructions of sm_90 and later. Each of
 * them adds and takes a maximum in both 16-bit halves of a word, so a lane works on two targets at
 * once, and spends 4.5 integer instructions on the two cells.
 *
 * Teams and rings are those of align_sweep.cl, cut down to the least integer work for each cell. A
 * team is a quarter of a warp, so it needs no barrier. A whole group works on one band of one
 * query, whose scores for each letter it lays out in shared memory: one load then serves 16 rows,
 * and each lane of a team has its own banks. Padding, before and after a target and below a query,
 * can raise no local score, so the inner loop tests nothing.
 */
#include "align_abi.clh"

#define RING (2 * DPX_LANES)
#define LOAD_ROWS 16
#define ALL_LANES 0xffffffffu

struct dpx_target_pair {
    const u8 *letters[2];
    u32 lengths[2]; /* the first is the longer */
    uint2 *edges;
};

struct dpx_gap_costs {
    u32 open; /* negated, in both halves */
    u32 extend;
};

/* A column in its slot is H and F, and each target's letter as an offset within the profile. */
FUNCTION uint4 fetch_column(const dpx_target_pair &targets, bool has_top, u32 j)
{
    const uint2 edge = has_top && j < targets.lengths[0] ? targets.edges[j] : make_uint2(0, 0);
    const u32 a = j < targets.lengths[0] ? code_of(targets.letters[0][j]) : NO_LETTER;
    const u32 b = j < targets.lengths[1] ? code_of(targets.letters[1][j]) : NO_LETTER;
    return make_uint4(edge.x, edge.y, a * DPX_BAND, b * DPX_BAND);
}

/* Byte k of `a` and of `b`, each widened with its sign. */
FUNCTION u32 pair_of_bytes(u32 a, u32 b, u32 k)
{
    u32 pair;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"(0xc480 + 0x1111 * k));
    return pair;
}

template <int rows> struct dpx_lane {
    u32 h[rows];
    u32 e[rows];
    u32 above;
    u32 best;

    __device__ __forceinline__ void compute_column(uint4 *slot, const i8 *profile,
                                                   dpx_gap_costs gap)
    {
        const uint4 top = *slot;
        u32 words[2][DPX_ROWS / 4];
#pragma unroll
        for (int r = 0; r < rows; r += LOAD_ROWS) {
            *(uint4 *)&words[0][r / 4] = *(const uint4 *)(profile + top.z + r * DPX_LANES);
            *(uint4 *)&words[1][r / 4] = *(const uint4 *)(profile + top.w + r * DPX_LANES);
        }
        u32 matched[rows];
#pragma unroll
        for (int r = 0; r < rows; r++)
            matched[r] = __vadd2(r ? h[r - 1] : above,
                                 pair_of_bytes(words[0][r / 4], words[1][r / 4], r % 4));
        u32 f = top.y;
        above = top.x;
#pragma unroll
        for (int r = 0; r < rows; r++) {
            h[r] = __vimax3_s16x2_relu(matched[r], e[r], f);
            const u32 opened = __vadd2(h[r], gap.open);
            e[r] = __viaddmax_s16x2(e[r], gap.extend, opened);
            f = __viaddmax_s16x2(f, gap.extend, opened);
            /* The best H is always a match. Using the sum twice also keeps the compiler from fusing
             * it with a maximum, which would move it to the one pipe that is full. */
            if (r % 2)
                best = __vimax3_s16x2(best, matched[r - 1], matched[r]);
        }
        *(uint2 *)slot = make_uint2(h[rows - 1], f);
    }
};

/* Returns the lane's best scores. */
template <int rows>
FUNCTION u32 compute_band(const dpx_target_pair &targets, dpx_band band, uint4 *ring,
                          const i8 *profile, dpx_gap_costs gap)
{
    const u32 lane = local_id() % DPX_LANES;
    const u32 steps = __shfl_sync(ALL_LANES, targets.lengths[0], 0) + DPX_LANES - 1;
    const u32 kept = band.rows > DPX_BAND ? targets.lengths[0] : 0;
    dpx_lane<rows> self = {};
    ring[DPX_LANES + lane] = make_uint4(0, 0, NO_LETTER * DPX_BAND, NO_LETTER * DPX_BAND);
    uint4 next = fetch_column(targets, !band.is_first, lane);
    __syncwarp();
    for (u32 base = 0; base < steps + RING; base += DPX_LANES) {
        uint4 *const own = ring + (base + lane) % RING;
        if (base + lane - RING < kept)
            targets.edges[base + lane - RING] = *(const uint2 *)own;
        *own = next;
        next = fetch_column(targets, !band.is_first, base + DPX_LANES + lane);
#pragma unroll 1
        for (u32 step = base; step < min(base + DPX_LANES, steps); step++) {
            self.compute_column(ring + (step - lane) % RING, profile + lane * LOAD_ROWS, gap);
            __syncwarp();
        }
    }
    return self.best;
}

/* For each letter: the first LOAD_ROWS rows of each lane in turn, then the rest. */
FUNCTION void fill_profile(i8 *profile, const align_scoring *rules, const u8 *letters,
                           u32 row_count, u32 rows_per_lane)
{
    for (u32 place = local_id(); place < DPX_BAND; place += ALIGN_GROUP) {
        const u32 r = place / (DPX_LANES * LOAD_ROWS) * LOAD_ROWS + place % LOAD_ROWS;
        const u32 row = place / LOAD_ROWS % DPX_LANES * rows_per_lane + r;
        const i8 *const scores = rules->matrix[row < row_count ? code_of(letters[row]) : NO_LETTER];
        for (u32 code = 0; code <= NO_LETTER; code++)
            profile[code * DPX_BAND + place] = scores[code];
    }
}

/* `starts` and `scores` begin at the first target to be done. */
extern "C" __global__ void __launch_bounds__(ALIGN_GROUP, 4)
    search(const align_scoring *rules, const u8 *queries, const dpx_band *bands, u32 band_count,
           const u8 *letters, const u64 *starts, u64 origin, u32 target_count, uint2 *edges,
           u64 track_size, i32 *scores, u32 row_size, u32 *has_overflowed)
{
    __shared__ __align__(16) i8 profile[(CODES + 1) * DPX_BAND];
    __shared__ uint4 rings[ALIGN_GROUP / DPX_LANES][RING];

    const dpx_band band = bands[group_id() % band_count];
    const u32 quarters = min((band.rows - 1) / (DPX_BAND / 4) + 1, 4);
    fill_profile(profile, rules, queries + band.letters, band.rows, quarters * DPX_ROWS / 4);
    __syncthreads();

    const u32 team = local_id() / DPX_LANES;
    const u32 first = group_id() / band_count * DPX_BUNDLE + 2 * team;
    dpx_target_pair targets;
    for (u32 half = 0; half < 2; half++) {
        const u64 start = starts[min(first + half, target_count)];
        targets.letters[half] = letters + (start - origin);
        targets.lengths[half] = (u32)(starts[min(first + half + 1, target_count)] - start);
    }
    /* Lengths fall, so this leaves each team a column for each letter of its longer target. */
    const u64 letters_before = starts[min(first, target_count)] - starts[0];
    const u64 longest = starts[1] - starts[0];
    targets.edges =
        edges + band.track * track_size + (letters_before + longest - targets.lengths[0]) / 2;

    const dpx_gap_costs gap = {(u16)-rules->open * 0x10001u, (u16)-rules->extend * 0x10001u};
    u32 best =
        quarters == 4   ? compute_band<DPX_ROWS>(targets, band, rings[team], profile, gap)
        : quarters == 3 ? compute_band<DPX_ROWS * 3 / 4>(targets, band, rings[team], profile, gap)
        : quarters == 2 ? compute_band<DPX_ROWS / 2>(targets, band, rings[team], profile, gap)
                        : compute_band<DPX_ROWS / 4>(targets, band, rings[team], profile, gap);
    for (u32 distance = 1; distance < DPX_LANES; distance *= 2)
        best = __vmaxs2(best, __shfl_xor_sync(ALL_LANES, best, distance));

    const u32 half = local_id() % DPX_LANES;
    if (half < 2 && first + half < target_count) {
        const i32 found = (i16)(best >> 16 * half);
        i32 *const score = scores + (u64)band.query * row_size + first + half;
        *score = band.is_first ? found : max(*score, found);
        if (found >= DPX_OVERFLOW)
            *has_overflowed = true;
    }
}
