#include "gpu/excerpts.h"

#include <fallway/plugin/excerpts.h>

#include "gpu/gpu.h"
#include "support/util.h"

_Static_assert(offsetof(fwy_excerpt, bytes) == sizeof(uint64_t) + BYTES_BEFORE &&
                   sizeof(fwy_excerpt) == sizeof(uint64_t) + BYTES_BEFORE + BYTES_AFTER,
               "the kernels write fwy_excerpt");
_Static_assert(PLACES_PER_THREAD <= GPU_SLACK, "the last thread reads past the input");

extern const gpu_source gpu_source_excerpts;

static const gpu_program program = {.source = &gpu_source_excerpts};

static void run(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    const fwy_excerpt_params *const wanted = job->params;
    const fwy_span *const output = &job->outputs[FWY_EXCERPTS_OUT_FOUND];
    const gpu_bulk_span *const input = gpu_open_input(gpu, &job->inputs[0]);
    const uint64_t room = output->length / sizeof(fwy_excerpt);
    const gpu_grid grid = {divide_up(input->length, (uint64_t)EXCERPT_GROUP * PLACES_PER_THREAD),
                           EXCERPT_GROUP};
    const gpu_ref counts = gpu_scratch(gpu, (grid.groups + 1) * sizeof(uint64_t));
    const gpu_ref excerpts = gpu_scratch(gpu, output->length);
    const gpu_argument arguments[] = {GPU_BUFFER(input->memory),
                                      GPU_U64(input->length),
                                      GPU_U32(wanted->signature),
                                      GPU_U32(wanted->mask),
                                      GPU_BUFFER(counts),
                                      GPU_BUFFER(excerpts),
                                      GPU_U64(room)};
    gpu_launch(gpu, gpu_find_kernel(gpu, &program, "count_excerpts"), grid, arguments,
               COUNT_OF(arguments) - 2);
    gpu_prefix_sum(gpu, counts, grid.groups);
    gpu_launch(gpu, gpu_find_kernel(gpu, &program, "write_excerpts"), grid, arguments,
               COUNT_OF(arguments));

    uint64_t total;
    gpu_read(gpu, &total, gpu_at(counts, grid.groups * sizeof total), sizeof total);
    const uint64_t size = min_u64(total, room) * sizeof(fwy_excerpt);
    gpu_read(gpu, fwy_span_data(output), excerpts, size);
    result->consumed = input->length;
    result->produced[FWY_EXCERPTS_OUT_FOUND] = size;
}

const gpu_operation gpu_excerpts = {.run = run, .programs = &program, .program_count = 1};
