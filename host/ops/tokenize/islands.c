/* A key is a part of a text that starts at an anchor and ends before one, so the stage itself says
 * what becomes of it. The threads share the keys in portions. */
#include "ops/tokenize/islands.h"

#include <stdlib.h>

#include "ops/tokenize/anchors.h"
#include "ops/tokenize/island_task.h"
#include "ops/tokenize/prepare.h"
#include "support/islands.h"

#define PORTION_SIZE (8 * KIB)

typedef struct key_portion {
    const uint8_t *keys;
    size_t size;
    bytes edits;
    size_t edit_count;
    uint32_t growth;
    bool is_unsuited; /* no edit can do what the stage does to one of its keys */
    bool lacks_memory;
} key_portion;

typedef struct key_editor {
    const stage_run *stage;
    key_portion *portions;
    size_t count;
} key_editor;

static void key_editor_free(key_editor *self)
{
    for (size_t i = 0; i < self->count; i++)
        bytes_free(&self->portions[i].edits);
    free(self->portions);
}

static size_t padded(size_t size)
{
    return round_up(size, sizeof(uint32_t));
}

static fwy_status add_edit(key_portion *self, const uint8_t *key, text_view island)
{
    const size_t key_size = fwy_island_key_size(load_u32(key));
    const size_t size = key_size + sizeof(uint32_t) + padded(island.size);
    TRY(bytes_reserve(&self->edits, size));
    uint8_t *const edit = memset(self->edits.data + self->edits.size, 0, size);
    memcpy(edit, key, key_size);
    store_u32(edit + key_size, (uint32_t)island.size);
    if (island.size > 0)
        memcpy(edit + key_size + sizeof(uint32_t), island.data, island.size);
    self->edits.size += size;
    self->edit_count++;
    return FWY_OK;
}

/* It fails only for lack of memory: text that the stage would refuse needs a wider view. */
static fwy_status edit_key(const stage_run *stage, key_portion *portion, const uint8_t *key,
                           prepare_space *space)
{
    const uint32_t head = load_u32(key);
    const text_view given = {key + sizeof head, FWY_ISLAND_SIZE(head),
                             .is_continued = !(head & FWY_ISLAND_STARTS_DOCUMENT),
                             .continues = !(head & FWY_ISLAND_ENDS_DOCUMENT)};
    text_view result = given;
    portion->is_unsuited = stage_needs_wider_view(stage, given);
    if (!portion->is_unsuited)
        TRY(prepare_text(stage, &result, space));
    if (result.size == given.size && memcmp(result.data, given.data, given.size) == 0)
        return FWY_OK;
    size_t anchor = 0;
    if (given.is_continued)
        utf8_next(given.data, given.size, &anchor);
    const bool keeps_anchor = anchor < given.size && anchor <= result.size &&
                              (anchor == 0 || memcmp(result.data, given.data, anchor) == 0);
    const uint64_t growth =
        keeps_anchor ? divide_up(result.size - anchor, given.size - anchor) : UINT64_MAX;
    portion->is_unsuited = growth > FWY_MAX_ISLAND_GROWTH;
    if (portion->is_unsuited)
        return FWY_OK;
    portion->growth = (uint32_t)max_u64(portion->growth, growth);
    return add_edit(portion, key, view_part(result, anchor, result.size));
}

static void edit_portion(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const key_editor *const self = context;
    key_portion portion = self->portions[index];
    SCOPED(prepare_space_free) prepare_space space = {0};
    for (size_t at = 0; at < portion.size && !portion.is_unsuited && !portion.lacks_memory;
         at += fwy_island_key_size(load_u32(portion.keys + at)))
        portion.lacks_memory = edit_key(self->stage, &portion, portion.keys + at, &space) != FWY_OK;
    self->portions[index] = portion;
}

static fwy_status edit_keys(call *call, key_editor *self, bytes *keys)
{
    /* A step may look at the character after a text that continues. */
    TRY(bytes_reserve(keys, UTF8_MAX_SIZE));
    memset(keys->data + keys->size, 0, UTF8_MAX_SIZE);
    self->portions = calloc(keys->size / PORTION_SIZE + 1, sizeof *self->portions);
    if (!self->portions)
        return fail_no_memory();
    for (size_t start = 0, end = 0; start < keys->size; start = end) {
        while (end < keys->size && end - start < PORTION_SIZE)
            end += fwy_island_key_size(load_u32(keys->data + end));
        self->portions[self->count++] = (key_portion){keys->data + start, end - start};
    }
    call_parallel_for(call, self->count, edit_portion, self);
    return call_advance(call, 0);
}

static void enter_edits(island_edits *self, size_t first)
{
    uint32_t *const table = (uint32_t *)self->table.data;
    for (size_t index = first; index < self->table.size / sizeof *table;) {
        const uint32_t head = table[index];
        table[island_slot(table, self->slot_count, head, (uint8_t *)&table[index + 1])] =
            (uint32_t)index;
        index += fwy_island_key_size(head) / sizeof *table;
        index += 1 + padded(table[index]) / sizeof *table;
    }
}

static fwy_status gather_edits(const key_editor *editor, island_edits *edits,
                               island_outcome *outcome)
{
    size_t count = 0;
    size_t size = 0;
    edits->growth = 1;
    for (const key_portion *each = editor->portions; each < editor->portions + editor->count;
         each++) {
        if (each->lacks_memory)
            return fail_no_memory();
        if (each->is_unsuited)
            return FWY_OK;
        count += each->edit_count;
        size += each->edits.size;
        edits->growth = (uint32_t)max_u64(edits->growth, each->growth);
    }
    if (size > FWY_TOKENIZE_MAX_TEXT)
        return FWY_OK;
    *outcome = count > 0 ? ISLANDS_EDITED : ISLANDS_UNCHANGED;
    edits->slot_count = island_slots_for(count);
    TRY(bytes_reserve(&edits->table, edits->slot_count * sizeof(uint32_t) + size));
    memset(edits->table.data, 0, edits->table.size = edits->slot_count * sizeof(uint32_t));
    for (size_t i = 0; i < editor->count; i++)
        TRY(bytes_append(&edits->table, editor->portions[i].edits.data,
                         editor->portions[i].edits.size));
    enter_edits(edits, edits->slot_count);
    return FWY_OK;
}

static void island_edits_free(island_edits *self)
{
    bytes_free(&self->table);
}

fwy_status islands_apply(call *call, const stage_run *stage, fwy_input text, text_range range,
                         fwy_buffer *result, island_outcome *outcome)
{
    *outcome = ISLANDS_UNSUITED;
    island_source source = {stage->vocab->blob, .root = stage_root(stage), .range = range};
    TRY(stage_anchor_rules(stage, &source.rules));
    SCOPED(bytes_free) bytes keys = {0};
    island_task survey = survey_task_for(source, &keys);
    TRY(dispatch(call, &survey.base, text, NULL));
    if (survey.base.done < survey.base.work)
        return FWY_OK;

    SCOPED(key_editor_free) key_editor editor = {stage};
    SCOPED(island_edits_free) island_edits edits = {0};
    TRY(edit_keys(call, &editor, &keys));
    TRY(gather_edits(&editor, &edits, outcome));
    if (*outcome != ISLANDS_EDITED)
        return FWY_OK;
    island_task edit = edit_task_for(source, edits);
    return dispatch(call, &edit.base, text, result);
}
