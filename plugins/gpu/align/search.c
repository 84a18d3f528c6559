/* Scores queries against a database. Where align_dpx.cl can run, it takes all but the longest
 * targets.
 *
 * A launch of it does one band of each of several queries against all those targets. The bands of a
 * query follow each other on one track, which holds the edges between them. */
#include <stdlib.h>

#include "gpu/align/driver.h"

#define DPX_ARCHITECTURE 90
#define DPX_MAX_GAP_COST 16000
/* Every GPU with DPX has priorities, so short jobs pass these launches, and they can take 25 ms
 * even beside other jobs. That leaves time for longer targets. */
#define DPX_LAUNCH_CELLS_PER_UNIT GIB
#define DPX_SURE_LENGTH 2048 /* a target no longer than this never holds a launch up much */
#define DPX_MAX_TRACKS 4096
/* A launch of long targets is worth making if it has one in this many of the groups that would fit.
 */
#define DPX_LEAST_SHARE 8
#define LONG_TARGET 4096

typedef struct dpx_search {
    pairwise_job *pairwise;
    sweeper *rest;
    item_list queries;
    item_list targets;
    uint32_t first; /* target for the DPX kernel */
    uint32_t track_count;
    uint64_t track_size; /* in columns, each for two targets */
} dpx_search;

static void sweep_one(const dpx_search *self, uint32_t query, uint32_t target)
{
    *sweeper_add(self->rest) =
        (sweep_pair){item_offset(&self->queries, query), item_offset(&self->targets, target),
                     item_size(&self->queries, query), item_size(&self->targets, target),
                     query * self->targets.count + target};
}

static uint64_t letters_from(const dpx_search *self, uint32_t target)
{
    return self->targets.starts[self->targets.count] - self->targets.starts[target];
}

/* A CPU has 16-bit vectors too. */
static bool suits_dpx(const pairwise_job *pairwise)
{
    const gpu_traits *const device = gpu_device_traits(pairwise->gpu);
    return (device->architecture >= DPX_ARCHITECTURE || device->is_cpu) &&
           pairwise->scoring->kind == FWY_ALIGN_KIND_LOCAL &&
           pairwise->scoring->open <= DPX_MAX_GAP_COST;
}

static void plan_tracks(dpx_search *self)
{
    gpu_job *const gpu = self->pairwise->gpu;
    uint64_t bands = 0;
    uint64_t most_bands = 1;
    for (uint32_t query = 0; query < self->queries.count; query++) {
        const uint64_t own = divide_up(item_size(&self->queries, query), (uint64_t)DPX_BAND);
        bands += own;
        most_bands = max_u64(most_bands, own);
    }
    const uint64_t letters = max_u64(letters_from(self, 0), 1);
    if (most_bands > 1)
        self->track_size = letters / 2 + item_size(&self->targets, 0) + 1;
    const uint64_t for_time =
        divide_up(gpu_device_traits(gpu)->compute_units * DPX_LAUNCH_CELLS_PER_UNIT,
                  letters * (uint64_t)DPX_BAND);
    const uint64_t for_memory =
        gpu_memory_left(gpu) / 2 / (self->track_size * sizeof(sweep_edge) + 1);
    self->track_count = (uint32_t)min_u64(min_u64(for_time, for_memory),
                                          min_u64(bands / most_bands, DPX_MAX_TRACKS));

    /* A target's team should be done by the time that the rest of its launch is. */
    const uint64_t at_once = (uint64_t)gpu_device_traits(gpu)->compute_units * DPX_GROUPS_PER_UNIT *
                             (uint64_t)DPX_BUNDLE;
    const uint64_t longest = max_u64(self->track_count * letters / at_once, DPX_SURE_LENGTH);
    /* Targets of much the same length, as in one slice of a database, do not wait for each other.
     * They need only be enough to give work to a good part of the device. */
    const uint64_t shortest = item_size(&self->targets, self->targets.count - 1);
    const uint64_t longest_alike =
        min_u64(2 * shortest, self->track_count * letters / at_once * DPX_LEAST_SHARE);
    const uint64_t limit = max_u64(longest, longest_alike);
    self->first = self->track_count ? 0 : self->targets.count;
    while (self->first < self->targets.count && item_size(&self->targets, self->first) > limit)
        self->first++;
}

static int compare_longest_first(const void *left, const void *right)
{
    const dpx_band *const a = left;
    const dpx_band *const b = right;
    return (a->rows < b->rows) - (a->rows > b->rows);
}

/* Moves the `active` bands that lead the list on to their next, and replaces a query that has ended
 * with one that waits. Returns how many are still active. */
static uint32_t advance_tracks(dpx_band *bands, uint32_t active, const dpx_band **waiting,
                               const dpx_band *end)
{
    uint32_t kept = 0;
    for (uint32_t k = 0; k < active; k++) {
        const dpx_band done = bands[k];
        if (done.rows > DPX_BAND) {
            bands[kept++] = (dpx_band){done.letters + DPX_BAND, done.rows - DPX_BAND, false,
                                       done.query, done.track};
        } else if (*waiting < end) {
            bands[kept] = *(*waiting)++;
            bands[kept++].track = done.track;
        }
    }
    return kept;
}

