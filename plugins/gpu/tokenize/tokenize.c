/* Drives the kernels of tokenize.cl over the text, a round at a time. Each round starts at the cut
 * where the one before stopped, while later text is still arriving and earlier ids are leaving. */
#include "common/islands_job.h"
#include "gpu/tokenize/drivers.h"

#define RESIDENT_ROUND (256 * MIB)
#define LEAST_ROUND (64 * KIB)

/* This is generous: for each byte of text the slots take 4 bytes, the sorted pieces 2, and all the
 * rest about 1. */
#define SCRATCH_PER_BYTE 10

/* One thread takes about as long over this share of a round as the host's threads would over all of
 * it. Below the least, the way to the host and back would cost more than it saved. */
#define STRETCH_SHARE 2048
#define LEAST_STRETCH (8 * KIB)

/* Cells shrink until a compute unit has about this many. */
#define CELLS_PER_UNIT 1024
/* Long pieces get this many groups for each compute unit, and more for a long round. */
#define MEDIUM_GROUPS_PER_UNIT 32
#define BYTES_PER_MEDIUM_GROUP (8 * KIB)

/* The bytes that a compute unit tokenizes in a microsecond, for each variant. */
static const u32 speeds[] = {
    [VARIANT_GREEDY] = 400,          [VARIANT_WORDPIECE] = 350, [VARIANT_BPE] = 160,
    [VARIANT_SPLIT_WORDPIECE] = 200, [VARIANT_SPLIT_BPE] = 100, [VARIANT_UNIGRAM] = 50};

static const gpu_tunable streamed_round = {"tokenize-round",
                                           {16 * MIB, 8 * MIB, 32 * MIB, 64 * MIB}};

extern const gpu_source gpu_source_tokenize;
extern const gpu_source gpu_source_island_passes;

#define PROGRAM(variant, group)                                             \
    {                                                                       \
        &gpu_source_tokenize, "-DVARIANT=" #variant " -DCELL_GROUP=" #group \
    }
#define PROGRAMS(group)                                                       \
    PROGRAM(VARIANT_GREEDY, group), PROGRAM(VARIANT_WORDPIECE, group),        \
        PROGRAM(VARIANT_BPE, group), PROGRAM(VARIANT_SPLIT_WORDPIECE, group), \
        PROGRAM(VARIANT_SPLIT_BPE, group), PROGRAM(VARIANT_UNIGRAM, group)
#define VARIANTS 6

/* Each variant that gives ids, for each choice of group size in turn; and then the others. */
static const gpu_tunable cell_group = {"tokenize-group", {128, 64, 256}};
static const gpu_program programs[] = {PROGRAMS(128),
                                       PROGRAMS(64),
                                       PROGRAMS(256),
                                       {&gpu_source_island_passes, "-DIS_SURVEY=1"},
                                       {&gpu_source_island_passes, "-DIS_SURVEY=0"}};

typedef struct device_vocab {
    model_tables tables; /* without their data */
    gpu_ref data;
} device_vocab;

static void upload_vocab(gpu_job *gpu, const void *prepared, uint64_t size, void *result)
{
    (void)size;
    device_vocab *const vocab = result;
    if (!model_tables_build_with_words(&vocab->tables, prepared,
                                       &(build_progress){gpu_build_continues, gpu})) {
        /* If the job was cancelled, that remains its status. */
        gpu_fail(gpu, FWY_JOB_NO_MEMORY, "out of host memory");
        return;
    }
    vocab->data = gpu_table_memory(gpu, vocab->tables.data, vocab->tables.size);
    model_tables_free(&vocab->tables);
}

static bool puts_off_pieces(const tokenize_driver *self)
{
    return is_bpe(self) || self->job->variant == VARIANT_UNIGRAM;
}

/* There is a mark for the place after the last byte too. */
static u64 tile_count(u64 length)
{
    return length / TILE_SIZE + 1;
}

static u64 most_small_cells(const tokenize_driver *self)
{
    return (u64)gpu_device_traits(self->gpu)->compute_units * CELLS_PER_UNIT;
}

static u32 cell_bits_for(const tokenize_driver *self, u64 length)
{
    u32 size = self->job->variant == VARIANT_GREEDY ? CELL_SIZE : SMALLEST_CELL_SIZE;
    while (size < CELL_SIZE && length / size > most_small_cells(self))
        size *= 2;
    return trailing_zeros(size);
}

