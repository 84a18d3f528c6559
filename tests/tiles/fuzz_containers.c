/* The input is a container. Whole on the reference, and as a stream and an archive on cpu-avx2, it
 * must give the same bytes; and if it is made of tiles alone, the same message whole or streamed.
 */
#include <libdeflate.h>

#include "tiles/fuzz_engines.h"

#define MESSAGE_SIZE 512
#define ZSTD_SIGNATURE "\x28\xb5\x2f\xfd"

static const fwy_decompress_options bounded = {sizeof bounded, .max_size = 16 * MIB};

typedef struct outcome {
    uint32_t crc;
    fwy_buffer *sink;
    fwy_status status;
} outcome;

static bool sum(void *crc, const void *data, size_t size)
{
    *(uint32_t *)crc = libdeflate_crc32(*(uint32_t *)crc, data, size);
    return true;
}

static void read_as_stream(const uint8_t *data, size_t size, outcome *result)
{
    fwy_stream *stream;
    insist(fwy_decompress_stream_open(fuzz_engine(1), &bounded, &stream) == FWY_OK);
    for (size_t at = 0, chunk = 1; at < size && result->status == FWY_OK; at += chunk, chunk *= 3)
        result->status = fwy_stream_write(
            stream, fwy_from_memory(data + at, min_u64(chunk, size - at)), result->sink, NULL);
    if (result->status == FWY_OK)
        result->status = fwy_stream_finish(stream, result->sink, NULL);
    fwy_stream_close(stream);
}

static void read_as_archive(const uint8_t *data, size_t size, outcome *result)
{
    fwy_archive *archive;
    result->status = fwy_archive_open_memory(data, size, NULL, &archive);
    if (result->status != FWY_OK)
        return;
    for (size_t index = 0; index < fwy_archive_tile_count(archive); index++) {
        fwy_tile tile;
        if (fwy_archive_tile(archive, index, &tile, NULL) == FWY_OK)
            insist(tile.offset + tile.size <= size);
    }
    result->status =
        fwy_decompress_range(fuzz_engine(1), archive, 0, UINT64_MAX, NULL, result->sink, NULL);
    fwy_archive_close(archive);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    outcome results[3] = {0};
    outcome *const whole = &results[0];
    outcome *const streamed = &results[1];
    outcome *const ranged = &results[2];
    for (size_t index = 0; index < COUNT_OF(results); index++)
        insist(fwy_buffer_open_sink(sum, &results[index].crc, &results[index].sink) == FWY_OK);

    char message[MESSAGE_SIZE];
    whole->status =
        fwy_decompress(fuzz_engine(0), fwy_from_memory(data, size), &bounded, whole->sink, NULL);
    COPY_TEXT(message, fwy_error_message());
    read_as_stream(data, size, streamed);
    insist(whole->status <= FWY_BAD_INPUT && streamed->status <= FWY_BAD_INPUT);
    /* libzstd overlooks more in a whole frame than in a stream. */
    insist(whole->status == streamed->status ||
           memmem(data, size, ZSTD_SIGNATURE, strlen(ZSTD_SIGNATURE)));
    if (whole->status != FWY_OK && strncmp(message, "tile ", strlen("tile ")) == 0)
        insist(strcmp(message, fwy_error_message()) == 0);

    /* An archive checks less, so it may take what the others refuse. It may refuse files that were
     * joined. */
    if (!strstr(message, "the limit of") || whole->status == FWY_OK)
        read_as_archive(data, size, ranged);
    insist(ranged->status <= FWY_BAD_INPUT);
    for (const outcome *other = streamed; other <= ranged && whole->status == FWY_OK; other++)
        insist(other->status != FWY_OK || other->crc == whole->crc);
    for (size_t index = 0; index < COUNT_OF(results); index++)
        fwy_buffer_close(results[index].sink);
    return 0;
}
