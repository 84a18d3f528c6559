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
    const decoding_rules *rules;
    bool only_copies;
    bool skips_special;
    uint64_t ids_done;

    bool has_begun; /* some token has been decoded */
    bool owes_space;
    uint32_t spaces_to_drop;
    size_t filled;
    uint8_t block[BLOCK_SIZE + 1 + FWY_VOCAB_MAX_TOKEN_SIZE + DECODE_TABLE_PADDING];
} token_decoder;

static void close_decoder(void *state)
{
    token_decoder *const self = state;
    fwy_vocab_close(self->vocab);
    free(self);
}

static fwy_status open_decoder(const fwy_vocab *vocab, const fwy_detokenize_options *given,
                               token_decoder **opened)
{
    fwy_detokenize_options options;
    TRY(OPTIONS_READ(&options, given));
    TRY(options_check_flags(options.flags, FWY_DETOKENIZE_SKIP_SPECIAL));
    const decode_table *tokens;
    TRY(vocab_decode_table(vocab, &tokens));
    token_decoder *const self = *opened = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    const decoding_rules *const rules = &vocab->decoding;
    memset(self, 0, offsetof(token_decoder, block));
    self->vocab = vocab_retain(vocab);
    self->tokens = tokens;
    self->rules = rules;
    self->skips_special = options.flags & FWY_DETOKENIZE_SKIP_SPECIAL;
    self->only_copies = !self->skips_special && !rules->separates_tokens && !*rules->suffix &&
                        !*rules->space_mark && !rules->reads_byte_tokens && !rules->leading_spaces;
    self->spaces_to_drop = rules->leading_spaces;
    return FWY_OK;
}

/* Whether Hugging Face's WordPiece decoder puts a space before this token. */
static bool follows_space(const decoding_rules *rules, const uint8_t *text, size_t size)
{
    static const char *const joined[] = {".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re"};
    for (size_t i = 0; rules->cleans_up_spaces && i < COUNT_OF(joined); i++)
        if (text_starts_with(text, size, joined[i]))
            return false;
    return true;
}

static void put_byte(token_decoder *self, uint8_t byte)
{
    self->block[self->filled++] = byte;
    self->spaces_to_drop = 0;
}

static void put_space(token_decoder *self)
{
    if (self->spaces_to_drop > 0)
        self->spaces_to_drop--;
    else
        put_byte(self, ' ');
}

static void put_unmarked(token_decoder *self, const uint8_t *text, size_t size)
{
    const char *const mark = self->rules->space_mark;
    for (size_t at = 0; at < size;) {
        const bool is_mark =
            *mark && text[at] == (uint8_t)*mark && text_starts_with(text + at, size - at, mark);
        if (!is_mark && text[at] != ' ')
            put_byte(self, text[at]);
        else if (!is_mark || self->has_begun || !self->rules->drops_first_marks)
            put_space(self);
        at += is_mark ? strlen(mark) : 1;
    }
}

static void put_token(token_decoder *self, uint32_t id, const uint8_t *text, size_t size)
{
    const decoding_rules *const rules = self->rules;
    if (rules->separates_tokens && self->has_begun) {
        const bool is_joined = *rules->prefix && text_starts_with(text, size, rules->prefix);
        text += is_joined ? strlen(rules->prefix) : 0;
        size -= is_joined ? strlen(rules->prefix) : 0;
        self->owes_space = !is_joined && follows_space(rules, text, size);
    }
    if (self->owes_space)
        put_byte(self, ' ');
    const size_t suffix_size = strlen(rules->suffix);
    self->owes_space = suffix_size > 0 && size >= suffix_size &&
                       memcmp(text + size - suffix_size, rules->suffix, suffix_size) == 0;
    size -= self->owes_space ? suffix_size : 0;

    const int byte = rules->reads_byte_tokens ? spelled_byte(text, size) : -1;
    if (*rules->unknown_text && id == vocab_header(self->vocab)->unknown_id) {
        for (const char *next = rules->unknown_text; *next; next++)
            put_byte(self, (uint8_t)*next);
    } else if (byte >= 0) {
        put_byte(self, (uint8_t)byte);
    } else {
        put_unmarked(self, text, size);
    }
    self->has_begun = true;
}

static fwy_status decode_id(token_decoder *self, uint32_t id)
{
    const uint32_t *const starts = (const uint32_t *)self->tokens->starts.data;
    const bool is_listed = id < self->tokens->starts.size / sizeof *starts - 1;
    const uint8_t *const text = self->tokens->text.data + (is_listed ? starts[id] : 0);
    const size_t size = is_listed ? starts[id + 1] - starts[id] : 0;
    self->ids_done++;
    if (size == 0)
        return fail(FWY_BAD_INPUT, "id number %" PRIu64 ": the vocabulary has no token %" PRIu32,
                    self->ids_done, id);
    if (!self->only_copies) {
        if (!(vocab_traits(self->vocab, id) &
              (TOKEN_IS_SILENT | (self->skips_special ? TOKEN_IS_SPECIAL : 0))))
            put_token(self, id, text, size);
        return FWY_OK;
    }
    /* A copy of fixed size is one instruction, and covers nearly every token. */
    memcpy(self->block + self->filled, text, DECODE_TABLE_PADDING);
    if (size > DECODE_TABLE_PADDING)
        memcpy(self->block + self->filled, text, size);
    self->filled += size;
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
    for (uint64_t at = 0; at < *consumed;) {
        const uint64_t start = at;
        for (self->filled = 0; at < *consumed && self->filled < BLOCK_SIZE; at += ID_SIZE)
            TRY(decode_id(self, load_u32(ids + offset + at)));
        TRY(buffer_append(call, output, self->block, self->filled));
        TRY(call_advance(call, at - start));
    }
    return FWY_OK;
}

static fwy_status decode_all(call *call, const call_frame *given, fwy_buffer *text)
{
    token_decoder *self;
    TRY(open_decoder(given->prepared, given->options, &self));
    uint64_t consumed;
    const fwy_status status = decode_step(self, call, given->input, 0, true, text, &consumed);
    close_decoder(self);
    return status;
}

static fwy_status detokenize(call *call, const call_frame *given)
{
    const fwy_vocab *const vocab = given->prepared;
    REQUIRE(vocab);
    fwy_buffer *target;
    TRY(buffer_begin(given->output, given->input, &target));
    return buffer_end(call, given->output, target, decode_all(call, given, target));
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
    token_decoder *self;
    TRY(open_decoder(vocab, options, &self));
    return stream_open(engine, &decoding, self, stream);
}
