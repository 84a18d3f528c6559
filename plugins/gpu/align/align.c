/* Runs an align job, by handing it to the search, the sweeper or the Viterbi driver. */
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

/* Each piece is computed while the next is being uploaded. */
static void sweep_pairs(sweeper *sweep, const item_list *sequences, gpu_bulk_span *in,
                        gpu_bulk_span *out, const gpu_job *gpu)
{
    const uint32_t count = sequences->count / 2;
    for (uint32_t first = 0; first < count && gpu_ok(gpu); first += SWEEPER_CAPACITY) {
        const uint64_t end = min_u64(first + SWEEPER_CAPACITY, count);
        gpu_await_input(in, item_offset(sequences, 2 * end));
        sweeper_run_pairs(sweep, sequences, first, (uint32_t)end);
        gpu_send_output(out, out->length / count * end);
    }
}

/* Returns how many runs there are. */
static uint64_t deliver_runs(const pairwise_job *pairwise, const fwy_job *job)
{
    gpu_job *const gpu = pairwise->gpu;
    const item_list sequences = job_sequences(job);
    const uint32_t count = sequences.count / 2;
    uint64_t run_count = 0;
    gpu_prefix_sum(gpu, pairwise->run_counts, count);
    if (!gpu_read(gpu, &run_count, gpu_at(pairwise->run_counts, count * sizeof run_count),
                  sizeof run_count) ||
        run_count == 0)
        return 0;

    fwy_span runs = job->outputs[FWY_ALIGN_OUT_RUNS];
    runs.length = run_count * sizeof(uint32_t);
    gpu_bulk_span *const out = gpu_open_output(gpu, &runs);
    GPU_LAUNCH(gpu, gpu_find_kernel(gpu, &align_programs[PROGRAM_WALK], "pack"),
               thread_for_each(count), GPU_BUFFER(pairwise->starts), GPU_U64(sequences.origin),
               GPU_U32(count), GPU_BUFFER(pairwise->drafts), GPU_BUFFER(pairwise->run_counts),
               GPU_SPAN(out->memory));
    gpu_send_output(out, out->length);
    return run_count;
}

static uint64_t run_pairwise(gpu_job *gpu, const fwy_job *job)
{
    const item_list sequences = job_sequences(job);
    gpu_bulk_span *const in = gpu_open_input(gpu, &job->inputs[FWY_ALIGN_IN_LETTERS]);
    gpu_bulk_span *const out = gpu_open_output(gpu, &job->outputs[FWY_ALIGN_OUT_RESULTS]);
    pairwise_job pairwise = {
        .gpu = gpu,
        .pacer = {gpu, job_cells(job)},
        .scoring = job_scoring(job),
        .rules = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_MODEL]),
        .queries = in->memory,
        .targets = in->memory,
        .results = out->memory,
        .is_traced = fwy_align_layout(job->variant) == FWY_ALIGN_PATHS,
    };
    if (pairwise.is_traced) {
        pairwise.drafts = gpu_scratch(gpu, (in->length + 1) * sizeof(uint32_t));
        pairwise.run_counts = gpu_scratch(gpu, (sequences.count / 2 + 1) * sizeof(uint64_t));
    }
    sweeper *const sweep = sweeper_open(
        &pairwise, out->length / (pairwise.is_traced ? sizeof(fwy_align_path) : sizeof(int32_t)));
    if (!sweep)
        return 0;
    if (fwy_align_layout(job->variant) == FWY_ALIGN_SEARCH) {
        pairwise.targets = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_TARGETS]);
        gpu_await_input(in, in->length);
        search_database(&pairwise, sweep, job);
        sweeper_flush(sweep);
        gpu_send_output(out, out->length);
    } else {
        pairwise.starts = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_STARTS]);
        sweep_pairs(sweep, &sequences, in, out, gpu);
    }
    sweeper_close(sweep);
    return pairwise.is_traced ? deliver_runs(&pairwise, job) : 0;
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
