#include "ops/tiles/batch.h"
#include "dispatch/engine.h"

#include <fallway/plugin/tiles.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "ops/tiles/operation.h"
#include "support/util.h"

#define USUAL_SUB_STREAMS 32

_Static_assert((int)FWY_TILE_FORMAT_DEFLATE == FWY_TILES_DEFLATE &&
                   (int)FWY_TILE_FORMAT_SNAPPY == FWY_TILES_SNAPPY &&
                   (int)FWY_TILE_BAD_CRC == FWY_VERDICT_BAD_CRC,
               "formats and statuses are numbered as plugins number them");

const char *fwy_tile_status_name(fwy_tile_status status)
{
    static const char *const names[] = {
        [FWY_TILE_OK] = "ok",
        [FWY_TILE_DAMAGED] = "it is damaged",
        [FWY_TILE_TRUNCATED] = "its data is truncated",
        [FWY_TILE_TRAILING] = "it has bytes after the end of its data",
        [FWY_TILE_BAD_HEADER] = "it has an invalid block header or table of sub-streams",
        [FWY_TILE_BAD_CODE] = "it has an invalid Huffman code",
        [FWY_TILE_BAD_SYMBOL] = "it has an invalid symbol",
        [FWY_TILE_BAD_DISTANCE] = "a match's distance is zero or reaches before the tile",
        [FWY_TILE_TOO_LONG] = "it decodes to more than its stated size",
        [FWY_TILE_TOO_SHORT] = "it decodes to less than its stated size",
        [FWY_TILE_BAD_CRC] = "its CRC-32 checksum is wrong",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : NULL;
}

fwy_status check_tile_sizes(fwy_tile_format format, const fwy_tile *tile)
{
    const bool is_page = format >= FWY_TILE_FORMAT_ZSTD;
    const uint32_t most_packed =
        is_page ? FWY_TILES_MAX_PAGE_PACKED_SIZE : FWY_TILES_MAX_PACKED_SIZE;
    const uint32_t most_plain = is_page ? FWY_TILES_MAX_PAGE_PLAIN_SIZE
                                : format == FWY_TILE_FORMAT_GDEFLATE
                                    ? FWY_TILES_MAX_GDEFLATE_PLAIN_SIZE
                                    : FWY_TILES_MAX_PLAIN_SIZE;
    if (tile->plain_size > most_plain)
        return fail(FWY_BAD_INPUT, "its plain size of %" PRIu32 " is past the limit of %" PRIu32,
                    tile->plain_size, most_plain);
    if (tile->size > most_packed)
        return fail(FWY_BAD_INPUT, "its compressed size of %" PRIu32 " is past the limit of %u",
                    tile->size, most_packed);
    if (tile->is_stored && tile->size != tile->plain_size)
        return fail(FWY_BAD_INPUT, "it stores %" PRIu32 " bytes but has a plain size of %" PRIu32,
                    tile->size, tile->plain_size);
    return FWY_OK;
}

fwy_status blame_tile(fwy_status status, uint64_t number, uint64_t offset)
{
    if (status != FWY_BAD_INPUT)
        return status;
    return fail_within(status, "tile %" PRIu64 " at byte %" PRIu64, number, offset);
}

typedef struct batch_task {
    task base;
    tile_batch batch;
    fwy_input input;
    bool is_kept; /* it owns its tiles and statuses, and the statuses are known already */

    /* From `check`, for the `commit` that follows it. */
    bytes causes;         /* a fwy_tile_status for each damaged tile */
    fwy_status confirmed; /* how asking the reference went */
} batch_task;

static batch_task *batch_task_of(const task *base)
{
    return CONTAINER_OF(base, batch_task, base);
}

static void rewind_task(task *base)
{
    base->position = 0;
    base->finished = base->end == 0;
}

static fwy_tile_entry entry_of(const fwy_tile *tile, uint64_t input_offset, uint64_t plain_offset)
{
    return (fwy_tile_entry){
        .packed_offset = tile->offset - input_offset,
        .plain_offset = plain_offset,
        .packed_size = tile->size,
        .plain_size = tile->plain_size,
        .crc = tile->crc,
        .flags = (tile->has_crc ? FWY_ENTRY_HAS_CRC : 0) | (tile->is_stored ? FWY_ENTRY_STORED : 0),
        .sub_streams = tile->sub_streams ? tile->sub_streams : USUAL_SUB_STREAMS,
    };
}

/* Returns how many tiles fit, and sets the slice's input and work. */
static size_t measure(const fwy_tile *tiles, const slice_bounds *bounds, slice *next)
{
    const uint64_t limit = min_u64(bounds->size, bounds->work);
    const size_t most = min_u64(bounds->stop - bounds->start, limit / sizeof(fwy_tile_entry) + 1);
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    size_t count = 0;
    for (; count < most; count++) {
        start = min_u64(start, tiles[count].offset);
        end = max_u64(end, tiles[count].offset + tiles[count].size);
        if (count > 0 && (end - start > limit || next->work + tiles[count].plain_size > limit))
            break;
        next->input_offset = start;
        next->input_length = end - start;
        next->work += tiles[count].plain_size;
    }
    return count;
}

static fwy_status cut(const task *base, const slice_bounds *bounds, slice *next)
{
    const fwy_tile *const tiles = batch_task_of(base)->batch.tiles + bounds->start;
    const size_t count = measure(tiles, bounds, next);

    TRY(bytes_reserve(&next->scratch, count * sizeof(fwy_tile_entry)));
    fwy_tile_entry *const entries = (fwy_tile_entry *)next->scratch.data;
    uint64_t plain_offset = 0;
    for (size_t index = 0; index < count; plain_offset += tiles[index++].plain_size)
        entries[index] = entry_of(&tiles[index], next->input_offset, plain_offset);

    next->end = bounds->start + count;
    next->is_last = true;
    next->input_count = FWY_TILES_IN_ENTRIES + 1;
    next->inputs[FWY_TILES_IN_ENTRIES] = side_memory(entries, count * sizeof *entries);
    next->least_room = next->likely_room = next->most_room = next->work;
    next->output_count = FWY_TILES_OUT_VERDICTS + 1;
    next->output_sizes[FWY_TILES_OUT_VERDICTS] = count;
    return FWY_OK;
}

static size_t tile_count(const slice *answered)
{
    return answered->output_sizes[FWY_TILES_OUT_VERDICTS];
}

/* Replaces the backend's causes with the reference's. If that is not installed, they stand. */
static fwy_status confirm(batch_task *self, call *parent, const uint8_t *verdicts, size_t damaged)
{
    fwy_tile *const suspects = malloc(damaged * sizeof *suspects);
    if (!suspects)
        return fail_no_memory();
    for (size_t index = 0, found = 0; found < damaged; index++) {
        if (verdicts[index] != FWY_VERDICT_GOOD)
            suspects[found++] = self->batch.tiles[self->base.position + index];
    }
    const tile_batch retrial = {.format = self->batch.format,
                                .tiles = suspects,
                                .count = damaged,
                                .statuses = (fwy_tile_status *)self->causes.data,
                                .is_unconfirmed = true};
    call reference = call_on_reference(parent);
    const fwy_status status = batch_verify(&reference, &retrial, self->input);
    free(suspects);
    return status == FWY_NO_BACKEND ? FWY_OK : status;
}

static const char *check_replay(const batch_task *self, const uint8_t *verdicts, size_t count)
{
    const fwy_tile_status *const known = self->batch.statuses;
    for (size_t index = 0; index < count; index++) {
        const bool was_good = !known || known[self->base.position + index] == FWY_TILE_OK;
        if (was_good != (verdicts[index] == FWY_VERDICT_GOOD))
            return "it judged a tile differently from the backend before it";
    }
    return NULL;
}

static const char *check(task *base, call *call, const slice *answered)
{
    batch_task *const self = batch_task_of(base);
    const size_t count = tile_count(answered);
    const uint8_t *const verdicts = answered->outputs[FWY_TILES_OUT_VERDICTS];
    if (answered->result.consumed != answered->input_length ||
        answered->result.produced[0] != answered->work ||
        answered->result.produced[FWY_TILES_OUT_VERDICTS] != count)
        return "it did not decode every tile";
    if (self->is_kept)
        return check_replay(self, verdicts, count);

    self->confirmed = bytes_reserve(&self->causes, count * sizeof(fwy_tile_status));
    if (self->confirmed != FWY_OK)
        return NULL;

    /* Without statuses the first damaged tile ends the call, so the others do not matter. */
    fwy_tile_status *const causes = (fwy_tile_status *)self->causes.data;
    size_t damaged = 0;
    for (size_t index = 0; index < count && (self->batch.statuses || damaged == 0); index++) {
        if (verdicts[index] > FWY_VERDICT_BAD_CRC)
            return "it gave a tile an unknown verdict";
        if (verdicts[index] != FWY_VERDICT_GOOD)
            causes[damaged++] = verdicts[index];
    }
    if (damaged == 0 || self->batch.is_unconfirmed || call_is_answered_by_reference(call))
        return NULL;
    self->confirmed = confirm(self, call, verdicts, damaged);
    for (size_t index = 0; index < damaged; index++) {
        if (causes[index] == FWY_TILE_OK)
            return "it called a good tile damaged";
    }
    return NULL;
}

static const char *cause_in(fwy_tile_format format, fwy_tile_status status)
{
    const bool has_other_checksum =
        format == FWY_TILE_FORMAT_ZSTD || format == FWY_TILE_FORMAT_SNAPPY;
    return status == FWY_TILE_BAD_CRC && has_other_checksum ? "its checksum is wrong"
                                                            : fwy_tile_status_name(status);
}

static fwy_status record_statuses(const batch_task *self, const uint8_t *verdicts, size_t count)
{
    const tile_batch *const tiles = &self->batch;
    const fwy_tile_status *cause = (const fwy_tile_status *)self->causes.data;
    for (size_t index = self->base.position; index < self->base.position + count; index++) {
        const fwy_tile_status status = *verdicts++ == FWY_VERDICT_GOOD ? FWY_TILE_OK : *cause++;
        if (tiles->statuses)
            tiles->statuses[index] = status;
        else if (status != FWY_TILE_OK)
            return blame_tile(fail(FWY_BAD_INPUT, "%s", cause_in(tiles->format, status)),
                              tiles->first_number + index,
                              tiles->file_offset + tiles->tiles[index].offset);
    }
    return FWY_OK;
}

static fwy_status commit(task *base, const slice *answered)
{
    batch_task *const self = batch_task_of(base);
    TRY(self->confirmed);
    if (!self->is_kept)
        TRY(record_statuses(self, answered->outputs[FWY_TILES_OUT_VERDICTS], tile_count(answered)));
    base->position = answered->end;
    base->done += answered->work;
    base->finished = base->position == base->end;
    return FWY_OK;
}

static bool agrees(const task *base, const slice *answered, const slice *sample)
{
    (void)base;
    const uint8_t *const verdicts = answered->outputs[FWY_TILES_OUT_VERDICTS];
    const uint8_t *const expected = sample->outputs[FWY_TILES_OUT_VERDICTS];
    for (size_t index = 0; index < min_u64(tile_count(answered), tile_count(sample)); index++) {
        if ((verdicts[index] == FWY_VERDICT_GOOD) != (expected[index] == FWY_VERDICT_GOOD))
            return false;
    }
    return true;
}

/* The copy and its arrays are one allocation. */
static task *keep(const task *base)
{
    const tile_batch *const tiles = &batch_task_of(base)->batch;
    const size_t tiles_size = tiles->count * sizeof *tiles->tiles;
    const size_t statuses_size = tiles->statuses ? tiles->count * sizeof *tiles->statuses : 0;
    batch_task *const kept = malloc(sizeof *kept + tiles_size + statuses_size);
    if (!kept)
        return NULL;
    *kept = (batch_task){.base = *base, .batch = *tiles, .is_kept = true};
    uint8_t *const arrays = (uint8_t *)(kept + 1);
    if (tiles_size)
        kept->batch.tiles = memcpy(arrays, tiles->tiles, tiles_size);
    if (statuses_size)
        kept->batch.statuses = memcpy(arrays + tiles_size, tiles->statuses, statuses_size);
    return &kept->base;
}

static void release(task *kept)
{
    bytes_free(&batch_task_of(kept)->causes);
    free(batch_task_of(kept));
}

typedef fwy_status dispatcher(call *call, task *task, fwy_input input, fwy_buffer *output);

static fwy_status run(dispatcher *send, call *call, const tile_batch *tiles, fwy_input input,
                      fwy_buffer *output)
{
    static const task_class class = {.rewind = rewind_task,
                                     .cut = cut,
                                     .check = check,
                                     .commit = commit,
                                     .agrees = agrees,
                                     .keep = keep,
                                     .release = release};
    batch_task self = {
        .base = {.class = &class,
                 .operation = &tiles_operation,
                 .variant = tiles->format,
                 .end = tiles->count},
        .batch = *tiles,
        .input = input,
    };
    for (size_t index = 0; index < tiles->count; index++)
        self.base.work += tiles->tiles[index].plain_size;
    self.base.likely_output = self.base.work;
    const fwy_status status = send(call, &self.base, input, output);
    bytes_free(&self.causes);
    return status;
}

fwy_status batch_decode(call *call, const tile_batch *tiles, fwy_input input, fwy_buffer *output)
{
    return run(dispatch, call, tiles, input, output);
}

fwy_status batch_append(call *call, const tile_batch *tiles, fwy_input input, fwy_buffer *output)
{
    return run(dispatch_append, call, tiles, input, output);
}

fwy_status batch_offer(call *call, fwy_tile_format format, fwy_input input, const fwy_tile *tiles,
                       size_t count, fwy_buffer *output)
{
    const operation_settings *const listed =
        &call_settings(call)->operations[FWY_OPERATION_DECOMPRESS];
    uint64_t *const barred = &call_root(call)->failed_backends;
    uint64_t slower = 0;
    for (size_t i = 0; i < listed->order_count; i++) {
        const backend_record *const each = record_of(call->lineup->backends[listed->order[i]]);
        const bool is_slower = (i > 0 && each->backend.is_reference) || each->backend.is_overdue;
        if (is_slower && !each->backend.settings->is_required)
            slower |= each->bit & ~*barred;
    }
    *barred |= slower;
    const fwy_status status =
        batch_append(call, &(tile_batch){format, tiles, count}, input, output);
    *barred &= ~slower;
    return status;
}

static bool discard(void *context, const void *data, size_t size)
{
    (void)context;
    (void)data;
    (void)size;
    return true;
}

fwy_status batch_verify(call *call, const tile_batch *tiles, fwy_input input)
{
    fwy_buffer *nowhere;
    TRY(fwy_buffer_open_sink(discard, NULL, &nowhere));
    const fwy_status status = batch_decode(call, tiles, input, nowhere);
    fwy_buffer_close(nowhere);
    return status;
}
