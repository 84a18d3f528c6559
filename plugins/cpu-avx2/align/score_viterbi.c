/*
 * Viterbi for a profile HMM, with one target in each of eight lanes.
 *
 * No lane depends on another, so each makes the same floating-point sums as the reference, and
 * gets the same bits. Between rows, a node keeps only the best way into its next match state and
 * into its next insert state, which is two vectors in place of three. The emissions of four
 * nodes are loaded from each lane's row of the table and transposed, which is faster than
 * gathering them.
 */
#include <math.h>

#include "cpu-avx2/vector.h"

#define QUAD VITERBI_NODE_STEP

typedef struct viterbi_inputs {
    __m256 match;
    __m256 insert;
} viterbi_inputs;

static inline void load_emissions(const float *const rows[LANES_32], size_t k, __m256 emitted[QUAD])
{
    __m256 lanes[QUAD];
    for (size_t lane = 0; lane < QUAD; lane++)
        lanes[lane] = _mm256_loadu2_m128(rows[lane + QUAD] + k, rows[lane] + k);
    const __m256 low_01 = _mm256_unpacklo_ps(lanes[0], lanes[1]);
    const __m256 low_23 = _mm256_unpacklo_ps(lanes[2], lanes[3]);
    const __m256 high_01 = _mm256_unpackhi_ps(lanes[0], lanes[1]);
    const __m256 high_23 = _mm256_unpackhi_ps(lanes[2], lanes[3]);
    emitted[0] = _mm256_shuffle_ps(low_01, low_23, _MM_SHUFFLE(1, 0, 1, 0));
    emitted[1] = _mm256_shuffle_ps(low_01, low_23, _MM_SHUFFLE(3, 2, 3, 2));
    emitted[2] = _mm256_shuffle_ps(high_01, high_23, _MM_SHUFFLE(1, 0, 1, 0));
    emitted[3] = _mm256_shuffle_ps(high_01, high_23, _MM_SHUFFLE(3, 2, 3, 2));
}

static inline __m256 plus(__m256 scores, float move)
{
    return _mm256_add_ps(scores, _mm256_set1_ps(move));
}

/* Returns the row's largest M. */
static __m256 compute_row(viterbi_model nodes, const float *const rows[LANES_32], __m256 begin,
                          viterbi_inputs *inputs)
{
    __m256 m = _mm256_set1_ps(-INFINITY);
    __m256 i = m;
    __m256 d = m;
    __m256 end = m;
    for (size_t quad = 0; quad < nodes.length; quad += QUAD) {
        __m256 emitted[QUAD];
        load_emissions(rows, quad, emitted);
        for (size_t k = 0; k < QUAD; k++) {
            const viterbi_transitions *const move = &nodes.transitions[quad + k];
            viterbi_inputs *const input = &inputs[quad + k];
            const __m256 arriving = input->match;
            input->match = _mm256_max_ps(_mm256_max_ps(plus(m, move->mm), plus(i, move->im)),
                                         plus(d, move->dm));
            d = _mm256_max_ps(plus(m, move->md), plus(d, move->dd));
            m = _mm256_add_ps(_mm256_max_ps(arriving, plus(begin, move->entry)), emitted[k]);
            i = input->insert;
            input->insert = _mm256_max_ps(plus(m, move->mi), plus(i, move->ii));
            end = _mm256_max_ps(end, m);
        }
    }
    return end;
}

/* Points each lane at the emissions of its next letter. A stop codon cannot be inserted, so it
 * makes the lane's insert states impossible. */
static void read_letters(viterbi_model nodes, const sequence *targets, uint32_t place,
                         const float **rows, viterbi_inputs *inputs)
{
    for (size_t lane = 0; lane < LANES_32; lane++) {
        const uint8_t code =
            fwy_align_code(place < targets[lane].length ? targets[lane].letters[place] : 'A');
        rows[lane] = nodes.emissions + code * nodes.length;
        for (size_t k = 0; code == 0 && k < nodes.length; k++)
            inputs[k].insert[lane] = -INFINITY;
    }
}

void avx2_score_viterbi(align_thread *thread, viterbi_model nodes, const sequence *targets,
                        const fwy_align_flanks *flanks, size_t count, float *scores)
{
    viterbi_inputs *const inputs =
        align_thread_scratch(thread, SCRATCH_ROWS, nodes.length * sizeof *inputs);
    if (!inputs)
        return;
    const __m256 impossible = _mm256_set1_ps(-INFINITY);
    for (size_t k = 0; k < nodes.length; k++)
        inputs[k] = (viterbi_inputs){impossible, impossible};

    __m256 move = _mm256_setzero_ps();
    __m256 loop = move;
    __m256 lengths = move;
    for (size_t lane = 0; lane < count; lane++) {
        move[lane] = flanks[lane].move;
        loop[lane] = flanks[lane].loop;
        lengths[lane] = (float)targets[lane].length;
    }

    __m256 n = _mm256_setzero_ps();
    __m256 j = impossible;
    for (uint32_t place = 0;
         place < targets[0].length && align_thread_advance(thread, nodes.length * LANES_32);
         place++) {
        const float *rows[LANES_32];
        read_letters(nodes, targets, place, rows, inputs);
        const __m256 end =
            compute_row(nodes, rows, _mm256_add_ps(_mm256_max_ps(n, j), move), inputs);
        const __m256 next = _mm256_max_ps(_mm256_add_ps(j, loop), plus(end, FWY_ALIGN_LOG_HALF));
        j = _mm256_blendv_ps(j, next,
                             _mm256_cmp_ps(_mm256_set1_ps((float)place), lengths, _CMP_LT_OQ));
        n = _mm256_add_ps(n, loop);
    }
    for (size_t lane = 0; lane < count; lane++)
        scores[lane] = (j[lane] + move[lane]) - flanks[lane].null;
}
