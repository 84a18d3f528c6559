/* The class of replace: a self-test with known answers, and a typical job for calibration. */

#include "ops/replace/operation.h"
#include "dispatch/fixture.h"
#include "ops/replace/sequence.h"

#define RULE(pattern, replacement)                                         \
    {                                                                      \
        pattern, sizeof(pattern) - 1, replacement, sizeof(replacement) - 1 \
    }

/* Enough copies of a known answer's text to cross vectors and tiles. */
#define KNOWN_COPIES 300

typedef struct known_answer {
    fwy_rule rules[4];
    size_t rule_count;
    const char *text;
    const char *result;
    uint64_t flags; /* FWY_RULES_* */
} known_answer;

static const known_answer known_answers[] = {
    [FWY_REPLACE_LITERAL] = {{RULE("aba", "<\xff-->")},
                             1,
                             "ababa, abaaba, ab, bababab;",
                             "<\xff-->ba, <\xff--><\xff-->, ab, b<\xff-->bab;"},
    [FWY_REPLACE_SET] = {{RULE("a", "b"), RULE("b", "a"), RULE("abc", "\xff--->"), RULE("bcd", "")},
                         4,
                         "abba, abcd, bbcd, acab, cd;",
                         "baab, \xff--->d, a, bcba, cd;"},
    [FWY_REPLACE_SEQUENCE] = {{RULE("ab", ""), RULE("b", "aa"), RULE("aaa", "\xff"),
                               RULE("ca", "b")},
                              4,
                              "aabb, cbb, caba, bab, cd;",
                              "\xff, c\xff"
                              "a, b, aa, cd;"},
    [FWY_REPLACE_CHARACTERS] = {{RULE("g1", "A"), RULE("g1-b", "\xff--->"), RULE("zoë", "Z"),
                                 RULE("ok", "")},
                                4,
                                "G1 g10 ég1 g1-B g1-bé ZOË… o\u212a;",
                                "A g10 ég1 \xff---> A-bé Z… ;",
                                FWY_RULES_WORD | FWY_RULES_IGNORE_CASE},
};

/* A library buffer reaches an isolated backend with no copy. */
typedef struct replace_fixture {
    fwy_rules *rules;
    fwy_buffer *text;
} replace_fixture;

/* Fills `job` with rules, and `size` bytes of `unit` repeated. Clear it whatever the outcome. */
static fwy_status fill_fixture(const fwy_rule *list, size_t count, uint64_t flags, const char *unit,
                               uint64_t size, replace_fixture *job)
{
    const fwy_rules_options options = {.simultaneous = true, .flags = flags};
    TRY(rules_prepare(list, count, &options, &job->rules));
    TRY(fwy_buffer_open(&job->text));
    void *data;
    TRY(fwy_buffer_resize(job->text, size, &data));
    const size_t length = strlen(unit);
    for (uint64_t at = 0; at < size; at += length)
        memcpy((char *)data + at, unit, min_u64(length, size - at));
    return FWY_OK;
}

static void clear_fixture(replace_fixture *job)
{
    fwy_rules_close(job->rules);
    fwy_buffer_close(job->text);
}

static fwy_status run_as_pass(call *call, const replace_fixture *job, fwy_buffer *output)
{
    const uint64_t size = fwy_buffer_size(job->text);
    pass_task task = pass_task_for(job->rules, 0, (pass_range){.stop = size, .end = size});
    return dispatch(call, &task.base, fwy_from_buffer(job->text), output);
}

/* A table of several rules serves as a sequence too. */
static fwy_status run_as_sequence(call *call, const replace_fixture *job, fwy_buffer *output)
{
    const uint8_t *text;
    TRY(input_view(call, fwy_from_buffer(job->text), &text));
    sequence_task task =
        sequence_task_for(job->rules, job->rules->passes, text, 0, fwy_buffer_size(job->text));
    return dispatch(call, &task.base, fwy_from_buffer(job->text), output);
}

static fwy_status self_test(call *call, uint32_t variant, bool *is_right)
{
    const known_answer *const known = &known_answers[variant];
    SCOPED(clear_fixture) replace_fixture job = {0};
    TRY(fill_fixture(known->rules, known->rule_count, known->flags, known->text,
                     KNOWN_COPIES * strlen(known->text), &job));
    SCOPED_HANDLE(fwy_buffer) output = NULL;
    TRY(fwy_buffer_open(&output));
    TRY(variant == FWY_REPLACE_SEQUENCE ? run_as_sequence(call, &job, output)
                                        : run_as_pass(call, &job, output));
    return fixture_check(call, output, known->result, strlen(known->result), KNOWN_COPIES,
                         is_right);
}

static void release_fixture(void *fixture)
{
    clear_fixture(fixture);
    free(fixture);
}

static fwy_status exercise(call *call, uint64_t work, void **fixture, fwy_buffer *output)
{
    static const fwy_rule rule = RULE(" the ", " those ");
    static const char prose[] =
        "A river that has left its hills slows down, widens, and drops what it carried: gravel "
        "first, then sand, and last of all the fine silt on which farmers have always depended.\n";
    if (!*fixture) {
        SCOPED(clear_fixture) replace_fixture made = {0};
        TRY(fill_fixture(&rule, 1, 0, prose, work, &made));
        TRY(fixture_keep(&made, sizeof made, fixture));
    }
    return run_as_pass(call, *fixture, output);
}

const operation_class replace_operation = {
    .id = FWY_OPERATION_REPLACE,
    .name = "replace",
    .least_work = MIB,
    .variant_names = (const char *const[]){"literal", "set", "sequence", "characters", NULL},
    .self_test = self_test,
    .exercise = exercise,
    .release_fixture = release_fixture,
};
