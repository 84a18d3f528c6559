/* Makes a model's input from texts: their ids, cut to length, set in the template and padded. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/engine.h"
#include "dispatch/frame.h"
#include "ops/tokenize/leading_ids.h"
#include "ops/tokenize/offsets.h"

#define ANY_OFFSETS (FWY_ENCODE_BYTE_OFFSETS | FWY_ENCODE_CHAR_OFFSETS)
#define KNOWN_FLAGS (2 * FWY_ENCODE_OVERFLOW - 1)
#define MAX_LENGTH INT32_MAX

/* A text's offsets take about 30 bytes of memory for each of its own. */
#define MAX_TEXT_WITH_OFFSETS GIB

#define SOURCES_PER_STEP 32

/* The texts of a row, and the part of their ids that it keeps. */
typedef struct encoded_row {
    const document_ids *texts;
    uint64_t kept[2];
    uint64_t skipped[2];
} encoded_row;

struct fwy_encoder {
    fwy_engine *engine;
    fwy_vocab *vocab;
    fwy_encoder_options options; /* with the vocabulary's defaults filled in */
    uint32_t tokenize_flags;
    size_t texts_per_row;
    bytes template;
    uint64_t added_count; /* of the template's own ids */
    uint64_t budget;      /* the most ids that the texts of a row may keep */
    bool pads_left;
    bool truncates_left;
    offset_rules offset_rules;

    text_call_space space;
    fwy_buffer *text_ids;
    bytes leading_ids;
    bytes id_ends;
    bytes documents;
    const uint32_t *source_ids; /* one of the two above */
    offset_space *lanes;
    uint32_t lane_count;

    bytes first_rows; /* uint64_t: for each source, which is a text or a pair; and then one more */
    bytes row_sources;
    bytes row_starts;
    bytes ids;
    bytes masks;
    bytes offsets;
    fwy_encoding result;
};

/* ---- Opening -------------------------------------------------------------------------------- */

static fwy_status choose_template(fwy_encoder *self)
{
    static const template_item plain[] = {{TEMPLATE_FIRST, 0}, {TEMPLATE_SECOND, 1}};
    const bytes given = self->vocab->input.templates[self->texts_per_row - 1];
    const template_item *const items = given.size > 0 ? (const template_item *)given.data : plain;
    const size_t count = given.size > 0 ? given.size / sizeof *items : self->texts_per_row;
    size_t uses[2] = {0};
    for (const template_item *item = items; item < items + count; item++) {
        const bool is_text = item->id >= TEMPLATE_FIRST;
        if (!is_text && self->options.flags & FWY_ENCODE_NO_TEMPLATE)
            continue;
        uses[item->id == TEMPLATE_SECOND] += is_text;
        self->added_count += !is_text;
        TRY(bytes_append(&self->template, item, sizeof *item));
    }
    if (uses[0] != 1 || uses[1] != self->texts_per_row - 1)
        return fail(FWY_BAD_INPUT, "a template that does not have each text once is not supported");
    return FWY_OK;
}

static bool choose_left(uint64_t flags, uint64_t left, uint64_t right, bool otherwise)
{
    return flags & (left | right) ? (flags & left) != 0 : otherwise;
}

