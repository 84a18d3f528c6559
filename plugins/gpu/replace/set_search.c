/* Drives the kernels of replace_set.cl and replace_characters.cl, which find the matches in a piece
 * with the automaton. */
#include "algorithms/replace/characters.h"
#include "gpu/replace/driver.h"

#define SHORTEST_SEGMENT 512
#define LARGEST_PIECE (128 * MIB)
/* Long patterns make long segments, and a piece grows to keep this many threads busy. */
#define FEWEST_SEGMENTS 8192
/* The steps and the exit tables, for each byte of a piece, with some to spare. */
#define SCRATCH_PER_BYTE 12
/* The same for the symbols and the lengths. */
#define CHARACTER_SCRATCH_PER_BYTE 8
/* The bytes that a compute unit searches in a microsecond. */
#define SEARCH_SPEED 400
#define MOST_COUNT_COPIES 64
#define MOST_COUNTERS (UINT32_C(1) << 18)
/* Levels of exit tables: EXIT_FAN to this power exceeds any number of segments. */
#define MOST_LEVELS 6

typedef struct device_automaton {
    uint32_t class_count;
    uint32_t dense_count;
    gpu_ref classes;
    gpu_ref rows;
    gpu_ref states;
    gpu_ref findings;

    /* For matching by characters; otherwise 0. */
    uint32_t matching_flags;
    gpu_ref page_of;
    gpu_ref entries;
} device_automaton;

/* If the job was cancelled, that remains its status. */
static void fail_to_build(gpu_job *gpu)
{
    gpu_fail(gpu, FWY_JOB_NO_MEMORY, "out of host memory for the rules' automaton");
}

/* Takes what a builder gave, which may be NULL. */
static void upload_automaton(gpu_job *gpu, automaton *built, device_automaton *tables)
{
    if (!built) {
        fail_to_build(gpu);
        return;
    }
    const size_t count = built->state_count;
    const size_t row_bytes = built->class_count * sizeof *built->rows;
    *tables = (device_automaton){
        .class_count = built->class_count,
        .dense_count = built->dense_count,
        .classes = gpu_table_memory(gpu, built->classes, sizeof built->classes),
        .rows = gpu_table_memory(gpu, built->rows, built->dense_count * row_bytes),
        .states = gpu_table_memory(gpu, built->states, (count + 1) * sizeof *built->states),
        .findings = gpu_table_memory(gpu, built->findings, count * sizeof *built->findings),
    };
    automaton_destroy(built);
}

static void build_for_bytes(gpu_job *gpu, const void *table, uint64_t size, void *tables)
{
    (void)size;
    upload_automaton(gpu, automaton_build(table, &(build_progress){gpu_build_continues, gpu}),
                     tables);
}

static void build_for_characters(gpu_job *gpu, const void *table, uint64_t size, void *tables)
{
    (void)size;
    device_automaton *const self = tables;
    upload_automaton(
        gpu, character_automaton_build(table, &(build_progress){gpu_build_continues, gpu}), self);
    character_tables *const built = character_tables_build(fwy_replace_matching_of(table));
    if (!built) {
        fail_to_build(gpu);
        return;
    }
    self->matching_flags = fwy_replace_matching_of(table)->flags;
    self->page_of = gpu_table_memory(gpu, built->page_of, sizeof built->page_of);
    self->entries = gpu_table_memory(gpu, built->entries,
                                     built->page_count * PAGE_CODES * sizeof *built->entries);
    character_tables_destroy(built);
}

static uint64_t counter_bytes(const set_search *self)
{
    return (uint64_t)self->count_copies * self->rule_count * sizeof(uint32_t);
}

static void open_counts(gpu_job *gpu, set_search *self)
{
    self->count_copies = min_u64(divide_up(MOST_COUNTERS, self->rule_count), MOST_COUNT_COPIES);
    self->counts = gpu_scratch(gpu, counter_bytes(self));
    self->totals = gpu_scratch(gpu, self->rule_count * sizeof(uint64_t));
    gpu_zero(gpu, self->totals, self->rule_count * sizeof(uint64_t));
}

