/* BGZF where there is no engine: its members in parallel, by libdeflate. */
#include <inttypes.h>
#include <libdeflate.h>

#include "io/decoders/blocks.h"
#include "io/decoders/decoders.h"
#include "io/decoders/gzip_header.h"

static const char *decode_member(void **workspace, const uint8_t *packed, fwy_tile *tile,
                                 uint8_t *plain)
{
    if (!*workspace && !(*workspace = libdeflate_alloc_decompressor()))
        return block_lacks_memory;
    size_t taken;
    if (libdeflate_deflate_decompress_ex(*workspace, packed, tile->size, plain, tile->plain_size,
                                         &taken, NULL) != LIBDEFLATE_SUCCESS ||
        taken != tile->size)
        return "it does not decode to its stated size";
    return libdeflate_crc32(0, plain, tile->plain_size) == tile->crc
               ? NULL
               : "its CRC-32 checksum is wrong";
}

static void free_inflater(void *inflater)
{
    libdeflate_free_decompressor(inflater);
}

static const block_format members = {"BGZF", "in the member at", FWY_TILE_FORMAT_DEFLATE,
                                     decode_member, free_inflater};

static fwy_status step(void *state, decoding *file)
{
    block_batch *const batch = state;
    block_batch_begin(batch);
    batch->shuns_backends = true;
    size_t at = 0;
    while (!block_batch_is_full(batch, file)) {
        bool wants_more;
        const size_t size = bgzf_member_size(file->data + at, file->size - at, &wants_more);
        file->has_ended = size == 0;
        if (size == 0 || size > file->size - at)
            break;
        packed_block member = {file->position + at};
        if (bgzf_member_tile(file->data + at, size, &member.tile) != FWY_OK)
            return fail_within(FWY_BAD_INPUT, "the BGZF member at byte %" PRIu64, member.position);
        member.tile.offset += at;
        TRY(block_batch_add(batch, member));
        file->awaits_end_marker = member.tile.plain_size > 0;
        at += size;
    }
    const uint8_t *plain;
    TRY(block_batch_decode(batch, &members, file, &plain));
    decoding_consume(file, at);
    return FWY_OK;
}

static void clear(void *state)
{
    block_batch_clear(state, &members);
}

const decoder_class bgzf_decoder = {sizeof(block_batch), step, clear, .may_be_padded = true};
