/*
 * One DEFLATE stream on a GPU. Two things make a stream serial: where a token starts depends on all
 * the tokens before it, and a match copies what came before it. They are dealt with in turn, for
 * a *wave* of the input at a time.
 *
 * 1. The device tests every bit for the header of a dynamic block.
 * 2. What follows each header is cut into *probes* of a few KiB. A team starts a little before its
 *    probe, falls into step with the tokens, and measures where they start and end and how many
 *    bytes they give. So a block of gigabytes is as parallel as any other.
 * 3. The host follows the true stream over those measurements, in microseconds for each, and walks
 *    the tokens itself where a guess was wrong. That gives *runs* of valid tokens, with their
 * places in the output, gathered into tiles.
 * 4. A team decodes each tile into symbols, with markers for the unknown 32 KiB before it.
 * 5. The markers are resolved, and the bytes are summed and checked against each trailer.
 */
#include "gpu/tiles/inflate.h"

#include <math.h>
#include <stdlib.h>

#include "gpu/tiles/inflate_sums.h"

/* A wave has room for this many times the output that is expected of it. */
#define ROOM_MARGIN 1.25
/* After a wave that ended early, the next searches only this many times what that one used. */
#define INPUT_GROWTH 4
#define LEAST_WAVE_INPUT (64 * KIB)
/* Headers and tokens that start within a wave end within this much more. */
#define LOOKAHEAD KIB

/* Four times as many as chance gives. */
#define INPUT_PER_LIKELY 32
#define SEARCH_GROUPS_PER_UNIT 16
#define CONFIRM_GROUPS_PER_UNIT 32

/* Longer probes spend less on building codes, but a tile is never shorter than one. */
#define MOST_PROBE_ROUNDS 8

/* The plain bytes that a compute unit decodes in a microsecond. */
#define DECODE_SPEED 500

typedef struct inflate_driver {
    gpu_job *gpu;
    wave_plan *plan;
    member_sums sums;
    gpu_bulk_span *packed;
    gpu_bulk_span *plain;
    uint32_t present; /* the input that kernels may read */

    uint64_t tile_size;
    uint64_t wave_room;  /* the most plain bytes in a wave */
    uint64_t wave_input; /* and the most input */
    double ratio;        /* plain bytes for each compressed one, lately */

    uint32_t most_likely;
    gpu_ref counts, likely, found, code_sets, probes, results, runs, tiles, window, symbols;
} inflate_driver;

static gpu_kernel *find_kernel(gpu_job *gpu, const gpu_source *source, const char *name)
{
    /* PoCL's optimiser copies barriers until the decoders take half a minute to build. */
    const bool is_unoptimised =
        source == &gpu_source_inflate_tokens && gpu_device_traits(gpu)->is_cpu;
    return gpu_find_kernel(gpu, &(gpu_program){source, is_unoptimised ? "-cl-opt-disable" : NULL},
                           name);
}

static void await_input(inflate_driver *self, uint64_t end)
{
    self->present = (uint32_t)max_u64(self->present, min_u64(end, self->packed->length));
    gpu_await_input(self->packed, self->present);
}

/* ---- One wave ------------------------------------------------------------------------------- */