/* `bands` has the first of each query. Returns whether any score overflowed. */
static bool run_tracks(const dpx_search *self, const fwy_job *job, dpx_band *bands, uint32_t count)
{
    pairwise_job *const pairwise = self->pairwise;
    gpu_job *const gpu = pairwise->gpu;
    const uint32_t target_count = self->targets.count - self->first;
    const gpu_ref starts = gpu_side_input(gpu, &job->inputs[FWY_ALIGN_IN_TARGET_STARTS]);
    const gpu_ref edges =
        gpu_scratch(gpu, (self->track_count * self->track_size + 1) * sizeof(sweep_edge));
    const gpu_ref launched = gpu_scratch(gpu, self->track_count * sizeof *bands);
    uint32_t has_overflowed = false;
    const gpu_ref flag = gpu_scratch_from(gpu, &has_overflowed, sizeof has_overflowed);
    gpu_kernel *const kernel = gpu_find_kernel(gpu, &align_programs[PROGRAM_DPX], "search");

    uint32_t active = (uint32_t)min_u64(self->track_count, count);
    for (uint32_t track = 0; track < active; track++)
        bands[track].track = track;
    for (const dpx_band *waiting = bands + active; active > 0;
         active = advance_tracks(bands, active, &waiting, bands + count)) {
        uint64_t rows = 0;
        for (uint32_t k = 0; k < active; k++)
            rows += min_u64(bands[k].rows, (uint64_t)DPX_BAND);
        gpu_write(gpu, launched, bands, active * sizeof *bands);
        if (!pace(&pairwise->pacer, rows * letters_from(self, self->first), DPX_SPEED))
            break;
        const gpu_grid grid = {divide_up(target_count, (uint64_t)DPX_BUNDLE) * active, ALIGN_GROUP};
        GPU_LAUNCH(gpu, kernel, grid, GPU_BUFFER(pairwise->rules), GPU_SPAN(pairwise->queries),
                   GPU_BUFFER(launched), GPU_U32(active), GPU_SPAN(pairwise->targets),
                   GPU_SPAN(gpu_at(starts, self->first * sizeof(uint64_t))),
                   GPU_U64(self->targets.origin), GPU_U32(target_count), GPU_BUFFER(edges),
                   GPU_U64(self->track_size),
                   GPU_SPAN(gpu_at(pairwise->results, self->first * sizeof(int32_t))),
                   GPU_U32(self->targets.count), GPU_BUFFER(flag));
    }
    return gpu_read(gpu, &has_overflowed, flag, sizeof has_overflowed) && has_overflowed;
}

static void widen_overflows(const dpx_search *self, const fwy_job *job)
{
    const int32_t *score = job_results(job);
    if (!gpu_read(self->pairwise->gpu, job_results(job), self->pairwise->results,
                  job->outputs[FWY_ALIGN_OUT_RESULTS].length))
        return;
    for (uint32_t query = 0; query < self->queries.count; query++, score += self->targets.count)
        for (uint32_t target = self->first; target < self->targets.count; target++)
            if (score[target] >= DPX_OVERFLOW)
                sweep_one(self, query, target);
}

static void run_dpx(const dpx_search *self, const fwy_job *job)
{
    dpx_band *const bands = malloc(self->queries.count * sizeof *bands);
    if (!bands) {
        gpu_fail(self->pairwise->gpu, FWY_JOB_NO_MEMORY, "out of host memory");
        return;
    }
    uint32_t count = 0;
    for (uint32_t query = 0; query < self->queries.count; query++)
        if (item_size(&self->queries, query) > 0)
            bands[count++] = (dpx_band){item_offset(&self->queries, query),
                                        item_size(&self->queries, query), true, query};
    qsort(bands, count, sizeof *bands, compare_longest_first);
    gpu_zero(self->pairwise->gpu, self->pairwise->results,
             job->outputs[FWY_ALIGN_OUT_RESULTS].length);
    if (run_tracks(self, job, bands, count))
        widen_overflows(self, job);
    free(bands);
}

/* Long targets go a length at a time, so that the sweeper can launch all their queries together. */
static void sweep_rest(const dpx_search *self)
{
    for (uint32_t begin = 0, end = 0; begin < self->first; begin = end) {
        const uint32_t longest = item_size(&self->targets, begin);
        const uint32_t shortest = longest > LONG_TARGET ? longest / 2 : 0;
        while (end < self->first && item_size(&self->targets, end) >= shortest)
            end++;
        for (uint32_t query = 0; query < self->queries.count && gpu_ok(self->pairwise->gpu);
             query++)
            for (uint32_t target = begin; target < end; target++)
                sweep_one(self, query, target);
        sweeper_flush(self->rest);
    }
}

void search_database(pairwise_job *pairwise, sweeper *rest, const fwy_job *job)
{
    dpx_search self = {pairwise, rest, job_sequences(job), job_targets(job)};
    self.first = self.targets.count;
    if (suits_dpx(pairwise))
        plan_tracks(&self);
    if (self.first < self.targets.count)
        run_dpx(&self, job);
    sweep_rest(&self);
}
