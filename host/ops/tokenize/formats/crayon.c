/* Crayon's .dat: a header, then the arrays base, check and values, as the ABI has them.
 *
 * The format has no field for the unknown id: Crayon always uses 1, and so do we for its files. A
 * .dat that we write from a vocabulary whose <unk> is elsewhere, or missing, must not take on that
 * meaning. We mark it by giving a value to a free slot, which Crayon neither reads nor writes. */
#include "ops/tokenize/draft.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dispatch/buffer.h"
#include "dispatch/frame.h"

typedef struct dat_header {
    char magic[4];
    uint32_t version;
    uint32_t slots;
} dat_header;

#define DAT_VERSION 2
#define DAT_ARRAYS 3
#define MARK_SLOT FWY_ROOT_SUFFIXES /* always free in a greedy trie that we build */

typedef struct dat_trie {
    const uint32_t *base;
    const uint32_t *check;
    const uint32_t *values;
    uint32_t slots;
} dat_trie;

static dat_trie trie_of(const fwy_vocab_header *header)
{
    return (dat_trie){fwy_vocab_data(header, header->base), fwy_vocab_data(header, header->check),
                      fwy_vocab_data(header, header->values), header->base.count};
}

/* Returns what is wrong with the slot, or NULL if nothing is. */
static const char *slot_fault(const dat_trie *self, uint32_t slot)
{
    const uint32_t parent = self->check[slot];
    if (self->base[slot] > INT32_MAX)
        return "its base is negative";
    if (self->values[slot] + 1 > FWY_VOCAB_MAX_IDS)
        return "its id is negative or past the limit";
    if (parent == FWY_NO_TOKEN)
        return NULL;
    if (slot == 0)
        return "the root has a parent";
    if (parent >= self->slots)
        return "its parent is not in the file";
    if (slot - self->base[parent] > UINT8_MAX)
        return "no byte leads to it from its parent";
    if (parent != 0 && self->check[parent] == FWY_NO_TOKEN)
        return "its parent is a free slot";
    return NULL;
}

/* Notes the depth of `slot` and of its ancestors, and returns it. Depths count from 1 at the root,
 * so that 0 is unknown. A loop shows as a depth past the limit. */
static uint32_t measure_depth(const dat_trie *self, uint32_t slot, uint16_t *depths)
{
    uint32_t steps = 0;
    uint32_t known = slot;
    for (; !depths[known] && steps <= FWY_VOCAB_MAX_TOKEN_SIZE; steps++)
        known = self->check[known];
    const uint32_t depth = depths[known] ? depths[known] + steps : UINT16_MAX;
    for (uint32_t i = 0; i < steps; i++, slot = self->check[slot])
        depths[slot] = (uint16_t)(depth - i);
    return depth;
}

static fwy_status validate(vocab_draft *self, fwy_vocab_header *header, uint16_t *depths)
{
    const dat_trie dat = trie_of(header);
    for (uint32_t slot = 0; slot < dat.slots; slot++) {
        const char *const fault = slot_fault(&dat, slot);
        if (fault)
            return fail(FWY_BAD_INPUT, "%s: slot %" PRIu32 ": %s", self->name, slot, fault);
    }
    uint64_t id_count = 0;
    uint64_t longest = 1;
    depths[0] = 1;
    for (uint32_t slot = 1; slot < dat.slots; slot++) {
        if (dat.check[slot] == FWY_NO_TOKEN)
            continue;
        id_count = max_u64(id_count, dat.values[slot] + 1);
        longest = max_u64(longest, measure_depth(&dat, slot, depths) - 1);
        if (longest > FWY_VOCAB_MAX_TOKEN_SIZE)
            return fail(FWY_BAD_INPUT,
                        "%s: slot %" PRIu32 ": it lies on a loop, or past the limit of %d bytes "
                        "from the root",
                        self->name, slot, FWY_VOCAB_MAX_TOKEN_SIZE);
    }
    header->longest = (uint32_t)longest;
    self->vocab->id_count = (uint32_t)id_count;
    return draft_choose_unknown_id(self, header);
}