static fwy_status choose_lengths(fwy_encoder *self)
{
    fwy_encoder_options *const options = &self->options;
    const input_rules *const input = &self->vocab->input;
    options->max_length = options->max_length > 0 ? options->max_length : input->max_length;
    options->pad_id = options->has_pad_id || options->pad_id ? options->pad_id : input->pad_id;
    options->pad_multiple = (uint32_t)max_u64(options->pad_multiple, 1);
    if (options->max_length > MAX_LENGTH || options->pad_multiple > MAX_LENGTH)
        return fail(FWY_BAD_ARGUMENT, "a length is past the limit of %d", MAX_LENGTH);
    if (options->max_length == 0 &&
        (options->truncation != FWY_TRUNCATE_NONE || options->padding == FWY_PAD_TO_MAX_LENGTH))
        return fail(FWY_BAD_ARGUMENT, "the model's files give no max_length, so the caller must");
    if (options->padding != FWY_PAD_NONE && options->pad_id == FWY_NO_TOKEN)
        return fail(FWY_BAD_ARGUMENT,
                    "the model has no padding token, so the caller must name one");
    if (options->truncation != FWY_TRUNCATE_NONE && options->max_length < self->added_count)
        return fail(FWY_BAD_ARGUMENT, "max_length is less than the template's %" PRIu64 " ids",
                    self->added_count);
    self->budget = options->truncation != FWY_TRUNCATE_NONE
                       ? options->max_length - self->added_count
                       : UINT64_MAX;
    self->pads_left =
        choose_left(options->flags, FWY_ENCODE_PAD_LEFT, FWY_ENCODE_PAD_RIGHT, input->pads_left);
    self->truncates_left = choose_left(options->flags, FWY_ENCODE_TRUNCATE_LEFT,
                                       FWY_ENCODE_TRUNCATE_RIGHT, input->truncates_left);
    return FWY_OK;
}

static fwy_status set_up(fwy_encoder *self, const fwy_encoder_options *given)
{
    const fwy_encoder_options *const options = &self->options;
    TRY(OPTIONS_READ(&self->options, given));
    TRY(options_check_flags(options->flags, KNOWN_FLAGS));
    REQUIRE((unsigned)options->truncation <= FWY_TRUNCATE_SECOND);
    REQUIRE((unsigned)options->padding <= FWY_PAD_TO_MAX_LENGTH);
    REQUIRE((options->flags & ANY_OFFSETS) != ANY_OFFSETS);
    self->texts_per_row = options->flags & FWY_ENCODE_PAIRS ? 2 : 1;
    if (options->truncation == FWY_TRUNCATE_SECOND && self->texts_per_row == 1)
        return fail(FWY_BAD_ARGUMENT, "only a pair has a second text to truncate");
    if (options->flags & FWY_ENCODE_OVERFLOW && self->texts_per_row == 2 &&
        options->truncation == FWY_TRUNCATE_LONGEST)
        return fail(FWY_BAD_ARGUMENT,
                    "only one text of a pair can overflow: truncate only the first or the second");
    TRY(read_special_choice(self->vocab, options->special, &self->tokenize_flags));
    TRY(choose_template(self));
    TRY(choose_lengths(self));
    TRY(fwy_buffer_open(&self->text_ids));
    if (!(options->flags & ANY_OFFSETS))
        return FWY_OK;
    self->lanes = calloc(self->engine->pool.threads, sizeof *self->lanes);
    if (!self->lanes)
        return fail_no_memory();
    self->lane_count = self->engine->pool.threads;
    return offset_rules_init(&self->offset_rules, self->vocab,
                             self->tokenize_flags & FWY_TOKENIZE_SPECIAL_AS_TEXT,
                             options->flags & FWY_ENCODE_CHAR_OFFSETS);
}

fwy_status fwy_encoder_open(fwy_engine *engine, const fwy_vocab *vocab,
                            const fwy_encoder_options *options, fwy_encoder **encoder)
{
    REQUIRE(encoder);
    *encoder = NULL;
    REQUIRE(engine && vocab);
    fwy_encoder *const self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    self->engine = engine_retain(engine);
    self->vocab = vocab_retain(vocab);
    const fwy_status status = set_up(self, options);
    if (status == FWY_OK)
        *encoder = self;
    else
        fwy_encoder_close(self);
    return status;
}

