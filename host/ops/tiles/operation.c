/* What the framework knows about decompress_tiles: its known answers, and a typical job to time. */
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "dispatch/buffer.h"
#include "ops/tiles/batch.h"
#include "ops/tiles/encoder.h"
#include "ops/tiles/operation.h"
#include "support/packer.h"
#include "support/util.h"

#define SAMPLE_LEVEL 1
#define KNOWN_SIZE 3001 /* several rounds of tokens, and a ragged end */

/* Tiles that all hold the same text. */
typedef struct tile_fixture {
    uint8_t plain[ENCODER_MAX_PLAIN_SIZE];
    uint8_t packed[ENCODER_ROOM];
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

static fwy_status fill_sample(tile_fixture *self, fwy_tile_format format, size_t size,
                              uint64_t count)
{
    write_text(self->plain, size);
    fwy_tile tile = {.plain_size = (uint32_t)size,
                     .crc = libdeflate_crc32(0, self->plain, size),
                     .has_crc = true};
    if (format == FWY_TILE_FORMAT_CRUSH_V1) {
        tile.size = (uint32_t)pack_crush_v1(self->plain, size, self->packed);
    } else {
        tile_encoder *const coder = encoder_open(SAMPLE_LEVEL);
        if (!coder)
            return fail_no_memory();
        tile.size = (uint32_t)encode_tile(coder, format, self->plain, size, self->packed,
                                          sizeof self->packed);
        encoder_close(coder);
    }
    void *input;
    TRY(fwy_buffer_open(&self->input));
    TRY(fwy_buffer_resize(self->input, count * tile.size, &input));
    for (; count > 0; count--, tile.offset += tile.size) {
        memcpy((uint8_t *)input + tile.offset, self->packed, tile.size);
        TRY(bytes_append(&self->tiles, &tile, sizeof tile));
    }
    return FWY_OK;
}

static void release_sample(void *fixture)
{
    tile_fixture *const self = fixture;
    if (self) {
        fwy_buffer_close(self->input);
        bytes_free(&self->tiles);
    }
    free(self);
}

static fwy_status make_sample(fwy_tile_format format, size_t size, uint64_t count, void **made)
{
    tile_fixture *const self = calloc(1, sizeof *self);
    const fwy_status status = self ? fill_sample(self, format, size, count) : fail_no_memory();
    if (status == FWY_OK)
        *made = self;
    else
        release_sample(self);
    return status;
}

static fwy_status run_sample(call *call, const tile_fixture *self, tile_batch tiles,
                             fwy_buffer *output)
{
    tiles.tiles = (const fwy_tile *)self->tiles.data;
    tiles.count = self->tiles.size / sizeof(fwy_tile);
    return batch_decode(call, &tiles, fwy_from_buffer(self->input), output);
}

/* The first of two tiles is given a wrong CRC, which the backend must notice. */
static fwy_status compare(call *call, tile_fixture *known, fwy_tile_format format,
                          fwy_buffer *output, bool *is_right)
{
    ((fwy_tile *)known->tiles.data)->crc ^= 1;
    fwy_tile_status statuses[2];
    const tile_batch tiles = {.format = format, .statuses = statuses, .is_unconfirmed = true};
    TRY(run_sample(call, known, tiles, output));
    const uint8_t *plain;
    TRY(input_view(call, fwy_from_buffer(output), &plain));
    *is_right = statuses[0] != FWY_TILE_OK && statuses[1] == FWY_TILE_OK &&
                memcmp(plain + KNOWN_SIZE, known->plain, KNOWN_SIZE) == 0;
    return FWY_OK;
}

static fwy_status self_test(call *call, uint32_t variant, bool *is_right)
{
    void *known;
    TRY(make_sample(variant, KNOWN_SIZE, 2, &known));
    fwy_buffer *output;
    fwy_status status = fwy_buffer_open(&output);
    if (status == FWY_OK)
        status = compare(call, known, variant, output, is_right);
    fwy_buffer_close(output);
    release_sample(known);
    return status;
}

static fwy_status exercise(call *call, uint64_t work, void **fixture, fwy_buffer *output)
{
    const size_t size = min_u64(max_u64(work, 1), ENCODER_MAX_PLAIN_SIZE);
    if (!*fixture)
        TRY(make_sample(FWY_TILE_FORMAT_DEFLATE, size, divide_up(work, size), fixture));
    return run_sample(call, *fixture, (tile_batch){.format = FWY_TILE_FORMAT_DEFLATE}, output);
}

const operation_class tiles_operation = {
    .id = FWY_OPERATION_DECOMPRESS,
    .name = "decompress",
    .variant_names = (const char *const[]){"crush-v1", "crush-v2", "gdeflate", "deflate", NULL},
    .self_test = self_test,
    .exercise = exercise,
    .release_fixture = release_sample,
};
