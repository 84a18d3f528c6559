/* A long batch is cut into parts, at the ends of documents or at anchors. The threads edit a wave
 * of parts, each in memory of its own, and then copy them to their places in the result. */
#include "ops/tokenize/prepare.h"

#include <stdlib.h>

#include "base/error.h"
#include "support/util.h"

#define PART_SIZE (256 * KIB)
#define PARTS_PER_THREAD 4

/* A caller with batches up to this size has most likely shared them among its own threads. */
#define LARGEST_UNSHARED (4 * MIB)

typedef struct batch_part {
    size_t start;
    size_t end;
    size_t first_document;
    size_t last_document; /* it ends here too, unless the part continues */
    bool is_continued;
    bool continues;

    prepare_space space;
    text_view result;
    size_t place; /* in the whole result */
    fwy_status status;
    char message[ERROR_MESSAGE_SIZE / 8];
} batch_part;

typedef struct batch_job {
    const stage_run *stage;
    const text_batch *batch;
    batch_part *parts;
    bytes *result;
} batch_job;

void prepare_space_free(prepare_space *self)
{
    text_store_free(&self->result);
    step_scratch_free(&self->scratch);
}

fwy_status prepare_text(const stage_run *stage, text_view *text, prepare_space *space)
{
    text_editor editor = editor_begin(*text, &space->result);
    TRY(stage_apply(stage, *text, 0, &editor, &space->scratch));
    return editor_end(&editor, text);
}

/* Leaves the ends of the part's documents as places in its own result. */
static fwy_status edit_part(const batch_job *job, batch_part *part, prepare_space *space)
{
    const text_batch *const batch = job->batch;
    const text_view source = view_part(batch->text, part->start, part->end);
    text_editor editor = editor_begin(source, &space->result);
    for (size_t i = part->first_document, start = 0; i <= part->last_document; i++) {
        const bool continues = i == part->last_document && part->continues;
        const size_t end = continues ? source.size : batch->ends[i] - part->start;
        text_view document = view_part(source, start, end);
        document.is_continued = i == part->first_document && part->is_continued;
        document.continues = continues || (i + 1 == batch->count && batch->text.continues);
        TRY(stage_apply(job->stage, document, start, &editor, &space->scratch));
        if (!continues)
            batch->ends[i] = editor_place(&editor, end);
        start = end;
    }
    return editor_end(&editor, &part->result);
}

static void edit_in_parallel(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const batch_job *const job = context;
    batch_part *const part = &job->parts[index];
    part->status = edit_part(job, part, &part->space);
    if (part->status != FWY_OK)
        COPY_TEXT(part->message, fwy_error_message());
}

static void copy_in_parallel(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const batch_job *const job = context;
    const batch_part *const part = &job->parts[index];
    memcpy(job->result->data + part->place, part->result.data, part->result.size);
}

/* Makes *part the one that follows `before`. */
static void plan_part(const batch_job *job, const batch_part *before, batch_part *part)
{
    const text_batch *const batch = job->batch;
    const size_t start = before->end;
    const bool is_continued = before->continues;
    size_t last = part->first_document = before->last_document + !is_continued;
    while (last + 1 < batch->count && batch->ends[last + 1] - start <= PART_SIZE)
        last++;
    const size_t size = batch->ends[last] - start;
    size_t cut = 0;
    for (size_t most = PART_SIZE; cut == 0 && most < size; most += PART_SIZE)
        cut = stage_find_cut(job->stage, batch->text.data + start, size, most - PART_SIZE, most);
    part->start = start;
    part->end = start + (cut > 0 ? cut : size);
    part->last_document = last;
    part->is_continued = is_continued;
    part->continues = cut > 0;
}

/* *size is that of the result so far. Until something changes, that is the source itself. */
static fwy_status gather_wave(call *call, batch_job *job, size_t count, size_t *size)
{
    const text_batch *const batch = job->batch;
    bool has_changed = job->result->size > 0 || *size != job->parts[0].start;
    for (batch_part *part = job->parts; part < job->parts + count; part++) {
        if (part->status != FWY_OK)
            return fail(part->status, "%s", part->message);
        has_changed |= part->result.data != batch->text.data + part->start;
        part->place = *size;
        *size += part->result.size;
        for (size_t i = part->first_document; i < part->last_document + !part->continues; i++)
            batch->ends[i] += part->place;
    }
    if (!has_changed)
        return FWY_OK;
    const size_t rest = batch->text.size - job->parts[count - 1].end;
    if (*size >= job->result->capacity)
        TRY(bytes_reserve(job->result, *size - job->result->size + rest + rest / 16));
    if (job->result->size == 0)
        memcpy(job->result->data, batch->text.data, job->parts[0].place);
    call_parallel_for(call, count, copy_in_parallel, job);
    job->result->size = *size;
    return FWY_OK;
}

static fwy_status run_waves(call *call, batch_job *job, size_t most_parts, text_view *text)
{
    batch_part start = {.continues = true};
    size_t size = 0;
    job->result->size = 0;
    for (const batch_part *latest = &start;
         latest->continues || latest->last_document + 1 < job->batch->count;) {
        size_t count = 0;
        do {
            plan_part(job, latest, &job->parts[count]);
            job->parts[count].is_continued &= latest != &start || text->is_continued;
            latest = &job->parts[count++];
        } while (count < most_parts &&
                 (latest->continues || latest->last_document + 1 < job->batch->count));
        call_parallel_for(call, count, edit_in_parallel, job);
        TRY(gather_wave(call, job, count, &size));
        TRY(call_advance(call, 0));
    }
    text->data = job->result->size > 0 ? job->result->data : text->data;
    text->size = size;
    return FWY_OK;
}

fwy_status prepare_batch(call *call, const stage_run *stage, text_batch *batch,
                         prepare_space *space)
{
    batch_job job = {stage, batch, .result = &space->result.text};
    if (batch->text.size <= LARGEST_UNSHARED || batch->text.origins) {
        batch_part whole;
        whole.start = whole.first_document = 0;
        whole.end = batch->text.size;
        whole.last_document = batch->count - 1;
        whole.is_continued = batch->text.is_continued;
        whole.continues = false;
        TRY(edit_part(&job, &whole, space));
        batch->text = whole.result;
        return FWY_OK;
    }
    const size_t most_parts = (size_t)call_threads(call) * PARTS_PER_THREAD;
    job.parts = calloc(most_parts, sizeof *job.parts);
    if (!job.parts)
        return fail_no_memory();
    const fwy_status status = run_waves(call, &job, most_parts, &batch->text);
    for (size_t i = 0; i < most_parts; i++)
        prepare_space_free(&job.parts[i].space);
    free(job.parts);
    return status;
}