static fwy_status read_header(const vocab_draft *self, const uint8_t *data, size_t size,
                              dat_header *dat)
{
    if (size < sizeof *dat)
        return fail(FWY_BAD_INPUT, "%s: the header is cut short", self->name);
    memcpy(dat, data, sizeof *dat);
    if (dat->version != DAT_VERSION)
        return fail(FWY_BAD_INPUT, "%s: version %" PRIu32 " of Crayon's .dat is not supported",
                    self->name, dat->version);
    const uint64_t expected = sizeof *dat + (uint64_t)dat->slots * DAT_ARRAYS * sizeof(uint32_t);
    if (size != expected)
        return fail(FWY_BAD_INPUT, "%s: %" PRIu32 " slots take %" PRIu64 " bytes, but it has %zu",
                    self->name, dat->slots, expected, size);
    if (dat->slots == 0 || dat->slots > FWY_VOCAB_MAX_SLOTS)
        return fail(FWY_BAD_INPUT, "%s: %" PRIu32 " slots are not between 1 and %" PRIu32,
                    self->name, dat->slots, FWY_VOCAB_MAX_SLOTS);
    return FWY_OK;
}

fwy_status read_crayon_dat(vocab_draft *self, const uint8_t *data, size_t size)
{
    dat_header dat;
    fwy_vocab_header *header;
    TRY(draft_begin_greedy(self, "a Crayon .dat"));
    TRY(read_header(self, data, size, &dat));
    TRY(draft_finish_bare(self, dat.slots, &header));

    /* The arrays are checked after they are copied, since the caller's memory could still change.
     */
    const size_t array_size = dat.slots * sizeof(uint32_t);
    const fwy_vocab_table tables[DAT_ARRAYS] = {header->base, header->check, header->values};
    for (size_t i = 0; i < DAT_ARRAYS; i++)
        memcpy((uint8_t *)header + tables[i].offset, data + sizeof dat + i * array_size,
               array_size);

    /* Crayon's Python builder makes the root its own parent, though no byte leads there. */
    uint32_t *const check = (uint32_t *)((uint8_t *)header + header->check.offset);
    if (check[0] == 0 && trie_of(header).base[0] != 0)
        check[0] = FWY_NO_TOKEN;

    uint32_t *const values = (uint32_t *)((uint8_t *)header + header->values.offset);
    if (dat.slots > MARK_SLOT && check[MARK_SLOT] == FWY_NO_TOKEN && values[MARK_SLOT] == 0)
        values[MARK_SLOT] = FWY_NO_TOKEN;
    else
        self->vocab->has_crayon_unknown_id = true;

    uint16_t *const depths = calloc(dat.slots, sizeof *depths);
    const fwy_status status = depths ? validate(self, header, depths) : fail_no_memory();
    free(depths);
    return status;
}

fwy_status list_trie_tokens(const fwy_vocab_header *header, token_list *list)
{
    const dat_trie dat = trie_of(header);
    for (uint32_t slot = 1; slot < dat.slots; slot++) {
        if (dat.check[slot] == FWY_NO_TOKEN || dat.values[slot] == FWY_NO_TOKEN)
            continue;
        uint8_t text[FWY_VOCAB_MAX_TOKEN_SIZE];
        size_t start = sizeof text;
        for (uint32_t node = slot; node != 0; node = dat.check[node])
            text[--start] = (uint8_t)(node - dat.base[dat.check[node]]);
        TRY(token_list_add(list, text + start, sizeof text - start, dat.values[slot], 0));
    }
    return FWY_OK;
}

static fwy_status write_dat(call *call, const call_frame *given)
{
    const fwy_vocab *const vocab = given->prepared;
    REQUIRE(vocab);
    if (vocab_header(vocab)->variant != FWY_TOKENIZE_GREEDY)
        return fail(FWY_BAD_ARGUMENT, "only a greedy vocabulary can be a .dat: greedy matching "
                                      "does not give a WordPiece or BPE model's ids");

    const dat_trie source = trie_of(vocab_header(vocab));
    const dat_header dat = {{'C', 'R', 'A', 'Y'}, DAT_VERSION, source.slots};
    const size_t array_size = source.slots * sizeof(uint32_t);
    TRY(buffer_append(call, given->output, &dat, sizeof dat));
    TRY(buffer_append(call, given->output, source.base, array_size));
    TRY(buffer_append(call, given->output, source.check, array_size));
    if (vocab->has_crayon_unknown_id)
        return buffer_append(call, given->output, source.values, array_size);
    const uint32_t marked[MARK_SLOT + 1] = {source.values[0], [MARK_SLOT] = 0};
    TRY(buffer_append(call, given->output, marked, sizeof marked));
    return buffer_append(call, given->output, source.values + COUNT_OF(marked),
                         array_size - sizeof marked);
}

fwy_status fwy_vocab_write_dat(fwy_engine *engine, const fwy_vocab *vocab, fwy_buffer *output,
                               const fwy_call *call)
{
    return FRAME_RUN(write_dat, engine, vocab, .output = output, .user = call);
}