void fwy_encoder_close(fwy_encoder *encoder)
{
    if (!encoder)
        return;
    bytes_free(&encoder->template);
    bytes_free(&encoder->leading_ids);
    bytes_free(&encoder->id_ends);
    bytes_free(&encoder->documents);
    bytes_free(&encoder->first_rows);
    bytes_free(&encoder->row_sources);
    bytes_free(&encoder->row_starts);
    bytes_free(&encoder->ids);
    bytes_free(&encoder->masks);
    bytes_free(&encoder->offsets);
    for (uint32_t i = 0; i < encoder->lane_count; i++)
        offset_space_free(&encoder->lanes[i]);
    free(encoder->lanes);
    text_call_space_free(&encoder->space);
    fwy_buffer_close(encoder->text_ids);
    fwy_vocab_close(encoder->vocab);
    fwy_engine_close(encoder->engine);
    free(encoder);
}

const fwy_encoding *fwy_encoder_result(const fwy_encoder *encoder)
{
    return &encoder->result;
}

/* ---- Ids ------------------------------------------------------------------------------------ */

static fwy_status tokenize_whole(fwy_encoder *self, text_call *tokenizing, document_ids *documents)
{
    const size_t count = tokenizing->range.document_count;
    TRY(bytes_reserve(&self->id_ends, count * sizeof(uint64_t)));
    const uint64_t *const id_ends = tokenizing->range.id_ends = (uint64_t *)self->id_ends.data;
    buffer_clear(self->text_ids);
    TRY(run_text_call(tokenizing, self->text_ids, &(uint64_t){0}));
    for (size_t i = 0; i < count; i++) {
        documents[i].first = i > 0 ? id_ends[i - 1] : 0;
        documents[i].count = id_ends[i] - documents[i].first;
    }
    return input_view(tokenizing->call, fwy_from_buffer(self->text_ids),
                      (const uint8_t **)&self->source_ids);
}

static fwy_status tokenize_texts(fwy_encoder *self, call *call, fwy_input input, text_range range)
{
    const size_t count = range.document_count;
    const uint8_t *text;
    TRY(input_view(call, input, &text));
    TRY(bytes_reserve(&self->documents, count * sizeof(document_ids)));
    document_ids *const documents = (document_ids *)self->documents.data;
    uint64_t longest = 0;
    for (uint64_t i = 0, start = range.start; i < count; start = range.document_ends[i++]) {
        const size_t size = range.document_ends[i] - start;
        documents[i] = (document_ids){size > 0 ? text + start : (const uint8_t *)"", size, size};
        longest = max_u64(longest, size);
    }
    text_call tokenizing = {call, self->vocab, self->tokenize_flags, input, range, &self->space};
    if (self->budget == UINT64_MAX || self->truncates_left ||
        self->options.flags & FWY_ENCODE_OVERFLOW ||
        !is_worth_cutting(self->vocab, self->budget, longest))
        return tokenize_whole(self, &tokenizing, documents);

    const bool has_odd_one = self->texts_per_row == 2 && self->budget % 2 == 1 &&
                             self->options.truncation == FWY_TRUNCATE_LONGEST;
    self->leading_ids.size = 0;
    TRY(find_leading_ids(&(leading_ids){tokenizing, documents, count, self->budget, has_odd_one,
                                        self->text_ids, &self->leading_ids}));
    self->source_ids = (const uint32_t *)self->leading_ids.data;
    return FWY_OK;
}

/* ---- Rows ----------------------------------------------------------------------------------- */

/* Plans a source's first row. Returns false if the text that may be cut is too short for that to be
 * enough. Under FWY_TRUNCATE_LONGEST, two long texts get half each, and the longer gets an odd one.
 */
static bool plan_row(const fwy_encoder *self, size_t source, encoded_row *row)
{
    *row = (encoded_row){(const document_ids *)self->documents.data + source * self->texts_per_row};
    uint64_t *const kept = row->kept;
    kept[0] = row->texts[0].count;
    kept[1] = self->texts_per_row == 2 ? row->texts[1].count : 0;
    if (kept[0] + kept[1] <= self->budget)
        return true;
    size_t cut = self->options.truncation == FWY_TRUNCATE_SECOND;
    if (self->options.truncation == FWY_TRUNCATE_LONGEST) {
        cut = kept[0] <= kept[1];
        kept[!cut] = min_u64(kept[!cut], self->budget / 2);
    } else if (kept[!cut] >= self->budget && self->texts_per_row == 2) {
        return false;
    }
    kept[cut] = self->budget - kept[!cut];
    for (size_t side = 0; self->truncates_left && side < self->texts_per_row; side++)
        row->skipped[side] = row->texts[side].count - kept[side];
    return true;
}