void set_search_open(gpu_job *gpu, const fwy_job *job, uint64_t piece_size, set_search *self)
{
    static const gpu_table_builder for_bytes = {sizeof(device_automaton), build_for_bytes};
    static const gpu_table_builder for_characters = {sizeof(device_automaton),
                                                     build_for_characters};
    const bool is_by_characters = job->variant == FWY_REPLACE_CHARACTERS;
    const fwy_replace_table *const table = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TABLE]);
    *self = (set_search){.automaton = gpu_tables(gpu, &job->inputs[FWY_REPLACE_IN_TABLE],
                                                 is_by_characters ? &for_characters : &for_bytes),
                         .rule_count = table->rule_count,
                         .exit_width = 1};
    if (!self->automaton)
        return;
    self->findings = self->automaton->findings;
    while (self->exit_width < table->longest_pattern)
        self->exit_width *= 2;
    self->segment = max_u64(self->exit_width, SHORTEST_SEGMENT);
    if (job->output_count > FWY_REPLACE_OUT_COUNTS && table->rule_count > 1)
        open_counts(gpu, self);

    const uint64_t wanted = max_u64(piece_size, (uint64_t)FEWEST_SEGMENTS * self->segment);
    const uint64_t per_byte =
        SCRATCH_PER_BYTE + (is_by_characters ? CHARACTER_SCRATCH_PER_BYTE : 0);
    const uint64_t affordable = max_u64(gpu_memory_left(gpu) / per_byte, self->segment);
    self->most_bytes =
        min_u64(min_u64(wanted, affordable), min_u64(job->inputs[0].length, LARGEST_PIECE));
    const uint64_t segments =
        round_up(divide_up(padded_size(self->most_bytes), self->segment), INTERLEAVED_SEGMENTS);
    const uint64_t tables = segments + segments / (EXIT_FAN - 1) + MOST_LEVELS;
    self->steps = gpu_scratch(gpu, segments * self->segment * sizeof(uint32_t));
    self->exits = gpu_scratch(gpu, tables * self->exit_width * sizeof(uint32_t));
    self->lengths = self->findings; /* A kernel needs some buffer even for what it will not read. */
    if (is_by_characters) {
        const uint64_t reach = self->most_bytes + table->longest_pattern + FWY_REPLACE_CONTEXT;
        self->symbols = gpu_scratch(gpu, padded_size(reach) * sizeof(uint16_t));
        self->lengths = gpu_scratch(gpu, padded_size(self->most_bytes) * sizeof(uint32_t));
    }
}

static void find_steps_of_bytes(gpu_job *gpu, const set_search *self,
                                const piece_measurement *found)
{
    const device_automaton *const automaton = self->automaton;
    GPU_LAUNCH(gpu, replace_kernel(gpu, SET_PROGRAM, "run_automaton"),
               grid_of_threads(found->piece.segments), GPU_STRUCT(found->piece),
               GPU_SPAN(found->text), GPU_BUFFER(automaton->classes),
               GPU_U32(automaton->class_count), GPU_U32(automaton->dense_count),
               GPU_BUFFER(automaton->rows), GPU_BUFFER(automaton->states), GPU_BUFFER(self->steps));
}

static void find_steps_of_characters(gpu_job *gpu, const set_search *self,
                                     const piece_measurement *found)
{
    const device_automaton *const automaton = self->automaton;
    const replace_piece piece = found->piece;
    GPU_LAUNCH(gpu, replace_kernel(gpu, CHARACTERS_PROGRAM, "make_symbols"),
               grid_of_threads(divide_up(piece.end, VECTOR_BYTES)), GPU_STRUCT(piece),
               GPU_SPAN(found->text), GPU_BUFFER(automaton->page_of),
               GPU_BUFFER(automaton->entries), GPU_BUFFER(automaton->classes),
               GPU_BUFFER(self->symbols));
    GPU_LAUNCH(gpu, replace_kernel(gpu, CHARACTERS_PROGRAM, "walk_symbols"),
               grid_of_threads(piece.segments), GPU_STRUCT(piece), GPU_BUFFER(self->symbols),
               GPU_U32(automaton->class_count), GPU_U32(automaton->dense_count),
               GPU_BUFFER(automaton->rows), GPU_BUFFER(automaton->states),
               GPU_BUFFER(self->findings), GPU_BUFFER(self->steps), GPU_BUFFER(self->lengths),
               GPU_BUFFER(self->exits));
}

