#include "errand.h"

#include <libdeflate.h>

#include "ops/tokenize/anchors.h"
#include "programs/conformance/tokenize_data.h"

#define VOCAB_COUNT 18
#define VOCAB_SEED 1

/* A list this long is offered to backends as a sequence. */
#define SEQUENCE_RULES 110

#define LARGEST_TILE 2048
#define LONGEST_SEQUENCE 40
#define QUERIES ">q\nMKWCHYACDE\n>r\nACDEACDEMK\n>s\nW\n"

static struct {
    fragment_set fragments[VOCAB_COUNT];
    fwy_vocab *vocabs[VOCAB_COUNT];
    struct libdeflate_compressor *compressor;
} common;

/* A vocabulary makes these on first use, which would make a seed depend on those before it. */
static void make_anchor_rules(const fwy_vocab *vocab)
{
    stage_run stages[STAGE_COUNT];
    const size_t count = stages_for_backend(vocab, 0, stages);
    for (size_t i = 0; i < count; i++)
        if (stage_has_islands(&stages[i]))
            ENSURE_OK(stage_anchor_rules(&stages[i], &(blob *){NULL}));
}

void errands_start(void)
{
    case_state making = {.random = {VOCAB_SEED}};
    for (unsigned i = 0; i < VOCAB_COUNT; i++) {
        common.fragments[i] = fragment_set_make(&making.random);
        common.vocabs[i] =
            vocab_make(&making, (vocab_kind){(fwy_tokenizer)(i % 3)}, &common.fragments[i], i / 3);
        make_anchor_rules(common.vocabs[i]);
    }
    common.compressor = libdeflate_alloc_compressor(1);
}

void errands_finish(void)
{
    for (size_t i = 0; i < VOCAB_COUNT; i++)
        fwy_vocab_close(common.vocabs[i]);
    libdeflate_free_compressor(common.compressor);
}

/* ---- Drawing -------------------------------------------------------------------------------- */

static uint8_t *extend_input(errand *self, size_t size)
{
    ENSURE_OK(bytes_reserve(&self->input, size));
    self->input.size += size;
    return self->input.data + self->input.size - size;
}

static void add_text(errand *self, size_t size, const char *alphabet)
{
    rng_fill(&chance.random, extend_input(self, size), size, alphabet);
}

/* With no byte that is in no pattern, every seam is a guess, and matches cross many of them. */
static void draw_replace(errand *self, uint64_t size)
{
    const bool is_sequence = self->kind == ERRAND_REPLACE && draw_one_in(6);
    self->count = is_sequence ? SEQUENCE_RULES : draw_between(1, 4);
    self->is_simultaneous = !is_sequence && (self->kind == ERRAND_FIND || draw_one_in(2));
    for (size_t i = 0; i < self->count; i++) {
        const size_t pattern_size = draw_between(is_sequence ? 3 : 1, 5);
        rng_fill(&chance.random, self->rule_texts[i], sizeof self->rule_texts[i], "aab");
        self->rules[i] = (fwy_rule){self->rule_texts[i][0], pattern_size, self->rule_texts[i][1],
                                    draw_below(is_sequence ? pattern_size + 1 : LONGEST_PATTERN)};
    }
    if (is_sequence)
        add_text(self, size / 8, "aaabb ");
    else
        add_text(self, size, draw_one_in(2) ? "aab" : "aaaaabbb c");
    self->offsets[0] = draw_one_in(4) && self->is_simultaneous ? draw_size(self->input.size) : 0;
    self->offsets[1] = draw_between(self->offsets[0], self->input.size);
}

static void draw_tokenize(errand *self, uint64_t size)
{
    const size_t chosen = draw_below(VOCAB_COUNT);
    self->vocab = common.vocabs[chosen];
    fragment_set_fill(&common.fragments[chosen], &chance.random, extend_input(self, size), size);
    self->count = draw_size(MOST_ITEMS);
    for (size_t i = 0, offset = 0; i <= self->count; i++) {
        offset += draw_one_in(4) ? 0 : draw_below(2 * size / (self->count + 1) + 1);
        self->offsets[i] = min_u64(offset, size);
    }
}

