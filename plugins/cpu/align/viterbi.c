/* Shares a Viterbi search among threads. A step scores one profile against as many targets as a
 * vector has floats. */
#include "cpu/align/viterbi.h"

#include <math.h>

#include "cpu/align/driver.h"

typedef struct viterbi_job {
    align_context *context;
    item_list profiles;
    item_list targets;
    size_t lane_count;
    uint64_t bundle_count;
} viterbi_job;

static viterbi_model lay_out(align_thread *self, profile source)
{
    const size_t length = round_up(source.length, self->context->kernels->viterbi_node_step);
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

static void score_bundle(void *argument, uint64_t index, uint32_t thread_index)
{
    const viterbi_job *const self = argument;
    const fwy_job *const job = self->context->job;
    align_thread *const thread = &self->context->threads[thread_index];
    const uint64_t row = index / self->bundle_count;
    const uint64_t first = index % self->bundle_count * self->lane_count;
    const size_t count = min_u64(self->targets.count - first, self->lane_count);
    const viterbi_model nodes = lay_out(thread, profile_at(&self->profiles, row));
    if (!nodes.transitions || !align_continues(self->context))
        return;

    sequence targets[ALIGN_MAX_VECTOR_SIZE / sizeof(float)] = {0};
    for (size_t lane = 0; lane < count; lane++)
        targets[lane] = sequence_at(&self->targets, first + lane);
    const fwy_align_flanks *const flanks = fwy_span_data(&job->inputs[FWY_ALIGN_IN_FLANKS]);
    float *const scores = (float *)job_results(job) + row * self->targets.count;
    self->context->kernels->score_viterbi(thread, nodes, targets, flanks + first, count,
                                          scores + first);
}

void viterbi_search(align_context *context)
{
    viterbi_job self = {context, job_profiles(context->job), job_targets(context->job)};
    self.lane_count = context->kernels->pair_vector_size / sizeof(float);
    self.bundle_count = divide_up(self.targets.count, self.lane_count);
    context->host->parallel_for(context->host, self.profiles.count * self.bundle_count,
                                score_bundle, &self);
}
