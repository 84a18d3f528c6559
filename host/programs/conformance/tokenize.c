/* The conformance cases of tokenize. */
#include <stdlib.h>

#include "programs/conformance/tokenize_data.h"

/* Enough for a backend that learns from its text to have started doing so. */
#define WARMING_SIZE (40 * KIB)
#define MOST_DOCUMENTS 3000

typedef struct tokenize_inputs {
    fwy_vocab *vocab;
    fwy_tokenize_options options;
    uint64_t batch_seed;
    case_job *inner; /* for resident_job */
} tokenize_inputs;

static fwy_status text_job(fwy_engine *engine, const void *context, fwy_input input,
                           fwy_buffer *output, const fwy_call *call)
{
    const tokenize_inputs *const self = context;
    return fwy_tokenize(engine, self->vocab, input, &self->options, output, call);
}

static fwy_status open_stream(fwy_engine *engine, const void *context, fwy_stream **stream)
{
    const tokenize_inputs *const self = context;
    return fwy_tokenize_stream_open(engine, self->vocab, &self->options, stream);
}

static fwy_status count_job(fwy_engine *engine, const void *context, fwy_input input,
                            fwy_buffer *output, const fwy_call *call)
{
    const tokenize_inputs *const self = context;
    uint64_t count;
    const fwy_status status =
        fwy_tokenize_count(engine, self->vocab, input, &self->options, &count, call);
    return status != FWY_OK
               ? status
               : fwy_buffer_assign(output, fwy_from_memory(&count, sizeof count), call);
}

/* Documents start and end anywhere, even within a character, and some are empty. */
static fwy_status run_batch(fwy_engine *engine, const tokenize_inputs *self, fwy_input input,
                            fwy_buffer *ids, uint64_t *id_offsets, size_t *count,
                            const fwy_call *call)
{
    rng random = {self->batch_seed};
    const uint64_t size = input.buffer ? fwy_buffer_size(input.buffer) : input.size;
    const uint64_t longest = 1 + rng_size(&random, size);
    uint64_t offsets[MOST_DOCUMENTS + 1] = {min_u64(rng_below(&random, 3), size)};
    for (*count = 0; *count < MOST_DOCUMENTS && (offsets[*count] < size || rng_one_in(&random, 2));
         ++*count)
        offsets[*count + 1] = min_u64(offsets[*count] + rng_size(&random, longest), size);
    return fwy_tokenize_batch(engine, self->vocab, input, offsets, *count, &self->options, ids,
                              id_offsets, call);
}

static fwy_status batch_ids_job(fwy_engine *engine, const void *context, fwy_input input,
                                fwy_buffer *output, const fwy_call *call)
{
    uint64_t id_offsets[MOST_DOCUMENTS + 1];
    size_t count;
    return run_batch(engine, context, input, output, id_offsets, &count, call);
}

static fwy_status batch_offsets_job(fwy_engine *engine, const void *context, fwy_input input,
                                    fwy_buffer *output, const fwy_call *call)
{
    const tokenize_inputs *const self = context;
    uint64_t id_offsets[MOST_DOCUMENTS + 1];
    size_t count = 0;
    fwy_buffer *ids = NULL;
    fwy_status status = self->batch_seed % 2 ? fwy_buffer_open(&ids) : FWY_OK;
    if (status == FWY_OK)
        status = run_batch(engine, self, input, ids, id_offsets, &count, call);
    fwy_buffer_close(ids);
    const fwy_input result = fwy_from_memory(id_offsets, (count + 1) * sizeof *id_offsets);
    return status != FWY_OK ? status : fwy_buffer_assign(output, result, call);
}

/* A backend with a device normalises resident text there. The reference has none, so its answer
 * comes from the host's own normalisers. */
static fwy_status resident_job(fwy_engine *engine, const void *context, fwy_input input,
                               fwy_buffer *output, const fwy_call *call)
{
    const tokenize_inputs *const self = context;
    fwy_buffer *text = NULL;
    fwy_status status = fwy_buffer_open_resident(engine, &text);
    if (status == FWY_OK)
        status = fwy_buffer_assign(text, input, call);
    if (status == FWY_OK)
        status = self->inner(engine, context, fwy_from_buffer(text), output, call);
    fwy_buffer_close(text);
    return status;
}

/* ---- What to do with a vocabulary and its fragments ----------------------------------------- */

typedef struct tokenize_case {
    vocab_kind kind;
    void (*run)(case_state *t, tokenize_inputs *job, const fragment_set *fragments, uint8_t *text);
} tokenize_case;

#define TEXT_CAPACITY (320 * KIB)

