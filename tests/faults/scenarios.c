#include "faults/scenarios.h"

#include <stdlib.h>

#include "support/support.h"

/* Enough for a library buffer to be shared memory. */
#define TEXT_SIZE (270 * KIB)
/* Enough for two slices. */
#define SHORT_TEXT_SIZE (130 * KIB)
#define CHUNK_SIZE (100 * KIB + 1)
#define SEED 1

/* Runs `step` unless an earlier one has failed. */
#define THEN(status, step) ((status) = (status) == FWY_OK ? (step) : (status))

static const fwy_rule rule_list[] = {{"ab", 2, "<ab>", 4}, {"ca", 2, "", 0}, {"b>", 2, "c", 1}};

static struct {
    char text[TEXT_SIZE];
    char accented_text[SHORT_TEXT_SIZE];
    fwy_buffer *shared_text;
    fwy_rules *rule;
    fwy_vocab *vocab;
    fwy_vocab *bpe_vocab;
    fwy_buffer *compressed;
    fwy_sequences *targets;
    fwy_buffer **answers;
} made;

static void make_text(char *text)
{
    rng random = {SEED};
    rng_fill(&random, text, TEXT_SIZE, "aabbc \n");
}

fwy_input scenario_text(void)
{
    return fwy_from_memory(made.text, TEXT_SIZE);
}

static fwy_input short_text(void)
{
    return fwy_from_memory(made.text, SHORT_TEXT_SIZE);
}

const fwy_rules *scenario_rule(void)
{
    return made.rule;
}

static fwy_status append(fwy_buffer *answer, const void *data, size_t size)
{
    const size_t had = fwy_buffer_size(answer);
    void *whole;
    const fwy_status status = fwy_buffer_resize(answer, had + size, &whole);
    if (status == FWY_OK)
        memcpy((char *)whole + had, data, size);
    return status;
}

static bool append_from_sink(void *answer, const void *data, size_t size)
{
    return append(answer, data, size) == FWY_OK;
}

/* Opens a sink that fills `answer`. */
static fwy_status open_sink(fwy_buffer *answer, fwy_buffer **sink)
{
    void *unused;
    *sink = NULL;
    fwy_status status = fwy_buffer_resize(answer, 0, &unused);
    return THEN(status, fwy_buffer_open_sink(append_from_sink, answer, sink));
}

/* Closes the stream. */
static fwy_status feed(fwy_status status, fwy_stream *stream, fwy_input input, fwy_buffer *answer,
                       const fwy_call *call)
{
    fwy_buffer *sink = NULL;
    THEN(status, open_sink(answer, &sink));
    for (size_t start = 0; start < input.size; start += CHUNK_SIZE) {
        const fwy_input chunk = fwy_from_memory((const char *)input.data + start,
                                                min_u64(CHUNK_SIZE, input.size - start));
        THEN(status, fwy_stream_write(stream, chunk, sink, call));
    }
    THEN(status, fwy_stream_finish(stream, sink, call));
    fwy_buffer_close(sink);
    fwy_stream_close(stream);
    return status;
}

/* ---- Replace -------------------------------------------------------------------------------- */

static fwy_status replace_memory(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return fwy_replace(engine, made.rule, scenario_text(), NULL, answer, call);
}

static fwy_status replace_shared(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    uint64_t counts[COUNT_OF(rule_list)];
    const fwy_replace_options options = {.struct_size = sizeof options, .counts = counts};
    const fwy_rules_options at_once = {.struct_size = sizeof at_once, .simultaneous = true};
    fwy_rules *rules;
    fwy_status status = fwy_rules_open_list(rule_list, COUNT_OF(rule_list), &at_once, &rules);
    THEN(status,
         fwy_replace(engine, rules, fwy_from_buffer(made.shared_text), &options, answer, call));
    fwy_rules_close(rules);
    return THEN(status, append(answer, counts, sizeof counts));
}

static fwy_status replace_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_stream *stream;
    const fwy_status status = fwy_replace_stream_open(engine, made.rule, NULL, &stream);
    return feed(status, stream, short_text(), answer, call);
}

static fwy_status replace_resident(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_buffer *resident;
    fwy_status status = fwy_buffer_open_resident(engine, &resident);
    THEN(status, fwy_buffer_assign(resident, short_text(), call));
    for (size_t i = 0; i < COUNT_OF(rule_list); i++) {
        fwy_rules *rule = NULL;
        THEN(status, fwy_rules_open_list(&rule_list[i], 1, NULL, &rule));
        THEN(status, fwy_replace(engine, rule, fwy_from_buffer(resident), NULL, resident, call));
        fwy_rules_close(rule);
    }
    THEN(status, fwy_buffer_assign(answer, fwy_from_buffer(resident), call));
    fwy_buffer_close(resident);
    return status;
}

/* ---- Tokenize ------------------------------------------------------------------------------- */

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
    return THEN(status, append(answer, id_offsets, sizeof id_offsets));
}

