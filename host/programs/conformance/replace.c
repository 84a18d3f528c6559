#include <fallway/plugin/replace.h>
#include <inttypes.h>
#include <stdlib.h>

#include "programs/conformance/conformance.h"
#include "programs/conformance/replace_samples.h"

#define RULES_DESCRIBED 4
#define RULE(pattern, replacement)                                         \
    {                                                                      \
        pattern, sizeof(pattern) - 1, replacement, sizeof(replacement) - 1 \
    }

typedef struct replace_inputs {
    fwy_rules *rules;
    uint64_t start;
    uint64_t before;
    uint64_t matching; /* FWY_RULES_* */
    bool is_search;    /* for tally_job: find the matches and do not rewrite */
} replace_inputs;

static fwy_status replace_job(fwy_engine *engine, const void *context, fwy_input input,
                              fwy_buffer *output, const fwy_call *call)
{
    const replace_inputs *const asked = context;
    const fwy_replace_options options = {.struct_size = sizeof options, .start = asked->start};
    return fwy_replace(engine, asked->rules, input, &options, output, call);
}

static fwy_status open_stream(fwy_engine *engine, const void *context, fwy_stream **stream)
{
    const replace_inputs *const asked = context;
    const fwy_replace_options options = {.struct_size = sizeof options, .start = asked->start};
    return fwy_replace_stream_open(engine, asked->rules, &options, stream);
}

/* Its output is a fwy_matches, and then each rule's count. */
static fwy_status tally_job(fwy_engine *engine, const void *context, fwy_input input,
                            fwy_buffer *output, const fwy_call *call)
{
    const replace_inputs *const asked = context;
    const size_t size = sizeof(fwy_matches) + fwy_rules_count(asked->rules) * sizeof(uint64_t);
    fwy_matches *const tally = malloc(size);
    fwy_buffer *text = NULL;
    fwy_status status = tally ? fwy_buffer_open(&text) : FWY_NO_MEMORY;
    if (status == FWY_OK) {
        const fwy_replace_options options = {sizeof options, asked->start, tally,
                                             (uint64_t *)(tally + 1)};
        status = asked->is_search
                     ? fwy_replace_find(engine, asked->rules, input, asked->before, &options, call)
                     : fwy_replace(engine, asked->rules, input, &options, text, call);
    }
    if (status == FWY_OK)
        status = fwy_buffer_assign(output, fwy_from_memory(tally, size), NULL);
    fwy_buffer_close(text);
    free(tally);
    return status;
}

static bool open_inputs(case_state *t, const fwy_rule *list, size_t count, bool is_simultaneous,
                        replace_inputs *asked)
{
    case_describe(t, "%zu %s rules; start %" PRIu64 ", before %" PRIu64, count,
                  is_simultaneous ? "simultaneous" : "sequential", asked->start, asked->before);
    for (size_t i = 0; i < min_u64(count, RULES_DESCRIBED); i++) {
        case_describe_bytes(t, "pattern", list[i].pattern, list[i].pattern_size);
        case_describe_bytes(t, "replacement", list[i].replacement, list[i].replacement_size);
    }
    fwy_rules_options options = {sizeof options, .simultaneous = is_simultaneous,
                                 .flags = asked->matching |
                                          (is_simultaneous ? 0 : FWY_RULES_SEQUENTIAL)};
    if (asked->matching & FWY_RULES_WORD && t->round % 4 == 3)
        options.word_chars = "-ⓐ…";
    if (asked->matching)
        case_describe(t, "flags %" PRIu32 ", more word characters \"%s\"", options.flags,
                      options.word_chars ? options.word_chars : "");
    return case_ok(t, fwy_rules_open_list(list, count, &options, &asked->rules));
}

