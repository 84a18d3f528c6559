/* Drives a job through the kernels, a piece at a time. piece.h has the idea. */
#include "common/replace_job.h"
#include "gpu/replace/driver.h"

#define RESIDENT_PIECE (512 * MIB)
#define MOST_PIECE_OUTPUT GIB
/* Once the output is this close to full, the job ends. */
#define SMALLEST_PIECE (64 * KIB)

extern const gpu_source gpu_source_replace_literal;
extern const gpu_source gpu_source_replace_set;
extern const gpu_source gpu_source_replace_characters;

/* Data from the host is taken in small pieces, so that transfers and kernels overlap. */
static const gpu_tunable streamed_piece = {"replace-piece", {8 * MIB, 4 * MIB, 16 * MIB}};

typedef struct replace_driver {
    gpu_job *gpu;
    const fwy_job *job;
    const fwy_replace_params *params;
    const fwy_replace_table *rules;
    fwy_job_result *result;
    gpu_bulk_span *in;
    gpu_bulk_span *out; /* NULL when only counting */
    gpu_ref table;
    uint64_t piece_size;
    uint64_t bitmap_size; /* the largest piece that the next three have memory for */
    gpu_ref occurrences;
    gpu_ref matches;
    gpu_ref sums_and_notes; /* a piece's sums, then its notes */
    set_search set;         /* opened for a set, or once the direct search gives up */
} replace_driver;

/* What is read back of a piece: the last of its sums, and the notes that follow. */
typedef struct piece_summary {
    uint64_t gain;
    uint32_t notes[NOTE_TILES];
} piece_summary;

static uint64_t notes_size(uint64_t blocks)
{
    return (NOTE_TILES + blocks / TILE_BLOCKS) * sizeof(uint32_t);
}

static void reserve_bitmaps(replace_driver *self)
{
    if (self->piece_size <= self->bitmap_size)
        return;
    self->bitmap_size = self->piece_size;
    const uint64_t blocks = padded_size(self->piece_size) / BLOCK_BYTES;
    self->matches = gpu_scratch(self->gpu, blocks * BLOCK_WORDS * sizeof(uint32_t));
    self->sums_and_notes =
        gpu_scratch(self->gpu, (blocks + 1) * sizeof(uint64_t) + notes_size(blocks));
    if (!self->set.automaton)
        self->occurrences = gpu_scratch(self->gpu, blocks * BLOCK_WORDS * sizeof(uint32_t));
}

static void switch_to_automaton(replace_driver *self)
{
    set_search_open(self->gpu, self->job, self->piece_size, &self->set);
    self->piece_size = self->set.most_bytes;
    reserve_bitmaps(self);
}

/* Splits a place into the aligned vector that holds it and *lead, its offset there. */
static gpu_ref align_down(gpu_ref place, unsigned *lead)
{
    *lead = place.offset % VECTOR_BYTES;
    return (gpu_ref){place.handle, place.offset - *lead};
}

static piece_measurement next_piece(const replace_driver *self)
{
    const uint64_t done = self->result->consumed;
    const uint64_t size = min_u64(self->piece_size, self->params->stop - done);
    const uint64_t margin = self->job->variant == FWY_REPLACE_CHARACTERS ? FWY_REPLACE_CONTEXT : 0;
    const uint64_t start = replace_job_context(self->job) + done;
    const uint64_t context = min_u64(start, margin);
    const uint64_t length =
        min_u64(size + self->rules->longest_pattern - 1 + margin, self->in->length - start);
    gpu_await_input(self->in, start + length);

    const fwy_replace_rule *const rule = fwy_replace_rules(self->rules);
    replace_piece piece = {.longest_pattern = self->rules->longest_pattern,
                           .pattern_offset = rule->pattern_offset,
                           .replacement_offset = rule->replacement_offset,
                           .replacement_length = rule->replacement_length};
    const gpu_ref text = align_down(gpu_at(self->in->memory, start - context), &piece.context);
    piece.begin = piece.context + context;
    piece.first = piece.begin + min_u64(max_u64(self->params->first, done) - done, size);
    piece.stop = piece.begin + size;
    piece.end = piece.begin + length;
    piece.blocks = divide_up(piece.stop, TILE_BYTES) * TILE_BLOCKS;
    return (piece_measurement){
        .piece = piece,
        .text = text,
        .matches = self->matches,
        .sums = self->sums_and_notes,
        .notes = gpu_at(self->sums_and_notes, (piece.blocks + UINT64_C(1)) * sizeof(uint64_t))};
}

