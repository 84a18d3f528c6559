/* Viterbi with a target in each of eight lanes, so that every sum is the reference's own. A node
 * keeps only the best way into its next match and its next insert. Emissions are transposed out of
 * a table with a row for each letter, four nodes at a time, which is faster than gathering them. */
#include "cpu/align/viterbi.h"

#include <immintrin.h>
#include <math.h>

#define LANES 8
#define QUAD 4

typedef struct viterbi_transitions {
    float entry, mm, im, dm, md, dd, mi, ii;
} viterbi_transitions;

typedef struct viterbi_inputs {
    __m256 match;
    __m256 insert;
} viterbi_inputs;

/* Padded to whole quads with nodes that nothing reaches. */
typedef struct viterbi_model {
    size_t length;
    const viterbi_transitions *transitions;
    const float *emissions;
} viterbi_model;

typedef struct viterbi_job {
    align_context *context;
    item_list profiles;
    item_list targets;
    uint64_t bundle_count;
} viterbi_job;

static viterbi_model lay_out(align_thread *self, profile source)
{
    const size_t length = round_up(source.length, QUAD);
    viterbi_transitions *const transitions = align_thread_scratch(
        self, SCRATCH_LETTERS, length * (sizeof *transitions + FWY_ALIGN_CODES * sizeof(float)));
    if (!transitions)
        return (viterbi_model){0};
    float *const emissions = (float *)(transitions + length);
    for (size_t k = 0; self->letters_source != source.nodes && k < length; k++) {
        const fwy_align_node *const node = &source.nodes[min_u64(k, source.length - 1)];
        transitions[k] = (viterbi_transitions){node->entry, node->mm, node->im, node->dm,
                                               node->md,    node->dd, node->mi, node->ii};
        for (size_t code = 0; code < FWY_ALIGN_CODES; code++)
            emissions[code * length + k] = k < source.length ? node->match[code] : -INFINITY;
    }
    self->letters_source = source.nodes;
    return (viterbi_model){length, transitions, emissions};
}

static inline void load_emissions(const float *const rows[LANES], size_t k, __m256 emitted[QUAD])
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
static __m256 compute_row(viterbi_model nodes, const float *const rows[LANES], __m256 begin,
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

/* Finds each lane's emissions. A stop cannot be inserted, so it closes the lane's inserts. */
static void read_letters(viterbi_model nodes, const sequence *targets, uint32_t place,
                         const float **rows, viterbi_inputs *inputs)
{
    for (size_t lane = 0; lane < LANES; lane++) {
        const uint8_t code =
            fwy_align_code(place < targets[lane].length ? targets[lane].letters[place] : 'A');
        rows[lane] = nodes.emissions + code * nodes.length;
        for (size_t k = 0; code == 0 && k < nodes.length; k++)
            inputs[k].insert[lane] = -INFINITY;
    }
}

static void scan_bundle(void *argument, uint64_t index, uint32_t thread_index)
{
    const viterbi_job *const self = argument;
    align_thread *const thread = &self->context->threads[thread_index];
    const uint64_t row = index / self->bundle_count;
    const uint64_t first = index % self->bundle_count * LANES;
    const size_t count = min_u64(self->targets.count - first, LANES);
    const viterbi_model nodes = lay_out(thread, profile_at(&self->profiles, row));
    viterbi_inputs *const inputs =
        align_thread_scratch(thread, SCRATCH_ROWS, nodes.length * sizeof *inputs);
    if (!nodes.transitions || !inputs || !align_continues(self->context))
        return;
    const __m256 impossible = _mm256_set1_ps(-INFINITY);
    for (size_t k = 0; k < nodes.length; k++)
        inputs[k] = (viterbi_inputs){impossible, impossible};

    const fwy_align_flanks *const flanks =
        fwy_span_data(&self->context->job->inputs[FWY_ALIGN_IN_FLANKS]);
    sequence targets[LANES] = {0};
    __m256 move = _mm256_setzero_ps();
    __m256 loop = move;
    __m256 lengths = move;
    for (size_t lane = 0; lane < count; lane++) {
        targets[lane] = sequence_at(&self->targets, first + lane);
        move[lane] = flanks[first + lane].move;
        loop[lane] = flanks[first + lane].loop;
        lengths[lane] = (float)targets[lane].length;
    }

    __m256 n = _mm256_setzero_ps();
    __m256 j = impossible;
    for (uint32_t place = 0;
         place < targets[0].length && align_thread_advance(thread, nodes.length * LANES); place++) {
        const float *rows[LANES];
        read_letters(nodes, targets, place, rows, inputs);
        const __m256 end =
            compute_row(nodes, rows, _mm256_add_ps(_mm256_max_ps(n, j), move), inputs);
        const __m256 next = _mm256_max_ps(_mm256_add_ps(j, loop), plus(end, FWY_ALIGN_LOG_HALF));
        j = _mm256_blendv_ps(j, next,
                             _mm256_cmp_ps(_mm256_set1_ps((float)place), lengths, _CMP_LT_OQ));
        n = _mm256_add_ps(n, loop);
    }
    float *const scores =
        (float *)job_results(self->context->job) + row * self->targets.count + first;
    for (size_t lane = 0; lane < count; lane++)
        scores[lane] = (j[lane] + move[lane]) - flanks[first + lane].null;
}

void viterbi_search(align_context *context)
{
    viterbi_job self = {context, job_profiles(context->job), job_targets(context->job)};
    self.bundle_count = divide_up(self.targets.count, LANES);
    context->host->parallel_for(context->host, self.profiles.count * self.bundle_count, scan_bundle,
                                &self);
}