static size_t overflowing_side(const fwy_encoder *self)
{
    return self->options.truncation == FWY_TRUNCATE_SECOND;
}

/* The number of ids that are yet to have a row. */
static uint64_t overflow_of(const fwy_encoder *self, const encoded_row *row)
{
    const size_t side = overflowing_side(self);
    if (!(self->options.flags & FWY_ENCODE_OVERFLOW))
        return 0;
    return self->truncates_left ? row->skipped[side]
                                : row->texts[side].count - row->skipped[side] - row->kept[side];
}

/* Moves on to the source's next row, or returns false. */
static bool next_row(const fwy_encoder *self, encoded_row *row)
{
    const size_t side = overflowing_side(self);
    const uint64_t overflow = overflow_of(self, row);
    if (overflow == 0)
        return false;
    const uint64_t step = row->kept[side] - self->options.stride;
    const uint64_t fresh = min_u64(step, overflow);
    row->skipped[side] =
        self->truncates_left ? row->skipped[side] - fresh : row->skipped[side] + step;
    row->kept[side] = self->options.stride + fresh;
    return true;
}

static uint64_t row_length(const fwy_encoder *self, const encoded_row *row)
{
    return self->added_count + row->kept[0] + row->kept[1];
}

/* Fills in first_rows and row_sources, and puts a 0 and then each row's length in row_starts. */
static fwy_status list_rows(fwy_encoder *self, size_t source_count)
{
    self->row_sources.size = self->row_starts.size = 0;
    TRY(bytes_reserve(&self->first_rows, (source_count + 1) * sizeof(uint64_t)));
    uint64_t *const first_rows = (uint64_t *)self->first_rows.data;
    TRY(bytes_append(&self->row_starts, &(uint64_t){0}, sizeof(uint64_t)));
    first_rows[0] = 0;
    for (uint64_t i = 0; i < source_count; i++) {
        encoded_row row;
        if (!plan_row(self, i, &row))
            return fail(FWY_BAD_INPUT,
                        "pair %" PRIu64
                        ": the text that may not be truncated leaves no room for the other",
                        i);
        const uint64_t room = row.kept[overflowing_side(self)];
        if (overflow_of(self, &row) > 0 && self->options.stride >= room)
            return fail(FWY_BAD_INPUT,
                        "%s %" PRIu64 ": the stride must be less than the %" PRIu64
                        " ids that a row can take of it",
                        self->texts_per_row == 2 ? "pair" : "text", i, room);
        do {
            TRY(bytes_append(&self->row_sources, &i, sizeof i));
            TRY(bytes_append(&self->row_starts, &(uint64_t){row_length(self, &row)}, sizeof i));
        } while (next_row(self, &row));
        first_rows[i + 1] = self->row_sources.size / sizeof i;
    }
    return FWY_OK;
}

static fwy_status place_rows(fwy_encoder *self)
{
    const size_t row_count = self->row_sources.size / sizeof(uint64_t);
    uint64_t *const starts = (uint64_t *)self->row_starts.data;
    uint64_t width = self->options.padding == FWY_PAD_TO_MAX_LENGTH ? self->options.max_length : 0;
    for (size_t i = 0; i < row_count && self->options.padding == FWY_PAD_TO_LONGEST; i++)
        width = max_u64(width, starts[i + 1]);
    width = round_up(width, self->options.pad_multiple);
    for (size_t i = 0; i < row_count; i++)
        starts[i + 1] = starts[i] + max_u64(starts[i + 1], width);

    const size_t total = starts[row_count];
    const bool has_offsets = self->options.flags & ANY_OFFSETS;
    TRY(bytes_reserve(&self->ids, total * sizeof(uint32_t)));
    TRY(bytes_reserve(&self->masks, 3 * total));
    TRY(bytes_reserve(&self->offsets, has_offsets * total * sizeof(text_origin)));
    uint8_t *const masks = self->masks.data;
    self->result = (fwy_encoding){row_count,
                                  total,
                                  starts,
                                  (const uint32_t *)self->ids.data,
                                  masks,
                                  masks + total,
                                  masks + 2 * total,
                                  has_offsets ? (const uint32_t *)self->offsets.data : NULL,
                                  (const uint64_t *)self->row_sources.data};
    return FWY_OK;
}

