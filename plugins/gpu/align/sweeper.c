/* Drives align_sweep.cl and align_walk.cl. The pairs of a launch share a team size and a stride in
 * scratch memory, and those of a group wait for each other, so pairs are first sorted by size. */
#include <stdlib.h>

#include "gpu/align/driver.h"

#define SIZE_CLASSES 128
#define BINS (SIZE_CLASSES * SIZE_CLASSES)
#define MAX_SCRATCH GIB
#define MAX_WHOLE_TRACE (8 * MIB) /* for one pair; beyond it, checkpoints */

/* For filling a launch with pairs of several classes. */
#define FILLING_GROUPS_PER_UNIT 6
#define MOST_QUERY_RATIO 16 /* between the longest query and the shortest */

/* For choosing a team size. */
#define GROUPS_PER_UNIT 3 /* that keep a compute unit busy */
#define LAUNCH_STEPS 40   /* what starting a tile costs */
#define FEWEST_LANES 8    /* that make a band worth its edges */

struct sweeper {
    pairwise_job *pairwise;
    uint64_t scratch_limit;
    scratch_arena pairs, edges, sides, traces, ends, walkers;
    uint32_t count;
    uint32_t capacity;
    uint32_t bin_ends[BINS];
    sweep_pair held[]; /* and as many again, for sorting */
};

/* Of some pairs: their longest query and target. */
typedef struct sweep_extent {
    uint32_t count;
    uint32_t m;
    uint32_t n;
    uint64_t rows; /* of all the queries */
    uint64_t cells;
} sweep_extent;

/* Pairs on the device that are launched together. */
typedef struct sweep_batch {
    gpu_ref pairs;
    sweep_plan plan;
    uint32_t tiles;
    uint64_t cells;
} sweep_batch;

sweeper *sweeper_open(pairwise_job *pairwise, uint64_t most_pairs)
{
    const uint32_t capacity = (uint32_t)min_u64(most_pairs, SWEEPER_CAPACITY);
    sweeper *const self = malloc(sizeof *self + 2 * sizeof(sweep_pair) * capacity);
    if (!self) {
        gpu_fail(pairwise->gpu, FWY_JOB_NO_MEMORY, "out of host memory");
        return NULL;
    }
    *self = (sweeper){.pairwise = pairwise, .capacity = capacity};
    return self;
}

void sweeper_close(sweeper *self)
{
    free(self);
}

sweep_pair *sweeper_add(sweeper *self)
{
    if (self->count == self->capacity)
        sweeper_flush(self);
    return &self->held[self->count++];
}

/* Four classes for each doubling. */
static uint32_t size_class(uint32_t size)
{
    const uint32_t shift = 29 - (uint32_t)__builtin_clz(size | 4);
    return 4 * shift + (size >> shift);
}

static uint32_t query_class(sweep_pair pair)
{
    return size_class((uint32_t)divide_up(pair.m, SWEEP_ROWS));
}

/* The largest come first. */
static uint32_t bin_of(sweep_pair pair)
{
    return BINS - 1 - (query_class(pair) * SIZE_CLASSES + size_class(pair.n));
}

static const sweep_pair *sort_held(sweeper *self)
{
    const sweep_pair *const held = self->held;
    uint32_t ordered = 1;
    while (ordered < self->count && bin_of(held[ordered - 1]) <= bin_of(held[ordered]))
        ordered++;
    if (ordered == self->count)
        return held;

    memset(self->bin_ends, 0, sizeof self->bin_ends);
    for (uint32_t k = 0; k < self->count; k++)
        self->bin_ends[bin_of(held[k])]++;
    for (uint32_t bin = 1; bin < BINS; bin++)
        self->bin_ends[bin] += self->bin_ends[bin - 1];
    sweep_pair *const sorted = self->held + self->capacity;
    for (uint32_t k = self->count; k-- > 0;)
        sorted[--self->bin_ends[bin_of(held[k])]] = held[k];
    return sorted;
}

