/* The input is a format, a count of sub-streams, a 16-bit plain size, and a bare tile. */
#include "tiles/fuzz_engines.h"

#define HEADER_SIZE 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADER_SIZE || size > MIB)
        return 0;
    const fwy_tile tile = {.offset = HEADER_SIZE,
                           .size = (uint32_t)(size - HEADER_SIZE),
                           .plain_size = load_u16(data + 2) + 1U,
                           .sub_streams = data[1]};
    static const fwy_tile_format formats[] = {FWY_TILE_FORMAT_CRUSH_V1, FWY_TILE_FORMAT_CRUSH_V2,
                                              FWY_TILE_FORMAT_GDEFLATE, FWY_TILE_FORMAT_DEFLATE,
                                              FWY_TILE_FORMAT_ZSTD,     FWY_TILE_FORMAT_LZ4,
                                              FWY_TILE_FORMAT_SNAPPY};
    const fwy_tile_format format = formats[data[0] % COUNT_OF(formats)];
    fwy_tile_status statuses[2];
    uint8_t *plain[2];
    for (size_t index = 0; index < 2; index++) {
        const fwy_tiles_options options = {sizeof options, &statuses[index]};
        fwy_buffer *output = NULL;
        plain[index] = malloc(tile.plain_size);
        insist(plain[index] &&
               fwy_buffer_open_memory(plain[index], tile.plain_size, &output) == FWY_OK &&
               fwy_decompress_tiles(fuzz_engine(index), format, fwy_from_memory(data, size), &tile,
                                    1, &options, output, NULL) == FWY_OK);
        fwy_buffer_close(output);
    }
    const bool is_overlooked = (format == FWY_TILE_FORMAT_ZSTD || format == FWY_TILE_FORMAT_LZ4) &&
                               statuses[0] != FWY_TILE_OK && statuses[1] == FWY_TILE_OK;
    insist(is_overlooked ||
           (statuses[0] == statuses[1] && memcmp(plain[0], plain[1], tile.plain_size) == 0));
    free(plain[0]);
    free(plain[1]);
    return 0;
}
