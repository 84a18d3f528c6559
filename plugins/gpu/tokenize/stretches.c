/*
 * A long stretch of text with no cut must be read from left to right, and a CPU core does that a
 * hundred times as fast as a thread of a GPU. So the host's threads take such stretches, one each,
 * with the same code that the kernels use.
 *
 * In BPE they only split a stretch, and the device encodes its runs side by side. The other models
 * cannot divide a piece, so the host gives the ids. It does for a piece that defeats the windows
 * too.
 */
#include <stdlib.h>

#include "gpu/tokenize/drivers.h"

#define WORK_BETWEEN_CHECKS (64 * 1024)
#define ITEMS_PER_LAUNCH (2 * MIB)

typedef struct stretch_job {
    tokenize_driver *driver;
    const fwy_host *host;
    model model;
    bool merges; /* each stretch is one BPE piece */
    struct sink *works;
    _Atomic u64 checks;
    _Atomic bool has_stopped;
    _Atomic bool lacks_memory;
} stretch_job;

/* The work on one stretch, whose places count from its start. */
typedef struct sink {
    u32 *cursor;
    u32 *ids;
    stretch_job *shared;
    host_stretch *stretch;
    const u8 *text;
    u8 *copy; /* of resident text */

    /* Like the ids, these have room for one a byte, most of which is never touched. */
    stretch_item *items;
    u32 item_count;
    u32 placed; /* the end of the latest item */
} sink;

#include "algorithms/tokenize/added.h"
#include "algorithms/tokenize/markers.h"
#include "algorithms/tokenize/pieces.h"
#include "algorithms/tokenize/shared_unigram.h"
#include "algorithms/tokenize/unigram.h"

static bool stretches_continue(void *context)
{
    stretch_job *const self = context;
    const u64 checks = ++self->checks;
    if (!job_continues(self->host, self->driver->job, checks, checks + self->driver->text->length))
        self->has_stopped = true;
    return !self->has_stopped;
}

static void add_item(sink *self, u32 start, u32 size, u32 value)
{
    self->items[self->item_count++] = (stretch_item){self->stretch->start + start, value};
    self->placed = start + size;
}

/* In BPE the only ids are those of added tokens. */
static void list_ids(sink *self)
{
    for (const u32 *id = self->ids; id < self->cursor; id++)
        add_item(self, self->placed, 1, ITEM_IS_ID | *id);
    self->cursor = self->ids;
}

static u32 encode_unigram_piece(const model *m, const u8 *text, u32 size, const sink *out)
{
    if (size < LEAST_SHARED_PIECE)
        return encode_unigram(m, text, size, out->cursor);
    stretch_job *const shared = out->shared;
    return encode_shared_unigram(
        shared->host, fwy_span_data(&shared->driver->job->inputs[FWY_TOKENIZE_IN_VOCAB]), m, text,
        size, out->cursor, &(build_progress){stretches_continue, shared});
}

FUNCTION u32 skip_plain_text(sink *out, u32 root, const u8 *text, u32 at, u32 end)
{
    (void)out, (void)root, (void)text, (void)end;
    return at;
}

FUNCTION void encode_stretch(const model *m, const u8 *text, u32 start, u32 end, sink *out)
{
    const u32 variant = out->shared->driver->job->variant;
    if (variant == VARIANT_WORDPIECE) {
        encode_wordpiece(m, text, start, end, out);
        return;
    }
    if (out->items)
        list_ids(out);
    piece_walk pieces;
    run_walk run = run_walk_begin(&pieces, start, end);
    for (u32 runs = 1; next_cut_run(m, variant, &run, &pieces, text) &&
                       (runs % WORK_BETWEEN_CHECKS != 0 || stretches_continue(out->shared));
         runs++) {
        const u32 size = run.end - run.start;
        if (out->items)
            add_item(out, run.start, size, (size - 1) | (run_is_whole(&run) ? ITEM_IS_WHOLE : 0));
        else if (variant == VARIANT_UNIGRAM)
            out->cursor += encode_unigram_piece(m, text + run.start, size, out);
        else
            out->cursor += encode_word(m, text + run.start, size, out->cursor);
    }
}

static void merge_piece(const model *m, sink *self)
{
    const u32 size = self->stretch->size;
    merge_workspace *const workspace = malloc(merge_blocks(size) * sizeof *workspace);
    if (!workspace) {
        self->shared->lacks_memory = true;
        return;
    }
    const long_merge merge = long_merge_in(workspace, self->ids, size);
    long_merge_begin(m, &merge, self->text);
    while (!long_merge_run(m, &merge, WORK_BETWEEN_CHECKS) && stretches_continue(self->shared))
        continue;
    free(workspace);
    self->cursor += long_merge_end(m, &merge);
}

static void work_on_stretch(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    stretch_job *const shared = context;
    const model m = shared->model;
    sink self = shared->works[index];
    if (!stretches_continue(shared))
        return;
    if (shared->merges)
        merge_piece(&m, &self);
    else if (fwy_tokenize_is_split(shared->driver->job->variant))
        encode_between_markers(&m, self.text, 0, self.stretch->size, &self);
    else
        encode_with_added(&m, self.text, 0, self.stretch->size, &self);
    if (self.items)
        list_ids(&self);
    self.stretch->id_count = (u32)(self.cursor - self.ids);
    shared->works[index] = self;
}

