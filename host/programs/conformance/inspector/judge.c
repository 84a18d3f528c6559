/* A job may stop early, and the reference need not stop at the same place. So the two must agree as
 * far as both got. If they stopped apart, the reference is asked again, for just the part that the
 * plugin consumed, and then they must agree in everything. */
#include "programs/conformance/inspector/judge.h"

#include <fallway/plugin/gzip.h>
#include <fallway/plugin/replace.h>
#include <fallway/plugin/tokenize.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "programs/conformance/leniency.h"
#include "programs/conformance/slots.h"

#define SPARE_ROOM MIB

#define wrong(fault, ...) (snprintf(fault, LEDGER_MESSAGE_SIZE, __VA_ARGS__), false)

/* The reference's copy of a job. */
typedef struct second_opinion {
    fwy_job job;
    union {
        fwy_replace_character_params replace;
        fwy_tokenize_params tokenize;
    } params;
    fwy_span inputs[FWY_JOB_MAX_INPUTS];
    fwy_span outputs[FWY_JOB_MAX_OUTPUTS];
    fwy_memory memory[FWY_JOB_MAX_OUTPUTS];
    fwy_job_status status;
    fwy_job_result result;
} second_opinion;

static bool is_stream(const answered_job *given)
{
    return given->slot == FWY_SLOT_DECOMPRESS_TILES && given->job->variant == FWY_TILES_STREAM;
}

static bool is_text(const answered_job *given)
{
    return given->slot == FWY_SLOT_REPLACE ||
           (given->slot == FWY_SLOT_TOKENIZE && given->job->variant <= FWY_TOKENIZE_UNIGRAM);
}

/* Enough that the reference never stops for want of room where the plugin did not. */
static uint64_t room_for(const answered_job *given, uint32_t output)
{
    const uint64_t room = given->job->outputs[output].length;
    if (output > 0 || room == 0 || !(is_text(given) || is_stream(given)))
        return room;
    return max_u64(room, given->job->inputs[0].length * sizeof(uint32_t)) + SPARE_ROOM;
}

static bool opinion_open(second_opinion *self, const answered_job *given)
{
    self->job = *given->job;
    self->job.inputs =
        memcpy(self->inputs, given->job->inputs, given->job->input_count * sizeof *self->inputs);
    self->job.outputs = self->outputs;
    if (is_text(given))
        self->job.params = memcpy(&self->params, given->job->params,
                                  min_u64(given->job->params_size, sizeof self->params));
    for (uint32_t i = 0; i < given->job->output_count; i++) {
        const uint64_t room = room_for(given, i);
        self->memory[i] = (fwy_memory){calloc(room + 1, 1), room, .flags = FWY_MEMORY_WRITABLE};
        self->outputs[i] = (fwy_span){&self->memory[i], 0, room};
        if (!self->memory[i].data)
            return false;
    }
    return true;
}

static void opinion_close(second_opinion *self)
{
    for (size_t i = 0; i < COUNT_OF(self->memory); i++)
        free(self->memory[i].data);
}

static void ask(ComputeBackend *reference, fwy_slot slot, second_opinion *self)
{
    self->result = (fwy_job_result){.struct_size = sizeof self->result};
    self->status = backend_slot(reference, slot)(reference, &self->job, &self->result);
}

/* Makes a job of replace or tokenize end at `consumed`. */
static void narrow(second_opinion *self, fwy_slot slot, uint64_t consumed)
{
    if (slot == FWY_SLOT_REPLACE) {
        fwy_replace_params *const params = &self->params.replace.pass;
        params->stop = min_u64(params->stop, consumed);
        params->first = min_u64(params->first, params->stop);
        if (self->job.variant == FWY_REPLACE_SEQUENCE)
            self->inputs[FWY_REPLACE_IN_TEXT].length = consumed;
        return;
    }
    fwy_span *const span = &self->inputs[FWY_TOKENIZE_IN_ENDS];
    const uint64_t *const ends = fwy_span_data(span);
    size_t count = span->length / sizeof *ends;
    while (count > 0 && ends[count - 1] - self->params.tokenize.origin > consumed)
        count--;
    span->length = count * sizeof *ends;
    self->inputs[FWY_TOKENIZE_IN_TEXT].length = consumed;
    self->job.is_last = true;
}

static bool bytes_agree(const answered_job *given, const second_opinion *right, uint32_t output,
                        uint64_t start, uint64_t end, char *fault)
{
    const uint8_t *const got = fwy_span_data(&given->job->outputs[output]);
    const uint8_t *const due = right->memory[output].data;
    for (uint64_t at = start; at < end; at++)
        if (got[at] != due[at])
            return wrong(fault, "byte %" PRIu64 " of output %u is 0x%02x, not 0x%02x", at, output,
                         got[at], due[at]);
    return true;
}

static bool beginnings_agree(const answered_job *given, const second_opinion *right,
                             uint32_t output, char *fault)
{
    const uint64_t end = min_u64(given->result->produced[output], right->result.produced[output]);
    return bytes_agree(given, right, output, 0, end, fault);
}