/* Small teams waste less on starting and on padding; large ones make the chain of waves shorter. */
static uint32_t choose_lanes(const gpu_job *gpu, uint64_t count, uint64_t m, uint64_t n)
{
    const uint64_t strips = max_u64(divide_up(m, SWEEP_ROWS), 1);
    const uint64_t tiles = divide_up(n, SWEEP_COLUMNS);
    const uint64_t busy = (uint64_t)gpu_device_traits(gpu)->compute_units * GROUPS_PER_UNIT;
    uint64_t best = 1;
    uint64_t least_time = UINT64_MAX;
    for (uint64_t lanes = min_u64(strips, FEWEST_LANES); lanes <= min_u64(strips, ALIGN_GROUP);
         lanes++) {
        const uint64_t bands = divide_up(strips, lanes);
        const uint64_t groups = divide_up(count, ALIGN_GROUP / lanes) * bands * tiles;
        const uint64_t steps = min_u64(n, SWEEP_COLUMNS) + lanes + LAUNCH_STEPS;
        const uint64_t time = steps * (groups + (bands + tiles - 1) * busy / 2);
        if (time < least_time) {
            least_time = time;
            best = lanes;
        }
    }
    return (uint32_t)best;
}

static sweep_batch plan_batch(const pairwise_job *pairwise, uint32_t count, uint32_t m, uint32_t n)
{
    const uint32_t tiles = (uint32_t)divide_up(n, SWEEP_COLUMNS);
    const bool is_long =
        pairwise->is_traced && (uint64_t)max_u64(m, SWEEP_ROWS) * n / 2 > MAX_WHOLE_TRACE;
    /* Tall bands need the fewest checkpoints. */
    const uint32_t lanes = choose_lanes(pairwise->gpu, is_long ? 1 : count, m, n);
    const uint32_t bands = (uint32_t)divide_up(m, (uint64_t)lanes * SWEEP_ROWS);
    const uint32_t trace_steps = is_long ? SWEEP_COLUMNS + lanes : bands * (n + lanes);
    const uint32_t edge_rows = bands < 2 ? 0 : is_long ? bands - 1 : 1;
    const uint32_t side_columns = tiles < 2 ? 0 : is_long ? tiles - 1 : 1;
    if ((uint64_t)edge_rows * n > UINT32_MAX || (uint64_t)side_columns * bands * lanes > UINT32_MAX)
        gpu_fail(pairwise->gpu, FWY_JOB_NO_MEMORY, "the checkpoints of a pair are too many");
    return (sweep_batch){
        .plan = {.lanes = lanes,
                 .bands = bands,
                 .columns = n,
                 .pass = is_long ? SWEEP_CHECKPOINT : SWEEP_PLAIN,
                 .edge_stride = edge_rows * n,
                 .side_stride = side_columns * bands * lanes,
                 .trace_stride = pairwise->is_traced ? trace_steps * lanes : 0},
        .tiles = tiles,
    };
}

/* Returns the bytes that each pair needs, and reserves them for `count`. */
static uint64_t reserve_scratch(sweeper *self, const sweep_plan *plan, uint64_t count)
{
    const bool is_traced = self->pairwise->is_traced;
    const struct {
        scratch_arena *arena;
        uint64_t size;
    } parts[] = {
        {&self->edges, plan->edge_stride * sizeof(sweep_edge)},
        {&self->sides, plan->side_stride * sizeof(sweep_side)},
        {&self->traces, plan->trace_stride * sizeof(uint64_t)},
        {&self->ends, is_traced ? sizeof(sweep_end) * plan->bands * plan->lanes : 0},
        {&self->walkers, is_traced ? sizeof(sweep_walker) : 0},
    };
    uint64_t size = 0;
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        arena_reserve(self->pairwise->gpu, parts[part].arena, count * parts[part].size);
        size += parts[part].size;
    }
    return size;
}

static gpu_kernel *sweep_kernel(const pairwise_job *pairwise, const char *name)
{
    const size_t variant =
        (pairwise->scoring->kind == FWY_ALIGN_KIND_LOCAL) + 2 * (size_t)pairwise->is_traced;
    return gpu_find_kernel(pairwise->gpu, &align_programs[PROGRAM_SWEEP + variant], name);
}