/* Returns where its DEFLATE stream is. */
static fwy_tile add_bgzf_block(errand *self, uint32_t plain_size)
{
    static const uint8_t header[] = {31, 139, 8, 4, 0, 0, 0, 0, 0, 255, 6, 0, 'B', 'C', 2, 0};
    uint8_t plain[LARGEST_TILE];
    uint8_t packed[2 * LARGEST_TILE] = {3, 0};
    rng_fill(&chance.random, plain, plain_size, "aaaaaaab");
    const size_t size = plain_size == 0
                            ? 2
                            : libdeflate_deflate_compress(common.compressor, plain, plain_size,
                                                          packed, sizeof packed);
    memcpy(extend_input(self, sizeof header), header, sizeof header);
    store_u16(extend_input(self, 2), (uint16_t)(sizeof header + 2 + size + 8 - 1));
    const fwy_tile tile = {self->input.size, (uint32_t)size, plain_size,
                           libdeflate_crc32(0, plain, plain_size), true};
    memcpy(extend_input(self, size), packed, size);
    store_u32(extend_input(self, 4), tile.crc);
    store_u32(extend_input(self, 4), plain_size);
    return tile;
}

static void draw_tiles(errand *self, uint64_t size)
{
    for (uint64_t plain_size = 0; plain_size <= size && self->count < MOST_ITEMS;
         plain_size += self->tiles[self->count++].plain_size)
        self->tiles[self->count] = add_bgzf_block(self, 1 + (uint32_t)draw_size(LARGEST_TILE - 1));
    add_bgzf_block(self, 0);
    if (draw_one_in(5))
        self->input.data[self->tiles[draw_below(self->count)].offset] ^= 6;
}

static void draw_align(errand *self, uint64_t size)
{
    const bool is_search = self->kind == ERRAND_SEARCH;
    self->align = (fwy_align_options){sizeof self->align, (fwy_align_mode)draw_below(3),
                                      .traceback = draw_one_in(2)};
    self->align.top = is_search && draw_one_in(2) ? draw_between(1, 5) : 0;
    self->count = 2 * draw_between(1, min_u64(size / 256 + 1, MOST_ITEMS / 2));
    for (size_t i = 0; i < self->count; i++) {
        if (is_search)
            memcpy(extend_input(self, 5), "\n>t\nE", 5);
        add_text(self, draw_size(LONGEST_SEQUENCE), "ACDEHKMWY");
        self->offsets[i + 1] = self->input.size;
    }
}

static void find_right_answer(errand *self, fwy_engine *reference)
{
    errand_props props;
    fwy_buffer *output;
    const void *data;
    ENSURE_OK(errand_open_props(self, &props));
    ENSURE_OK(fwy_buffer_open(&output));
    self->right_status = errand_call(
        self, &props, reference, fwy_from_memory(self->input.data, self->input.size), output, NULL);
    ENSURE(self->right_status == FWY_OK || self->right_status == FWY_BAD_INPUT, "%s: %s",
           errand_name(self), fwy_error_message());
    ENSURE_OK(fwy_buffer_view(output, &data, NULL));
    ENSURE_OK(bytes_append(&self->right_output, data, fwy_buffer_size(output)));
    self->right_sides = props.sides;
    fwy_buffer_close(output);
    errand_close_props(&props);
}

void errand_draw(errand *self, uint64_t size, fwy_engine *reference)
{
    static const errand_kind favoured[] = {ERRAND_REPLACE, ERRAND_REPLACE, ERRAND_TOKENIZE};
    const uint64_t drawn = draw_below(ERRAND_KIND_COUNT + COUNT_OF(favoured));
    *self = (errand){drawn < ERRAND_KIND_COUNT ? (errand_kind)drawn
                                               : favoured[drawn - ERRAND_KIND_COUNT]};
    self->wants_each = draw_one_in(2);
    size = draw_one_in(4) ? draw_size(size) : draw_below(size);
    if (self->kind <= ERRAND_FIND)
        draw_replace(self, size);
    else if (self->kind <= ERRAND_BATCH)
        draw_tokenize(self, size);
    else if (self->kind <= ERRAND_TILES)
        draw_tiles(self, size);
    else
        draw_align(self, size);
    find_right_answer(self, reference);
}