static void measure_literal(const replace_driver *self, piece_measurement *found)
{
    gpu_job *const gpu = self->gpu;
    const uint64_t blocks = found->piece.blocks;
    GPU_LAUNCH(gpu, replace_kernel(gpu, LITERAL_PROGRAM, "mark_occurrences"),
               grid_of_threads(blocks * BLOCK_WORDS), GPU_STRUCT(found->piece),
               GPU_SPAN(found->text), GPU_SPAN(self->table), GPU_BUFFER(self->occurrences),
               GPU_SPAN(found->notes));
    GPU_LAUNCH(gpu, replace_kernel(gpu, LITERAL_PROGRAM, "select_matches"), grid_of_threads(blocks),
               GPU_STRUCT(found->piece), GPU_BUFFER(self->occurrences), GPU_BUFFER(found->matches),
               GPU_SPAN(found->sums), GPU_SPAN(found->notes));
}

static bool measure(const replace_driver *self, piece_measurement *found, piece_summary *measured)
{
    const uint64_t blocks = found->piece.blocks;
    gpu_zero(self->gpu, found->notes, notes_size(blocks));
    if (self->set.automaton)
        set_search_measure(self->gpu, &self->set, found);
    else
        measure_literal(self, found);
    gpu_prefix_sum(self->gpu, found->sums, blocks);
    return gpu_read(self->gpu, measured, gpu_at(found->sums, blocks * sizeof(uint64_t)),
                    sizeof *measured);
}

static void write_piece(const replace_driver *self, piece_measurement *found, uint32_t end)
{
    gpu_job *const gpu = self->gpu;
    unsigned lead;
    const gpu_ref output = align_down(gpu_at(self->out->memory, self->result->produced[0]), &lead);
    const gpu_argument arguments[] = {
        GPU_STRUCT(found->piece),
        GPU_U32(end),
        GPU_U32(lead),
        GPU_SPAN(found->text),
        GPU_SPAN(self->table),
        GPU_BUFFER(found->matches),
        GPU_SPAN(found->sums),
        GPU_SPAN(found->notes),
        GPU_SPAN(output),
        /* Only a set takes the last three. */
        GPU_BUFFER(self->set.steps),
        GPU_BUFFER(self->set.findings),
        GPU_BUFFER(self->set.lengths),
    };
    const gpu_grid grid = grid_of_threads((uint64_t)found->piece.blocks * BLOCK_WORDS);
    if (self->job->variant != FWY_REPLACE_LITERAL)
        gpu_launch(gpu, replace_kernel(gpu, SET_PROGRAM, "write_set"), grid, arguments,
                   COUNT_OF(arguments));
    else
        gpu_launch(gpu, replace_kernel(gpu, LITERAL_PROGRAM, "write_literal"), grid, arguments,
                   COUNT_OF(arguments) - 3);
}

/* After a piece of `size` bytes that needs more than `room`. Returns whether to try a smaller. */
static bool shrink_pieces(replace_driver *self, uint64_t size, uint64_t needed, uint64_t room)
{
    const double share = (double)room / (double)needed;
    self->piece_size = max_u64((uint64_t)((double)size * share * 3 / 4), 1);
    if (self->result->consumed > 0)
        return self->piece_size >= SMALLEST_PIECE || room == MOST_PIECE_OUTPUT;
    if (size == 1)
        gpu_fail(self->gpu, FWY_JOB_FAILED, "the output has no room for one replacement");
    return true;
}

