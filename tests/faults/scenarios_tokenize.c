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
    static const uint64_t text_offsets[] = {0, 5, 5, 30000, 30001, SHORT_TEXT_SIZE};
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

static fwy_status tokenize_nfc_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_stream *stream;
    const fwy_status status = fwy_tokenize_stream_open(engine, made.bpe_vocab, NULL, &stream);
    return scenario_feed(status, stream, accented_text(), answer, call);
}

static void start(fwy_engine *reference)
{
    (void)reference;
    static const char accent[] = {'e', '\xcc', '\x81'};
    memcpy(made.accented_text, scenario_text().data, SHORT_TEXT_SIZE);
    for (size_t at = 0; at + sizeof accent < SHORT_TEXT_SIZE; at += 40 * KIB)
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
    {"tokenize-batch", tokenize_batch},           {"tokenize-stream", tokenize_stream},
    {"tokenize-covered", tokenize_covered},       {"tokenize-bpe", tokenize_bpe},
    {"tokenize-nfc-stream", tokenize_nfc_stream},
};
const scenario_group tokenize_scenarios = {list, COUNT_OF(list), start, finish};