static void allocate_buffers(tokenize_driver *self, u64 capacity)
{
    gpu_job *const gpu = self->gpu;
    const u64 tiles = tile_count(capacity);
    const u64 spans = self->job->variant == VARIANT_GREEDY ? capacity / SPAN_SIZE : 0;
    const u64 put_off = puts_off_pieces(self) ? capacity : 0;
    self->buffers = (round_buffers){
        .capacity = capacity,
        .cuts = gpu_scratch(
            gpu, max_u64(capacity / CELL_SIZE, min_u64(capacity, most_small_cells(self))) + 1),
        .slots = gpu_scratch(gpu, capacity * sizeof(u32)),
        .marks = gpu_scratch(gpu, tiles * TILE_GROUP * sizeof(u32)),
        .word_firsts = gpu_scratch(gpu, tiles * TILE_GROUP * sizeof(u16)),
        .tile_firsts = gpu_scratch(gpu, (tiles + 1) * sizeof(u64)),
        .summary = gpu_scratch(gpu, sizeof(round_summary)),
        .is_uncut = gpu_scratch(gpu, spans + 1),
        .exits = gpu_scratch(gpu, (spans + 1) * self->layout.longest * sizeof(u16)),
        .short_pieces = gpu_scratch(gpu, (put_off / MARK_BITS + 1) * sizeof(u32)),
        .sorted_pieces = gpu_scratch(gpu, (put_off + 1) * sizeof(u16)),
        .long_pieces = gpu_scratch(gpu, (put_off / SHORT_PIECE + 1) * sizeof(long_piece)),
        .huge_pieces = gpu_scratch(gpu, (capacity / HUGE_PIECE + 1) * sizeof(huge_piece)),
        .stretches = gpu_scratch(gpu, (capacity / LEAST_STRETCH + 1) * sizeof(host_stretch)),
    };
    if (put_off > 0)
        gpu_zero(gpu, self->buffers.short_pieces, (put_off / MARK_BITS + 1) * sizeof(u32));
}

static void encode(tokenize_driver *self)
{
    gpu_job *const gpu = self->gpu;
    const round_buffers *const buffers = &self->buffers;
    const u64 length = self->round.length;
    const gpu_grid cells = threads((length >> self->round.cell_bits) + 1, self->cell_group);
    gpu_pace(gpu, length, speeds[self->job->variant]);
    gpu_zero(gpu, buffers->marks, tile_count(length) * TILE_GROUP * sizeof(u32));
    gpu_zero(gpu, buffers->summary, sizeof(round_summary));
    gpu_await_input(self->text, self->consumed + length);
    GPU_LAUNCH(gpu, kernel(self, "find_cuts"), cells, TEXT_ARGUMENTS(self),
               GPU_BUFFER(buffers->cuts));
    if (self->job->variant == VARIANT_GREEDY) {
        const u64 spans = length / SPAN_SIZE;
        GPU_LAUNCH(gpu, kernel(self, "map_spans"), threads(spans * SPAN_CELLS, SPAN_CELLS),
                   TEXT_ARGUMENTS(self), GPU_BUFFER(buffers->cuts), GPU_BUFFER(buffers->is_uncut),
                   GPU_BUFFER(buffers->exits));
        GPU_LAUNCH(gpu, kernel(self, "bridge_spans"), threads(spans, self->cell_group),
                   TEXT_ARGUMENTS(self), GPU_BUFFER(buffers->cuts), GPU_BUFFER(buffers->is_uncut),
                   GPU_BUFFER(buffers->exits));
    }
    GPU_LAUNCH(gpu, kernel(self, "encode"), cells, TEXT_ARGUMENTS(self), SINK_ARGUMENTS(self),
               GPU_BUFFER(buffers->cuts), GPU_BUFFER(buffers->stretches));
}

/* How many pieces were put off is known only on the device. Asking would cost more than these
 * launches do when there are none. */
static void encode_pieces(tokenize_driver *self)
{
    gpu_job *const gpu = self->gpu;
    const u64 length = self->round.length;
    const gpu_grid blocks = {divide_up(length, BLOCK_CELLS << self->round.cell_bits), SHORT_GROUP};
    GPU_LAUNCH(gpu, kernel(self, "encode_short_pieces"), blocks, TEXT_ARGUMENTS(self),
               SINK_ARGUMENTS(self), GPU_BUFFER(self->buffers.sorted_pieces));
    const u64 filling = (u64)gpu_device_traits(gpu)->compute_units * MEDIUM_GROUPS_PER_UNIT;
    const u64 groups =
        min_u64(max_u64(filling, length / BYTES_PER_MEDIUM_GROUP), length / SHORT_PIECE);
    if (is_bpe(self))
        GPU_LAUNCH(gpu, kernel(self, "merge_medium"), ((gpu_grid){groups, MEDIUM_GROUP}),
                   TEXT_ARGUMENTS(self), SINK_ARGUMENTS(self));
    else
        GPU_LAUNCH(gpu, kernel(self, "encode_long_pieces"),
                   ((gpu_grid){groups * MEDIUM_GROUP / SHORT_GROUP + 1, SHORT_GROUP}),
                   TEXT_ARGUMENTS(self), SINK_ARGUMENTS(self));
}

