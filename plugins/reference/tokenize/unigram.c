/* Unigram. Each place in a piece keeps the best step that ends there, and the ids are read back
 * from the piece's end. */
#include <stdlib.h>

#include "reference/tokenize/tokenizer.h"

typedef struct unigram_place {
    double sum;
    double runner_up;
    uint32_t offers;
    uint32_t start; /* of the kept step */
    uint32_t id;
    uint32_t next; /* the end of the following step, on the way to the piece's end */
    bool is_unknown;
    bool starts_span;
    bool is_close_call;
} unigram_place;

static void offer(unigram_place *place, double sum, size_t start, uint32_t id, bool is_unknown)
{
    const bool wins = place->offers == 0 || sum > place->sum;
    const double loser = wins ? place->sum : sum;
    if (place->offers == 1 || (place->offers > 1 && loser > place->runner_up))
        place->runner_up = loser;
    place->offers++;
    if (wins) {
        place->sum = sum;
        place->start = (uint32_t)start;
        place->id = id;
        place->is_unknown = is_unknown;
    }
}

/* Offers every step from the character at `at`, and returns the end of the longest. */
static size_t offer_steps(const reference_tokenizer *self, unigram_place *places, text_span piece,
                          size_t at, double sum)
{
    const double *const scores = fwy_vocab_data(self->vocab, split_header(self)->scores);
    text_span rest = {piece.start + at, piece.end};
    const size_t char_size = first_char(self->vocab, rest).size;
    size_t longest = char_size;
    bool is_token = false;
    uint32_t id = 0;
    for (size_t size; (size = longest_token(self->vocab, FWY_ROOT_TOKENS, rest, &id)) > 0;) {
        offer(&places[at + size], sum + scores[id], at, id, false);
        longest = max_u64(longest, size);
        is_token |= size == char_size;
        rest.end = rest.start + size - 1;
    }
    if (!is_token)
        offer(&places[at + char_size], sum + split_header(self)->unknown_score, at,
              self->vocab->unknown_id, true);
    return at + longest;
}

static void find_best_steps(reference_tokenizer *self, unigram_place *places, text_span piece)
{
    const bool has_spans = self->vocab->flags & FWY_VOCAB_MARKS_CLOSE_CALLS;
    const size_t size = (size_t)(piece.end - piece.start);
    for (size_t at = 0, reach = 0, span = 0; at < size && tokenizer_continues(self, 1);) {
        places[at].starts_span = has_spans && at == reach;
        span = places[at].starts_span ? at : span;
        const double sum = places[at].starts_span ? 0 : places[at].sum;
        reach = max_u64(reach, offer_steps(self, places, piece, at, sum));
        at += first_char(self->vocab, (text_span){piece.start + at, piece.end}).size;
        unigram_place *const place = &places[at];
        place->is_close_call = place->offers > 1 && place->sum - place->runner_up <=
                                                        FWY_CLOSE_CALL_MARGIN * (double)(at - span);
    }
}

static void emit_steps(reference_tokenizer *self, unigram_place *places, text_span piece)
{
    const size_t size = (size_t)(piece.end - piece.start);
    for (size_t end = size; end > 0; end = places[end].start)
        places[places[end].start].next = (uint32_t)end;
    bool is_after_unknown = false;
    for (size_t at = 0; at < size; at = places[at].next) {
        const unigram_place *const step = &places[places[at].next];
        const text_span text = {piece.start + at, piece.start + places[at].next};
        const uint32_t *const byte_ids = step->is_unknown ? byte_tokens_for(self, text) : NULL;
        const bool gives_unknown = !byte_ids && step->id == self->vocab->unknown_id;
        if (self->vocab->flags & FWY_VOCAB_MARKS_CLOSE_CALLS) {
            emit(self, step->id | (places[at].starts_span ? FWY_ID_STARTS_SPAN : 0) |
                           (step->is_close_call ? FWY_ID_CLOSE_CALL : 0));
        } else if (byte_ids) {
            for (const uint8_t *byte = text.start; byte < text.end; byte++)
                emit(self, byte_ids[*byte]);
        } else if (!gives_unknown || !is_after_unknown) {
            emit(self, step->id);
        }
        is_after_unknown = gives_unknown;
    }
}

void encode_unigram(reference_tokenizer *self, text_span piece)
{
    unigram_place *const places = calloc((size_t)(piece.end - piece.start) + 1, sizeof *places);
    if (!places) {
        self->status = FWY_JOB_NO_MEMORY;
        return;
    }
    find_best_steps(self, places, piece);
    if (self->status == FWY_JOB_OK)
        emit_steps(self, places, piece);
    free(places);
}
