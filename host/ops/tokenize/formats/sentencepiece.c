/* A SentencePiece .model, Unigram or BPE: a protocol buffer with the pieces and two sets of
 * options. A space in the text stands for the METASPACE of the pieces. */
#include "ops/tokenize/draft.h"

#include <float.h>
#include <stdlib.h>

#define UNKNOWN_PENALTY 10.0F

/* The numbers of fields and of values in sentencepiece_model.proto. */
enum {
    MODEL_PIECE = 1,
    MODEL_TRAINER = 2,
    MODEL_NORMALIZER = 3,
    MODEL_DENORMALIZER = 5,

    PIECE_TEXT = 1,
    PIECE_SCORE = 2,
    PIECE_TYPE = 3,

    TRAINER_MODEL_TYPE = 3,
    TRAINER_SPACE_IS_SUFFIX = 24,
    TRAINER_BYTE_FALLBACK = 35,
    TRAINER_UNKNOWN_TEXT = 44,

    NORMALIZER_CHARSMAP = 2,
    NORMALIZER_ADDS_PREFIX = 3,
    NORMALIZER_COLLAPSES_SPACES = 4,
    NORMALIZER_ESCAPES_SPACES = 5,

    TYPE_NORMAL = 1,
    TYPE_UNKNOWN = 2,
    TYPE_CONTROL = 3,
    TYPE_USER_DEFINED = 4,
    TYPE_UNUSED = 5,
    TYPE_BYTE = 6,

    MODEL_TYPE_UNIGRAM = 1,
    MODEL_TYPE_BPE = 2
};

/* ---- Protocol buffers ----------------------------------------------------------------------- */

enum {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5
};

typedef struct proto_bytes {
    const uint8_t *data;
    size_t size;
} proto_bytes;

typedef struct proto_field {
    uint64_t number; /* 0 if there is no such field */
    uint64_t value;
    proto_bytes contents;
} proto_field;