static bool count_ids(tokenize_driver *self, round_summary *summary)
{
    gpu_job *const gpu = self->gpu;
    const round_buffers *const buffers = &self->buffers;
    const u64 tiles = tile_count(self->round.length);
    GPU_LAUNCH(gpu, kernel(self, "count_marks"), threads(tiles * TILE_GROUP, TILE_GROUP),
               GPU_BUFFER(buffers->marks), GPU_BUFFER(buffers->word_firsts),
               GPU_BUFFER(buffers->tile_firsts));
    gpu_prefix_sum(gpu, buffers->tile_firsts, tiles);
    gpu_copy(gpu, gpu_at(buffers->summary, offsetof(round_summary, id_count)),
             gpu_at(buffers->tile_firsts, tiles * sizeof(u64)), sizeof(u64));
    return gpu_read(gpu, summary, buffers->summary, sizeof *summary);
}

/* Does what the first launches left, which is nothing in most text. */
static bool finish_pieces(tokenize_driver *self, round_summary *summary)
{
    gpu_job *const gpu = self->gpu;
    const bool has_stretches = summary->stretches > 0;
    if (has_stretches)
        take_stretches(self, summary->stretches);
    if (has_stretches && is_bpe(self)) {
        encode_pieces(self);
        gpu_read(gpu, summary, self->buffers.summary, sizeof *summary);
    }
    const bool has_long = is_bpe(self) && summary->pieces_merged < summary->long_pieces;
    if (has_long)
        GPU_LAUNCH(gpu, kernel(self, "merge_long"), threads(summary->long_pieces, LONG_GROUP),
                   TEXT_ARGUMENTS(self), SINK_ARGUMENTS(self),
                   GPU_BUFFER(take_spare(self, summary->long_blocks * sizeof(merge_workspace))));
    if (summary->huge_pieces > 0)
        merge_huge_pieces(self, summary->huge_pieces);
    return has_stretches || has_long || summary->huge_pieces > 0 ? count_ids(self, summary)
                                                                 : gpu_ok(gpu);
}

static void pack_ids(tokenize_driver *self, u64 count)
{
    gpu_job *const gpu = self->gpu;
    round_buffers *const buffers = &self->buffers;
    const gpu_ref target = gpu_at(self->ids->memory, self->id_count * sizeof(u32));
    const bool is_aligned = target.offset % sizeof(u32) == 0;
    if (!is_aligned && !buffers->aligned_ids.handle)
        buffers->aligned_ids = gpu_scratch(gpu, buffers->capacity * sizeof(u32));
    GPU_LAUNCH(gpu, kernel(self, "pack_ids"),
               threads(tile_count(self->round.length) * TILE_GROUP, TILE_GROUP),
               GPU_BUFFER(self->tables), GPU_STRUCT(self->layout), GPU_BUFFER(buffers->slots),
               GPU_BUFFER(buffers->marks), GPU_BUFFER(buffers->word_firsts),
               GPU_BUFFER(buffers->tile_firsts),
               GPU_SPAN(is_aligned ? target : buffers->aligned_ids));
    if (!is_aligned)
        gpu_copy(gpu, target, buffers->aligned_ids, count * sizeof(u32));
    gpu_send_output(self->ids, (self->id_count + count) * sizeof(u32));
}

static void plan_round(tokenize_driver *self)
{
    const fwy_span *const span = &self->job->inputs[FWY_TOKENIZE_IN_ENDS];
    const u64 *const ends = fwy_span_data(span);
    const u64 origin = self->params->origin + self->consumed;
    const u64 length = min_u64(self->buffers.capacity, self->text->length - self->consumed);
    u64 low = self->ends_done;
    for (u64 high = span->length / sizeof *ends; low < high;) {
        const u64 middle = (low + high) / 2;
        if (ends[middle] - origin <= length)
            low = middle + 1;
        else
            high = middle;
    }
    const bool is_last = self->job->is_last && self->consumed + length == self->text->length;
    self->round = (round_text){origin,
                               (u32)length,
                               (u32)(low - self->ends_done),
                               is_last,
                               cell_bits_for(self, length),
                               (u32)max_u64(length / STRETCH_SHARE, LEAST_STRETCH)};
}