/* Compares the text, and now and then a stream's or the counts. */
static void compare_sample(case_state *t, const replace_sample *sample, bool is_simultaneous,
                           uint64_t matching)
{
    const size_t size = sample->text_size;
    replace_inputs asked = {.start = rng_one_in(&t->random, 4) ? rng_size(&t->random, size + 1) : 0,
                            .before = rng_below(&t->random, size + 2),
                            .matching = matching,
                            .is_search = is_simultaneous && rng_one_in(&t->random, 2)};
    if (!open_inputs(t, sample->rules, sample->rule_count, is_simultaneous, &asked))
        return;
    case_compare(t, replace_job, &asked, sample->text, size);
    if (rng_one_in(&t->random, 2))
        case_compare(t, tally_job, &asked, sample->text, size);
    if (rng_one_in(&t->random, 8))
        case_compare_stream(t, replace_job, open_stream, &asked, sample->text, size);
    fwy_rules_close(asked.rules);
}

/* Text sizes fall round every power of two from `least_size` up to the shape's text_size. */
typedef struct sample_family {
    size_t least_size;
    sample_shape shape;
    bool is_sequential;
    bool is_by_characters;
} sample_family;

#define FAMILY(...) (&(const sample_family){__VA_ARGS__})

/* The case's parameters are a sample_family. */
static void random_sample(case_state *t)
{
    const sample_family *const family = t->parameters;
    sample_shape shape = family->shape;
    do
        shape.text_size = rng_size(&t->random, family->shape.text_size);
    while (shape.text_size < family->least_size);
    SCOPED(replace_sample_free) replace_sample sample = {0};
    const uint64_t matching = family->is_by_characters ? replace_sample_matching(&t->random) : 0;
    if (replace_sample_make(&t->random, &shape, &sample) &&
        (!matching || replace_sample_translate(&t->random, &sample)))
        compare_sample(t, &sample, !family->is_sequential, matching);
    else
        case_fail(t, "out of memory");
}

static void expect_matching(case_state *t, uint64_t matching, const fwy_rule *list, size_t count,
                            const char *text, const char *answer)
{
    replace_inputs asked = {.matching = matching};
    if (open_inputs(t, list, count, true, &asked))
        case_expect(t, replace_job, &asked, text, strlen(text), answer, strlen(answer));
    fwy_rules_close(asked.rules);
}

static void expect(case_state *t, const fwy_rule *list, size_t count, const char *text,
                   const char *answer)
{
    expect_matching(t, 0, list, count, text, answer);
}

/* One match at each offset round the edges of vectors, tiles and chunks, and one at the very end.
 */
static void compare_edges(case_state *t, const fwy_rule *list, size_t count)
{
    static const size_t edges[] = {16, 32, 64, 256, 512, 2 * KIB, 4 * KIB, 8 * KIB, 64 * KIB};
    const size_t length = list->pattern_size;
    uint8_t *const text = case_allocate(t, edges[COUNT_OF(edges) - 1] + 4 * length);
    replace_inputs asked = {0};
    const bool is_ready = text && open_inputs(t, list, count, true, &asked);
    for (size_t i = 0; is_ready && i < COUNT_OF(edges); i++) {
        for (size_t at = edges[i] - length; at <= edges[i] && !t->failed; at++) {
            memset(text, '.', at + 3 * length);
            memcpy(text + at, list->pattern, length);
            memcpy(text + at + 2 * length, list->pattern, length);
            case_compare(t, replace_job, &asked, text, at + (at % 2 ? 3 : 1) * length);
        }
    }
    fwy_rules_close(asked.rules);
    free(text);
}

/* A run in which where each match falls depends on every match before it. */
static void compare_run(case_state *t, const fwy_rule *list, size_t count)
{
    const size_t size = 9 * MIB + rng_below(&t->random, 4 * KIB);
    uint8_t *const text = case_allocate(t, size);
    replace_inputs asked = {0};
    if (text && open_inputs(t, list, count, true, &asked)) {
        memset(text, 'a', size);
        text[rng_below(&t->random, size)] = 'b';
        case_compare(t, replace_job, &asked, text, size);
    }
    fwy_rules_close(asked.rules);
    free(text);
}

