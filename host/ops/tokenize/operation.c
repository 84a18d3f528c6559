/* The class of tokenize: a self-test with known answers, and a typical job for calibration. */

#include "ops/tokenize/operation.h"
#include "dispatch/fixture.h"
#include "ops/tokenize/islands.h"
#include "ops/tokenize/vocab.h"

/* A known answer's text is repeated until it spans several of the blocks that a backend divides its
 * work into. */
#define KNOWN_COPIES 500
#define MAX_KNOWN_IDS 16

typedef struct tokenize_known_answer {
    const char *vocab;
    const char *text;
    size_t id_count;
    uint32_t ids[MAX_KNOWN_IDS];
} tokenize_known_answer;

#define SPLIT_AT_COMMAS \
    "\"pre_tokenizer\": {\"type\": \"Split\", \"pattern\": {\"String\": \",\"}}, \"model\": {"
#define MARKER_OF_9 "\xff\x80\x80\x80\x89"

static const tokenize_known_answer known_answers[] = {
    [FWY_TOKENIZE_GREEDY] = {"[\"a\", \"<unk>\", \"b\", \"ab\", \"abab \", \" \", \"ba\"]",
                             "ababb abab \xff"
                             "baa ",
                             9,
                             {3, 3, 2, 5, 4, 1, 6, 0, 5}},
    [FWY_TOKENIZE_WORDPIECE] = {"[PAD]\n[UNK]\nun\n##do\n##d\n,\ndo\n",
                                "undo, undod[PAD]dox do ",
                                9,
                                {2, 3, 5, 2, 3, 4, 0, 1, 6}},
    [FWY_TOKENIZE_BPE] =
        {"{\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"add_prefix_space\": false},"
         " \"model\": {\"merges\": [\"b a\", \"a b\", \"ba ba\"], \"vocab\":"
         " {\"a\": 0, \"b\": 1, \",\": 2, \"ba\": 3, \"ab\": 4, \"baba\": 5}}}",
         "aba,abb,bababa,",
         9,
         {0, 3, 2, 4, 1, 2, 5, 3, 2}},
    [FWY_TOKENIZE_SPLIT_WORDPIECE] =
        {"{" SPLIT_AT_COMMAS "\"continuing_subword_prefix\": \"+\", \"vocab\":"
         " {\"[UNK]\": 0, \"un\": 1, \"+do\": 2, \",\": 3, \"do\": 4}}}",
         "undo,dox,do" MARKER_OF_9 "do,",
         9,
         {1, 2, 3, 0, 3, 4, 9, 4, 3}},
    [FWY_TOKENIZE_SPLIT_BPE] =
        {"{" SPLIT_AT_COMMAS "\"byte_fallback\": true, \"merges\": [\"\u00e9 a\", \"a \u00e9\"], "
         "\"vocab\": {\"a\": 0, \"\u00e9\": 1, \",\": 2, \"\u00e9a\": 3, \"a\u00e9\": 4, "
         "\"<0x78>\": 5}}}",
         "a\u00e9a,a\u00e9x\u00e9" MARKER_OF_9 "a,",
         9,
         {0, 3, 2, 4, 5, 1, 9, 0, 2}},
    [FWY_TOKENIZE_UNIGRAM] = {"{" SPLIT_AT_COMMAS
                              "\"unk_id\": 0, \"vocab\": [[\"?\", 0], [\"a\", -2], [\"aa\", -3], "
                              "[\",\", -1], [\"ab\", -1], [\"b\", -9]]}}",
                              "aaa,aab,xy" MARKER_OF_9 "b,",
                              10,
                              {1, 2, 3, 1, 4, 3, 0, 9, 5, 3}},
};

typedef struct tokenize_fixture {
    fwy_vocab *vocab;
    bytes text;
} tokenize_fixture;

static void clear_fixture(tokenize_fixture *self)
{
    fwy_vocab_close(self->vocab);
    bytes_free(&self->text);
}

static void release_fixture(void *fixture)
{
    clear_fixture(fixture);
    free(fixture);
}

static fwy_status run_fixture(call *call, const tokenize_fixture *job, fwy_buffer *output)
{
    const text_range all = {.end = job->text.size, .is_last = true};
    const fwy_input text = fwy_from_memory(job->text.data, all.end);
    text_task task = text_task_for(job->vocab->blob, 0, text, all);
    return dispatch(call, &task.base, text, output);
}

/* Each copy of the text is a document. It has a lone space, a run of them, a character to replace,
 * a token, and one that is not changed. */
#define ISLAND_VOCAB                                                                       \
    "{\"normalizer\": {\"type\": \"Replace\", \"pattern\": {\"Regex\": \" {2,}|\u00e9\"}," \
    " \"content\": \"_\"}, \"added_tokens\": [{\"content\": \"<s>\", \"special\": true}]," \
    " \"model\": {\"unk_id\": 0, \"vocab\": [[\"?\", 0]]}}"
#define ISLAND_TEXT "ab c   d\u00e9e<s>fg\u00e9hi"
#define ISLAND_RESULT              \
    "ab c_d_e\xff\x80\x80\x80\x81" \
    "fg_hi"

