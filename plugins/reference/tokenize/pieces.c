/* The split variants: markers are taken out, the vocabulary's splitters divide the text between
 * them, and the model encodes each piece. */
#include "reference/tokenize/tokenizer.h"
#include "support/splitters.h"

static bool encode_piece(void *context, const uint8_t *start, size_t size)
{
    reference_tokenizer *const self = context;
    const text_span piece = {start, start + size};
    if (self->job->variant == FWY_TOKENIZE_SPLIT_WORDPIECE)
        encode_word(self, piece);
    else if (self->job->variant == FWY_TOKENIZE_SPLIT_BPE)
        encode_bpe_piece(self, piece);
    else
        encode_unigram(self, piece);
    return tokenizer_continues(self, size);
}

void encode_marked_text(reference_tokenizer *self, text_span rest)
{
    const split_tables tables = split_tables_of(split_header(self));
    while (rest.start < rest.end) {
        const size_t size = (size_t)(rest.end - rest.start);
        const uint8_t *const marker = memchr(rest.start, FWY_MARKER, size);
        split_visit(&tables, 0, rest.start, marker ? (size_t)(marker - rest.start) : size,
                    encode_piece, self);
        if (!marker || rest.end - marker < FWY_MARKER_SIZE || !tokenizer_continues(self, 1))
            return;
        if (marker_id(marker) != FWY_MARKER_NO_ID)
            emit(self, marker_id(marker));
        rest.start = marker + FWY_MARKER_SIZE;
    }
}

const uint8_t *last_split_cut(reference_tokenizer *self, text_span rest, size_t most)
{
    const size_t size = (size_t)(rest.end - rest.start);
    for (size_t at = min_u64(most, size); at > 0 && tokenizer_continues(self, 1); at--)
        if (split_is_cut(split_header(self), rest.start, size, at))
            return rest.start + at;
    return rest.start;
}

const uint32_t *byte_tokens_for(const reference_tokenizer *self, text_span unit)
{
    const fwy_vocab_table table = split_header(self)->byte_ids;
    const uint32_t *const ids = table.count > 0 ? fwy_vocab_data(self->vocab, table) : NULL;
    for (const uint8_t *byte = unit.start; ids && byte < unit.end; byte++)
        if (ids[*byte] == FWY_NO_TOKEN)
            return NULL;
    return ids;
}