static void literal_answers(case_state *t)
{
    expect(t, &(fwy_rule)RULE("aaa", "X"), 1, "aaaaa", "Xaa");
    expect(t, &(fwy_rule)RULE("a", "aa"), 1, "aba", "aabaa");
    expect(t, &(fwy_rule)RULE("ab", ""), 1, "aabb", "ab");
    expect(t, &(fwy_rule)RULE("a", ""), 1, "aaa", "");
    expect(t, &(fwy_rule)RULE("a\0", "XYZ"), 1, "a", "a");
    expect(t, &(fwy_rule)RULE(" the ", "_"), 1, " the the the ", "_the_");
}

static void literal_edges(case_state *t)
{
    compare_edges(t, &(fwy_rule)RULE("needle", "a longer one"), 1);
    compare_edges(t, &(fwy_rule)RULE("xx", ""), 1);
}

static void literal_large(case_state *t)
{
    random_sample(t);
    if (t->round == 0)
        compare_run(t, &(fwy_rule)RULE("aaa", "X"), 1);
}

/* How a case that has rules of its own makes the host choose a variant. */
typedef struct rule_choice {
    size_t count;
    uint64_t matching;
    size_t huge_size;
} rule_choice;

/* The host gives a job up to 1 GiB. One variant is cheap enough to go some way towards that. */
static const rule_choice one_rule = {1, 0, 65 * MIB};
static const rule_choice two_rules = {2, 0, CASE_HUGE_SIZE};
static const rule_choice whole_words = {2, FWY_RULES_WORD, CASE_HUGE_SIZE};

static void compare_lengths(case_state *t, size_t length, size_t replacement_size)
{
    const rule_choice *const chosen = t->parameters;
    const size_t stride = length + 1;
    uint8_t *const text = case_allocate(t, 3 * stride + replacement_size);
    if (!text)
        return;
    /* The pattern, a miss in its last byte, and the pattern again. */
    rng_fill(&t->random, text, 3 * stride + replacement_size, "abcdefgh");
    text[length] = ' ';
    memcpy(mempcpy(text + stride, text, stride), text, stride);
    text[stride + length - 1] = 'z';
    const fwy_rule list[] = {{text, length, text + 3 * stride, replacement_size}, RULE("z", "Z")};
    replace_inputs asked = {.matching = chosen->matching};
    if (open_inputs(t, list, chosen->count, true, &asked))
        case_compare(t, replace_job, &asked, text, 3 * stride);
    fwy_rules_close(asked.rules);
    free(text);
}

/* Lengths on either side of what 16 bits can count, and the longest pattern that a table allows. */
static void limits(case_state *t)
{
    for (size_t length = 64 * KIB - 1; length <= 64 * KIB + 1; length++)
        compare_lengths(t, length, length);
    compare_lengths(t, 2, MIB + 1);
    compare_lengths(t, FWY_REPLACE_MAX_PATTERN, 5);
}

static const fwy_rule short_rules[] = {RULE("ab", "XYZ"), RULE("c", "")};

static void huge(case_state *t)
{
    const rule_choice *const chosen = t->parameters;
    char unit[10007];
    rng_fill(&t->random, unit, sizeof unit, "abc ");
    unit[sizeof unit - 1] = '\n';
    replace_inputs asked = {.matching = chosen->matching};
    if (open_inputs(t, short_rules, chosen->count, true, &asked))
        case_compare_huge(t, replace_job, &asked, unit, sizeof unit, chosen->huge_size);
    fwy_rules_close(asked.rules);
}

