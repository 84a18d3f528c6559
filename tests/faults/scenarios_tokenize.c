#include "faults/scenario_parts.h"

static struct {
    char accented_text[SHORT_TEXT_SIZE];
    fwy_vocab *vocab;
    fwy_vocab *bpe_vocab;
} made;

const fwy_vocab *scenario_vocab(void)
{
    return made.vocab;
}

static fwy_status open_vocab(fwy_vocab **vocab)
{
    static const char tokens[] =
        "[\"?\", \"<unk>\", \"a\", \"b\", \"ab\", \"aab\", \"bc\", \" a\"]";
    return fwy_vocab_open_memory(tokens, sizeof tokens - 1, NULL, vocab);
}

static fwy_status tokenize_batch(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    static const uint64_t text_offsets[] = {0, 5, 5, 1000, 1001, SHORT_TEXT_SIZE};
    uint64_t id_offsets[COUNT_OF(text_offsets)];
    fwy_vocab *vocab;
    fwy_status status = open_vocab(&vocab);
    THEN(status, fwy_tokenize_batch(engine, vocab, scenario_text(), text_offsets,
                                    COUNT_OF(text_offsets) - 1, NULL, answer, id_offsets, call));
    fwy_vocab_close(vocab);
    return THEN(status, scenario_append(answer, id_offsets, sizeof id_offsets));
}

static fwy_status tokenize_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_stream *stream;
    const fwy_status status = fwy_tokenize_stream_open(engine, made.vocab, NULL, &stream);
    return scenario_feed(status, stream, scenario_short_text(), answer, call);
}

/* With no <unk>, the host checks the ids for a byte that was not covered. */
static fwy_status tokenize_covered(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    static const char tokens[] = "[\"a\", \"b\", \"c\", \" \", \"\\n\", \"ab\"]";
    fwy_vocab *vocab;
    fwy_status status = fwy_vocab_open_memory(tokens, sizeof tokens - 1, NULL, &vocab);
    THEN(status, fwy_tokenize(engine, vocab, scenario_short_text(), NULL, answer, call));
    fwy_vocab_close(vocab);
    return status;
}

/* The accents give NFC work to do. */
static fwy_input accented_text(void)
{
    return fwy_from_memory(made.accented_text, SHORT_TEXT_SIZE);
}

static fwy_status open_bpe_vocab(fwy_vocab **vocab)
{
    static const char json[] =
        "{\"normalizer\": {\"type\": \"NFC\"},"
        " \"pre_tokenizer\": {\"type\": \"ByteLevel\", \"add_prefix_space\": false},"
        " \"added_tokens\": [{\"content\": \"cab\", \"special\": true}],"
        " \"model\": {\"merges\": [\"a b\", \"\u00c3 \u00a9\"], \"vocab\": {\"a\": 0, \"b\": 1,"
        " \"c\": 2, \"ab\": 3, \"\u00c3\": 4, \"\u00a9\": 5, \"\u00c3\u00a9\": 6}}}";
    return fwy_vocab_open_memory(json, sizeof json - 1, NULL, vocab);
}

static fwy_status tokenize_bpe(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_vocab *vocab;
    fwy_status status = open_bpe_vocab(&vocab);
    THEN(status, fwy_tokenize(engine, vocab, accented_text(), NULL, answer, call));
    fwy_vocab_close(vocab);
    return status;
}

/* The device normalises this, in a survey and an edit. */
static fwy_status tokenize_resident(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_vocab *vocab;
    fwy_buffer *text = NULL;
    fwy_status status = open_bpe_vocab(&vocab);
    THEN(status, fwy_buffer_open_resident(engine, &text));
    THEN(status, fwy_buffer_assign(text, accented_text(), call));
    THEN(status, fwy_tokenize(engine, vocab, fwy_from_buffer(text), NULL, answer, call));
    fwy_buffer_close(text);
    fwy_vocab_close(vocab);
    return status;
}