static fwy_status tokenize_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_stream *stream;
    const fwy_status status = fwy_tokenize_stream_open(engine, made.vocab, NULL, &stream);
    return feed(status, stream, short_text(), answer, call);
}

/* With no <unk>, the host checks the ids for a byte that was not covered. */
static fwy_status tokenize_covered(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    static const char tokens[] = "[\"a\", \"b\", \"c\", \" \", \"\\n\", \"ab\"]";
    fwy_vocab *vocab;
    fwy_status status = fwy_vocab_open_memory(tokens, sizeof tokens - 1, NULL, &vocab);
    THEN(status, fwy_tokenize(engine, vocab, short_text(), NULL, answer, call));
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
    return feed(status, stream, accented_text(), answer, call);
}

/* ---- Decompress ----------------------------------------------------------------------------- */

static fwy_status decompress_shared(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return fwy_decompress(engine, fwy_from_buffer(made.compressed), NULL, answer, call);
}

static fwy_status decompress_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const void *data;
    fwy_stream *stream = NULL;
    fwy_status status = fwy_buffer_view(made.compressed, &data, call);
    THEN(status, fwy_decompress_stream_open(engine, NULL, &stream));
    return feed(status, stream, fwy_from_memory(data, fwy_buffer_size(made.compressed)), answer,
                call);
}

static fwy_status resident_chain(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_buffer *resident;
    fwy_status status = fwy_buffer_open_resident(engine, &resident);
    const fwy_input so_far = fwy_from_buffer(resident);
    THEN(status, fwy_decompress(engine, fwy_from_buffer(made.compressed), NULL, resident, call));
    THEN(status, fwy_replace(engine, made.rule, so_far, NULL, resident, call));
    THEN(status, fwy_tokenize(engine, made.vocab, so_far, NULL, resident, call));
    THEN(status, fwy_buffer_assign(answer, so_far, call));
    fwy_buffer_close(resident);
    return status;
}

static fwy_status decompress_range(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const fwy_compress_options quickly = {sizeof quickly, FWY_CONTAINER_GDEFLATE, .level = 1};
    const void *data;
    fwy_buffer *packed;
    fwy_archive *archive = NULL;
    fwy_status status = fwy_buffer_open(&packed);
    THEN(status,
         fwy_compress(engine, fwy_from_memory(made.text, CHUNK_SIZE), &quickly, packed, NULL));
    THEN(status, fwy_buffer_view(packed, &data, NULL));
    THEN(status, fwy_archive_open_memory(data, fwy_buffer_size(packed), NULL, &archive));
    THEN(status, fwy_decompress_range(engine, archive, 1, CHUNK_SIZE - 2, NULL, answer, call));
    fwy_archive_close(archive);
    fwy_buffer_close(packed);
    return status;
}

/* ---- Align ---------------------------------------------------------------------------------- */

static fwy_sequences *make_targets(void)
{
    enum {
        COUNT = 2500,
        RECORD_SIZE = 48
    };
    static char fasta[COUNT][RECORD_SIZE];
    rng random = {SEED};
    for (size_t i = 0; i < COUNT; i++) {
        rng_fill(&random, fasta[i], RECORD_SIZE, "ARNDCQEGHILKMFPSTWYV");
        memcpy(fasta[i], ">t\n", 3);
        fasta[i][RECORD_SIZE - 1] = '\n';
    }
    fwy_sequences *targets;
    assert_ok(fwy_sequences_open_memory(fasta, sizeof fasta, NULL, &targets));
    return targets;
}

static fwy_status search(fwy_engine *engine, const fwy_align_options *options, fwy_buffer *answer,
                         const fwy_call *call)
{
    static const char fasta[] = ">q\nMKWCHY\n";
    fwy_sequences *queries;
    fwy_status status = fwy_sequences_open_memory(fasta, sizeof fasta - 1, NULL, &queries);
    THEN(status, fwy_align(engine, queries, made.targets, options, answer, call));
    fwy_sequences_close(queries);
    return status;
}

static fwy_status align_all(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return search(engine, NULL, answer, call);
}

static fwy_status align_top(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const fwy_align_options options = {sizeof options, .traceback = true, .top = 5};
    return search(engine, &options, answer, call);
}

static fwy_status align_pairs(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    enum {
        PAIRS = 600,
        QUERY_SIZE = 2,
        PAIR_SIZE = 200
    };
    uint64_t starts[2 * PAIRS + 1];
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        starts[i] = i / 2 * PAIR_SIZE + i % 2 * QUERY_SIZE;
    const fwy_align_options options = {sizeof options, .mode = FWY_ALIGN_GLOBAL};
    return fwy_align_pairs(engine, scenario_text(), starts, PAIRS, &options, answer, call);
}

