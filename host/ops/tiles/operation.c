/* The class of decompress_tiles: a self-test with known answers, and a typical job for calibration.
 */
#include <stdio.h>

#include "dispatch/fixture.h"
#include "ops/tiles/batch.h"
#include "ops/tiles/encoder.h"
#include "ops/tiles/gzip_task.h"
#include "ops/tiles/operation.h"
#include "support/packer.h"
#include "support/tile_crc.h"

#define SAMPLE_LEVEL 1
#define KNOWN_SIZE 3001 /* several rounds of tokens, and a ragged end */

/* Tiles that all hold the same text. */
typedef struct tile_fixture {
    bytes plain;
    bytes packed;
    fwy_buffer *input;
    bytes tiles;
} tile_fixture;

/* Words in no order, a quarter of them with a number, which compress about as well as prose. */
static void write_text(uint8_t *text, size_t size)
{
    static const char *const words[] = {"the ",   "river ",     "slows ", "and ",
                                        "drops ", "its ",       "sand, ", "gravel.\n",
                                        "silt ",  "\xe9t\xe9 ", "    "};
    uint32_t state = 1;
    for (size_t done = 0; done < size;) {
        state = state * 1664525 + 1013904223;
        char word[32];
        const size_t length =
            (size_t)snprintf(word, sizeof word, "%s%.0u", words[(state >> 8) % COUNT_OF(words)],
                             state >> 30 ? 0 : state >> 16);
        memcpy(text + done, word, min_u64(length, size - done));
        done += length;
    }
}

static fwy_status fill_fixture(tile_fixture *self, fwy_tile_format format, size_t size,
                               uint64_t count)
{
    TRY(bytes_reserve(&self->plain, size));
    TRY(bytes_reserve(&self->packed, ENCODER_ROOM));
    write_text(self->plain.data, size);
    fwy_tile tile = {.plain_size = (uint32_t)size,
                     .crc = tile_crc(format, self->plain.data, size),
                     .has_crc = true};
    if (format == FWY_TILE_FORMAT_CRUSH_V1) {
        tile.size = (uint32_t)pack_crush_v1(self->plain.data, size, self->packed.data);
    } else {
        tile_encoder *const coder = encoder_open(SAMPLE_LEVEL);
        if (!coder)
            return fail_no_memory();
        tile.size = (uint32_t)encode_tile(coder, format, self->plain.data, size, self->packed.data,
                                          ENCODER_ROOM);
        encoder_close(coder);
        if (tile.size == 0)
            return fail_no_memory();
    }
    void *input;
    TRY(fwy_buffer_open(&self->input));
    TRY(fwy_buffer_resize(self->input, count * tile.size, &input));
    for (; count > 0; count--, tile.offset += tile.size) {
        memcpy((uint8_t *)input + tile.offset, self->packed.data, tile.size);
        TRY(bytes_append(&self->tiles, &tile, sizeof tile));
    }
    return FWY_OK;
}

static void clear_fixture(tile_fixture *self)
{
    bytes_free(&self->plain);
    bytes_free(&self->packed);
    fwy_buffer_close(self->input);
    bytes_free(&self->tiles);
}

static void release_fixture(void *fixture)
{
    clear_fixture(fixture);
    free(fixture);
}

static fwy_status run_fixture(call *call, const tile_fixture *self, tile_batch tiles,
                              fwy_buffer *output)
{
    tiles.tiles = (const fwy_tile *)self->tiles.data;
    tiles.count = self->tiles.size / sizeof(fwy_tile);
    return batch_decode(call, &tiles, fwy_from_buffer(self->input), output);
}

/* The first of two tiles is given a wrong CRC, which the backend must notice. */
static fwy_status self_test(call *call, uint32_t variant, bool *is_right)
{
    if (variant == FWY_TILES_STREAM)
        return gzip_self_test(call, is_right);
    SCOPED(clear_fixture) tile_fixture known = {0};
    TRY(fill_fixture(&known, variant, KNOWN_SIZE, 2));
    SCOPED_HANDLE(fwy_buffer) output = NULL;
    TRY(fwy_buffer_open(&output));
    ((fwy_tile *)known.tiles.data)->crc ^= 1;
    fwy_tile_status statuses[2];
    const tile_batch tiles = {.format = variant, .statuses = statuses, .is_unconfirmed = true};
    TRY(run_fixture(call, &known, tiles, output));
    const uint8_t *plain;
    TRY(input_view(call, fwy_from_buffer(output), &plain));
    *is_right = statuses[0] != FWY_TILE_OK && statuses[1] == FWY_TILE_OK &&
                memcmp(plain + KNOWN_SIZE, known.plain.data, KNOWN_SIZE) == 0;
    return FWY_OK;
}

static fwy_status exercise(call *call, uint64_t work, void **fixture, fwy_buffer *output)
{
    const size_t size = min_u64(max_u64(work, 1), ENCODER_MAX_PLAIN_SIZE);
    if (!*fixture) {
        SCOPED(clear_fixture) tile_fixture made = {0};
        TRY(fill_fixture(&made, FWY_TILE_FORMAT_DEFLATE, size, divide_up(work, size)));
        TRY(fixture_keep(&made, sizeof made, fixture));
    }
    return run_fixture(call, *fixture, (tile_batch){.format = FWY_TILE_FORMAT_DEFLATE}, output);
}

const operation_class tiles_operation = {
    .id = FWY_OPERATION_DECOMPRESS,
    .name = "decompress",
    .least_work = MIB,
    .variant_names = (const char *const[]){"crush-v1", "crush-v2", "gdeflate", "deflate", "stream",
                                           "", "", "", "zstd", "lz4", "snappy", NULL},
    .self_test = self_test,
    .exercise = exercise,
    .release_fixture = release_fixture,
};