static void launch_sweep(sweeper *self, const sweep_batch *work, uint32_t band_count)
{
    const pairwise_job *const pairwise = self->pairwise;
    const uint64_t groups_per_band =
        divide_up(work->plan.pair_count, ALIGN_GROUP / work->plan.lanes);
    const gpu_grid grid = {groups_per_band * band_count, ALIGN_GROUP};
    GPU_LAUNCH(pairwise->gpu, sweep_kernel(pairwise, "sweep"), grid, GPU_STRUCT(work->plan),
               GPU_BUFFER(pairwise->rules), GPU_SPAN(pairwise->queries),
               GPU_SPAN(pairwise->targets), GPU_SPAN(work->pairs), GPU_BUFFER(self->edges.memory),
               GPU_BUFFER(self->sides.memory), GPU_BUFFER(self->traces.memory),
               GPU_BUFFER(self->ends.memory), GPU_BUFFER(self->walkers.memory),
               GPU_SPAN(pairwise->results));
}

static void launch_walk(sweeper *self, const sweep_batch *work)
{
    const pairwise_job *const pairwise = self->pairwise;
    gpu_kernel *const walk = gpu_find_kernel(pairwise->gpu, &align_programs[PROGRAM_WALK], "walk");
    GPU_LAUNCH(pairwise->gpu, walk, thread_for_each(work->plan.pair_count), GPU_STRUCT(work->plan),
               GPU_BUFFER(pairwise->rules), GPU_SPAN(pairwise->queries), GPU_SPAN(work->pairs),
               GPU_BUFFER(self->traces.memory), GPU_BUFFER(self->ends.memory),
               GPU_BUFFER(self->walkers.memory), GPU_SPAN(pairwise->results),
               GPU_BUFFER(pairwise->drafts), GPU_BUFFER(pairwise->run_counts));
}

static uint64_t speed_of(const sweeper *self)
{
    return self->pairwise->is_traced ? TRACED_SWEEP_SPEED : SWEEP_SPEED;
}

static void run_batch(sweeper *self, sweep_batch work)
{
    sweep_plan *const plan = &work.plan;
    align_pacer *const pacer = &self->pairwise->pacer;
    const uint32_t waves = plan->bands && work.tiles ? plan->bands + work.tiles - 1 : 0;
    reserve_scratch(self, plan, plan->pair_count);
    for (plan->wave = 0; plan->wave < waves && pace(pacer, work.cells / waves, speed_of(self));
         plan->wave++) {
        plan->first_band = plan->wave < work.tiles ? 0 : plan->wave - work.tiles + 1;
        launch_sweep(self, &work,
                     (uint32_t)min_u64(plan->wave + 1, plan->bands) - plan->first_band);
    }
    if (!self->pairwise->is_traced)
        return;
    launch_walk(self, &work);
    if (plan->pass == SWEEP_PLAIN)
        return;
    /* A path crosses no more tiles than there are waves. */
    plan->pass = SWEEP_REPLAY;
    for (uint32_t crossed = 0; crossed < waves && pace(pacer, 0, speed_of(self)); crossed++) {
        launch_sweep(self, &work, 1);
        launch_walk(self, &work);
    }
}

/* Doubles with the number of tiles. */
static uint32_t tile_class(sweep_pair pair)
{
    return (uint32_t)__builtin_clz((uint32_t)divide_up(pair.n, SWEEP_COLUMNS) | 1);
}

static bool have_one_class(sweep_pair a, sweep_pair b)
{
    return query_class(a) == query_class(b) && tile_class(a) == tile_class(b);
}

static void extent_add(sweep_extent *self, uint32_t m, uint32_t n)
{
    self->count++;
    self->m = m > self->m ? m : self->m;
    self->n = n > self->n ? n : self->n;
    self->rows += m;
    self->cells += (uint64_t)m * n;
}

/* A few long pairs leave most of the device idle through each of their many waves. Pairs with
 * shorter queries and much the same targets can use that room at no cost, unless each pair would
 * need a trace as large as the largest. */
static bool has_room_for(const pairwise_job *pairwise, const sweep_extent *all, sweep_pair pair)
{
    const uint64_t filling_rows = (uint64_t)gpu_device_traits(pairwise->gpu)->compute_units *
                                  FILLING_GROUPS_PER_UNIT * ALIGN_GROUP * SWEEP_ROWS;
    return !pairwise->is_traced && all->rows < filling_rows && pair.n >= all->n / 2 &&
           pair.n / 2 <= all->n && pair.m >= all->m / MOST_QUERY_RATIO;
}