static bool find_headers(inflate_driver *self)
{
    gpu_job *const gpu = self->gpu;
    wave_plan *const plan = self->plan;
    const gpu_source *const source = &gpu_source_inflate_search;
    const uint64_t units = gpu_device_traits(gpu)->compute_units;
    const uint32_t first_word = plan_bit(plan) / WORD_BITS;
    const uint32_t end_word = plan->end_bit / WORD_BITS;
    const gpu_argument packed = GPU_SPAN(self->packed->memory);

    gpu_zero(gpu, self->counts, sizeof(search_counts));
    GPU_LAUNCH(gpu, find_kernel(gpu, source, "find_likely_headers"),
               ((gpu_grid){units * SEARCH_GROUPS_PER_UNIT, SEARCH_THREADS}), packed,
               GPU_U32(self->present), GPU_U32(first_word), GPU_U32(end_word),
               GPU_BUFFER(self->counts), GPU_BUFFER(self->likely), GPU_U32(self->most_likely));
    GPU_LAUNCH(gpu, find_kernel(gpu, source, "confirm_headers"),
               ((gpu_grid){units * CONFIRM_GROUPS_PER_UNIT, CONFIRM_THREADS}), packed,
               GPU_U32(self->present), GPU_BUFFER(self->counts), GPU_BUFFER(self->likely),
               GPU_U32(self->most_likely), GPU_BUFFER(self->found), GPU_U32(plan->most.found));
    search_counts counts;
    if (!gpu_read(gpu, &counts, self->counts, sizeof counts))
        return false;
    const uint32_t count = plan->count.found = (uint32_t)min_u64(counts.found, plan->most.found);
    gpu_read(gpu, plan->found, self->found, count * sizeof *plan->found);
    GPU_LAUNCH(gpu, find_kernel(gpu, source, "list_code_lengths"),
               ((gpu_grid){divide_up(count, CONFIRM_THREADS), CONFIRM_THREADS}), packed,
               GPU_U32(self->present), GPU_BUFFER(self->found), GPU_U32(count),
               GPU_BUFFER(self->code_sets));
    return gpu_ok(gpu);
}

static bool measure_probes(inflate_driver *self)
{
    gpu_job *const gpu = self->gpu;
    wave_plan *const plan = self->plan;
    const double rounds = 8 * (double)self->tile_size / self->ratio / ROUND_BITS / 2;
    plan_probes(plan, ROUND_BITS * (uint32_t)fmax(fmin(rounds, MOST_PROBE_ROUNDS), 1));
    const uint32_t count = plan->count.probes;

    gpu_write(gpu, gpu_at(self->code_sets, OPENING_CODES * CODE_SET_SIZE),
              plan->cursor.place.lengths, CODE_SET_SIZE);
    gpu_write(gpu, self->probes, plan->probes, count * sizeof *plan->probes);
    GPU_LAUNCH(gpu, find_kernel(gpu, &gpu_source_inflate_tokens, "measure_probes"),
               ((gpu_grid){count, LANES}), GPU_SPAN(self->packed->memory), GPU_U32(self->present),
               GPU_BUFFER(self->code_sets), GPU_BUFFER(self->probes), GPU_BUFFER(self->results));
    return gpu_read(gpu, plan->results, self->results, count * sizeof *plan->results);
}

static void decode_runs(inflate_driver *self)
{
    gpu_job *const gpu = self->gpu;
    const wave_plan *const plan = self->plan;
    await_input(self, divide_up(plan_bit(plan), 8));
    gpu_write(gpu, gpu_at(self->code_sets, (uint64_t)plan_first_read_codes(plan) * CODE_SET_SIZE),
              plan->read_codes, plan->count.read_codes * sizeof *plan->read_codes);
    gpu_write(gpu, self->runs, plan->runs, plan->count.runs * sizeof *plan->runs);
    gpu_write(gpu, self->tiles, plan->tiles, (plan->tile_count + 1) * sizeof *plan->tiles);
    /* The wave before is sent beside the longest kernel, where it holds up no small read. */
    gpu_send_output(self->plain, plan->plain_start);
    gpu_pace(gpu, plan->cursor.produced - plan->plain_start, DECODE_SPEED);
    GPU_LAUNCH(gpu, find_kernel(gpu, &gpu_source_inflate_tokens, "decode_runs"),
               ((gpu_grid){plan->tile_count, LANES}), GPU_SPAN(self->packed->memory),
               GPU_U32(self->present), GPU_BUFFER(self->code_sets), GPU_BUFFER(self->runs),
               GPU_BUFFER(self->tiles), GPU_BUFFER(self->symbols));
}

