#include "gpu/prefix_sum.h"

#include "gpu/job.h"

#define MAX_SHARES 1024
/* Up to this many rounds, one group is done sooner than a second launch would be. */
#define LONE_GROUP_ROUNDS 4

extern const gpu_source gpu_source_prefix_sum;

const gpu_program gpu_prefix_sum_program = {.source = &gpu_source_prefix_sum};

void gpu_prefix_sum(gpu_job *gpu, gpu_ref values, uint64_t count)
{
    const uint64_t round = (uint64_t)PREFIX_ROUND;
    const uint64_t rounds = divide_up(count + 1, round);
    const uint64_t share =
        round * (rounds <= LONE_GROUP_ROUNDS ? rounds : divide_up(rounds, MAX_SHARES));
    const gpu_grid grid = {.groups = divide_up(count + 1, share), .group_size = PREFIX_GROUP};
    if (!gpu->partial_sums.handle)
        gpu->partial_sums = gpu_scratch(gpu, MAX_SHARES * sizeof(uint64_t));

    const gpu_argument arguments[] = {GPU_SPAN(values), GPU_U64(count), GPU_U64(share),
                                      GPU_BUFFER(gpu->partial_sums)};
    if (grid.groups > 1)
        gpu_launch(gpu, gpu_find_kernel(gpu, &gpu_prefix_sum_program, "total_shares"), grid,
                   arguments, COUNT_OF(arguments));
    gpu_launch(gpu, gpu_find_kernel(gpu, &gpu_prefix_sum_program, "scan_shares"), grid, arguments,
               COUNT_OF(arguments));
}
