#include "faults/scenario_parts.h"

static fwy_buffer *one_tile;
static fwy_buffer *compressed;
static fwy_buffer *frames;

static fwy_input two_tiles(void)
{
    return fwy_from_memory(scenario_text().data, TWO_TILES_SIZE);
}

static fwy_status decompress_shared(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return fwy_decompress(engine, fwy_from_buffer(compressed), NULL, answer, call);
}

static fwy_status decompress_stream(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const void *data;
    fwy_stream *stream = NULL;
    fwy_status status = fwy_buffer_view(compressed, &data, call);
    THEN(status, fwy_decompress_stream_open(engine, NULL, &stream));
    return scenario_feed(status, stream, fwy_from_memory(data, fwy_buffer_size(compressed)), answer,
                         call);
}

static fwy_status resident_chain(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    fwy_buffer *resident;
    fwy_status status = fwy_buffer_open_resident(engine, &resident);
    const fwy_input so_far = fwy_from_buffer(resident);
    THEN(status, fwy_decompress(engine, fwy_from_buffer(one_tile), NULL, resident, call));
    THEN(status, fwy_replace(engine, scenario_rule(), so_far, NULL, resident, call));
    THEN(status, fwy_tokenize(engine, scenario_vocab(), so_far, NULL, resident, call));
    THEN(status, fwy_buffer_assign(answer, so_far, call));
    fwy_buffer_close(resident);
    return status;
}

static fwy_status decompress_range(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const fwy_compress_options quickly = {sizeof quickly, FWY_CONTAINER_GDEFLATE, .level = 1};
    const void *data;
    fwy_buffer *packed;
    fwy_archive *archive = NULL;
    fwy_status status = fwy_buffer_open(&packed);
    THEN(status, fwy_compress(engine, two_tiles(), &quickly, packed, NULL));
    THEN(status, fwy_buffer_view(packed, &data, NULL));
    THEN(status, fwy_archive_open_memory(data, fwy_buffer_size(packed), NULL, &archive));
    THEN(status, fwy_decompress_range(engine, archive, 1, TWO_TILES_SIZE - 2, NULL, answer, call));
    fwy_archive_close(archive);
    fwy_buffer_close(packed);
    return status;
}

/* Frames, then blocks, then chunks. Each format is a variant, with a self-test of its own. */
static fwy_status decompress_frames(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return fwy_decompress(engine, fwy_from_buffer(frames), NULL, answer, call);
}

static void start(fwy_engine *reference)
{
    const fwy_compress_options as_cgpu = {sizeof as_cgpu, FWY_CONTAINER_CGPU};
    assert_ok(fwy_buffer_open(&compressed));
    assert_ok(fwy_compress(reference, two_tiles(), &as_cgpu, compressed, NULL));
    assert_ok(fwy_buffer_open(&one_tile));
    assert_ok(fwy_compress(reference, scenario_short_text(), &as_cgpu, one_tile, NULL));

    static const fwy_compress_options formats[] = {
        {sizeof *formats, FWY_CONTAINER_ZSTD},
        {sizeof *formats, FWY_CONTAINER_LZ4, .tile_size = 4 * KIB},
        {sizeof *formats, FWY_CONTAINER_SNAPPY}};
    assert_ok(fwy_buffer_open(&frames));
    for (const fwy_compress_options *how = formats; how < formats + COUNT_OF(formats); how++) {
        fwy_buffer *part;
        const void *data;
        assert_ok(fwy_buffer_open(&part));
        assert_ok(fwy_compress(reference, fwy_from_memory(scenario_text().data, 5 * KIB), how, part,
                               NULL));
        assert_ok(fwy_buffer_view(part, &data, NULL));
        assert_ok(scenario_append(frames, data, fwy_buffer_size(part)));
        fwy_buffer_close(part);
    }
}

static void finish(void)
{
    fwy_buffer_close(one_tile);
    fwy_buffer_close(compressed);
    fwy_buffer_close(frames);
}

static const scenario list[] = {
    {"decompress", decompress_shared},
    {"decompress-stream", decompress_stream},
    {"decompress-range", decompress_range},
    {"decompress-frames", decompress_frames, .has_library = true},
    {"resident-chain", resident_chain},
};
const scenario_group frames_scenarios = {list, COUNT_OF(list), start, finish};