/* The two variants are of use only together, so the test of either runs both. */
static fwy_status test_islands(call *call, bool *is_right)
{
    SCOPED(clear_fixture) tokenize_fixture job = {0};
    TRY(fwy_vocab_open_memory(ISLAND_VOCAB, strlen(ISLAND_VOCAB), NULL, &job.vocab));
    uint64_t ends[KNOWN_COPIES];
    uint64_t new_ends[KNOWN_COPIES];
    for (size_t i = 0; i < KNOWN_COPIES; i++) {
        TRY(bytes_append(&job.text, ISLAND_TEXT, strlen(ISLAND_TEXT)));
        ends[i] = job.text.size;
    }
    SCOPED_HANDLE(fwy_buffer) output = NULL;
    TRY(fwy_buffer_open(&output));
    island_outcome outcome;
    TRY(islands_apply(call, &(stage_run){job.vocab}, fwy_from_memory(job.text.data, job.text.size),
                      (text_range){0, job.text.size, true, ends, KNOWN_COPIES, new_ends}, output,
                      &outcome));
    TRY(fixture_check(call, output, ISLAND_RESULT, strlen(ISLAND_RESULT), KNOWN_COPIES, is_right));
    for (size_t i = 0; *is_right && i < KNOWN_COPIES; i++)
        *is_right = new_ends[i] == (i + 1) * strlen(ISLAND_RESULT);
    return FWY_OK;
}

static fwy_status self_test(call *call, uint32_t variant, bool *is_right)
{
    if (variant >= FWY_TOKENIZE_SURVEY)
        return test_islands(call, is_right);
    const tokenize_known_answer *const known = &known_answers[variant];
    SCOPED(clear_fixture) tokenize_fixture job = {0};
    TRY(fwy_vocab_open_memory(known->vocab, strlen(known->vocab), NULL, &job.vocab));
    for (size_t i = 0; i < KNOWN_COPIES; i++)
        TRY(bytes_append(&job.text, known->text, strlen(known->text)));
    SCOPED_HANDLE(fwy_buffer) output = NULL;
    TRY(fwy_buffer_open(&output));
    TRY(run_fixture(call, &job, output));
    return fixture_check(call, output, known->ids, known->id_count * sizeof *known->ids,
                         KNOWN_COPIES, is_right);
}

/* ---- A typical job: greedy tokens of a few letters, and text strung from them at random ------ */

#define SAMPLE_TOKENS 32768
#define SAMPLE_TOKEN_SIZE 6
#define SAMPLE_PERIOD (4 * MIB)

static uint32_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*state >> 33);
}

/* Writes a space, some letters and a newline. Returns the size without the newline. */
static size_t write_sample_token(uint64_t number, char *text)
{
    const size_t size = 3 + next_random(&number) % (SAMPLE_TOKEN_SIZE - 2);
    text[0] = ' ';
    for (size_t i = 1; i < size; i++)
        text[i] = (char)('a' + next_random(&number) % ('z' - 'a' + 1));
    text[size] = '\n';
    return size;
}

static fwy_status fill_fixture(tokenize_fixture *job, uint64_t work)
{
    char token[SAMPLE_TOKEN_SIZE + 1];
    for (uint32_t i = 0; i < SAMPLE_TOKENS; i++)
        TRY(bytes_append(&job->text, token, write_sample_token(i, token) + 1));
    const fwy_vocab_options as_list = {sizeof as_list, .token_list = true, .unknown_id = 1};
    TRY(fwy_vocab_open_memory(job->text.data, job->text.size, &as_list, &job->vocab));

    job->text.size = 0;
    TRY(bytes_reserve(&job->text, work + sizeof token));
    for (uint64_t state = 0; job->text.size < min_u64(work, SAMPLE_PERIOD);) {
        /* Low ids are the common ones. */
        const uint32_t number = next_random(&state) % SAMPLE_TOKENS >> next_random(&state) % 16;
        job->text.size += write_sample_token(number, (char *)job->text.data + job->text.size);
    }
    for (uint64_t at = SAMPLE_PERIOD; at < work; at += SAMPLE_PERIOD)
        memcpy(job->text.data + at, job->text.data, min_u64(SAMPLE_PERIOD, work - at));
    job->text.size = work;
    return FWY_OK;
}

static fwy_status exercise(call *call, uint64_t work, void **fixture, fwy_buffer *output)
{
    if (!*fixture) {
        SCOPED(clear_fixture) tokenize_fixture made = {0};
        TRY(fill_fixture(&made, work));
        TRY(fixture_keep(&made, sizeof made, fixture));
    }
    return run_fixture(call, *fixture, output);
}

const operation_class tokenize_operation = {
    .id = FWY_OPERATION_TOKENIZE,
    .name = "tokenize",
    .least_work = MIB,
    .variant_names = (const char *const[]){"greedy", "wordpiece", "bpe", "split-wordpiece",
                                           "split-bpe", "unigram", "survey", "edit", NULL},
    .self_test = self_test,
    .exercise = exercise,
    .release_fixture = release_fixture,
};