static fwy_status fresh_rules_job(fwy_engine *engine, const void *context, fwy_input input,
                                  fwy_buffer *output, const fwy_call *call)
{
    const rule_choice *const chosen = context;
    const fwy_rules_options options = {sizeof options, .simultaneous = true};
    replace_inputs asked = {0};
    fwy_status status = fwy_rules_open_list(short_rules, chosen->count, &options, &asked.rules);
    if (status == FWY_OK)
        status = replace_job(engine, &asked, input, output, call);
    fwy_rules_close(asked.rules);
    return status;
}

/* Repeating these shows whether a backend lets go of what the host tells it to forget. */
static void fresh_rules(case_state *t)
{
    static const char text[] = "a cab";
    for (unsigned i = 0; i < 3; i++)
        case_compare(t, fresh_rules_job, t->parameters, text, strlen(text));
}

static void set_answers(case_state *t)
{
    expect(t, (fwy_rule[]){RULE("a", "b"), RULE("b", "a")}, 2, "aabc", "bbac");
    expect(t, (fwy_rule[]){RULE("a", "1"), RULE("ab", "2"), RULE("abc", "3")}, 3, "aababc", "123");
    expect(t, (fwy_rule[]){RULE("bcd", "1"), RULE("ab", "2")}, 2, "abcd", "2cd");
    expect(t, (fwy_rule[]){RULE("ab", "1"), RULE("ab", "2")}, 2, "abab", "11");
    expect(t, (fwy_rule[]){RULE("abcx", "1"), RULE("b", "2"), RULE("cd", "")}, 3, "abcd", "a2");
}

static void set_edges(case_state *t)
{
    compare_edges(t, (fwy_rule[]){RULE("needle", "pin"), RULE("nee", "-"), RULE("dle.", "+")}, 3);
}

static void set_large(case_state *t)
{
    random_sample(t);
    if (t->round == 0)
        compare_run(t, (fwy_rule[]){RULE("aaaaa", "X"), RULE("a", "YZ"), RULE("ab", "")}, 3);
}

static void characters_answers(case_state *t)
{
    const fwy_rule ids[] = {RULE("g1", "A"), RULE("g10", "B"), RULE("g1 x", "C"), RULE("+", "D")};
    expect_matching(t, FWY_RULES_WORD, ids, 4, "g1 g10 g100 _g1 g1 xy g1 x", "A B g100 _g1 A xy C");
    expect_matching(t, FWY_RULES_WORD, ids, 4, "ég1 g1語 g1\u0301 「g1」 \xc3g1\xa9 a+ + ++",
                    "ég1 g1語 g1\u0301 「A」 \xc3"
                    "A\xa9 a+ D DD");
    expect_matching(t, FWY_RULES_LINE_START, ids, 4, "\ufeffg1 g1\r\ng100\n\n+",
                    "\ufeffA g1\r\nB0\n\nD");
    const fwy_rule cased[] = {RULE("ΟΔΌΣ", "1"), RULE("Straẞe", "2"), RULE("ok", "3"),
                              RULE("\xc9", "4"), RULE("i", "5")};
    expect_matching(t, FWY_RULES_IGNORE_CASE, cased, 5,
                    "οδός ſTRAßE STRASSE O\u212a \xe9\xc9 Ⱥ Iİı",
                    "1 2 STRASSE 3 \xe9"
                    "4 Ⱥ 5İı");
}

/* A match at each offset round the edges, between neighbours that allow or forbid it. */
static void characters_edges(case_state *t)
{
    static const char unit[] = "𐐀oK…O\u212a。ok語 oK\n";
    const size_t length = sizeof unit - 1;
    const size_t size = 130 * KIB;
    uint8_t *const text = case_allocate(t, size + length);
    replace_inputs asked = {.matching = FWY_RULES_WORD | FWY_RULES_IGNORE_CASE};
    const bool is_ready = text && open_inputs(t, &(fwy_rule)RULE("ok", "fine"), 1, true, &asked);
    for (size_t shift = 0; is_ready && shift < length && !t->failed; shift++) {
        memset(text, ' ', size + length);
        for (size_t edge = 64; edge < size; edge *= 2)
            memcpy(text + edge - shift, unit, length);
        case_compare(t, replace_job, &asked, text, 128 * KIB + length - shift - shift % 4);
    }
    fwy_rules_close(asked.rules);
    free(text);
}