static void run_class(sweeper *self, sweep_extent all, gpu_ref pairs)
{
    gpu_job *const gpu = self->pairwise->gpu;
    sweep_batch work = plan_batch(self->pairwise, all.count, all.m, all.n);
    const uint64_t wave_cells = min_u64(work.plan.bands, work.tiles) * work.plan.lanes *
                                SWEEP_ROWS * min_u64(all.n, SWEEP_COLUMNS);
    const uint64_t fit = min_u64(self->scratch_limit / (reserve_scratch(self, &work.plan, 0) + 1),
                                 gpu_launch_work(gpu, speed_of(self)) / (wave_cells + 1));
    const uint64_t batches = max_u64(divide_up(all.count, max_u64(fit, 1)), 1);
    const uint32_t step = (uint32_t)divide_up(all.count, batches);
    for (uint32_t first = 0; first < all.count && gpu_ok(gpu); first += step) {
        work.pairs = gpu_at(pairs, first * sizeof(sweep_pair));
        work.plan.pair_count = (uint32_t)min_u64(step, all.count - first);
        work.cells = all.cells / all.count * work.plan.pair_count;
        run_batch(self, work);
    }
}

static gpu_ref device_list(sweeper *self)
{
    return arena_reserve(self->pairwise->gpu, &self->pairs, self->capacity * sizeof(sweep_pair));
}

/* Comes between listing pairs on the device and running them. */
static void begin_list(sweeper *self, uint32_t count)
{
    const pairwise_job *const pairwise = self->pairwise;
    if (!self->scratch_limit)
        self->scratch_limit = min_u64(gpu_memory_left(pairwise->gpu) / 8, MAX_SCRATCH);
    if (!pairwise->is_traced)
        GPU_LAUNCH(pairwise->gpu, sweep_kernel(pairwise, "clear_scores"), thread_for_each(count),
                   GPU_BUFFER(pairwise->rules), GPU_BUFFER(device_list(self)), GPU_U32(count),
                   GPU_SPAN(pairwise->results));
}

void sweeper_flush(sweeper *self)
{
    gpu_job *const gpu = self->pairwise->gpu;
    if (self->count == 0)
        return;
    const sweep_pair *const pairs = sort_held(self);
    gpu_write(gpu, device_list(self), pairs, self->count * sizeof *pairs);
    begin_list(self, self->count);
    for (uint32_t first = 0, next = 0; first < self->count && gpu_ok(gpu); first = next) {
        sweep_extent all = {0};
        do
            extent_add(&all, pairs[next].m, pairs[next].n);
        while (++next < self->count && (have_one_class(pairs[next], pairs[first]) ||
                                        has_room_for(self->pairwise, &all, pairs[next])));
        run_class(self, all, gpu_at(device_list(self), first * sizeof *pairs));
    }
    self->count = 0;
}

void sweeper_run_pairs(sweeper *self, const item_list *sequences, uint32_t first, uint32_t end)
{
    const pairwise_job *const pairwise = self->pairwise;
    sweep_extent all = {0};
    for (uint64_t pair = first; pair < end; pair++)
        extent_add(&all, item_size(sequences, 2 * pair), item_size(sequences, 2 * pair + 1));

    /* Pairs as alike as reads need no sorting, so the device can list them itself. */
    if ((double)all.cells > 0.75 * all.count * all.m * all.n) {
        GPU_LAUNCH(pairwise->gpu, sweep_kernel(pairwise, "list_pairs"), thread_for_each(all.count),
                   GPU_BUFFER(pairwise->starts), GPU_U64(sequences->origin), GPU_U32(first),
                   GPU_U32(all.count), GPU_BUFFER(device_list(self)));
        begin_list(self, all.count);
        run_class(self, all, device_list(self));
        return;
    }
    for (uint64_t k = 2 * (uint64_t)first; k < 2 * (uint64_t)end; k += 2)
        *sweeper_add(self) =
            (sweep_pair){item_offset(sequences, k), item_offset(sequences, k + 1),
                         item_size(sequences, k), item_size(sequences, k + 1), (uint32_t)(k / 2)};
    sweeper_flush(self);
}