/* Runs a round of the tokenize_case in the case's parameters, on a new vocabulary. */
static void with_vocab(case_state *t)
{
    const tokenize_case *const chosen = t->parameters;
    uint8_t *const text = case_allocate(t, TEXT_CAPACITY);
    const fragment_set fragments = fragment_set_make(&t->random);
    const unsigned form = (unsigned)rng_below(&t->random, BPE_FORMS);
    tokenize_inputs job = {vocab_make(t, chosen->kind, &fragments, form), {sizeof job.options}};
    job.options.special = (fwy_special_tokens)rng_below(&t->random, 3);
    case_describe(t, "vocabulary %u of this seed, special tokens %d", t->round,
                  (int)job.options.special);
    if (job.vocab && text)
        chosen->run(t, &job, &fragments, text);
    fwy_vocab_close(job.vocab);
    free(text);
}

static void short_texts(case_state *t, tokenize_inputs *job, const fragment_set *fragments,
                        uint8_t *text)
{
    fragment_set_fill(fragments, &t->random, text, WARMING_SIZE);
    case_compare(t, text_job, job, text, WARMING_SIZE);
    for (unsigned i = 0; i < 8 && !t->failed; i++) {
        const size_t size = rng_size(&t->random, 600);
        fragment_set_fill(fragments, &t->random, text, size);
        case_compare(t, i % 4 == 0 ? count_job : text_job, job, text, size);
    }
}

/* Sizes on either side of those by which backends divide a text. */
static void boundaries(case_state *t, tokenize_inputs *job, const fragment_set *fragments,
                       uint8_t *text)
{
    static const size_t sizes[] = {64, 80, 2048, 2052, 4096, 8192, 16384, 65536, 131072};
    fragment_set_fill(fragments, &t->random, text, sizes[COUNT_OF(sizes) - 1] + 1);
    for (size_t i = COUNT_OF(sizes); i-- > 0;)
        for (size_t size = sizes[i] - 1; size <= sizes[i] + 1 && !t->failed; size++)
            case_compare(t, text_job, job, text, size);
}

/* Long stretches of one or two fragments, which may have no cut, amid ordinary text. */
static size_t make_runs(case_state *t, const fragment_set *fragments, uint8_t *text, size_t longest)
{
    size_t size = 0;
    for (unsigned i = 0; i < 3; i++) {
        const size_t gap = rng_size(&t->random, 100);
        fragment_set_fill(fragments, &t->random, text + size, gap);
        const fragment_set few = {{fragments->fragments[rng_below(&t->random, fragments->count)],
                                   fragments->fragments[rng_below(&t->random, 2)]},
                                  rng_between(&t->random, 1, 2)};
        const size_t run = rng_below(&t->random, longest);
        fragment_set_fill(&few, &t->random, text + size + gap, run);
        size += gap + run;
    }
    return size;
}

static void runs(case_state *t, tokenize_inputs *job, const fragment_set *fragments, uint8_t *text)
{
    /* Greedy runs are cheap, so they can be longer than a thread's share. */
    const bool is_long =
        fwy_vocab_tokenizer(job->vocab) == FWY_TOKENIZER_GREEDY && t->is_main_setup;
    const size_t size = make_runs(t, fragments, text, is_long ? 100 * KIB : 12 * KIB);
    job->batch_seed = rng_next(&t->random);
    case_compare(t, text_job, job, text, size);
    case_compare(t, batch_ids_job, job, text, size);
}

/* Runs that are too long for a GPU to give to one thread. */
static void unbroken(case_state *t, tokenize_inputs *job, const fragment_set *fragments,
                     uint8_t *text)
{
    case_compare(t, text_job, job, text, make_runs(t, fragments, text, 40 * KIB));
}

static void batches(case_state *t, tokenize_inputs *job, const fragment_set *fragments,
                    uint8_t *text)
{
    for (unsigned i = 0; i < 3 && !t->failed; i++) {
        const size_t size = i == 0 ? 2 * WARMING_SIZE : rng_size(&t->random, 10 * KIB);
        fragment_set_fill(fragments, &t->random, text, size);
        job->batch_seed = rng_next(&t->random);
        case_compare(t, batch_ids_job, job, text, size);
        case_compare(t, batch_offsets_job, job, text, size);
    }
}

static void streams(case_state *t, tokenize_inputs *job, const fragment_set *fragments,
                    uint8_t *text)
{
    const size_t size = rng_size(&t->random, WARMING_SIZE);
    fragment_set_fill(fragments, &t->random, text, size);
    case_compare_stream(t, text_job, open_stream, job, text, size);
    case_compare_stream(t, text_job, open_stream, job, text,
                        make_runs(t, fragments, text, 6 * KIB));
}