/* ---- To the host and back ------------------------------------------------------------------- */

static bool begin_work(stretch_job *shared, host_stretch *stretch, sink *work)
{
    const tokenize_driver *const driver = shared->driver;
    const u64 start = driver->consumed + stretch->start;
    const bool splits = is_bpe(driver) && !shared->merges;
    *work = (sink){.ids = malloc(stretch->size * sizeof *work->ids),
                   .shared = shared,
                   .stretch = stretch,
                   .copy = driver->text->is_resident ? malloc(stretch->size) : NULL,
                   .items = splits ? malloc(stretch->size * sizeof *work->items) : NULL};
    work->cursor = work->ids;
    work->text = driver->text->is_resident
                     ? work->copy
                     : (u8 *)fwy_span_data(&driver->job->inputs[FWY_TOKENIZE_IN_TEXT]) + start;
    if (work->copy)
        gpu_read(driver->gpu, work->copy, gpu_at(driver->text->memory, start), stretch->size);
    return work->ids && work->text && (work->items || !splits);
}

static void send_items(tokenize_driver *self, const sink *work)
{
    for (u64 first = 0; first < work->item_count; first += ITEMS_PER_LAUNCH) {
        const u64 count = min_u64(work->item_count - first, ITEMS_PER_LAUNCH);
        const gpu_ref items = take_spare(self, count * sizeof *work->items);
        gpu_write(self->gpu, items, work->items + first, count * sizeof *work->items);
        GPU_LAUNCH(self->gpu, kernel(self, "take_items"), threads(count, PLACING_GROUP),
                   TEXT_ARGUMENTS(self), SINK_ARGUMENTS(self), GPU_BUFFER(items), GPU_U32(count));
    }
}

static void send_ids(tokenize_driver *self, const sink *works, u32 count)
{
    for (const sink *work = works; work < works + count; work++)
        gpu_write(self->gpu, gpu_at(self->buffers.slots, work->stretch->start * sizeof(u32)),
                  work->ids, work->stretch->id_count * sizeof(u32));
    const gpu_ref stretches = take_spare(self, count * sizeof(host_stretch));
    gpu_write(self->gpu, stretches, works->stretch, count * sizeof(host_stretch));
    GPU_LAUNCH(self->gpu, kernel(self, "mark_stretches"), ((gpu_grid){count, PLACING_GROUP}),
               GPU_BUFFER(stretches), GPU_BUFFER(self->buffers.marks));
}

static void run_threads(stretch_job *shared, u32 count)
{
    tokenize_driver *const self = shared->driver;
    /* A Unigram piece in which tokens cross every place cannot report its progress. */
    shared->host->preparing(self->job, true);
    shared->host->parallel_for(shared->host, count, work_on_stretch, shared);
    shared->host->preparing(self->job, false);
    if (shared->has_stopped)
        gpu_fail(self->gpu, FWY_JOB_CANCELLED, "cancelled");
    if (shared->lacks_memory)
        return;
    for (u32 i = 0; i < count; i++)
        send_items(self, &shared->works[i]);
    if (!shared->works->items)
        send_ids(self, shared->works, count);
}

/* The tables are fetched from the device, as few jobs need them. */
static void work_on_host(tokenize_driver *self, host_stretch *stretches, u32 count, bool merges)
{
    const u64 size = merges ? self->tables_size : self->layout.token_starts;
    u8 *const tables = table_memory(size);
    stretch_job shared = {
        self, gpu_host(self->gpu), {tables, self->layout}, merges, calloc(count, sizeof(sink))};
    bool is_ready = tables && shared.works;
    for (u32 i = 0; i < count && is_ready; i++)
        is_ready = begin_work(&shared, &stretches[i], &shared.works[i]);
    if (is_ready && gpu_read(self->gpu, tables, self->tables, size))
        run_threads(&shared, count);
    if (!is_ready || shared.lacks_memory)
        gpu_fail(self->gpu, FWY_JOB_NO_MEMORY, "out of host memory");
    for (u32 i = 0; shared.works && i < count; i++) {
        free(shared.works[i].ids);
        free(shared.works[i].copy);
        free(shared.works[i].items);
    }
    free(shared.works);
    table_memory_free(tables, size);
}

void take_stretches(tokenize_driver *self, u32 count)
{
    host_stretch *const stretches = malloc(count * sizeof *stretches);
    if (!stretches)
        gpu_fail(self->gpu, FWY_JOB_NO_MEMORY, "out of host memory");
    else if (gpu_read(self->gpu, stretches, self->buffers.stretches, count * sizeof *stretches))
        work_on_host(self, stretches, count, false);
    free(stretches);
}

void merge_on_host(tokenize_driver *self, host_stretch *pieces, u32 count)
{
    work_on_host(self, pieces, count, true);
}
