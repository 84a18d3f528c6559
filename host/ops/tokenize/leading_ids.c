/* A guess at how much of each document is needed goes through the stages, and is shortened to an
 * anchor before each and to a cut after the last. Its ids are then the document's own first ones. A
 * document that gives too few is tried again with twice as much. */
#include "ops/tokenize/leading_ids.h"

#include <stdlib.h>

#include "base/error.h"
#include "dispatch/buffer.h"
#include "ops/tokenize/seam.h"
#include "support/util.h"

#define LIKELY_BYTES_PER_ID 5

/* This much, and some tokens' length, may be lost in looking for anchors and cuts. */
#define SEARCH_ALLOWANCE 256

typedef struct cutting_lane {
    prepare_space spaces[STAGE_COUNT];
    bytes text;
} cutting_lane;

typedef struct leading_part {
    document_ids *document;
    uint32_t lane;
    size_t start; /* in the lane's text */
    size_t size;
    fwy_status status;
} leading_part;

typedef struct cutting_round {
    const leading_ids *job;
    stage_run stages[STAGE_COUNT];
    size_t stage_count;
    cutting_lane *lanes;
    leading_part *parts;
    size_t part_count;
    bytes text;
    bytes ends; /* uint64_t: of each part's text, and then of its ids */
} cutting_round;

static uint64_t first_guess(const fwy_vocab *vocab, uint64_t wanted)
{
    return (wanted + 1) * LIKELY_BYTES_PER_ID + SEARCH_ALLOWANCE + vocab_header(vocab)->longest;
}

bool is_worth_cutting(const fwy_vocab *vocab, uint64_t wanted, uint64_t size)
{
    return size > first_guess(vocab, wanted) * 5 / 4;
}

static fwy_status cut_part(const cutting_round *self, leading_part *part, cutting_lane *lane)
{
    const document_ids *const document = part->document;
    text_view text = {document->text, document->taken,
                      .continues = document->taken < document->size};
    for (size_t i = 0; i < self->stage_count; i++) {
        if (text.continues)
            text.size = stage_find_cut(&self->stages[i], text.data, text.size, 0, text.size);
        if (text.size == 0)
            break;
        text_editor editor = editor_begin(text, &lane->spaces[i].result);
        TRY(stage_apply(&self->stages[i], text, 0, &editor, &lane->spaces[i].scratch));
        TRY(editor_end(&editor, &text));
    }
    const fwy_vocab_header *const header = vocab_header(self->job->tokenizing.vocab);
    part->start = lane->text.size;
    part->size = text.continues ? seam_find(header, text.data, text.size, text.size) : text.size;
    return bytes_append(&lane->text, text.data, part->size);
}

static void cut_in_parallel(void *context, uint64_t index, uint32_t lane)
{
    const cutting_round *const self = context;
    self->parts[index].lane = lane;
    self->parts[index].status = cut_part(self, &self->parts[index], &self->lanes[lane]);
}

static fwy_status gather_parts(cutting_round *self)
{
    call *const call = self->job->tokenizing.call;
    for (uint32_t i = 0; i < call_threads(call); i++)
        self->lanes[i].text.size = 0;
    call_parallel_for(call, self->part_count, cut_in_parallel, self);
    self->text.size = self->ends.size = 0;
    for (leading_part *part = self->parts; part < self->parts + self->part_count; part++) {
        /* The message was another thread's, so this one has to fail too. */
        if (part->status != FWY_OK)
            TRY(cut_part(self, part, &self->lanes[part->lane]));
        TRY(bytes_append(&self->text, self->lanes[part->lane].text.data + part->start, part->size));
        TRY(bytes_append(&self->ends, &(uint64_t){self->text.size}, sizeof(uint64_t)));
    }
    return bytes_reserve(&self->ends, self->ends.size);
}

static fwy_status run_round(cutting_round *self)
{
    const leading_ids *const job = self->job;
    TRY(gather_parts(self));
    uint64_t *const ends = (uint64_t *)self->ends.data;
    uint64_t *const id_ends = ends + self->part_count;
    text_call tokenizing = job->tokenizing;
    tokenizing.text = fwy_from_memory(self->text.data, self->text.size);
    tokenizing.range = (text_range){0, self->text.size, true, ends, self->part_count, id_ends};
    tokenizing.space = NULL;
    uint64_t count;
    buffer_clear(job->scratch);
    TRY(run_text_call(&tokenizing, job->scratch, &count));

    const uint64_t before = job->ids->size / sizeof(uint32_t);
    for (size_t i = 0; i < self->part_count; i++) {
        const uint64_t first = i > 0 ? id_ends[i - 1] : 0;
        self->parts[i].document->first = before + first;
        self->parts[i].document->count = id_ends[i] - first;
    }
    const uint8_t *ids;
    TRY(input_view(tokenizing.call, fwy_from_buffer(job->scratch), &ids));
    return bytes_append(job->ids, ids, count * sizeof(uint32_t));
}

static bool is_settled(const leading_ids *job, size_t index)
{
    const document_ids *const document = &job->documents[index];
    if (document->taken == document->size || document->count <= job->wanted)
        return document->taken == document->size;
    const document_ids *const other = &job->documents[job->compares_pairs ? index ^ 1 : index];
    return other == document || (other->taken == other->size && other->count < document->count);
}

static fwy_status run_rounds(cutting_round *self)
{
    const leading_ids *const job = self->job;
    const uint64_t guess = first_guess(job->tokenizing.vocab, job->wanted);
    for (size_t i = 0; i < job->count; i++)
        self->parts[self->part_count++].document = &job->documents[i];
    for (uint64_t taken = guess; self->part_count > 0; taken *= 2) {
        for (size_t i = 0; i < self->part_count; i++)
            self->parts[i].document->taken = min_u64(taken, self->parts[i].document->size);
        TRY(run_round(self));
        self->part_count = 0;
        for (size_t i = 0; i < job->count; i++)
            if (!is_settled(job, i))
                self->parts[self->part_count++].document = &job->documents[i];
    }
    return FWY_OK;
}

fwy_status find_leading_ids(const leading_ids *job)
{
    const uint32_t lane_count = call_threads(job->tokenizing.call);
    cutting_round self = {job, .lanes = calloc(lane_count, sizeof *self.lanes),
                          .parts = calloc(job->count, sizeof *self.parts)};
    self.stage_count =
        stages_for_backend(job->tokenizing.vocab, job->tokenizing.flags, self.stages);
    const fwy_status status = self.lanes && self.parts ? run_rounds(&self) : fail_no_memory();
    for (uint32_t i = 0; self.lanes && i < lane_count; i++) {
        for (size_t stage = 0; stage < STAGE_COUNT; stage++)
            prepare_space_free(&self.lanes[i].spaces[stage]);
        bytes_free(&self.lanes[i].text);
    }
    free(self.lanes);
    free(self.parts);
    bytes_free(&self.text);
    bytes_free(&self.ends);
    return status;
}