static bool number_agrees(const char *name, uint32_t index, uint64_t got, uint64_t due, char *fault)
{
    return got == due || wrong(fault, "%s[%u] is %" PRIu64 ", not %" PRIu64, name, index, got, due);
}

static bool tiles_agree(const answered_job *given, const second_opinion *right, char *fault)
{
    const fwy_job *const job = given->job;
    const fwy_tile_entry *const tiles = fwy_span_data(&job->inputs[FWY_TILES_IN_ENTRIES]);
    const uint8_t *const got = fwy_span_data(&job->outputs[FWY_TILES_OUT_VERDICTS]);
    const uint8_t *const due = right->memory[FWY_TILES_OUT_VERDICTS].data;
    for (uint64_t i = 0; i < job->outputs[FWY_TILES_OUT_VERDICTS].length; i++) {
        const bool is_taken = got[i] == FWY_VERDICT_GOOD;
        if (is_taken && libraries_overlook(job->variant, due[i]))
            continue;
        if (is_taken != (due[i] == FWY_VERDICT_GOOD))
            return wrong(fault, "tile %" PRIu64 " has verdict %u, not %u", i, got[i], due[i]);
        if (!bytes_agree(given, right, FWY_TILES_OUT_PLAIN, tiles[i].plain_offset,
                         tiles[i].plain_offset + tiles[i].plain_size, fault))
            return false;
    }
    return true;
}

static bool places_agree(const answered_job *given, const second_opinion *right, char *fault)
{
    const fwy_inflate_place *const got = fwy_span_data(&given->job->outputs[FWY_INFLATE_OUT_PLACE]);
    const fwy_inflate_place *const due = (void *)right->memory[FWY_INFLATE_OUT_PLACE].data;
    if (got->bit > due->bit && given->result->produced[0] > right->result.produced[0])
        return wrong(fault, "it went past bit %" PRIu64 ", where the reference stops", due->bit);
    if (got->bit == due->bit && (got->checksum != due->checksum || got->member != due->member ||
                                 got->member_size != due->member_size))
        return wrong(fault, "its place has the wrong member, size or checksum");
    return true;
}

static bool all_agree(const answered_job *given, const second_opinion *right, char *fault)
{
    const fwy_job_result *const got = given->result;
    if (got->consumed != right->result.consumed)
        return wrong(fault, "it consumed %" PRIu64 " bytes, not %" PRIu64, got->consumed,
                     right->result.consumed);
    const bool is_tiles = given->slot == FWY_SLOT_DECOMPRESS_TILES;
    bool agree = !is_tiles || tiles_agree(given, right, fault);
    for (uint32_t i = 0; agree && i < given->job->output_count; i++)
        agree = (is_tiles || beginnings_agree(given, right, i, fault)) &&
                number_agrees("produced", i, got->produced[i], right->result.produced[i], fault);
    const uint32_t words = given->slot == FWY_SLOT_REPLACE ? 2 : is_text(given);
    for (uint32_t i = 0; agree && i < words; i++)
        agree = number_agrees("state", i, got->state[i], right->result.state[i], fault);
    return agree;
}

static bool is_possible(const answered_job *given, char *fault)
{
    if (given->result->consumed > given->job->inputs[0].length)
        return wrong(fault, "it consumed more than its input");
    for (uint32_t i = 0; i < given->job->output_count; i++)
        if (given->result->produced[i] > given->job->outputs[i].length)
            return wrong(fault, "it produced more than output %u holds", i);
    return true;
}

static bool is_right(ComputeBackend *reference, const answered_job *given, second_opinion *right,
                     char *fault)
{
    const char *const reason = given->result->reason.message;
    if (given->status == FWY_JOB_FAILED)
        return wrong(fault, "it failed: %s", reason);
    ask(reference, given->slot, right);
    if (given->status == FWY_JOB_BAD_INPUT && right->status == FWY_JOB_OK &&
        (!is_stream(given) || right->result.consumed == given->job->inputs[0].length))
        return wrong(fault, "it called good input bad: %s", reason);
    if (given->status != FWY_JOB_OK || !is_possible(given, fault) || right->status != FWY_JOB_OK)
        return !*fault;
    if (is_stream(given))
        return beginnings_agree(given, right, 0, fault) && places_agree(given, right, fault);

    const uint64_t consumed = given->result->consumed;
    if (is_text(given) && consumed != right->result.consumed) {
        if (consumed == 0 || !beginnings_agree(given, right, 0, fault))
            return !*fault;
        narrow(right, given->slot, consumed);
        ask(reference, given->slot, right);
    }
    return right->status != FWY_JOB_OK || all_agree(given, right, fault);
}

void judge_answer(ComputeBackend *reference, const answered_job *given,
                  char fault[LEDGER_MESSAGE_SIZE])
{
    second_opinion right = {0};
    if (opinion_open(&right, given))
        is_right(reference, given, &right, fault);
    opinion_close(&right);
}