static fwy_status align_profiles(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
#define EVEN_FIVE " 2.99573 2.99573 2.99573 2.99573 2.99573"
#define EVEN_EMISSIONS EVEN_FIVE EVEN_FIVE EVEN_FIVE EVEN_FIVE "\n"
    static const char hmm[] =
        "HMMER3/f\nNAME p\nLENG 1\nALPH amino\n"
        "HMM A C D E F G H I K L M N P Q R S T V W Y\n"
        "m->m m->i m->d i->m i->i d->m d->d\n" EVEN_EMISSIONS
        "0.10536 2.99573 2.99573 0.69315 0.69315 0.00000 *\n"
        "1 2.30259 * 2.99573 2.99573 2.99573" EVEN_FIVE EVEN_FIVE EVEN_FIVE "\n" EVEN_EMISSIONS
        "0.05129 2.99573 * 0.69315 0.69315 0.00000 *\n//\n";
    fwy_profiles *profiles;
    fwy_status status = fwy_profiles_open_memory(hmm, sizeof hmm - 1, NULL, &profiles);
    THEN(status, fwy_align_profiles(engine, profiles, made.targets, NULL, answer, call));
    fwy_profiles_close(profiles);
    return status;
}

/* ---- All of them ---------------------------------------------------------------------------- */

const scenario scenarios[] = {
    {"replace", replace_memory},
    {"replace-shared", replace_shared},
    {"replace-stream", replace_stream},
    {"replace-resident", replace_resident},
    {"tokenize-batch", tokenize_batch},
    {"tokenize-stream", tokenize_stream},
    {"tokenize-covered", tokenize_covered},
    {"tokenize-bpe", tokenize_bpe},
    {"tokenize-nfc-stream", tokenize_nfc_stream},
    {"decompress", decompress_shared},
    {"decompress-stream", decompress_stream},
    {"decompress-range", decompress_range},
    {"resident-chain", resident_chain},
    {"align", align_all},
    {"align-top", align_top},
    {"align-pairs", align_pairs},
    {"align-profiles", align_profiles},
};
const size_t scenario_count = COUNT_OF(scenarios);

void scenarios_start(void)
{
    make_text(made.text);
    static const char accent[] = {'e', '\xcc', '\x81'};
    memcpy(made.accented_text, made.text, SHORT_TEXT_SIZE);
    for (size_t at = 0; at + sizeof accent < SHORT_TEXT_SIZE; at += 40 * KIB)
        memcpy(made.accented_text + at, accent, sizeof accent);
    assert_ok(fwy_buffer_open(&made.shared_text));
    assert_ok(fwy_buffer_assign(made.shared_text, scenario_text(), NULL));
    assert_ok(fwy_rules_open_list(rule_list, 1, NULL, &made.rule));

    fwy_engine *const reference = test_engine_on("reference", NULL);
    const fwy_compress_options as_cgpu = {sizeof as_cgpu, FWY_CONTAINER_CGPU};
    assert_ok(fwy_buffer_open(&made.compressed));
    assert_ok(fwy_compress(reference, short_text(), &as_cgpu, made.compressed, NULL));
    made.targets = make_targets();
    assert_ok(open_vocab(&made.vocab));
    assert_ok(open_bpe_vocab(&made.bpe_vocab));
    made.answers = calloc(scenario_count, sizeof(fwy_buffer *));
    assert_non_null(made.answers);
    for (size_t i = 0; i < scenario_count; i++) {
        assert_ok(fwy_buffer_open(&made.answers[i]));
        assert_ok(scenarios[i].play(reference, made.answers[i], NULL));
        assert_true(fwy_buffer_size(made.answers[i]) > 0);
    }
    fwy_engine_close(reference);
}

void scenarios_finish(void)
{
    for (size_t i = 0; i < scenario_count; i++)
        fwy_buffer_close(made.answers[i]);
    free(made.answers);
    fwy_buffer_close(made.compressed);
    fwy_sequences_close(made.targets);
    fwy_vocab_close(made.vocab);
    fwy_vocab_close(made.bpe_vocab);
    fwy_buffer_close(made.shared_text);
    fwy_rules_close(made.rule);
}

static bool holds(fwy_buffer *buffer, const void *data, size_t size)
{
    const void *held;
    return fwy_buffer_size(buffer) == size && fwy_buffer_view(buffer, &held, NULL) == FWY_OK &&
           memcmp(held, data, size) == 0;
}

bool scenario_is_right(const scenario *played, fwy_buffer *answer)
{
    fwy_buffer *const right = made.answers[played - scenarios];
    const void *data;
    return fwy_buffer_view(right, &data, NULL) == FWY_OK &&
           holds(answer, data, fwy_buffer_size(right));
}

bool scenario_inputs_are_intact(void)
{
    static char fresh[TEXT_SIZE];
    if (!fresh[0])
        make_text(fresh);
    return memcmp(fresh, made.text, TEXT_SIZE) == 0 && holds(made.shared_text, fresh, TEXT_SIZE);
}
