/* Drives the kernels of island_passes.cl. They need little scratch memory and take a few
 * milliseconds for the longest text, so a job is one round. */
#include "gpu/tokenize/drivers.h"

#include "gpu/tokenize/islands.h"
#include "support/islands.h"

SAME(MAX_ISLAND, FWY_MAX_ISLAND);
SAME(ISLAND_MARGIN, FWY_ISLAND_MARGIN);
SAME(ANCHOR_CODES, FWY_ANCHOR_CODES);
SAME(MAY_ANCHOR, FWY_MAY_ANCHOR);
SAME(LEANS_BACK, FWY_LEANS_BACK);
SAME(MAY_OPEN_TOKEN, FWY_MAY_OPEN_TOKEN);
SAME(STARTS_DOCUMENT, FWY_ISLAND_STARTS_DOCUMENT);
SAME(ENDS_DOCUMENT, FWY_ISLAND_ENDS_DOCUMENT);
SAME(1 << HEAD_SIZE_SHIFT, FWY_ISLAND_HEAD(1, 0));

/* The bytes that a compute unit does in a microsecond. */
#define ISLAND_SPEED 1000

typedef struct island_driver {
    gpu_job *gpu;
    const fwy_job *job;
    const gpu_program *program;
    island_plan plan;
    u64 groups;
    gpu_bulk_span *text;
    gpu_ref ends;
    gpu_ref maps;
    gpu_ref table;
    gpu_ref summary;
    gpu_ref word_firsts;
    gpu_ref group_firsts;
} island_driver;

/* For ISLAND_PARAMETERS. */
#define ISLAND_ARGUMENTS(self)                                                          \
    GPU_STRUCT((self)->plan), GPU_SPAN((self)->text->memory), GPU_BUFFER((self)->maps), \
        GPU_BUFFER((self)->table), GPU_BUFFER((self)->summary)

#define LAUNCH(self, name, threads, ...)                                         \
    GPU_LAUNCH((self)->gpu, gpu_find_kernel((self)->gpu, (self)->program, name), \
               ((gpu_grid){divide_up(threads, WORD_GROUP), WORD_GROUP}), __VA_ARGS__)

static gpu_ref zeroed_scratch(gpu_job *gpu, u64 size)
{
    const gpu_ref memory = gpu_scratch(gpu, size);
    gpu_zero(gpu, memory, size);
    return memory;
}

static island_plan plan_job(const fwy_job *job, u64 groups)
{
    const fwy_island_params *const params = job->params;
    const fwy_vocab_header *const vocab = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_VOCAB]);
    const fwy_anchor_rules *const rules = fwy_span_data(&job->inputs[FWY_ISLANDS_IN_RULES]);
    const bool is_survey = job->variant == FWY_TOKENIZE_SURVEY;
    const u64 room = is_survey ? job->outputs[FWY_ISLANDS_OUT_KEYS].length : 0;
    return (island_plan){
        .origin = params->origin,
        .length = (u32)job->inputs[FWY_TOKENIZE_IN_TEXT].length,
        .end_count = (u32)(job->inputs[FWY_TOKENIZE_IN_ENDS].length / sizeof(u64)),
        .is_continued = params->is_continued,
        .keeps_space = rules->flags & FWY_ANCHORS_KEEP_SPACE,
        .words = (u32)groups * WORD_GROUP + 2,
        .slot_count = is_survey ? island_slots_for(room / SMALLEST_KEY + 1) : params->slot_count,
        .room = (u32)room,
        .root = vocab->roots[params->root],
        .trie_size = vocab->check.count,
        .base = vocab->base.offset / sizeof(u32),
        .check = vocab->check.offset / sizeof(u32),
        .values = vocab->values.offset / sizeof(u32),
    };
}

static void mark_anchors(const island_driver *self)
{
    gpu_job *const gpu = self->gpu;
    const fwy_span *const inputs = self->job->inputs;
    const gpu_ref rules = gpu_side_input(gpu, &inputs[FWY_ISLANDS_IN_RULES]);
    /* With no tokens to seek, the vocabulary is not read. */
    const gpu_ref vocab =
        self->plan.root != NO_TOKEN ? gpu_side_input(gpu, &inputs[FWY_TOKENIZE_IN_VOCAB]) : rules;
    gpu_pace(gpu, self->plan.length, ISLAND_SPEED);
    LAUNCH(self, "mark_edges", self->plan.end_count + 1, ISLAND_ARGUMENTS(self),
           GPU_BUFFER(self->ends));
    gpu_await_input(self->text, self->plan.length);
    LAUNCH(self, "mark_loose", self->groups * WORD_GROUP, ISLAND_ARGUMENTS(self), GPU_BUFFER(vocab),
           GPU_BUFFER(rules));
    if (!self->job->is_last)
        GPU_LAUNCH(gpu, gpu_find_kernel(gpu, self->program, "find_stop"), ((gpu_grid){1, 1}),
                   ISLAND_ARGUMENTS(self));
}