static void resolve_markers(const inflate_driver *self)
{
    gpu_job *const gpu = self->gpu;
    const gpu_source *const source = &gpu_source_inflate_finish;
    const uint32_t start = (uint32_t)self->plan->plain_start;
    const uint32_t count = self->plan->tile_count;
    const uint32_t band_size = (uint32_t)ceil(sqrt(count));
    const uint32_t threads =
        gpu_device_traits(gpu)->is_cuda ? CUDA_LINK_THREADS : OPENCL_LINK_THREADS;
    const gpu_argument tiles = GPU_BUFFER(self->tiles);
    const gpu_argument symbols = GPU_BUFFER(self->symbols);

    GPU_LAUNCH(gpu, find_kernel(gpu, source, "load_window"),
               ((gpu_grid){MARKER_COUNT / RESOLVE_THREADS, RESOLVE_THREADS}),
               GPU_BUFFER(self->window), GPU_SPAN(self->plain->memory), GPU_U32(start), symbols);
    gpu_kernel *const link = find_kernel(gpu, source, "link_tails");
    GPU_LAUNCH(gpu, link, ((gpu_grid){divide_up(count, band_size), threads}), tiles, GPU_U32(count),
               GPU_U32(band_size), GPU_U32(1), symbols);
    GPU_LAUNCH(gpu, link, ((gpu_grid){1, threads}), tiles, GPU_U32(count), GPU_U32(count),
               GPU_U32(band_size), symbols);
    GPU_LAUNCH(gpu, find_kernel(gpu, source, "resolve_tiles"), ((gpu_grid){count, RESOLVE_THREADS}),
               tiles, GPU_U32(band_size), symbols, GPU_SPAN(gpu_at(self->plain->memory, start)));
}

static void stop_before(inflate_cursor *cursor, const passed_trailer *trailer)
{
    cursor->produced = trailer->end.produced;
    cursor->place = (fwy_inflate_place){.bit = trailer->bit,
                                        .codes_bit = trailer->bit,
                                        .member = trailer->member,
                                        .member_offset = trailer->member_offset,
                                        .phase = FWY_INFLATE_TRAILER};
}

/* Returns whether the job goes on. */
static bool run_wave(inflate_driver *self, uint64_t input_size)
{
    gpu_job *const gpu = self->gpu;
    wave_plan *const plan = self->plan;
    const uint64_t end = plan_bit(plan) / 8 + input_size;
    const uint64_t room_left = self->plain->length - plan->cursor.produced;
    await_input(self, end + LOOKAHEAD);
    if (!plan_begin(plan, (uint32_t)(8 * end), min_u64(room_left, self->wave_room)) ||
        !find_headers(self) || !measure_probes(self))
        return false;

    build_progress progress = {gpu_build_continues, gpu};
    const cursor_outcome outcome = plan_runs(plan, self->tile_size, &progress);
    if (outcome == CURSOR_LACKS_MEMORY)
        gpu_fail(gpu, FWY_JOB_NO_MEMORY, "out of memory");
    if (plan->tile_count > 0) {
        decode_runs(self);
        resolve_markers(self);
    }
    const passed_trailer *const wrong =
        member_sums_add_wave(&self->sums, gpu, plan, self->plain->memory);
    if (wrong)
        stop_before(&plan->cursor, wrong);
    return !wrong && (outcome == CURSOR_GOES_ON ||
                      (outcome == CURSOR_IS_FULL && room_left > self->wave_room));
}

/* ---- The job -------------------------------------------------------------------------------- */

/* What is left is cut evenly, since a small wave takes nearly as long as a full one. */
static uint64_t choose_wave_input(const inflate_driver *self, uint64_t limit)
{
    const uint64_t left = self->packed->length - plan_bit(self->plan) / 8;
    const uint64_t filling = (uint64_t)((double)self->wave_room / self->ratio);
    const uint64_t most =
        min_u64(max_u64(min_u64(filling, limit), LEAST_WAVE_INPUT), self->wave_input);
    return left <= most ? left : divide_up(left, divide_up(left, most));
}

static void run_waves(inflate_driver *self)
{
    const wave_plan *const plan = self->plan;
    uint64_t limit = UINT64_MAX;
    for (uint32_t bit = plan_bit(plan);
         gpu_continues(self->gpu, plan->cursor.produced, self->plain->length) &&
         run_wave(self, choose_wave_input(self, limit));
         bit = plan_bit(plan)) {
        const uint64_t used = (plan_bit(plan) - bit) / 8 + 1;
        const double made = (double)(plan->cursor.produced - plan->plain_start);
        self->ratio = fmax(ROOM_MARGIN * made / (double)used, 1);
        limit = INPUT_GROWTH * used;
    }
    gpu_send_output(self->plain, plan->cursor.produced);
}

