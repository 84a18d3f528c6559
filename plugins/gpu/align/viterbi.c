/* Drives align_viterbi.cl, a profile at a time. */
#include <math.h>
#include <stdlib.h>

#include "gpu/align/driver.h"

#define TABLE_ROWS (VITERBI_MATCH + FWY_ALIGN_CODES)

/* A target is one group's work from end to end, and this many nodes take a lane about a second. */
#define MAX_LANE_NODES (16 * MIB)

typedef struct viterbi_shape {
    uint32_t lanes;
    uint32_t nodes;
} viterbi_shape;

#define AS_SHAPE(lanes, nodes) {lanes, nodes},
static const viterbi_shape shapes[] = {VITERBI_SHAPES(AS_SHAPE)};

typedef struct viterbi_scan {
    gpu_job *gpu;
    align_pacer pacer;
    item_list targets;
    gpu_ref letters;
    gpu_ref starts;
    gpu_ref flanks;
    scratch_arena table;
} viterbi_scan;

/* Each row has the first node of every lane, then the second, and so on. */
static void fill_table(float *table, profile model, viterbi_shape layout)
{
    const size_t width = (size_t)layout.lanes * layout.nodes;
    for (size_t place = 0; place < TABLE_ROWS * width; place++)
        table[place] = -INFINITY;
    for (uint32_t k = 0; k < model.length; k++) {
        float *const column = table + (size_t)(k % layout.nodes) * layout.lanes + k / layout.nodes;
        const fwy_align_node *const node = &model.nodes[k];
        column[VITERBI_ENTRY * width] = node->entry;
        column[VITERBI_MI * width] = node->mi;
        column[VITERBI_II * width] = node->ii;
        for (size_t code = 0; code < FWY_ALIGN_CODES; code++)
            column[(VITERBI_MATCH + code) * width] = node->match[code];
        if (k + 1 == model.length)
            break;
        column[VITERBI_MM * width] = node[1].mm;
        column[VITERBI_IM * width] = node[1].im;
        column[VITERBI_DM * width] = node[1].dm;
        column[VITERBI_MD * width] = node[1].md;
        column[VITERBI_DD * width] = node[1].dd;
    }
}

static gpu_ref upload_table(viterbi_scan *self, profile model, viterbi_shape layout)
{
    const size_t size = sizeof(float) * TABLE_ROWS * layout.lanes * layout.nodes;
    const gpu_ref on_device = arena_reserve(self->gpu, &self->table, size);
    float *const table = malloc(size);
    if (table) {
        fill_table(table, model, layout);
        gpu_write(self->gpu, on_device, table, size);
    } else {
        gpu_fail(self->gpu, FWY_JOB_NO_MEMORY, "out of host memory");
    }
    free(table);
    return on_device;
}

static void scan_with(viterbi_scan *self, profile model, gpu_ref scores)
{
    gpu_job *const gpu = self->gpu;
    const item_list *const targets = &self->targets;
    size_t choice = 0;
    while (shapes[choice].lanes * shapes[choice].nodes < model.length)
        choice++;
    if ((uint64_t)item_size(targets, 0) * shapes[choice].nodes > MAX_LANE_NODES)
        gpu_fail(gpu, FWY_JOB_DECLINED,
                 "a profile and a target this long are too much for one launch");
    const gpu_ref table = upload_table(self, model, shapes[choice]);
    gpu_kernel *const kernel =
        gpu_find_kernel(gpu, &align_programs[PROGRAM_VITERBI + choice], "viterbi");

    for (uint32_t first = 0, end; first < targets->count; first = end) {
        const uint64_t most_letters = gpu_launch_work(gpu, VITERBI_SPEED) / model.length;
        end = first + 1;
        while (end < targets->count && targets->starts[end] - targets->starts[first] < most_letters)
            end++;
        if (!pace(&self->pacer, (targets->starts[end] - targets->starts[first]) * model.length,
                  VITERBI_SPEED))
            return;
        const gpu_grid grid = {end - first, shapes[choice].lanes};
        GPU_LAUNCH(gpu, kernel, grid, GPU_BUFFER(table), GPU_BUFFER(self->letters),
                   GPU_BUFFER(self->starts), GPU_U64(targets->origin), GPU_BUFFER(self->flanks),
                   GPU_U32(first), GPU_SPAN(scores));
    }
}

void search_profiles(gpu_job *gpu, const fwy_job *job)
{
    viterbi_scan self = {
        .gpu = gpu,
        .pacer = {gpu, job_cells(job)},
        .targets = job_targets(job),
        .letters = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_TARGETS]),
        .starts = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_TARGET_STARTS]),
        .flanks = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_FLANKS]),
    };
    const item_list profiles = job_profiles(job);
    gpu_bulk_span *const out = gpu_open_output(gpu, &job->outputs[FWY_ALIGN_OUT_RESULTS]);
    for (uint64_t index = 0; index < profiles.count && gpu_ok(gpu); index++)
        scan_with(&self, profile_at(&profiles, index),
                  gpu_at(out->memory, index * self.targets.count * sizeof(float)));
    gpu_send_output(out, out->length);
}