static void resident_texts(case_state *t, tokenize_inputs *job, const fragment_set *fragments,
                           uint8_t *text)
{
    static case_job *const jobs[] = {text_job, batch_ids_job, batch_offsets_job};
    job->batch_seed = rng_next(&t->random);
    const size_t runs = rng_one_in(&t->random, 4) ? make_runs(t, fragments, text, 6 * KIB) : 0;
    const size_t rest = rng_size(&t->random, 20 * KIB);
    fragment_set_fill(fragments, &t->random, text + runs, rest);
    for (size_t i = 0; i < COUNT_OF(jobs) && !t->failed; i++) {
        job->inner = jobs[i];
        case_compare(t, resident_job, job, text, runs + rest);
    }
}

static void every_buffer(case_state *t, tokenize_inputs *job, const fragment_set *fragments,
                         uint8_t *text)
{
    fragment_set_fill(fragments, &t->random, text, TEXT_CAPACITY);
    case_compare_all(t, text_job, job, text, TEXT_CAPACITY);
}

/* ---- Huge pieces ---------------------------------------------------------------------------- */

/* Enough for a backend to share one piece among threads. */
#define HUGE_RUN (34 * KIB)
#define HUGE_UNIGRAM_PIECE (768 * KIB)

static size_t repeat(uint8_t *text, const char *unit, size_t size)
{
    const size_t period = strlen(unit);
    for (size_t i = 0; i < size; i++)
        text[i] = (uint8_t)unit[i % period];
    return size;
}

/* Pieces of one letter, of spaces, of a period, of random letters, and of random letters and runs
 * by turns. Each starts with a space, which puts a run out of step with its piece. */
static size_t make_huge_pieces(rng *random, const fragment_set *letters, uint8_t *text)
{
    static const char *const units[] = {"a", " ", "ab", "abe", "aabab\u0436"};
    const char *const chosen[] = {units[0], units[1], units[rng_between(random, 2, 4)]};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(chosen); i++) {
        text[size++] = ' ';
        size += repeat(text + size, chosen[i], HUGE_RUN + rng_below(random, 4 * KIB));
    }
    text[size++] = ' ';
    for (const size_t end = size + HUGE_RUN; size < end;)
        text[size++] = (uint8_t) "abe"[rng_below(random, 3)];
    text[size++] = ' ';
    for (const size_t end = size + HUGE_RUN; size < end;) {
        const size_t gap = rng_size(random, 4 * KIB);
        fragment_set_fill(letters, random, text + size, gap);
        size += gap + repeat(text + size + gap, "b", rng_size(random, 8 * KIB));
    }
    return size;
}

static void bpe_huge_pieces(case_state *t)
{
    static const fragment_set letters = {{"a", "b", "ab", "abe"}, 4};
    static const fragment_set fragments = {{"a", " ", "b", "ab", "abe", "\u0436"}, 6};
    uint8_t *const text = case_allocate(t, TEXT_CAPACITY);
    const unsigned rounds = case_rounds(t, BPE_FORMS);
    const unsigned first = (unsigned)rng_below(&t->random, BPE_FORMS);
    for (unsigned round = 0; text && round < rounds && !t->failed; round++) {
        tokenize_inputs job = {
            vocab_make(t, *(const vocab_kind *)t->parameters, &fragments, first + round),
            {sizeof job.options}};
        case_describe(t, "vocabulary %u of this seed", round);
        if (job.vocab)
            case_compare(t, text_job, &job, text, make_huge_pieces(&t->random, &letters, text));
        fwy_vocab_close(job.vocab);
    }
    free(text);
}

/* Huge pieces whose parts cannot be merged alone: of a chain, and with a letter that has no token.
 */
static void bpe_far_effects(case_state *t)
{
    char chain[CHAIN_SIZE + 1];
    tokenize_inputs job = {chain_vocab_make(t, chain), {sizeof job.options}};
    uint8_t *const text = case_allocate(t, 2 * HUGE_RUN);
    for (unsigned round = 0; job.vocab && text && round < 4 && !t->failed; round++) {
        const size_t size = HUGE_RUN + rng_below(&t->random, HUGE_RUN);
        repeat(text, round % 2 ? "ab" : chain, size);
        if (round % 2)
            text[rng_below(&t->random, size)] = UNCHAINED_LETTER;
        case_describe(t, "text %u of this seed", round);
        case_compare(t, text_job, &job, text, size);
    }
    free(text);
    fwy_vocab_close(job.vocab);
}

/* One Unigram piece, long enough to share among threads. "aaa" has two paths whose scores would be
 * equal but for rounding, so its ids depend on the sum of all before it. Some scores have few bits,
 * and so come to lie half way between two sums. */