static void take_device_memory(inflate_driver *self, const fwy_span *window)
{
    gpu_job *const gpu = self->gpu;
    const wave_limits *const most = &self->plan->most;
    const uint64_t code_sets = plan_first_read_codes(self->plan) + most->read_codes;
    self->most_likely = (uint32_t)(self->wave_input / INPUT_PER_LIKELY + most->found);
    self->counts = gpu_scratch(gpu, sizeof(search_counts));
    self->likely = gpu_scratch(gpu, self->most_likely * sizeof(uint32_t));
    self->found = gpu_scratch(gpu, most->found * sizeof(found_header));
    self->code_sets = gpu_scratch(gpu, code_sets * CODE_SET_SIZE);
    self->probes = gpu_scratch(gpu, most->probes * sizeof(token_probe));
    self->results = gpu_scratch(gpu, most->probes * sizeof(probe_result));
    self->runs = gpu_scratch(gpu, most->runs * sizeof(token_run));
    self->tiles = gpu_scratch(gpu, (most->runs + 1) * sizeof(run_tile));
    self->window = gpu_scratch(gpu, MARKER_COUNT);
    self->symbols = gpu_scratch(gpu, (MARKER_COUNT + self->wave_room) * sizeof(uint16_t));
    member_sums_open(&self->sums, gpu, self->plan, self->wave_room);

    uint8_t fixed[CODE_SET_SIZE];
    list_fixed_lengths(fixed);
    gpu_write(gpu, gpu_at(self->code_sets, FIXED_CODES * CODE_SET_SIZE), fixed, sizeof fixed);
    gpu_write(gpu, gpu_at(self->window, MARKER_COUNT - window->length), fwy_span_data(window),
              window->length);
}

static void report(const inflate_driver *self, const fwy_job *job, fwy_job_result *result)
{
    const inflate_cursor *const cursor = &self->plan->cursor;
    fwy_inflate_place place = cursor->place;
    place.member_size = self->sums.member.size;
    place.checksum = self->sums.member.checksum;
    if (report_inflate_place(job, &place, cursor->produced, result) != FWY_JOB_OK)
        gpu_fail(self->gpu, FWY_JOB_BAD_INPUT, INFLATE_COMPLAINT);
}

/* The host walks the stream too, so it needs a copy of input that is resident. */
static const uint8_t *view_input(const inflate_driver *self, const fwy_span *span, uint8_t **copy)
{
    if (!self->packed->is_resident)
        return fwy_span_data(span);
    *copy = malloc(span->length + 1);
    if (*copy)
        gpu_read(self->gpu, *copy, self->packed->memory, span->length);
    return *copy;
}

void gpu_inflate(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    static const gpu_tunable wave_per_unit = {"inflate-wave", {5 * MIB / 4, 3 * MIB / 4, 2 * MIB}};
    static const gpu_tunable tile_size = {"inflate-tile", {48 * KIB, 32 * KIB, 96 * KIB}};
    const fwy_span *const input = &job->inputs[0];
    inflate_driver self = {.gpu = gpu, .tile_size = gpu_tuned(gpu, &tile_size)};
    const uint64_t wave_room =
        gpu_device_traits(gpu)->compute_units * gpu_tuned(gpu, &wave_per_unit);
    self.packed = gpu_open_input(gpu, input);
    self.plain = gpu_open_output(gpu, &job->outputs[0]);
    self.wave_room = min_u64(wave_room, self.plain->length);
    self.wave_input = max_u64(min_u64(wave_room / 2, input->length), 1);
    /* The host gives room in proportion to what it expects, with a margin. */
    self.ratio = fmax((double)self.plain->length / (double)(input->length + 1), 1);

    uint8_t *copy = NULL;
    const packed_bits packed = {view_input(&self, input, &copy), input->length};
    if (packed.data || !self.packed->is_resident)
        self.plan = plan_open(job, packed, self.wave_input);
    if (self.plan) {
        take_device_memory(&self, &job->inputs[FWY_INFLATE_IN_WINDOW]);
        run_waves(&self);
        report(&self, job, result);
    } else {
        gpu_fail(gpu, FWY_JOB_NO_MEMORY, "out of memory");
    }
    member_sums_close(&self.sums);
    plan_close(self.plan);
    free(copy);
}