/* Lists so long that a backend with the sequence variant is given that. */
static void sequential_long(case_state *t)
{
    const sample_shape shape = {
        110, 130, 2, 12, 12, t->round == 0 ? 600 * KIB : rng_size(&t->random, 128 * KIB)};
    SCOPED(replace_sample_free) replace_sample sample = {0};
    if (replace_sample_make(&t->random, &shape, &sample)) {
        replace_sample_tame(&t->random, &sample);
        compare_sample(t, &sample, false, 0);
    } else {
        case_fail(t, "out of memory");
    }
}

const conformance_case replace_cases[] = {
    {"literal-answers", literal_answers},
    {"literal-edges", literal_edges},
    {"literal-short", random_sample, 300, 0, FAMILY(0, {1, 1, 1, 70, 70, 20 * KIB})},
    {"literal-long", random_sample, 24, 0, FAMILY(4 * KIB, {1, 1, 30, 20 * KIB, 600, 256 * KIB})},
    {"literal-inflating", random_sample, 16, 0, FAMILY(0, {1, 1, 1, 4, 5000, 5000})},
    {"literal-large", literal_large, 6, CASE_LARGE, FAMILY(512 * KIB, {1, 1, 1, 300, 9, 16 * MIB})},
    {"literal-limits", limits, 0, CASE_LARGE, &one_rule},
    {"literal-huge-job", huge, 0, CASE_LARGE, &one_rule},
    {"literal-fresh-rules", fresh_rules, 0, 0, &one_rule},
    {"sequential", random_sample, 60, 0, FAMILY(0, {2, 6, 1, 9, 4, 20 * KIB}, true)},
    {"sequential-long", sequential_long, 6, CASE_LARGE},
    {"set-answers", set_answers},
    {"set-edges", set_edges},
    {"set-short", random_sample, 200, 0, FAMILY(0, {2, 40, 1, 70, 40, 20 * KIB})},
    {"set-long", random_sample, 24, 0, FAMILY(4 * KIB, {2, 8, 1, 20 * KIB, 40, 256 * KIB})},
    {"set-inflating", random_sample, 12, 0, FAMILY(0, {2, 8, 1, 4, 5000, 5000})},
    {"set-large", set_large, 4, CASE_LARGE, FAMILY(512 * KIB, {2, 1000, 1, 100, 9, 16 * MIB})},
    {"set-many", random_sample, 3, CASE_LARGE, FAMILY(512 * KIB, {100000, 100000, 3, 20, 12, MIB})},
    {"set-limits", limits, 0, CASE_LARGE, &two_rules},
    {"set-huge-job", huge, 0, CASE_LARGE, &two_rules},
    {"set-fresh-rules", fresh_rules, 0, 0, &two_rules},
    {"characters-answers", characters_answers},
    {"characters-edges", characters_edges},
    {"characters-short", random_sample, 200, 0, FAMILY(0, {1, 40, 1, 12, 9, 8 * KIB}, false, true)},
    {"characters-long", random_sample, 16, 0,
     FAMILY(4 * KIB, {1, 8, 1, 5000, 40, 96 * KIB}, false, true)},
    {"characters-sequential", random_sample, 30, 0,
     FAMILY(0, {2, 6, 1, 5, 3, 8 * KIB}, true, true)},
    {"characters-large", random_sample, 4, CASE_LARGE,
     FAMILY(256 * KIB, {2, 1000, 1, 30, 9, 4 * MIB}, false, true)},
    {"characters-limits", limits, 0, CASE_LARGE, &whole_words},
    {"characters-huge-job", huge, 0, CASE_LARGE, &whole_words},
    {0},
};