/* Puts each segment's entry in the first word of its exit table. */
static void resolve_entries(gpu_job *gpu, replace_piece piece, gpu_ref exits)
{
    gpu_ref levels[MOST_LEVELS + 1] = {exits};
    uint32_t counts[MOST_LEVELS + 1] = {piece.segments};
    size_t top = 0;
    do {
        levels[top + 1] =
            gpu_at(levels[top], (uint64_t)counts[top] * piece.exit_width * sizeof(uint32_t));
        counts[top + 1] = divide_up(counts[top], EXIT_FAN);
        if (counts[top + 1] > 1)
            GPU_LAUNCH(gpu, replace_kernel(gpu, SET_PROGRAM, "join_exits"),
                       grid_of_threads((uint64_t)counts[top + 1] * piece.exit_width),
                       GPU_STRUCT(piece), GPU_U32(counts[top]), GPU_SPAN(levels[top]),
                       GPU_SPAN(levels[top + 1]));
    } while (counts[++top] > 1);
    while (top-- > 0)
        GPU_LAUNCH(gpu, replace_kernel(gpu, SET_PROGRAM, "find_entries"),
                   grid_of_threads(counts[top + 1]), GPU_STRUCT(piece), GPU_U32(counts[top]),
                   GPU_SPAN(levels[top]), GPU_SPAN(levels[top + 1]));
}

void set_search_measure(gpu_job *gpu, const set_search *self, piece_measurement *found)
{
    found->piece.is_by_characters = self->automaton->matching_flags != 0;
    found->piece.starts_lines = (self->automaton->matching_flags & FWY_REPLACE_LINE_START) != 0;
    found->piece.segment = self->segment;
    found->piece.segments = divide_up((uint64_t)found->piece.blocks * BLOCK_BYTES, self->segment);
    found->piece.exit_width = self->exit_width;
    const replace_piece piece = found->piece;
    const gpu_grid grid = grid_of_threads(piece.segments);
    gpu_pace(gpu, piece.stop, SEARCH_SPEED);
    (piece.is_by_characters ? find_steps_of_characters : find_steps_of_bytes)(gpu, self, found);
    GPU_LAUNCH(gpu, replace_kernel(gpu, SET_PROGRAM, "find_exits"), grid, GPU_STRUCT(piece),
               GPU_BUFFER(self->steps), GPU_BUFFER(self->findings), GPU_BUFFER(self->lengths),
               GPU_BUFFER(self->exits));
    resolve_entries(gpu, piece, self->exits);
    if (self->count_copies > 0)
        gpu_zero(gpu, self->counts, counter_bytes(self));
    /* A kernel needs some buffer even for counts that it will not keep. */
    const gpu_ref counts = self->count_copies > 0 ? self->counts : self->exits;
    GPU_LAUNCH(gpu, replace_kernel(gpu, SET_PROGRAM, "follow_chain"), grid, GPU_STRUCT(piece),
               GPU_BUFFER(self->steps), GPU_BUFFER(self->findings), GPU_BUFFER(self->lengths),
               GPU_BUFFER(self->exits), GPU_BUFFER(found->matches), GPU_SPAN(found->sums),
               GPU_SPAN(found->notes), GPU_BUFFER(counts), GPU_U32(self->rule_count),
               GPU_U32(self->count_copies));
}

void set_search_accept(gpu_job *gpu, const set_search *self)
{
    if (self->count_copies > 0)
        GPU_LAUNCH(gpu, replace_kernel(gpu, SET_PROGRAM, "add_counts"),
                   grid_of_threads(self->rule_count), GPU_BUFFER(self->counts),
                   GPU_U32(self->rule_count), GPU_U32(self->count_copies),
                   GPU_BUFFER(self->totals));
}
