/*
 * Computes Viterbi scores, with a group for each target. Build with LANES, and with NODES for each
 * lane. A lane keeps its nodes in registers, so a row reads only the match scores of one letter.
 *
 * A row needs the best match of the whole row before, so there is no wavefront: the lanes share out
 * the nodes and compute each row together. Only the deletions chain along a row. Each lane first
 * follows its own, and then they hand their last one on for as long as that improves anything.
 * Rounding is monotonic, so this gives the very bits of a pass from left to right.
 */
#include "align_abi.clh"

#define IMPOSSIBLE (-1.0f / 0.0f)
#define LOG_HALF (-0.693147182f)

#define ENTRY(row, k) table[((row)*NODES + (k)) * LANES]

/* Few enough nodes are unrolled, and keep their transitions in registers. */
#if NODES <= 16
#define EACH_NODE _Pragma("unroll") for (int k = 0; k < NODES; k++)
#define MOVE(row, k) moves[VITERBI_##row][k]
#else
#define EACH_NODE _Pragma("unroll 1") for (int k = 0; k < NODES; k++)
#define MOVE(row, k) ENTRY(VITERBI_##row, k)
#endif

typedef struct viterbi_flanks {
    float move;
    float loop;
    float null;
} viterbi_flanks;

typedef struct lane_exchange {
    float values[LANES];
    u32 flag;
} lane_exchange;

#if defined(FWY_CUDA) && LANES == 32

#define ALL_LANES 0xffffffffu

FUNCTION float from_lane_before(lane_exchange *shared, float value)
{
    value = __shfl_up_sync(ALL_LANES, value, 1);
    return local_id() ? value : IMPOSSIBLE;
}

FUNCTION bool any_lane(lane_exchange *shared, u32 *round, bool holds)
{
    return __any_sync(ALL_LANES, holds);
}

FUNCTION float largest(lane_exchange *shared, float value)
{
    for (u32 distance = 1; distance < LANES; distance *= 2)
        value = fmax(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

#else

FUNCTION float from_lane_before(LOCAL lane_exchange *shared, float value)
{
    shared->values[local_id()] = value;
    group_barrier();
    value = local_id() ? shared->values[local_id() - 1] : IMPOSSIBLE;
    group_barrier();
    return value;
}

/* Each question has a number of its own, so the flag is never cleared. */
FUNCTION bool any_lane(LOCAL lane_exchange *shared, u32 *round, bool holds)
{
    ++*round;
    if (holds)
        atomic_max(&shared->flag, *round);
    group_barrier();
    holds = shared->flag == *round;
    group_barrier();
    return holds;
}

FUNCTION float largest(LOCAL lane_exchange *shared, float value)
{
    shared->values[local_id()] = value;
    group_barrier();
    for (u32 lane = 0; lane < LANES; lane++)
        value = fmax(value, shared->values[lane]);
    group_barrier();
    return value;
}

#endif

KERNEL(LANES)
viterbi(GLOBAL const float *RESTRICT table, GLOBAL const u8 *RESTRICT letters,
        GLOBAL const u64 *starts, u64 origin, GLOBAL const viterbi_flanks *all_flanks,
        u32 first_target, SPAN(float, scores))
{
    GROUP_SHARED lane_exchange shared;
    OPEN_SPAN(scores);
    const u32 target = first_target + group_id();
    const u32 length = (u32)(starts[target + 1] - starts[target]);
    const viterbi_flanks around = all_flanks[target];
    letters += starts[target] - origin;
    table += local_id();
    if (local_id() == 0)
        shared.flag = 0;
    group_barrier();

#if NODES <= 16
    float moves[VITERBI_MATCH][NODES];
#pragma unroll
    for (int row = 0; row < VITERBI_MATCH; row++)
        EACH_NODE moves[row][k] = ENTRY(row, k);
#endif
    float m[NODES];
    float i[NODES];
    float d[NODES];
    EACH_NODE m[k] = i[k] = d[k] = IMPOSSIBLE;
#define ONWARD(k) fmax(fmax(m[k] + MOVE(MM, k), i[k] + MOVE(IM, k)), d[k] + MOVE(DM, k))

    float n = 0;
    float j = IMPOSSIBLE;
    u32 round = 0;
    u32 next_letter = letters[0];
    for (u32 place = 0; place < length; place++) {
        const u32 code = code_of(next_letter);
        next_letter = letters[place + 1]; /* after the last target, the allocation's slack */
        const float begin = fmax(n, j) + around.move;
        float arriving = from_lane_before(&shared, ONWARD(NODES - 1));
        float deleted = IMPOSSIBLE;
        float end = IMPOSSIBLE;
        EACH_NODE
        {
            const float onward = ONWARD(k);
            i[k] = fmax(m[k] + MOVE(MI, k), i[k] + MOVE(II, k));
            m[k] = fmax(arriving, begin + MOVE(ENTRY, k)) + ENTRY(VITERBI_MATCH + code, k);
            d[k] = deleted;
            deleted = fmax(m[k] + MOVE(MD, k), deleted + MOVE(DD, k));
            end = fmax(end, m[k]);
            arriving = onward;
        }
        if (code == 0)
            EACH_NODE i[k] = IMPOSSIBLE;

        for (u32 pass = 1; pass < LANES; pass++) {
            float handed = from_lane_before(&shared, deleted);
            if (!any_lane(&shared, &round, handed > d[0]))
                break;
            EACH_NODE
            {
                d[k] = fmax(d[k], handed);
                handed += MOVE(DD, k);
            }
            deleted = fmax(deleted, handed);
        }

        n += around.loop;
        j += around.loop;
        if (any_lane(&shared, &round, end + LOG_HALF > j))
            j = largest(&shared, end) + LOG_HALF;
    }
    if (local_id() == 0)
        scores[target] = (j + around.move) - around.null;
}