static bool take_varint(proto_bytes *rest, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        const uint8_t byte = *rest->data++;
        rest->size--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Returns false, and takes nothing, at the end or at damage. */
static bool take_field(proto_bytes *message, proto_field *field)
{
    proto_bytes rest = *message;
    uint64_t key;
    if (!take_varint(&rest, &key))
        return false;
    *field = (proto_field){key >> 3};
    const uint64_t wire = key & 7;
    uint64_t size = wire == WIRE_64_BITS ? sizeof(uint64_t) : sizeof(uint32_t);
    if (wire == WIRE_VARINT || wire == WIRE_BYTES) {
        if (!take_varint(&rest, &field->value))
            return false;
        size = wire == WIRE_BYTES ? field->value : 0;
    } else if (wire != WIRE_64_BITS && wire != WIRE_32_BITS) {
        return false;
    }
    if (size > rest.size)
        return false;
    field->contents = (proto_bytes){rest.data, size};
    *message = (proto_bytes){rest.data + size, rest.size - size};
    return true;
}

static proto_field find_field(proto_bytes message, uint64_t number)
{
    proto_field found = {0};
    for (proto_field next; take_field(&message, &next);)
        found = next.number == number ? next : found;
    return found;
}

static uint64_t value_of(proto_bytes message, uint64_t number, uint64_t otherwise)
{
    const proto_field field = find_field(message, number);
    return field.number != 0 ? field.value : otherwise;
}

/* It opens with a piece, which has a text and then a score or a type. */
bool is_sentencepiece(const uint8_t *data, size_t size)
{
    proto_field piece;
    proto_field text;
    proto_field next;
    return size > 0 && data[0] == (MODEL_PIECE << 3 | WIRE_BYTES) &&
           take_field(&(proto_bytes){data, size}, &piece) && piece.contents.size > 0 &&
           piece.contents.data[0] == (PIECE_TEXT << 3 | WIRE_BYTES) &&
           take_field(&piece.contents, &text) && take_field(&piece.contents, &next) &&
           (next.number == PIECE_SCORE || next.number == PIECE_TYPE);
}

/* ---- Pieces --------------------------------------------------------------------------------- */

typedef struct model_reader {
    vocab_draft *draft;
    proto_bytes trainer;
    proto_bytes normalizer;
    text_step *charsmap;
    bool is_bpe;
    token_list mergeable;
    token_list unused;
    bytes form;
} model_reader;

static fwy_status add_matching_piece(model_reader *self, proto_bytes text, uint32_t id,
                                     uint64_t type, float *score)
{
    vocab_draft *const draft = self->draft;
    if (type == TYPE_USER_DEFINED) {
        TRY(token_list_add(&self->charsmap->kept, text.data, text.size, id, 0));
        *score = (float)(0.1 * (double)(text.size - 1));
    } else if (*score - UNKNOWN_PENALTY < draft->unknown_score) {
        draft->unknown_score = *score - UNKNOWN_PENALTY;
    }
    if (!self->is_bpe && !(__builtin_fabsf(*score) + UNKNOWN_PENALTY <= MAX_UNIGRAM_SCORE))
        return unsupported("a score of %g", (double)*score);
    if (self->is_bpe && type == TYPE_NORMAL)
        TRY(token_list_add(&self->mergeable, self->form.data, self->form.size, id, 0));
    return draft_add_model_token(draft, self->form.data, self->form.size, id, FWY_ROOT_TOKENS);
}

static fwy_status read_piece(model_reader *self, proto_bytes piece, uint32_t id)
{
    vocab_draft *const draft = self->draft;
    const proto_bytes text = find_field(piece, PIECE_TEXT).contents;
    const proto_bytes score_bytes = find_field(piece, PIECE_SCORE).contents;
    const uint64_t type = value_of(piece, PIECE_TYPE, TYPE_NORMAL);
    float score = 0;
    if (score_bytes.size == sizeof score)
        memcpy(&score, score_bytes.data, sizeof score);
    if (text.size == 0 || __builtin_isnan(score))
        return fail(FWY_BAD_INPUT, "piece %u is damaged", id);
    TRY(token_list_add(&draft->decoded, text.data, text.size, id, 0));
    TRY(draft_match_form(draft, (const char *)text.data, text.size, &self->form));

    if (type == TYPE_NORMAL || type == TYPE_USER_DEFINED)
        TRY(add_matching_piece(self, text, id, type, &score));
    else
        TRY(draft_add_model_token(draft, "", 0, id, FWY_ROOT_TOKENS));
    if (type == TYPE_UNUSED && self->is_bpe)
        TRY(token_list_add(&self->unused, self->form.data, self->form.size, id, 0));
    if (type == TYPE_UNKNOWN)
        draft->header.unknown_id = id;
    if (type == TYPE_UNKNOWN || type == TYPE_CONTROL)
        TRY(draft_set_traits(draft, id,
                             TOKEN_IS_SPECIAL | (type == TYPE_CONTROL ? TOKEN_IS_SILENT : 0)));
    const int byte = spelled_byte(text.data, text.size);
    if (type == TYPE_BYTE && byte >= 0 && value_of(self->trainer, TRAINER_BYTE_FALLBACK, false))
        TRY(draft_add_byte_token(draft, (uint8_t)byte, id));
    return bytes_append(&draft->scores, &(double){score}, sizeof(double));
}

/* ---- BPE ------------------------------------------------------------------------------------ */

static bool is_one_char(const uint8_t *text, size_t size)
{
    size_t end = 0;
    utf8_next(text, size, &end);
    return end == size;
}

/* Any two neighbours that make a piece are joined, so each way to split it is a merge. */
static fwy_status list_merges(model_reader *self, const token_index *index, const uint8_t *text,
                              token_entry piece)
{
    for (size_t cut = 0; utf8_next(text, piece.size, &cut), cut < piece.size;) {
        const fwy_bpe_merge merge = {token_index_find(index, text, cut),
                                     token_index_find(index, text + cut, piece.size - cut),
                                     piece.value};
        if ((merge.left == FWY_NO_TOKEN && !is_one_char(text, cut)) ||
            (merge.right == FWY_NO_TOKEN && !is_one_char(text + cut, piece.size - cut)))
            continue;
        if (merge.left == FWY_NO_TOKEN || merge.right == FWY_NO_TOKEN)
            return unsupported("piece %u, with a character that is no piece,", piece.value);
        TRY(bytes_append(&self->draft->merges, &merge, sizeof merge));
    }
    return FWY_OK;
}

static fwy_status list_all_merges(model_reader *self, const token_index *index,
                                  const token_list *pieces)
{
    for (uint32_t i = 0; i < token_list_count(pieces); i++) {
        const token_entry piece = token_list_entries(pieces)[i];
        TRY(list_merges(self, index, pieces->text.data + piece.offset, piece));
    }
    return FWY_OK;
}

static int compare_scores(const void *left, const void *right, void *scores)
{
    const double a = ((const double *)scores)[((const fwy_bpe_merge *)left)->joined];
    const double b = ((const double *)scores)[((const fwy_bpe_merge *)right)->joined];
    return (a < b) - (a > b);
}

/* The highest score has the lowest rank, and equal scores share one. */
static void rank_merges(vocab_draft *draft)
{
    fwy_bpe_merge *const merges = (fwy_bpe_merge *)draft->merges.data;
    const size_t count = draft->merges.size / sizeof *merges;
    if (count > 0)
        qsort_r(merges, count, sizeof *merges, compare_scores, draft->scores.data);
    for (size_t i = 1; i < count; i++)
        merges[i].rank = merges[i - 1].rank +
                         (compare_scores(&merges[i - 1], &merges[i], draft->scores.data) != 0);
    draft->scores.size = 0;
}

static fwy_status finish_bpe(model_reader *self)
{
    vocab_draft *const draft = self->draft;
    SCOPED(token_index_free) token_index index = {0};
    TRY(token_index_build(&index, &self->mergeable));
    TRY(list_all_merges(self, &index, &self->unused));
    if (draft->merges.size > 0)
        return unsupported("%s", "an unused piece that merges can make");
    TRY(list_all_merges(self, &index, &self->mergeable));
    rank_merges(draft);

    /* Pieces that the user defined are matched before any merge. */
    const token_list *const defined = &self->charsmap->kept;
    for (uint32_t i = 0; i < token_list_count(defined); i++) {
        const token_entry piece = token_list_entries(defined)[i];
        TRY(draft_match_form(draft, (const char *)defined->text.data + piece.offset, piece.size,
                             &self->form));
        TRY(draft_seek_token(draft, STAGE_NORMAL, self->form.data, self->form.size, piece.value,
                             0));
    }
    return FWY_OK;
}

/* ---- The whole ------------------------------------------------------------------------------ */

static fwy_status add_steps(model_reader *self)
{
    vocab_draft *const draft = self->draft;
    const bool adds_prefix = value_of(self->normalizer, NORMALIZER_ADDS_PREFIX, true);
    const bool collapses = value_of(self->normalizer, NORMALIZER_COLLAPSES_SPACES, true);
    const proto_bytes charsmap = find_field(self->normalizer, NORMALIZER_CHARSMAP).contents;
    text_rules *const rules = &draft->vocab->rules;
    rules->splitters.swaps_metaspace = true;
    TRY(stage_add_step(&rules->stages[STAGE_RAW], &step_sentencepiece, 0, &self->charsmap));
    TRY(bytes_append(&self->charsmap->sought, charsmap.data, charsmap.size));
    if (collapses)
        TRY(draft_add_step(draft, STAGE_RAW, &step_collapse_spaces,
                           adds_prefix ? PREFIX_ALWAYS : 0));
    else if (adds_prefix)
        TRY(draft_add_replacement(draft, NULL, " "));
    draft->vocab->decoding =
        (decoding_rules){.space_mark = METASPACE,
                         .reads_byte_tokens = true,
                         .leading_spaces = collapses ? UINT32_MAX : adds_prefix,
                         .unknown_text = " \u2047 "};
    const proto_bytes unknown = find_field(self->trainer, TRAINER_UNKNOWN_TEXT).contents;
    if (unknown.size >= MARK_SIZE)
        return unsupported("%s", "so long an unk_surface");
    if (unknown.size > 0)
        memcpy(memset(draft->vocab->decoding.unknown_text, 0, MARK_SIZE), unknown.data,
               unknown.size);
    return draft_add_replacement(draft, METASPACE, " ");
}

static fwy_status read_settings(model_reader *self, proto_bytes model)
{
    const proto_bytes undoing = find_field(model, MODEL_DENORMALIZER).contents;
    const uint64_t type = value_of(self->trainer, TRAINER_MODEL_TYPE, MODEL_TYPE_UNIGRAM);
    if (type != MODEL_TYPE_UNIGRAM && type != MODEL_TYPE_BPE)
        return unsupported("%s", "a model of words or characters");
    if (value_of(self->trainer, TRAINER_SPACE_IS_SUFFIX, false))
        return unsupported("%s", "treat_whitespace_as_suffix");
    if (!value_of(self->normalizer, NORMALIZER_ESCAPES_SPACES, true))
        return unsupported("%s", "a model without escape_whitespaces");
    if (find_field(undoing, NORMALIZER_CHARSMAP).contents.size > 0)
        return unsupported("%s", "a denormalizer");
    self->is_bpe = type == MODEL_TYPE_BPE;
    fwy_vocab_header *const header = &self->draft->header;
    header->variant = self->is_bpe ? FWY_TOKENIZE_SPLIT_BPE : FWY_TOKENIZE_UNIGRAM;
    header->flags = self->is_bpe ? FWY_VOCAB_FUSES_UNKNOWN : FWY_VOCAB_MARKS_CLOSE_CALLS;
    header->unknown_id = FWY_NO_TOKEN;
    self->draft->unknown_score = FLT_MAX;
    self->draft->vocab->input.offsets_touch = true;
    return add_steps(self);
}

static fwy_status read_model(model_reader *self, proto_bytes model)
{
    vocab_draft *const draft = self->draft;
    const proto_field normalizer = find_field(model, MODEL_NORMALIZER);
    self->trainer = find_field(model, MODEL_TRAINER).contents;
    self->normalizer = normalizer.contents;
    TRY(read_settings(self, model));
    for (proto_field field; take_field(&model, &field);)
        if (field.number == MODEL_PIECE)
            TRY(read_piece(self, field.contents, draft->decoded.id_count));
    if (model.size > 0 || normalizer.number == 0)
        return fail(FWY_BAD_INPUT, "this SentencePiece model is damaged or cut short");
    if (draft->header.unknown_id == FWY_NO_TOKEN)
        return fail(FWY_BAD_INPUT, "it has no unknown piece");
    if (draft->byte_ids.size > 0 && !draft_covers_all_bytes(draft))
        return fail(FWY_BAD_INPUT, "it has byte_fallback, but not a piece for each byte");
    return self->is_bpe ? finish_bpe(self) : FWY_OK;
}

fwy_status read_sentencepiece(vocab_draft *self, const uint8_t *data, size_t size)
{
    TRY(draft_accept_options(self, "a SentencePiece model", 0));
    model_reader reader = {self};
    const fwy_status status = read_model(&reader, (proto_bytes){data, size});
    token_list_free(&reader.mergeable);
    token_list_free(&reader.unused);
    bytes_free(&reader.form);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}
