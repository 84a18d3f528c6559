/* The conformance cases of tokenize that are about size: of a job, and of a vocabulary. */
#include <fallway/plugin/tokenize.h>
#include <stdlib.h>

#include "programs/conformance/tokenize_data.h"

#define DOCUMENT_SIZE 1009
#define DOCUMENTS_IN_UNIT 31

/* The text is documents of one size, so copies of it give copies of its ids. */
static fwy_status documents_job(fwy_engine *engine, const void *vocab, fwy_input input,
                                fwy_buffer *output, const fwy_call *call)
{
    const size_t size = case_input_size(input);
    const size_t count = divide_up(size, DOCUMENT_SIZE);
    uint64_t *const offsets = malloc(2 * (count + 1) * sizeof *offsets);
    if (!offsets)
        return FWY_NO_MEMORY;
    for (size_t i = 0; i <= count; i++)
        offsets[i] = min_u64(i * DOCUMENT_SIZE, size);
    const fwy_status status = fwy_tokenize_batch(engine, vocab, input, offsets, count, NULL, output,
                                                 offsets + count + 1, call);
    free(offsets);
    return status;
}

/* The case's parameters are a vocab_kind. */
static void huge_batch(case_state *t)
{
    static const fragment_set fragments = {{"a", " ", "b", "the", " the", "s ", ",", "ж"}, 8};
    uint8_t unit[DOCUMENTS_IN_UNIT * DOCUMENT_SIZE];
    fragment_set_fill(&fragments, &t->random, unit, sizeof unit);
    fwy_vocab *const vocab = vocab_make(t, *(const vocab_kind *)t->parameters, &fragments,
                                        (unsigned)rng_below(&t->random, BPE_FORMS));
    if (vocab)
        case_compare_huge(t, documents_job, vocab, unit, sizeof unit, CASE_HUGE_SIZE);
    fwy_vocab_close(vocab);
}

static fwy_status text_job(fwy_engine *engine, const void *vocab, fwy_input input,
                           fwy_buffer *output, const fwy_call *call)
{
    return fwy_tokenize(engine, vocab, input, NULL, output, call);
}

/* Ids past 16 bits, and tokens of up to the most bytes. The list of tokens serves as the text. */
static void greedy_limits(case_state *t)
{
    const unsigned numbers = 70000;
    SCOPED(case_text_close) case_text list = {0};
    if (!case_text_open(t, &list))
        return;
    for (unsigned number = 0; number < numbers; number++)
        fprintf(list.file, "%x\n", number);
    static const int sizes[] = {255, 256, 257, FWY_VOCAB_MAX_TOKEN_SIZE - 1,
                                FWY_VOCAB_MAX_TOKEN_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        fprintf(list.file, "%0*d\n", sizes[i], 0);
    const fwy_vocab_options options = {sizeof options, .token_list = true, .has_unknown_id = true};
    fwy_vocab *vocab = NULL;
    if (case_text_flush(t, &list) &&
        case_ok(t, fwy_vocab_open_memory(list.data, list.size, &options, &vocab)))
        case_compare(t, text_job, vocab, list.data, list.size);
    fwy_vocab_close(vocab);
}

// clang-format off
#define HUGE_CASE(name, ...) \
    {name "-huge-job", huge_batch, 0, CASE_LARGE, &(const vocab_kind){__VA_ARGS__}}
// clang-format on

const conformance_case large_tokenize_cases[] = {
    {"greedy-limits", greedy_limits, 0, CASE_LARGE},
    HUGE_CASE("greedy", FWY_TOKENIZER_GREEDY),
    HUGE_CASE("wordpiece", FWY_TOKENIZER_WORDPIECE),
    HUGE_CASE("bpe", FWY_TOKENIZER_BPE),
    HUGE_CASE("split-wordpiece", FWY_TOKENIZER_WORDPIECE, true),
    HUGE_CASE("split-bpe", FWY_TOKENIZER_BPE, true),
    HUGE_CASE("unigram", FWY_TOKENIZER_UNIGRAM, true),
    {0},
};