static fwy_status tokenize_nfc_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_stream *stream;
    const fwy_status status = fwy_tokenize_stream_open(engine, made.bpe_vocab, NULL, &stream);
    return scenario_feed(status, stream, accented_text(), answer, call);
}

/* Its truncation and offsets take it through every step that the host has. */
static fwy_status encode_with_model(const char *model, fwy_engine *engine, fwy_buffer *answer,
                                    const fwy_call *call)
{
    static const uint64_t text_offsets[] = {0, 5, SHORT_TEXT_SIZE};
    const fwy_encoder_options options = {sizeof options, .truncation = FWY_TRUNCATE_LONGEST,
                                         .max_length = 450, .flags = FWY_ENCODE_BYTE_OFFSETS};
    fwy_vocab *vocab;
    fwy_encoder *encoder = NULL;
    fwy_status status = fwy_vocab_open_memory(model, strlen(model), NULL, &vocab);
    THEN(status, fwy_encoder_open(engine, vocab, &options, &encoder));
    THEN(status, fwy_encode_batch(encoder, accented_text(), text_offsets, 2, call));
    if (status == FWY_OK) {
        const fwy_encoding *const rows = fwy_encoder_result(encoder);
        THEN(status,
             fwy_buffer_assign(
                 answer, fwy_from_memory(rows->ids, rows->id_count * sizeof *rows->ids), NULL));
        THEN(status,
             scenario_append(answer, rows->offsets, 2 * rows->id_count * sizeof *rows->ids));
    }
    fwy_encoder_close(encoder);
    fwy_vocab_close(vocab);
    return status;
}

static fwy_status encode_split_wordpiece(fwy_engine *engine, fwy_buffer *answer,
                                         const fwy_call *call)
{
    return encode_with_model(
        "{\"normalizer\": {\"type\": \"Strip\"}, \"pre_tokenizer\": {\"type\":"
        " \"CharDelimiterSplit\", \"delimiter\": \" \"}, \"model\": {\"vocab\":"
        " {\"<unk>\": 0, \"a\": 1, \"ab\": 2}}}",
        engine, answer, call);
}

/* A SentencePiece model with the pieces <unk>, a, b and ab, and no options but its type. */
#define PIECE(size, text) "\n" size text "\x15\1\1\1\xc0"
#define SENTENCEPIECE(type)                                               \
    "\n\x09\n\5<unk>\x18\2" PIECE("\x08\n\1", "a") PIECE("\x08\n\1", "b") \
        PIECE("\x09\n\2", "ab") "\x12\2\x18" type "\x1a\2\x18\1"

static fwy_status encode_split_bpe(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return encode_with_model(SENTENCEPIECE("\2"), engine, answer, call);
}

static fwy_status encode_unigram(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return encode_with_model(SENTENCEPIECE("\1"), engine, answer, call);
}

static void start(fwy_engine *reference)
{
    (void)reference;
    static const char accent[] = {'e', '\xcc', '\x81'};
    memcpy(made.accented_text, scenario_text().data, SHORT_TEXT_SIZE);
    for (size_t at = 0; at + sizeof accent < SHORT_TEXT_SIZE; at += 1300)
        memcpy(made.accented_text + at, accent, sizeof accent);
    assert_ok(open_vocab(&made.vocab));
    assert_ok(open_bpe_vocab(&made.bpe_vocab));
}

static void finish(void)
{
    fwy_vocab_close(made.vocab);
    fwy_vocab_close(made.bpe_vocab);
}

static const scenario list[] = {
    {"tokenize-batch", tokenize_batch},
    {"tokenize-stream", tokenize_stream},
    {"tokenize-covered", tokenize_covered},
    {"tokenize-bpe", tokenize_bpe},
    {"tokenize-resident", tokenize_resident},
    {"tokenize-nfc-stream", tokenize_nfc_stream},
    {"encode-split-wordpiece", encode_split_wordpiece},
    {"encode-split-bpe", encode_split_bpe},
    {"encode-unigram", encode_unigram},
};
const scenario_group tokenize_scenarios = {list, COUNT_OF(list), start, finish};
