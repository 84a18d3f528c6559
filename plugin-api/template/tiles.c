/* FWY_TILES_LZ4: LZ4 blocks. A tile's bytes may be anything, so every length is checked. */
#include <fallway/plugin/tiles.h>
#include <string.h>

#include "acme.h"

#define MIN_MATCH 4
#define MATCH_START_MARGIN 12
#define MATCH_END_MARGIN 5
#define CRC_POLYNOMIAL UINT32_C(0xEDB88320)

typedef struct byte_reader {
    const uint8_t *next;
    const uint8_t *end;
} byte_reader;

/* A length of 15 goes on in further bytes. One that is cut short is too long for any tile. */
static uint64_t read_length(byte_reader *in, unsigned first)
{
    uint64_t length = first;
    for (bool goes_on = first == 15; goes_on; length += *in->next++) {
        if (in->next == in->end)
            return UINT32_MAX;
        goes_on = *in->next == UINT8_MAX;
    }
    return length;
}

static bool decode_block(byte_reader in, uint8_t *plain, uint64_t size)
{
    for (uint64_t at = 0; in.next < in.end;) {
        const unsigned token = *in.next++;
        const uint64_t literals = read_length(&in, token >> 4);
        if (literals > (uint64_t)(in.end - in.next) || literals > size - at)
            return false;
        memcpy(plain + at, in.next, literals);
        in.next += literals;
        at += literals;
        if (in.end - in.next < 2)
            return in.next == in.end && at == size;

        const uint64_t distance = in.next[0] | (uint64_t)in.next[1] << 8;
        in.next += 2;
        const uint64_t end = at + MIN_MATCH + read_length(&in, token & 15);
        if (distance == 0 || distance > at || at + MATCH_START_MARGIN > size ||
            end + MATCH_END_MARGIN > size)
            return false;
        for (; at < end; at++)
            plain[at] = plain[at - distance];
    }
    return false;
}

static uint32_t crc_of(const uint8_t *data, uint64_t size)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? CRC_POLYNOMIAL : 0);
    }
    uint32_t crc = UINT32_MAX;
    for (uint64_t at = 0; at < size; at++)
        crc = crc >> 8 ^ table[(uint8_t)(crc ^ data[at])];
    return ~crc;
}

static bool decode_tile(const fwy_tile_entry *tile, const uint8_t *packed, uint8_t *plain)
{
    if (tile->flags & FWY_ENTRY_STORED)
        memcpy(plain, packed, tile->plain_size);
    else if (!decode_block((byte_reader){packed, packed + tile->packed_size}, plain,
                           tile->plain_size))
        return false;
    return !(tile->flags & FWY_ENTRY_HAS_CRC) || crc_of(plain, tile->plain_size) == tile->crc;
}

fwy_job_status acme_decompress_tiles(ComputeBackend *self, const fwy_job *job,
                                     fwy_job_result *result)
{
    const uint8_t *const packed = fwy_span_data(&job->inputs[FWY_TILES_IN_PACKED]);
    const fwy_tile_entry *const tiles = fwy_span_data(&job->inputs[FWY_TILES_IN_ENTRIES]);
    const uint64_t count = job->inputs[FWY_TILES_IN_ENTRIES].length / sizeof *tiles;
    uint8_t *const output = fwy_span_data(&job->outputs[FWY_TILES_OUT_PLAIN]);
    uint8_t *const verdicts = fwy_span_data(&job->outputs[FWY_TILES_OUT_VERDICTS]);

    for (uint64_t index = 0; index < count; index++) {
        if (!acme_goes_on(self, job, index, count))
            return acme_explain(&result->reason, FWY_JOB_CANCELLED, "cancelled");
        const fwy_tile_entry *const tile = &tiles[index];
        uint8_t *const plain = output + tile->plain_offset;
        /* A damaged tile is a result, not a failure. */
        const bool is_good = decode_tile(tile, packed + tile->packed_offset, plain);
        if (!is_good)
            memset(plain, 0, tile->plain_size);
        verdicts[index] = is_good ? FWY_VERDICT_GOOD : FWY_VERDICT_DAMAGED;
    }

    result->consumed = job->inputs[FWY_TILES_IN_PACKED].length;
    result->produced[FWY_TILES_OUT_PLAIN] = job->outputs[FWY_TILES_OUT_PLAIN].length;
    result->produced[FWY_TILES_OUT_VERDICTS] = count;
    return FWY_JOB_OK;
}
