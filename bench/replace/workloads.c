#include "workloads.h"

#include <ctype.h>
#include <stdlib.h>

#define RULE(pattern, replacement) \
    (&(const fwy_rule){pattern, sizeof(pattern) - 1, replacement, sizeof(replacement) - 1})

#define WORDS 1000
#define MANY_WORDS 100000
#define SHORTEST_LONGER_WORD 3
#define SAMPLE_SIZE (8 * MIB)
#define NEAR_MISS_LENGTH 1001

typedef struct word {
    const char *text;
    size_t length;
    size_t uses;
} word;

static int by_spelling(const void *left, const void *right)
{
    const word *const a = left;
    const word *const b = right;
    const int order = memcmp(a->text, b->text, min_u64(a->length, b->length));
    return order != 0 ? order : (int)a->length - (int)b->length;
}

static int by_uses(const void *left, const void *right)
{
    const int order = (int)((const word *)right)->uses - (int)((const word *)left)->uses;
    return order != 0 ? order : by_spelling(left, right);
}

/* The size of the ASCII letter that starts the text, or 0. */
static size_t ascii_letter(const char *text)
{
    return isalpha((unsigned char)*text) != 0;
}

/* The same for a letter that may also be Latin, Greek or Cyrillic, or a Chinese character. */
static size_t any_letter(const char *text)
{
    const uint8_t first = *text;
    return first >= 0xc3 && first <= 0xd3   ? 2
           : first >= 0xe4 && first <= 0xe9 ? 3
                                            : ascii_letter(text);
}

/* The different runs of letters at the start of the source text, commonest first. */
static word *count_words(size_t (*letter)(const char *), size_t *distinct)
{
    size_t size;
    const char *const text = bench_source_text(&size);
    size = min_u64(size, SAMPLE_SIZE);
    word *const words = bench_allocate((size / 2 + 1) * sizeof *words);
    size_t count = 0;
    for (size_t at = 0; at < size; at++) {
        const size_t start = at;
        while (at < size && letter(text + at) > 0 && at + letter(text + at) <= size)
            at += letter(text + at);
        if (at > start)
            words[count++] = (word){text + start, at - start, 1};
    }
    qsort(words, count, sizeof *words, by_spelling);
    *distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (*distinct > 0 && by_spelling(&words[*distinct - 1], &words[i]) == 0)
            words[*distinct - 1].uses++;
        else
            words[(*distinct)++] = words[i];
    }
    qsort(words, *distinct, sizeof *words, by_uses);
    return words;
}

/* Every `stride`th word is replaced by the next of them. Returns how many rules that made. */
static size_t make_rules(const word *words, size_t distinct, size_t most, size_t stride,
                         fwy_rule *rules)
{
    const size_t count = min_u64(most, distinct / stride);
    for (size_t i = 0; i < count; i++) {
        const word *const from = &words[(i + 1) * stride - 1];
        const word *const to = &words[((i + 1) % count + 1) * stride - 1];
        rules[i] = (fwy_rule){from->text, from->length, to->text, to->length};
    }
    return count;
}

static fwy_rule commonest[WORDS];
static fwy_rule longer[WORDS];
static fwy_rule assorted[WORDS];
static fwy_rule many[MANY_WORDS];
static fwy_rule masks[MANY_WORDS];
static fwy_rule mixed_commonest[WORDS];
static fwy_rule mixed_assorted[WORDS];
static char near_miss[NEAR_MISS_LENGTH];

enum {
    COMMONEST,
    LONGER,
    ASSORTED,
    MANY,
    LONGER_IN_TURN,
    MANY_IN_TURN,
    WHOLE_COMMONEST,
    WHOLE_ASSORTED
};

#define WHOLE_IN_ANY_CASE (FWY_RULES_WORD | FWY_RULES_IGNORE_CASE)

static workload workloads[] = {
    [COMMONEST] = {"words-commonest", commonest, .resident_rate = 50, .one_thread_ratio = 1},
    [LONGER] = {"words-longer", longer, .resident_rate = 50, .one_thread_ratio = 1},
    [ASSORTED] = {"words-assorted", assorted, .resident_rate = 50},
    [MANY] = {"words-many", many},
    [LONGER_IN_TURN] = {"sequential-longer", masks, .is_sequential = true},
    [MANY_IN_TURN] = {"sequential-many", masks, .is_sequential = true},
    [WHOLE_COMMONEST] = {"whole-commonest", mixed_commonest, .matching = WHOLE_IN_ANY_CASE,
                         .one_thread_ratio = 1},
    [WHOLE_ASSORTED] = {"whole-assorted", mixed_assorted, .matching = WHOLE_IN_ANY_CASE,
                        .one_thread_ratio = 1},
    {"rare", RULE("Shakespeare", "Bard"), 1, .resident_ratio = 25, .one_thread_ratio = 1.1},
    {"the", RULE(" the ", " those "), 1, .resident_ratio = 25, .one_thread_ratio = 1.1},
    {"dense-e", RULE("e", "EE"), 1, .resident_ratio = 12, .one_thread_ratio = 3},
    {"run-aa", RULE("aa", "b"), 1, .is_run = true, .one_thread_ratio = 3},
    {"run-aaa", RULE("aaa", "X"), 1, .is_run = true},
    {"run-near-miss", &(const fwy_rule){near_miss, sizeof near_miss, "X", 1}, 1, .is_run = true},
};

static void prepare_whole_words(void)
{
    size_t distinct;
    word *const words = count_words(any_letter, &distinct);
    workloads[WHOLE_COMMONEST].count = make_rules(words, distinct, WORDS, 1, mixed_commonest);
    workloads[WHOLE_ASSORTED].count =
        make_rules(words, distinct, WORDS, max_u64(distinct / WORDS, 1), mixed_assorted);
    free(words);
}

static void prepare(void)
{
    prepare_whole_words();
    size_t distinct;
    word *const words = count_words(ascii_letter, &distinct);
    workloads[COMMONEST].count = make_rules(words, distinct, WORDS, 1, commonest);
    workloads[ASSORTED].count =
        make_rules(words, distinct, WORDS, max_u64(distinct / WORDS, 1), assorted);
    workloads[MANY].count = make_rules(words, distinct, MANY_WORDS, 1, many);
    /* Without the shortest words, which match within nearly every other. */
    size_t kept = 0;
    for (size_t i = 0; i < distinct; i++)
        if (words[i].length >= SHORTEST_LONGER_WORD)
            words[kept++] = words[i];
    workloads[LONGER].count = make_rules(words, kept, WORDS, 1, longer);
    workloads[LONGER_IN_TURN].count = workloads[LONGER].count;
    /* In turn, replacing each word by the next would send every match through the whole list. */
    workloads[MANY_IN_TURN].count = make_rules(words, kept, MANY_WORDS, 1, masks);
    for (size_t i = 0; i < MANY_WORDS; i++)
        masks[i] = (fwy_rule){masks[i].pattern, masks[i].pattern_size, "***", 3};
    free(words);
    memset(near_miss, 'a', sizeof near_miss);
    near_miss[NEAR_MISS_LENGTH / 2] = 'b';
}

const workload *workload_get(size_t index)
{
    if (near_miss[0] == '\0')
        prepare();
    return index < COUNT_OF(workloads) ? &workloads[index] : NULL;
}
