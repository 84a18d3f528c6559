/* What the framework knows about replace: its known answers, and a typical job to time. */
#include <stdlib.h>

#include "base/error.h"
#include "common/util.h"
#include "memory/buffer.h"
#include "replace/pass.h"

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
};

typedef struct sample {
    fwy_rules *rules;
    bytes text;
} sample;

static fwy_status repeat(bytes *array, const char *text, uint64_t copies)
{
    TRY(bytes_reserve(array, copies * strlen(text)));
    for (uint64_t i = 0; i < copies; i++)
        TRY(bytes_append(array, text, strlen(text)));
    return FWY_OK;
}

static fwy_status run_sample(call *call, const sample *job, fwy_buffer *output)
{
    const uint64_t size = job->text.size;
    pass_task task = pass_task_for(job->rules, 0, (pass_range){.stop = size, .end = size});
    return dispatch(call, &task.base, fwy_from_memory(job->text.data, size), output);
}

static void clear_sample(sample *job)
{
    fwy_rules_close(job->rules);
    bytes_free(&job->text);
}

static fwy_status compare(call *call, const known_answer *known, sample *job, fwy_buffer *output,
                          bool *is_right)
{
    TRY(rules_prepare(known->rules, known->rule_count, true, &job->rules));
    TRY(repeat(&job->text, known->text, KNOWN_COPIES));
    TRY(run_sample(call, job, output));
    const uint8_t *result;
    TRY(input_view(call, fwy_from_buffer(output), &result));
    const size_t length = strlen(known->result);
    *is_right = fwy_buffer_size(output) == KNOWN_COPIES * length;
    for (size_t i = 0; *is_right && i < KNOWN_COPIES; i++)
        *is_right = memcmp(result + i * length, known->result, length) == 0;
    return FWY_OK;
}

static fwy_status self_test(call *call, uint32_t variant, bool *is_right)
{
    fwy_buffer *output;
    TRY(fwy_buffer_open(&output));
    sample job = {0};
    const fwy_status status = compare(call, &known_answers[variant], &job, output, is_right);
    clear_sample(&job);
    fwy_buffer_close(output);
    return status;
}

static void release_fixture(void *fixture)
{
    if (fixture)
        clear_sample(fixture);
    free(fixture);
}

static fwy_status make_fixture(uint64_t work, void **fixture)
{
    static const fwy_rule rule = RULE(" the ", " those ");
    static const char prose[] =
        "A river that has left its hills slows down, widens, and drops what it carried: gravel "
        "first, then sand, and last of all the fine silt on which farmers have always depended.\n";
    sample *const job = calloc(1, sizeof *job);
    if (!job)
        return fail_no_memory();
    fwy_status status = rules_prepare(&rule, 1, false, &job->rules);
    if (status == FWY_OK)
        status = repeat(&job->text, prose, divide_up(work, strlen(prose)));
    if (status != FWY_OK) {
        release_fixture(job);
        return status;
    }
    job->text.size = work;
    *fixture = job;
    return FWY_OK;
}

static fwy_status exercise(call *call, uint64_t work, void **fixture, fwy_buffer *output)
{
    if (!*fixture)
        TRY(make_fixture(work, fixture));
    return run_sample(call, *fixture, output);
}

const operation_class replace_operation = {
    .variant_names = (const char *const[]){"literal", "set", NULL},
    .self_test = self_test,
    .exercise = exercise,
    .release_fixture = release_fixture,
};
