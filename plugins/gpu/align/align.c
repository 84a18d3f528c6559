#include "gpu/align/driver.h"

extern const gpu_source gpu_source_align_sweep;
extern const gpu_source gpu_source_align_walk;
extern const gpu_source gpu_source_align_dpx;
extern const gpu_source gpu_source_align_viterbi;

#define AS_PROGRAM(lanes, nodes) {&gpu_source_align_viterbi, "-DLANES=" #lanes " -DNODES=" #nodes},

const gpu_program align_programs[] = {
    [PROGRAM_SWEEP] = {&gpu_source_align_sweep, "-DIS_LOCAL=0 -DIS_TRACED=0"},
    {&gpu_source_align_sweep, "-DIS_LOCAL=1 -DIS_TRACED=0"},
    {&gpu_source_align_sweep, "-DIS_LOCAL=0 -DIS_TRACED=1"},
    {&gpu_source_align_sweep, "-DIS_LOCAL=1 -DIS_TRACED=1"},
    [PROGRAM_WALK] = {&gpu_source_align_walk},
    [PROGRAM_DPX] = {&gpu_source_align_dpx},
    VITERBI_SHAPES(AS_PROGRAM)};

/* Each piece is computed while the next is crossing the bus. */
static void sweep_pairs(sweeper *sweep, const item_list *sequences, gpu_flow *in, gpu_flow *out,
                        const gpu_job *gpu)
{
    const uint32_t count = sequences->count / 2;
    for (uint32_t first = 0; first < count && gpu_ok(gpu); first += SWEEPER_CAPACITY) {
        const uint64_t end = min_u64(first + SWEEPER_CAPACITY, count);
        gpu_flow_await(in, item_offset(sequences, 2 * end));
        sweeper_run_pairs(sweep, sequences, first, (uint32_t)end);
        gpu_flow_deliver(out, out->length / count * end);
    }
}

/* Returns how many runs there are. */
static uint64_t deliver_runs(const workspace *space, const fwy_job *job)
{
    gpu_job *const gpu = space->gpu;
    const item_list sequences = job_sequences(job);
    const uint32_t count = sequences.count / 2;
    uint64_t run_count = 0;
    gpu_prefix_sum(gpu, space->run_counts, count);
    if (!gpu_read(gpu, &run_count, gpu_at(space->run_counts, count * sizeof run_count),
                  sizeof run_count) ||
        run_count == 0)
        return 0;

    fwy_span runs = job->outputs[FWY_ALIGN_OUT_RUNS];
    runs.length = run_count * sizeof(uint32_t);
    gpu_flow *const out = gpu_outflow(gpu, &runs);
    GPU_LAUNCH(gpu, gpu_find_kernel(gpu, &align_programs[PROGRAM_WALK], "pack"),
               thread_for_each(count), GPU_BUFFER(space->starts), GPU_U64(sequences.origin),
               GPU_U32(count), GPU_BUFFER(space->drafts), GPU_BUFFER(space->run_counts),
               GPU_SPAN(out->memory));
    gpu_flow_deliver(out, out->length);
    return run_count;
}

static uint64_t run_pairwise(gpu_job *gpu, const fwy_job *job)
{
    const item_list sequences = job_sequences(job);
    gpu_flow *const in = gpu_inflow(gpu, &job->inputs[FWY_ALIGN_IN_LETTERS]);
    gpu_flow *const out = gpu_outflow(gpu, &job->outputs[FWY_ALIGN_OUT_RESULTS]);
    workspace space = {
        .gpu = gpu,
        .pacer = {gpu, job_cells(job)},
        .scoring = job_scoring(job),
        .rules = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_MODEL]),
        .queries = in->memory,
        .targets = in->memory,
        .results = out->memory,
        .is_traced = job->variant == FWY_ALIGN_PATHS,
    };
    if (space.is_traced) {
        space.drafts = gpu_scratch(gpu, (in->length + 1) * sizeof(uint32_t));
        space.run_counts = gpu_scratch(gpu, (sequences.count / 2 + 1) * sizeof(uint64_t));
    }
    sweeper *const sweep = sweeper_open(
        &space, out->length / (space.is_traced ? sizeof(fwy_align_path) : sizeof(int32_t)));
    if (!sweep)
        return 0;
    if (job->variant == FWY_ALIGN_SEARCH) {
        space.targets = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_TARGETS]);
        gpu_flow_await(in, in->length);
        search_database(&space, sweep, job);
        sweeper_flush(sweep);
        gpu_flow_deliver(out, out->length);
    } else {
        space.starts = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_STARTS]);
        sweep_pairs(sweep, &sequences, in, out, gpu);
    }
    sweeper_close(sweep);
    return space.is_traced ? deliver_runs(&space, job) : 0;
}

static void run(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    uint64_t run_count = 0;
    if (job->variant == FWY_ALIGN_VITERBI)
        search_profiles(gpu, job);
    else
        run_count = run_pairwise(gpu, job);
    job_complete(job, run_count, result);
}

const gpu_operation gpu_align = {
    .run = run,
    .variants = ALL_ALIGN_VARIANTS,
    .programs = align_programs,
    .program_count = COUNT_OF(align_programs),
};