static void describe_ids(fwy_encoder *self, uint64_t at, uint64_t count, uint32_t type_id,
                         bool is_attended, bool is_added)
{
    const size_t total = self->result.id_count;
    memset(self->masks.data + at, (int)type_id, count);
    memset(self->masks.data + total + at, is_attended, count);
    memset(self->masks.data + 2 * total + at, is_added, count);
    if (self->result.offsets && is_added)
        memset((text_origin *)self->offsets.data + at, 0, count * sizeof(text_origin));
}

/* Where a row's template starts, after any padding. */
static uint64_t template_start(const fwy_encoder *self, const encoded_row *row, size_t index)
{
    const uint64_t *const starts = self->result.row_starts + index;
    return self->pads_left ? starts[1] - row_length(self, row) : starts[0];
}

static uint64_t item_length(const encoded_row *row, template_item item)
{
    return item.id >= TEMPLATE_FIRST ? row->kept[item.id == TEMPLATE_SECOND] : 1;
}

static void fill_row(fwy_encoder *self, const encoded_row *row, size_t index)
{
    uint32_t *const ids = (uint32_t *)self->ids.data;
    const uint64_t *const starts = self->result.row_starts + index;
    const uint64_t padding = starts[1] - starts[0] - row_length(self, row);
    const uint64_t padding_start = self->pads_left ? starts[0] : starts[1] - padding;
    for (uint64_t i = 0; i < padding; i++)
        ids[padding_start + i] = self->options.pad_id;
    if (padding > 0)
        describe_ids(self, padding_start, padding, self->vocab->input.pad_type_id, false, true);

    uint64_t at = template_start(self, row, index);
    const template_item *const items = (const template_item *)self->template.data;
    for (const template_item *item = items; item < items + self->template.size / sizeof *item;
         item++) {
        const bool is_text = item->id >= TEMPLATE_FIRST;
        const size_t side = item->id == TEMPLATE_SECOND;
        const uint64_t count = item_length(row, *item);
        if (count == 0)
            continue;
        if (is_text)
            memcpy(ids + at, self->source_ids + row->texts[side].first + row->skipped[side],
                   count * sizeof *ids);
        else
            ids[at] = item->id;
        describe_ids(self, at, count, item->type_id, true, !is_text);
        at += count;
    }
}

/* Finds the offsets of one text once, and copies them to each row from number `index` on. */
static fwy_status fill_offsets(fwy_encoder *self, encoded_row row, size_t index, size_t side,
                               uint32_t lane)
{
    const document_ids *const text = &row.texts[side];
    if (row.kept[side] == 0)
        return FWY_OK;
    if (text->taken > MAX_TEXT_WITH_OFFSETS)
        return fail(FWY_BAD_INPUT, "offsets are for a text of at most 1 GiB");
    offset_space *const space = &self->lanes[lane];
    const uint64_t count =
        overflow_of(self, &row) > 0 ? text->count : row.skipped[side] + row.kept[side];
    TRY(find_offsets(&self->offset_rules, (text_view){text->text, text->taken},
                     self->source_ids + text->first, count, row.skipped[side], space));
    do {
        uint64_t at = template_start(self, &row, index++);
        for (const template_item *item = (const template_item *)self->template.data;
             item->id != (side ? TEMPLATE_SECOND : TEMPLATE_FIRST); item++)
            at += item_length(&row, *item);
        memcpy((text_origin *)self->offsets.data + at,
               (text_origin *)space->spans.data + row.skipped[side],
               row.kept[side] * sizeof(text_origin));
    } while (next_row(self, &row));
    return FWY_OK;
}