/* Returns whether there should be another. */
static bool run_round(tokenize_driver *self)
{
    gpu_job *const gpu = self->gpu;
    const round_buffers *const buffers = &self->buffers;
    plan_round(self);
    encode(self);
    if (puts_off_pieces(self))
        encode_pieces(self);
    round_summary summary;
    if (!count_ids(self, &summary))
        return false;
    if (summary.lacks_doubles)
        gpu_fail(gpu, FWY_JOB_DECLINED, "Unigram needs double precision, which the device lacks");
    if (!finish_pieces(self, &summary))
        return false;
    if (self->ids && (self->id_count + summary.id_count) * sizeof(u32) > self->ids->length)
        return false;

    if (self->ids)
        pack_ids(self, summary.id_count);
    GPU_LAUNCH(gpu, kernel(self, "place_ends"), threads(self->round.end_count, TILE_GROUP),
               ROUND_ENDS(self), GPU_BUFFER(buffers->marks), GPU_BUFFER(buffers->word_firsts),
               GPU_BUFFER(buffers->tile_firsts), GPU_U64(self->id_count),
               GPU_SPAN(gpu_at(self->id_ends, self->ends_done * sizeof(u64))));
    const u64 left = self->text->length - self->consumed;
    self->consumed += summary.consumed;
    self->id_count += summary.id_count;
    self->ends_done += self->round.end_count;
    if (summary.consumed == 0 && self->round.length < left)
        allocate_buffers(self, min_u64(2 * buffers->capacity, left));
    return self->round.length < left && gpu_continues(gpu, self->consumed, self->text->length);
}

static void find_ids(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    static const gpu_table_builder builder = {sizeof(device_vocab), upload_vocab};
    const device_vocab *const vocab =
        gpu_tables(gpu, &job->inputs[FWY_TOKENIZE_IN_VOCAB], &builder);
    if (!vocab)
        return;
    const fwy_tokenize_params *const params = job->params;
    const fwy_span *const ends = &job->inputs[FWY_TOKENIZE_IN_ENDS];
    tokenize_driver self = {
        .gpu = gpu,
        .job = job,
        .params = params,
        .program = &programs[job->variant],
        .cell_group = (u32)gpu_tuned(gpu, &cell_group),
        .tables = vocab->data,
        .tables_size = vocab->tables.size,
        .layout = model_layout_for(&vocab->tables, params->flags),
        .ends = gpu_side_input(gpu, ends),
        .id_ends = gpu_scratch(gpu, ends->length),
    };
    for (size_t i = 0; cell_group.choices[i] != self.cell_group; i++)
        self.program += VARIANTS;
    self.text = gpu_open_input(gpu, &job->inputs[FWY_TOKENIZE_IN_TEXT]);
    if (!(params->flags & FWY_TOKENIZE_COUNT_ONLY))
        self.ids = gpu_open_output(gpu, &job->outputs[FWY_TOKENIZE_OUT_IDS]);

    const bool is_resident = self.text->is_resident && (!self.ids || self.ids->is_resident);
    const u64 affordable = max_u64(gpu_memory_left(gpu) / SCRATCH_PER_BYTE, LEAST_ROUND);
    const u64 wanted =
        min_u64(is_resident ? RESIDENT_ROUND : gpu_tuned(gpu, &streamed_round), affordable);
    allocate_buffers(&self, min_u64(wanted, self.text->length));
    while (run_round(&self))
        continue;

    if (self.ends_done > 0)
        gpu_read(gpu, fwy_span_data(&job->outputs[FWY_TOKENIZE_OUT_ENDS]), self.id_ends,
                 self.ends_done * sizeof(u64));
    result->consumed = self.consumed;
    result->produced[FWY_TOKENIZE_OUT_IDS] = self.ids ? self.id_count * sizeof(u32) : 0;
    result->produced[FWY_TOKENIZE_OUT_ENDS] = self.ends_done * sizeof(u64);
    result->state[FWY_TOKENIZE_STATE_IDS] = self.id_count;
}

static void tokenize(gpu_job *gpu, const fwy_job *job, fwy_job_result *result)
{
    if (is_islands_job(job))
        drive_islands(gpu, &programs[COUNT_OF(programs) - 1 - FWY_TOKENIZE_EDIT + job->variant],
                      job, result);
    else
        find_ids(gpu, job, result);
}

const gpu_operation gpu_tokenize = {
    .run = tokenize,
    .variants = (FWY_VARIANT_BIT(VARIANTS) - 1) | ISLAND_VARIANTS,
    .programs = programs,
    .program_count = COUNT_OF(programs),
};
