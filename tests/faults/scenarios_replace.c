#include <stdio.h>
#include <stdlib.h>

#include "faults/scenario_parts.h"

static const fwy_rule rule_list[] = {{"ab", 2, "<ab>", 4}, {"ca", 2, "", 0}, {"b>", 2, "c", 1}};

static fwy_rules *first_rule;
static char *records_path;

const fwy_rules *scenario_rule(void)
{
    return first_rule;
}

static fwy_status replace_memory(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return fwy_replace(engine, first_rule, scenario_text(), NULL, answer, call);
}

static fwy_status replace_shared(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    uint64_t counts[COUNT_OF(rule_list)];
    const fwy_replace_options options = {.struct_size = sizeof options, .counts = counts};
    const fwy_rules_options at_once = {.struct_size = sizeof at_once, .simultaneous = true};
    fwy_rules *rules;
    fwy_status status = fwy_rules_open_list(rule_list, COUNT_OF(rule_list), &at_once, &rules);
    THEN(status, fwy_replace(engine, rules, scenario_shared_text(), &options, answer, call));
    fwy_rules_close(rules);
    return THEN(status, scenario_append(answer, counts, sizeof counts));
}

static fwy_status replace_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_stream *stream;
    const fwy_status status = fwy_replace_stream_open(engine, first_rule, NULL, &stream);
    return scenario_feed(status, stream, scenario_short_text(), answer, call);
}

static fwy_status replace_resident(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_buffer *resident;
    fwy_status status = fwy_buffer_open_resident(engine, &resident);
    THEN(status, fwy_buffer_assign(resident, scenario_short_text(), call));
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

static fwy_status replace_words(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    static const fwy_rule words[] = {{"A", 1, "<a>", 3}, {"AB", 2, "", 0}};
    const fwy_rules_options options = {sizeof options, .word_chars = "é",
                                       .flags = FWY_RULES_IGNORE_CASE | FWY_RULES_SEQUENTIAL};
    const fwy_input text = scenario_short_text();
    const uint64_t offsets[] = {0, 1, 3, text.size / 2, text.size};
    uint64_t ends[COUNT_OF(offsets)];
    fwy_rules *rules;
    fwy_status status = fwy_rules_open_list(words, COUNT_OF(words), &options, &rules);
    THEN(status, fwy_replace_batch(engine, rules, text, offsets, COUNT_OF(offsets) - 1, NULL,
                                   answer, ends, call));
    fwy_rules_close(rules);
    return THEN(status, scenario_append(answer, ends, sizeof ends));
}

static fwy_status replace_records(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    uint64_t count;
    const fwy_rewrite_options options = {sizeof options, FWY_REWRITE_COMPRESSED, .field = "text",
                                         .counts = &count};
    fwy_status status = fwy_replace_file(engine, first_rule, records_path, &options, answer, call);
    return THEN(status, scenario_append(answer, &count, sizeof count));
}

/* It stages the file, and discards that. */
static fwy_status replace_in_place(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    uint64_t count;
    const fwy_rewrite_options options = {sizeof options, .match_count = &count};
    fwy_rewrite *rewrite;
    fwy_status status = fwy_rewrite_open(engine, first_rule, (const char *[]){records_path, NULL},
                                         &options, &rewrite, call);
    fwy_rewrite_close(rewrite);
    return THEN(status, fwy_buffer_assign(answer, fwy_from_memory(&count, sizeof count), NULL));
}

static void start(fwy_engine *reference)
{
    (void)reference;
    assert_ok(fwy_rules_open_list(rule_list, 1, NULL, &first_rule));
    /* The first record is padded, so that the text takes two slices. */
    char *records;
    assert_true(asprintf(&records, "{\"text\": \"\\u0061b%*s\"}\n{\"text\": \"b ab\"}\n",
                         (int)SHORT_TEXT_SIZE, "") > 0);
    records_path = test_write_file("records.jsonl", records, strlen(records));
    free(records);
}

static void finish(void)
{
    fwy_rules_close(first_rule);
    free(records_path);
}

static const scenario list[] = {
    {"replace", replace_memory, .is_large = true},
    {"replace-shared", replace_shared, .is_large = true},
    {"replace-stream", replace_stream},
    {"replace-resident", replace_resident},
    {"replace-words", replace_words},
    {"replace-records", replace_records},
    {"replace-in-place", replace_in_place},
};
const scenario_group replace_scenarios = {list, COUNT_OF(list), start, finish};
