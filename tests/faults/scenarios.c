#include "faults/scenario_parts.h"

#define MAX_SCENARIOS 64

static const scenario_group *const groups[] = {
    &replace_scenarios, &tokenize_scenarios, &frames_scenarios,
    &gzip_scenarios,    &align_scenarios,    NULL,
};

scenario scenarios[MAX_SCENARIOS];
size_t scenario_count;

static struct {
    char text[TEXT_SIZE];
    fwy_buffer *shared_text;
    fwy_buffer *answers[MAX_SCENARIOS];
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

fwy_input scenario_short_text(void)
{
    return fwy_from_memory(made.text, SHORT_TEXT_SIZE);
}

fwy_input scenario_shared_text(void)
{
    return fwy_from_buffer(made.shared_text);
}

fwy_status scenario_append(fwy_buffer *answer, const void *data, size_t size)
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
    return scenario_append(answer, data, size) == FWY_OK;
}

/* Opens a sink that fills `answer`. */
static fwy_status open_sink(fwy_buffer *answer, fwy_buffer **sink)
{
    void *unused;
    *sink = NULL;
    fwy_status status = fwy_buffer_resize(answer, 0, &unused);
    return THEN(status, fwy_buffer_open_sink(append_from_sink, answer, sink));
}

fwy_status scenario_feed(fwy_status status, fwy_stream *stream, fwy_input input, fwy_buffer *answer,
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

void scenarios_start(void)
{
    make_text(made.text);
    assert_ok(fwy_buffer_open(&made.shared_text));
    assert_ok(fwy_buffer_assign(made.shared_text, scenario_text(), NULL));

    fwy_engine *const reference = test_engine_on("reference", NULL);
    for (size_t i = 0; groups[i]; i++) {
        if (groups[i]->start)
            groups[i]->start(reference);
        assert_true(scenario_count + groups[i]->count <= MAX_SCENARIOS);
        memcpy(scenarios + scenario_count, groups[i]->list, groups[i]->count * sizeof(scenario));
        scenario_count += groups[i]->count;
    }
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
    for (size_t i = 0; groups[i]; i++)
        if (groups[i]->finish)
            groups[i]->finish();
    fwy_buffer_close(made.shared_text);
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
