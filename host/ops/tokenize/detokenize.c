/* Turns ids back into text. That is only copying, so it runs on the host. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "dispatch/stream.h"
#include "ops/tokenize/draft.h"

#define ID_SIZE sizeof(uint32_t)
#define BLOCK_SIZE (64 * KIB)

typedef struct token_decoder {
    fwy_vocab *vocab;
    const decode_table *tokens;
    uint64_t ids_done;
    uint8_t block[BLOCK_SIZE + 1 + FWY_VOCAB_MAX_TOKEN_SIZE + DECODE_TABLE_PADDING];
} token_decoder;

static void close_decoder(void *state)
{
    token_decoder *const self = state;
    fwy_vocab_close(self->vocab);
    free(self);
}

static fwy_status open_decoder(const fwy_vocab *vocab, token_decoder **opened)
{
    const decode_table *tokens;
    TRY(vocab_decode_table(vocab, &tokens));
    token_decoder *const self = *opened = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    self->vocab = vocab_retain(vocab);
    self->tokens = tokens;
    self->ids_done = 0;
    return FWY_OK;
}

/* Whether Hugging Face's WordPiece decoder puts a space before this token. */
static bool follows_space(const fwy_vocab *vocab, const uint8_t *text, size_t size)
{
    static const char *const joined[] = {".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re"};
    for (size_t i = 0; vocab->cleans_up_spaces && i < COUNT_OF(joined); i++)
        if (text_starts_with(text, size, joined[i]))
            return false;
    return true;
}

static fwy_status decode_id(token_decoder *self, bool is_wordpiece, uint32_t id, size_t *filled)
{
    const uint32_t *const starts = (const uint32_t *)self->tokens->starts.data;
    const bool is_listed = id < self->tokens->starts.size / sizeof *starts - 1;
    const uint8_t *text = self->tokens->text.data + (is_listed ? starts[id] : 0);
    size_t size = is_listed ? starts[id + 1] - starts[id] : 0;
    if (size == 0)
        return fail(FWY_BAD_INPUT, "id number %" PRIu64 ": the vocabulary has no token %" PRIu32,
                    self->ids_done + 1, id);

    if (is_wordpiece && self->ids_done > 0) {
        if (text_starts_with(text, size, WORDPIECE_PREFIX)) {
            text += strlen(WORDPIECE_PREFIX);
            size -= strlen(WORDPIECE_PREFIX);
        } else if (follows_space(self->vocab, text, size)) {
            self->block[(*filled)++] = ' ';
        }
    }
    /* A copy of fixed size is one instruction, and covers nearly every token. */
    memcpy(self->block + *filled, text, DECODE_TABLE_PADDING);
    if (size > DECODE_TABLE_PADDING)
        memcpy(self->block + *filled, text, size);
    *filled += size;
    self->ids_done++;
    return FWY_OK;
}

static fwy_status decode_step(void *state, call *call, fwy_input input, uint64_t offset,
                              bool is_last, fwy_buffer *output, uint64_t *consumed)
{
    token_decoder *const self = state;
    const uint64_t size = input_size(input) - offset;
    if (is_last && size % ID_SIZE != 0)
        return fail(FWY_BAD_INPUT, "the last id is cut short");
    *consumed = size - size % ID_SIZE;
    const uint8_t *ids;
    TRY(input_view(call, input, &ids));
    call_note(call, FWY_OPERATION_TOKENIZE, "ids are turned into text on the host");
    progress_expect(call->progress, *consumed);
    const bool is_wordpiece = fwy_vocab_tokenizer(self->vocab) == FWY_TOKENIZER_WORDPIECE;
    for (uint64_t at = 0; at < *consumed;) {
        const uint64_t start = at;
        size_t filled = 0;
        for (; at < *consumed && filled < BLOCK_SIZE; at += ID_SIZE)
            TRY(decode_id(self, is_wordpiece, load_u32(ids + offset + at), &filled));
        TRY(buffer_append(call, output, self->block, filled));
        TRY(call_advance(call, at - start));
    }
    return FWY_OK;
}

static fwy_status decode_all(call *call, const fwy_vocab *vocab, fwy_input ids, fwy_buffer *text)
{
    token_decoder *self;
    TRY(open_decoder(vocab, &self));
    uint64_t consumed;
    const fwy_status status = decode_step(self, call, ids, 0, true, text, &consumed);
    close_decoder(self);
    return status;
}

static fwy_status detokenize(call *call, const call_frame *given)
{
    const fwy_vocab *const vocab = given->prepared;
    REQUIRE(vocab);
    TRY(options_expect_none(given->options));
    fwy_buffer *target;
    TRY(buffer_begin(given->output, given->input, &target));
    return buffer_end(call, given->output, target, decode_all(call, vocab, given->input, target));
}

fwy_status fwy_detokenize(fwy_engine *engine, const fwy_vocab *vocab, fwy_input ids,
                          const fwy_detokenize_options *options, fwy_buffer *text,
                          const fwy_call *call)
{
    return FRAME_RUN(detokenize, engine, vocab, ids, options, text, call);
}

fwy_status fwy_detokenize_stream_open(fwy_engine *engine, const fwy_vocab *vocab,
                                      const fwy_detokenize_options *options, fwy_stream **stream)
{
    static const stream_class decoding = {decode_step, close_decoder};
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(engine && vocab);
    TRY(options_expect_none(options));
    token_decoder *self;
    TRY(open_decoder(vocab, &self));
    return stream_open(engine, &decoding, self, stream);
}
