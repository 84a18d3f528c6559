#include "faults/scenario_parts.h"

static fwy_buffer *compressed;

static fwy_status decompress_gzip(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return fwy_decompress(engine, fwy_from_buffer(compressed), NULL, answer, call);
}

/* The index is no part of the answer, since its points depend on the backends that made it. */
static fwy_status index_gzip(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const fwy_gzip_index_options closely = {sizeof closely, .spacing = 64 * KIB};
    const void *data = NULL;
    fwy_buffer *index;
    fwy_stream *stream = NULL;
    fwy_status status = fwy_buffer_open(&index);
    THEN(status, fwy_buffer_view(compressed, &data, call));
    THEN(status, fwy_gzip_index_stream_open(engine, &closely, index, &stream));
    status = scenario_feed(status, stream, fwy_from_memory(data, fwy_buffer_size(compressed)),
                           answer, call);
    fwy_buffer_close(index);
    return status;
}

static fwy_status read_gzip_range(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const void *data;
    fwy_archive *archive = NULL;
    fwy_status status = fwy_buffer_view(compressed, &data, call);
    THEN(status, fwy_archive_open_memory(data, fwy_buffer_size(compressed), NULL, &archive));
    THEN(status, fwy_decompress_range(engine, archive, 1, CHUNK_SIZE, NULL, answer, call));
    fwy_archive_close(archive);
    return status;
}

static void start(fwy_engine *reference)
{
    const fwy_compress_options as_gzip = {sizeof as_gzip, FWY_CONTAINER_GZIP};
    assert_ok(fwy_buffer_open(&compressed));
    assert_ok(fwy_compress(reference, scenario_short_text(), &as_gzip, compressed, NULL));
}

static void finish(void)
{
    fwy_buffer_close(compressed);
}

static const scenario list[] = {
    {"gzip", decompress_gzip},
    {"gzip-index", index_gzip},
    {"gzip-range", read_gzip_range},
};
const scenario_group gzip_scenarios = {list, COUNT_OF(list), start, finish};