/* Returns whether the job should go on. */
static bool run_piece(replace_driver *self)
{
    fwy_job_result *const result = self->result;
    piece_measurement found = next_piece(self);
    const replace_piece *const piece = &found.piece;
    piece_summary measured;
    if (!measure(self, &found, &measured))
        return false;
    if (measured.notes[NOTE_GAVE_UP]) {
        switch_to_automaton(self);
        return true;
    }
    const uint32_t end = max_u64(piece->stop, measured.notes[NOTE_LAST_END]);
    if (self->out) {
        const uint64_t needed = end - piece->begin + measured.gain;
        const uint64_t room = min_u64(self->out->length - result->produced[0], MOST_PIECE_OUTPUT);
        if (needed > room)
            return shrink_pieces(self, piece->stop - piece->begin, needed, room);
        write_piece(self, &found, end);
        result->produced[0] += needed;
        gpu_send_output(self->out, result->produced[0]);
    }
    set_search_accept(self->gpu, &self->set);
    if (measured.notes[NOTE_MATCHES] > 0) {
        result->state[FWY_REPLACE_STATE_MATCHES] += measured.notes[NOTE_MATCHES];
        result->state[FWY_REPLACE_STATE_LAST] =
            result->consumed + measured.notes[NOTE_LAST_MATCH] - piece->begin;
    }
    result->consumed += end - piece->begin;
    return true;
}

static void fetch_counts(const replace_driver *self)
{
    uint64_t *const counts = fwy_span_data(&self->job->outputs[FWY_REPLACE_OUT_COUNTS]);
    self->result->produced[FWY_REPLACE_OUT_COUNTS] = self->rules->rule_count * sizeof *counts;
    if (self->rules->rule_count > 1)
        gpu_read(self->gpu, counts, self->set.totals,
                 self->result->produced[FWY_REPLACE_OUT_COUNTS]);
    else
        counts[0] = self->result->state[FWY_REPLACE_STATE_MATCHES];
}

static void run(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    replace_driver self = {.gpu = gpu,
                           .job = job,
                           .params = job->params,
                           .rules = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TABLE]),
                           .result = result,
                           .in = gpu_open_input(gpu, &job->inputs[0])};
    if (!(self.params->flags & FWY_REPLACE_COUNT_ONLY))
        self.out = gpu_open_output(gpu, &job->outputs[0]);
    const bool is_resident = self.in->is_resident && (!self.out || self.out->is_resident);
    self.piece_size =
        min_u64(is_resident ? RESIDENT_PIECE : gpu_tuned(gpu, &streamed_piece), self.params->stop);
    if (job->variant != FWY_REPLACE_LITERAL) {
        self.table = gpu_side_input(gpu, &job->inputs[FWY_REPLACE_IN_TABLE]);
        switch_to_automaton(&self);
    } else {
        /* The table is not cached, since a sequential list has thousands that are each used once.
         */
        self.table = gpu_scratch_from(gpu, self.rules, job->inputs[FWY_REPLACE_IN_TABLE].length);
        reserve_bitmaps(&self);
    }
    while (result->consumed < self.params->stop &&
           gpu_continues(gpu, result->consumed, self.params->stop) && run_piece(&self)) {
    }
    if (job->output_count > FWY_REPLACE_OUT_COUNTS)
        fetch_counts(&self);
}

static const gpu_program programs[] = {
    [LITERAL_PROGRAM] = {&gpu_source_replace_literal},
    [SET_PROGRAM] = {&gpu_source_replace_set},
    [CHARACTERS_PROGRAM] = {&gpu_source_replace_characters},
};

const gpu_operation gpu_replace = {
    .run = run,
    .variants = ONE_PASS_REPLACE_VARIANTS,
    .programs = programs,
    .program_count = COUNT_OF(programs),
};