void errand_free(errand *self)
{
    bytes_free(&self->input);
    bytes_free(&self->right_output);
}

/* ---- Performing ----------------------------------------------------------------------------- */

const char *errand_name(const errand *self)
{
    static const char *const names[] = {"replace",    "find",  "tokenize", "count", "batch",
                                        "decompress", "tiles", "pairs",    "search"};
    return names[self->kind];
}

bool errand_has_output(const errand *self)
{
    return self->kind != ERRAND_FIND && self->kind != ERRAND_COUNT;
}

bool errand_can_stream(const errand *self)
{
    return self->kind == ERRAND_REPLACE || self->kind == ERRAND_TOKENIZE ||
           self->kind == ERRAND_DECOMPRESS;
}

fwy_status errand_open_props(const errand *self, errand_props *props)
{
    *props = (errand_props){0};
    const fwy_rules_options options = {sizeof options, self->is_simultaneous};
    if (self->kind <= ERRAND_FIND)
        return fwy_rules_open_list(self->rules, self->count, &options, &props->rules);
    if (self->kind != ERRAND_SEARCH)
        return FWY_OK;
    TRY(fwy_sequences_open_memory(QUERIES, strlen(QUERIES), NULL, &props->queries));
    return fwy_sequences_open_memory(self->input.data, self->input.size, NULL, &props->targets);
}

void errand_close_props(errand_props *props)
{
    fwy_rules_close(props->rules);
    fwy_sequences_close(props->queries);
    fwy_sequences_close(props->targets);
}

static fwy_replace_options replace_options(const errand *self, side_results *sides)
{
    return (fwy_replace_options){sizeof(fwy_replace_options), self->offsets[0], &sides->matches,
                                 self->wants_each ? sides->numbers : NULL};
}

fwy_status errand_call(const errand *self, errand_props *props, fwy_engine *engine, fwy_input input,
                       fwy_buffer *output, const fwy_call *call)
{
    side_results *const sides = &props->sides;
    const fwy_replace_options replacing = replace_options(self, sides);
    const fwy_tiles_options decoding = {sizeof decoding, self->wants_each ? sides->statuses : NULL};
    switch (self->kind) {
    case ERRAND_REPLACE:
        return fwy_replace(engine, props->rules, input, &replacing, output, call);
    case ERRAND_FIND:
        return fwy_replace_find(engine, props->rules, input, self->offsets[1], &replacing, call);
    case ERRAND_TOKENIZE:
        return fwy_tokenize(engine, self->vocab, input, NULL, output, call);
    case ERRAND_COUNT:
        return fwy_tokenize_count(engine, self->vocab, input, NULL, sides->numbers, call);
    case ERRAND_BATCH:
        return fwy_tokenize_batch(engine, self->vocab, input, self->offsets, self->count, NULL,
                                  output, sides->numbers, call);
    case ERRAND_DECOMPRESS:
        return fwy_decompress(engine, input, NULL, output, call);
    case ERRAND_TILES:
        return fwy_decompress_tiles(engine, FWY_TILE_FORMAT_DEFLATE, input, self->tiles,
                                    self->count, &decoding, output, call);
    case ERRAND_PAIRS:
        return fwy_align_pairs(engine, input, self->offsets, self->count / 2, &self->align, output,
                               call);
    default:
        return fwy_align(engine, props->queries, props->targets, &self->align, output, call);
    }
}

fwy_status errand_open_stream(const errand *self, errand_props *props, fwy_engine *engine,
                              fwy_stream **stream)
{
    const fwy_replace_options replacing = replace_options(self, &props->sides);
    if (self->kind == ERRAND_REPLACE)
        return fwy_replace_stream_open(engine, props->rules, &replacing, stream);
    if (self->kind == ERRAND_TOKENIZE)
        return fwy_tokenize_stream_open(engine, self->vocab, NULL, stream);
    return fwy_decompress_stream_open(engine, NULL, stream);
}
