#include "tiles/sample.h"

fwy_engine *engine;
fwy_buffer *output;
uint8_t text[TEXT_SIZE];

static void make_text(void)
{
    char words[300][8];
    rng random = {1};
    rng_fill(&random, words, sizeof words, "eeettaaoinshrdlu");
    for (size_t at = 0; at < TEXT_SIZE;) {
        const size_t word = rng_size(&random, COUNT_OF(words) - 1);
        const size_t length = min_u64(1 + word % sizeof *words, TEXT_SIZE - at - 1);
        memcpy(text + at, words[word], length);
        text[at + length] = ' ';
        at += length + 1;
    }
    rng_fill(&random, text + 100 * KIB, 100 * KIB, NULL);
    memset(text + 200 * KIB, 'z', 40 * KIB);
}

void sample_start(int argc, char **argv)
{
    test_start(argc, argv);
    make_text();
    engine = test_engine(SETTINGS("fallway.log=error"));
    assert_ok(fwy_buffer_open(&output));
}

int sample_finish(int failures)
{
    fwy_buffer_close(output);
    fwy_engine_close(engine);
    return test_finish(failures);
}

void file_append(file *self, const void *data, size_t size)
{
    assert_true(size <= sizeof self->data - self->size);
    memcpy(self->data + self->size, data, size);
    self->size += size;
}

static bool append_from_sink(void *target, const void *data, size_t size)
{
    file_append(target, data, size);
    return true;
}

fwy_buffer *file_sink(file *target)
{
    target->size = 0;
    fwy_buffer *sink;
    assert_ok(fwy_buffer_open_sink(append_from_sink, target, &sink));
    return sink;
}

void compress_text(fwy_container container, size_t size, file *packed)
{
    const fwy_compress_options options = {sizeof options, container};
    fwy_buffer *const sink = file_sink(packed);
    assert_ok(fwy_compress(engine, fwy_from_memory(text, size), &options, sink, NULL));
    fwy_buffer_close(sink);
}

fwy_status feed(fwy_stream *stream, fwy_input input, size_t chunk_size, file *result)
{
    fwy_buffer *const sink = file_sink(result);
    fwy_status status = FWY_OK;
    for (size_t at = 0; at < input.size && status == FWY_OK; at += chunk_size) {
        const fwy_input chunk =
            fwy_from_memory((const uint8_t *)input.data + at, min_u64(chunk_size, input.size - at));
        status = fwy_stream_write(stream, chunk, sink, NULL);
    }
    if (status == FWY_OK)
        status = fwy_stream_finish(stream, sink, NULL);
    fwy_buffer_close(sink);
    fwy_stream_close(stream);
    return status;
}