static fwy_status fill_source(fwy_encoder *self, size_t source, uint32_t lane)
{
    size_t index = ((const uint64_t *)self->first_rows.data)[source];
    encoded_row row;
    plan_row(self, source, &row);
    for (size_t side = 0; self->result.offsets && side < self->texts_per_row; side++)
        TRY(fill_offsets(self, row, index, side, lane));
    do
        fill_row(self, &row, index++);
    while (next_row(self, &row));
    return FWY_OK;
}

typedef struct row_filler {
    fwy_encoder *encoder;
    size_t first_source;
    size_t end_source;
    atomic_bool has_failed;
} row_filler;

static void fill_in_parallel(void *context, uint64_t step, uint32_t lane)
{
    row_filler *const self = context;
    const size_t first = self->first_source + step * SOURCES_PER_STEP;
    for (size_t i = first; i < min_u64(first + SOURCES_PER_STEP, self->end_source); i++)
        if (fill_source(self->encoder, i, lane) != FWY_OK)
            self->has_failed = true;
}

/* What fails on another thread is done again on this one, which gets the message. */
static fwy_status fill_rows(fwy_encoder *self, call *call, size_t count)
{
    const size_t wave = (size_t)SOURCES_PER_STEP * SOURCES_PER_STEP * call_threads(call);
    for (size_t first = 0; first < count; first += wave) {
        row_filler filler = {self, first, min_u64(first + wave, count)};
        const bool is_shared = count > SOURCES_PER_STEP;
        if (is_shared) {
            call_parallel_for(call, divide_up(filler.end_source - first, SOURCES_PER_STEP),
                              fill_in_parallel, &filler);
            TRY(call_advance(call, 0));
        }
        for (size_t i = first; (!is_shared || filler.has_failed) && i < filler.end_source; i++)
            TRY(fill_source(self, i, 0));
    }
    return FWY_OK;
}

/* ---- Calls ---------------------------------------------------------------------------------- */

typedef struct encode_frame {
    call_frame common;
    const uint64_t *text_offsets;
    size_t count;
} encode_frame;

static fwy_status encode_rows(fwy_encoder *self, call *call, const encode_frame *given)
{
    if (given->count % self->texts_per_row != 0)
        return fail(FWY_BAD_ARGUMENT, "an encoder of pairs needs an even number of texts");
    text_range range;
    TRY(read_text_offsets(given->common.input, given->text_offsets, given->count, &range));
    TRY(tokenize_texts(self, call, given->common.input, range));
    TRY(list_rows(self, given->count / self->texts_per_row));
    TRY(place_rows(self));
    return fill_rows(self, call, given->count / self->texts_per_row);
}

static fwy_status encode(call *call, const call_frame *common)
{
    fwy_encoder *const self = (fwy_encoder *)common->prepared;
    const fwy_status status = encode_rows(self, call, (const encode_frame *)common);
    if (status != FWY_OK)
        self->result = (fwy_encoding){0};
    return status;
}

fwy_status fwy_encode_batch(fwy_encoder *encoder, fwy_input text, const uint64_t *text_offsets,
                            size_t count, const fwy_call *call)
{
    REQUIRE(encoder);
    encoder->result.row_count = encoder->result.id_count = 0;
    const encode_frame given = {
        {encode, encoder->engine, encoder, text, NULL, NULL, call, true}, text_offsets, count};
    return frame_run(&given.common, sizeof given);
}

fwy_status fwy_encode(fwy_encoder *encoder, const void *text, size_t size)
{
    const uint64_t offsets[] = {0, size};
    return fwy_encode_batch(encoder, fwy_from_memory(text, size), offsets, 1, NULL);
}