/* Returns whether the output fits. */
static bool measure(const island_driver *self, u64 room, island_summary *summary)
{
    gpu_job *const gpu = self->gpu;
    LAUNCH(self, "measure_words", self->groups * WORD_GROUP, ISLAND_ARGUMENTS(self),
           GPU_BUFFER(self->word_firsts), GPU_BUFFER(self->group_firsts));
    gpu_prefix_sum(gpu, self->group_firsts, self->groups);
    gpu_copy(gpu, gpu_at(self->summary, offsetof(island_summary, output_size)),
             gpu_at(self->group_firsts, self->groups * sizeof(u64)), sizeof(u64));
    const bool is_read = gpu_read(gpu, summary, self->summary, sizeof *summary);
    summary->stop = self->job->is_last ? self->plan.length : summary->stop;
    return is_read && !summary->has_overflowed && summary->output_size <= room;
}

static void write_output(const island_driver *self, gpu_ref target)
{
    LAUNCH(self, "write_words", self->groups * WORD_GROUP, ISLAND_ARGUMENTS(self),
           GPU_BUFFER(self->word_firsts), GPU_BUFFER(self->group_firsts), GPU_SPAN(target));
}

static void survey(island_driver *self, fwy_job_result *result)
{
    gpu_job *const gpu = self->gpu;
    self->table = zeroed_scratch(gpu, self->plan.slot_count * sizeof(u32));
    mark_anchors(self);
    LAUNCH(self, "enter_islands", self->groups * WORD_GROUP, ISLAND_ARGUMENTS(self));
    LAUNCH(self, "mark_firsts", self->plan.slot_count, ISLAND_ARGUMENTS(self));
    island_summary summary;
    if (!measure(self, self->plan.room, &summary))
        return;
    if (summary.output_size > 0) {
        const gpu_ref keys = gpu_scratch(gpu, summary.output_size);
        write_output(self, keys);
        gpu_read(gpu, fwy_span_data(&self->job->outputs[FWY_ISLANDS_OUT_KEYS]), keys,
                 summary.output_size);
    }
    result->consumed = summary.stop;
    result->produced[FWY_ISLANDS_OUT_KEYS] = summary.output_size;
}

static void edit(island_driver *self, fwy_job_result *result)
{
    gpu_job *const gpu = self->gpu;
    self->table = gpu_side_input(gpu, &self->job->inputs[FWY_ISLANDS_IN_EDITS]);
    gpu_bulk_span *const output = gpu_open_output(gpu, &self->job->outputs[FWY_ISLANDS_OUT_TEXT]);
    mark_anchors(self);
    island_summary summary;
    if (!measure(self, output->length, &summary))
        return;
    if (summary.output_size > 0) {
        write_output(self, output->memory);
        gpu_send_output(output, summary.output_size);
    }
    const u64 ends_size = self->plan.end_count * sizeof(u64);
    LAUNCH(self, "move_ends", self->plan.end_count, ISLAND_ARGUMENTS(self),
           GPU_BUFFER(self->word_firsts), GPU_BUFFER(self->group_firsts), GPU_BUFFER(self->ends));
    if (ends_size > 0)
        gpu_read(gpu, fwy_span_data(&self->job->outputs[FWY_TOKENIZE_OUT_ENDS]), self->ends,
                 ends_size);
    result->consumed = summary.stop;
    result->produced[FWY_ISLANDS_OUT_TEXT] = summary.output_size;
    result->produced[FWY_TOKENIZE_OUT_ENDS] = ends_size;
}

void drive_islands(gpu_job *gpu, const gpu_program *program, const fwy_job *job,
                   fwy_job_result *result)
{
    /* There is a bit for the place after the last byte too. */
    const u64 groups = job->inputs[FWY_TOKENIZE_IN_TEXT].length / WORD_BITS / WORD_GROUP + 1;
    const fwy_span *const ends = &job->inputs[FWY_TOKENIZE_IN_ENDS];
    island_driver self = {gpu, job, program, plan_job(job, groups), groups};
    self.text = gpu_open_input(gpu, &job->inputs[FWY_TOKENIZE_IN_TEXT]);
    self.ends = gpu_scratch_from(gpu, fwy_span_data(ends), ends->length);
    self.maps = zeroed_scratch(gpu, (u64)MAP_COUNT * self.plan.words * sizeof(u32));
    self.summary = zeroed_scratch(gpu, sizeof(island_summary));
    self.word_firsts = gpu_scratch(gpu, groups * WORD_GROUP * sizeof(u32));
    self.group_firsts = gpu_scratch(gpu, (groups + 1) * sizeof(u64));
    if (job->variant == FWY_TOKENIZE_SURVEY)
        survey(&self, result);
    else
        edit(&self, result);
}