static void unigram_huge_piece(case_state *t)
{
    static const fragment_set fragments = {{"aaa", "c", "bbb", "ca", "dd", "\u4e2d"}, 6};
    static const char *const tokens[] = {"a", "aa", "b", "bb", "c", "ca", "\u4e2d"};
    case_text model;
    if (!case_text_open(t, &model))
        return;
    fputs("{\"model\":{\"unk_id\":0,\"vocab\":[[\"?\",0]", model.file);
    const unsigned bits = t->round % 2 ? 48 : (unsigned)rng_between(&t->random, 32, 34);
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        const uint64_t one = UINT64_C(1) << bits;
        fprintf(model.file, ",[\"%s\",%.17g]", tokens[i],
                -9 - (double)rng_below(&t->random, one) / (double)one);
    }
    fputs("]}}", model.file);
    tokenize_inputs job = {NULL, {sizeof job.options}};
    uint8_t *const text = case_allocate(t, HUGE_UNIGRAM_PIECE);
    if (text && case_text_flush(t, &model) &&
        case_ok(t, fwy_vocab_open_memory(model.data, model.size, NULL, &job.vocab))) {
        fragment_set_fill(&fragments, &t->random, text, HUGE_UNIGRAM_PIECE);
        case_describe(t, "vocabulary %u of this seed", t->round);
        case_compare(t, text_job, &job, text, HUGE_UNIGRAM_PIECE);
    }
    fwy_vocab_close(job.vocab);
    free(text);
    case_text_close(&model);
}

/* ---- The list ------------------------------------------------------------------------------- */

// clang-format off
#define CASE(name, run, rounds, flags, ...) \
    {name, with_vocab, rounds, flags, &(const tokenize_case){{__VA_ARGS__}, run}}
#define TOKENIZER_CASES(name, scale, ...)                          \
    CASE(name "-short", short_texts, 8 * (scale), 0, __VA_ARGS__), \
    CASE(name "-boundaries", boundaries, 1, 0, __VA_ARGS__),       \
    CASE(name "-runs", runs, 1 + 3 * (scale), 0, __VA_ARGS__),     \
    CASE(name "-batches", batches, 2 * (scale), 0, __VA_ARGS__),   \
    CASE(name "-streams", streams, 2 * (scale), 0, __VA_ARGS__),   \
    CASE(name "-every-buffer", every_buffer, 1, CASE_LARGE, __VA_ARGS__)
// clang-format on

const conformance_case tokenize_cases[] = {
    TOKENIZER_CASES("greedy", 3, FWY_TOKENIZER_GREEDY),
    TOKENIZER_CASES("wordpiece", 3, FWY_TOKENIZER_WORDPIECE),
    TOKENIZER_CASES("bpe", 3, FWY_TOKENIZER_BPE),
    {"bpe-huge-pieces", bpe_huge_pieces, 0, CASE_LARGE, &(const vocab_kind){FWY_TOKENIZER_BPE}},
    {"bpe-far-effects", bpe_far_effects, 0, CASE_LARGE},
    TOKENIZER_CASES("split-wordpiece", 1, FWY_TOKENIZER_WORDPIECE, true),
    TOKENIZER_CASES("split-bpe", 2, FWY_TOKENIZER_BPE, true),
    {"split-bpe-huge-pieces", bpe_huge_pieces, 0, CASE_LARGE,
     &(const vocab_kind){FWY_TOKENIZER_BPE, true}},
    TOKENIZER_CASES("unigram", 2, FWY_TOKENIZER_UNIGRAM, true),
    CASE("split-bpe-resident", resident_texts, 12, 0, FWY_TOKENIZER_BPE, true),
    CASE("unigram-resident", resident_texts, 12, 0, FWY_TOKENIZER_UNIGRAM, true),
    CASE("wordpiece-unbroken", unbroken, 2, CASE_LARGE, FWY_TOKENIZER_WORDPIECE),
    CASE("bpe-unbroken", unbroken, 4, CASE_LARGE, FWY_TOKENIZER_BPE),
    CASE("split-wordpiece-unbroken", unbroken, 2, CASE_LARGE, FWY_TOKENIZER_WORDPIECE, true),
    CASE("split-bpe-unbroken", unbroken, 4, CASE_LARGE, FWY_TOKENIZER_BPE, true),
    CASE("unigram-unbroken", unbroken, 4, CASE_LARGE, FWY_TOKENIZER_UNIGRAM, true),
    {"unigram-huge-piece", unigram_huge_piece, 4, CASE_LARGE},
    {0},
};
