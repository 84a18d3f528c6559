#include "ops/tiles/writer.h"

#include <libdeflate.h>

#include "dispatch/buffer.h"
#include "io/format.h"
#include "support/tile_format.h"

#define LIBDEFLATE_USUAL_LEVEL 6

static bool has_encoder(tile_packer *packer)
{
    return packer->library || (packer->library = encoder_open(packer->level));
}

static void free_encoder(void *encoder)
{
    encoder_close(encoder);
}

/* ---- BGZF ----------------------------------------------------------------------------------- */

/* As bgzip does: it leaves room for a member that does not compress. */
#define BGZF_TILE_SIZE 65280

static bool pack_bgzf(tile_packer *packer, packed_tile *tile)
{
    if (!has_encoder(packer))
        return false;
    uint8_t *const packed = tile->data + BGZF_USUAL_HEADER_SIZE;
    const size_t size =
        encode_tile(packer->library, FWY_TILE_FORMAT_DEFLATE, tile->plain, tile->plain_size, packed,
                    BGZF_MAX_SIZE - BGZF_USUAL_HEADER_SIZE - BGZF_TRAILER_SIZE);
    tile->size = size == 0 ? 0 : BGZF_USUAL_HEADER_SIZE + size + BGZF_TRAILER_SIZE;
    memcpy(tile->data, BGZF_HEADER, sizeof BGZF_HEADER - 1);
    store_u16(tile->data + sizeof BGZF_HEADER - 1, (uint16_t)(tile->size - 1));
    store_u32(packed + size, libdeflate_crc32(0, tile->plain, tile->plain_size));
    store_u32(packed + size + BGZF_TRAILER_PLAIN_SIZE_AT, (uint32_t)tile->plain_size);
    return true;
}

static fwy_status add_bgzf(container_writer *self, call *call, packed_tile *tile, bool is_last,
                           fwy_buffer *output)
{
    (void)is_last;
    const tile_checkpoint start = {self->tiles_size, self->plain_size};
    if (self->options.index && self->tile_count > 0)
        TRY(spool_append(&self->table, &start, sizeof start));
    return buffer_append(call, output, tile->data, tile->size);
}

static fwy_status write_gzi(container_writer *self, call *call, fwy_buffer *index)
{
    const uint64_t count = self->tile_count - (self->tile_count > 0);
    buffer_clear(index);
    TRY(buffer_append(call, index, &count, sizeof count));
    return spool_drain(&self->table, call, index);
}

static fwy_status finish_bgzf(container_writer *self, call *call, fwy_buffer *output)
{
    TRY(buffer_append(call, output, BGZF_END_MARKER, sizeof BGZF_END_MARKER - 1));
    fwy_buffer *const index = self->options.index;
    return index ? buffer_settle(index, write_gzi(self, call, index)) : FWY_OK;
}

/* ---- GDeflate ------------------------------------------------------------------------------- */

static bool pack_gdeflate(tile_packer *packer, packed_tile *tile)
{
    if (!has_encoder(packer))
        return false;
    tile->size = encode_tile(packer->library, FWY_TILE_FORMAT_GDEFLATE, tile->plain,
                             tile->plain_size, tile->data, tile->room);
    return true;
}

static fwy_status add_gdeflate(container_writer *self, call *call, packed_tile *tile, bool is_last,
                               fwy_buffer *output)
{
    (void)call;
    (void)is_last;
    (void)output;
    if (self->tiles_size > UINT32_MAX)
        return fail(FWY_BAD_INPUT, "the input compresses to more than the 4 GiB that GDeflate's "
                                   "table can address; BGZF has no such limit");
    const uint32_t start = (uint32_t)self->tiles_size;
    if (self->tile_count > 0)
        TRY(spool_append(&self->table, &start, sizeof start));
    return spool_append(&self->tiles, tile->data, tile->size);
}

static fwy_status finish_gdeflate(container_writer *self, call *call, fwy_buffer *output)
{
    const uint32_t last_plain_size = self->plain_size % GDEFLATE_TILE_SIZE;
    uint8_t head[GDEFLATE_HEADER_SIZE + sizeof(uint32_t)] = GDEFLATE_SIGNATURE;
    store_u16(head + GDEFLATE_COUNT_AT, (uint16_t)self->tile_count);
    store_u32(head + GDEFLATE_SIZES_AT,
              last_plain_size << GDEFLATE_TILE_SIZE_BITS | GDEFLATE_TILE_SIZE_CODE);
    store_u32(head + GDEFLATE_HEADER_SIZE, (uint32_t)self->latest_size);
    TRY(buffer_append(call, output, head, self->tile_count ? sizeof head : GDEFLATE_HEADER_SIZE));
    TRY(spool_drain(&self->table, call, output));
    return spool_drain(&self->tiles, call, output);
}

/* ---- CGPU ----------------------------------------------------------------------------------- */

static bool pack_cgpu(tile_packer *packer, packed_tile *tile)
{
    if (!has_encoder(packer))
        return false;
    cgpu_tile_header header = {.version = CGPU_VERSION,
                               .sub_streams = LANES,
                               .plain_size = (uint32_t)tile->plain_size,
                               .crc = libdeflate_crc32(0, tile->plain, tile->plain_size)};
    uint8_t *const packed = tile->data + sizeof header;
    header.size = (uint32_t)encode_tile(packer->library, FWY_TILE_FORMAT_CRUSH_V2, tile->plain,
                                        tile->plain_size, packed, tile->plain_size - 1);
    if (header.size == 0) {
        header.flags = CGPU_TILE_STORED;
        header.size = header.plain_size;
        memcpy(packed, tile->plain, tile->plain_size);
    }
    tile->size = cgpu_padded_size(header.size);
    memcpy(tile->data, &header, sizeof header);
    memset(packed + header.size, 0, tile->size - sizeof header - header.size);
    return true;
}

static fwy_status write_cgpu_head(call *call, uint64_t plain_size, fwy_buffer *output)
{
    const cgpu_header header = {.signature = CGPU_SIGNATURE,
                                .version = CGPU_VERSION,
                                .tile_size = CGPU_TILE_SIZE,
                                .sub_streams = LANES,
                                .flags = CGPU_USUAL_FLAGS,
                                .plain_size = plain_size,
                                .tile_count = divide_up(plain_size, CGPU_TILE_SIZE)};
    uint8_t head[CGPU_ALIGNMENT] = {0};
    memcpy(head, &header, sizeof header);
    return buffer_append(call, output, head, cgpu_head_size(header.tile_count));
}

static fwy_status add_cgpu(container_writer *self, call *call, packed_tile *tile, bool is_last,
                           fwy_buffer *output)
{
    if (is_last)
        tile->data[offsetof(cgpu_tile_header, flags)] |= CGPU_TILE_LAST;
    cgpu_tile_header header;
    memcpy(&header, tile->data, sizeof header);
    const cgpu_index_entry entry = cgpu_entry_for(&header, CGPU_ALIGNMENT + self->tiles_size);
    TRY(spool_append(&self->table, &entry, sizeof entry));
    if (self->options.plain_size == 0)
        return spool_append(&self->tiles, tile->data, tile->size);
    if (self->tile_count == 0)
        TRY(write_cgpu_head(call, self->options.plain_size, output));
    return buffer_append(call, output, tile->data, tile->size);
}

static fwy_status finish_cgpu(container_writer *self, call *call, fwy_buffer *output)
{
    if (self->options.plain_size == 0) {
        TRY(write_cgpu_head(call, self->plain_size, output));
        TRY(spool_drain(&self->tiles, call, output));
    }
    const cgpu_index_header index = {.tile_count = (uint32_t)self->tile_count};
    const cgpu_footer footer =
        cgpu_footer_for(cgpu_head_size(self->tile_count) + self->tiles_size, self->tile_count);
    TRY(buffer_append(call, output, &index, sizeof index));
    TRY(spool_drain(&self->table, call, output));
    return buffer_append(call, output, &footer, sizeof footer);
}

const container_class *container_class_of(fwy_container container)
{
    static const container_class bgzf = {
        BGZF_TILE_SIZE, UINT64_MAX,  LIBDEFLATE_USUAL_LEVEL,      pack_bgzf,
        add_bgzf,       finish_bgzf, .free_library = free_encoder};
    static const container_class gdeflate = {
        GDEFLATE_TILE_SIZE, GDEFLATE_MAX_TILES, LIBDEFLATE_USUAL_LEVEL,      pack_gdeflate,
        add_gdeflate,       finish_gdeflate,    .free_library = free_encoder};
    static const container_class cgpu = {
        CGPU_TILE_SIZE, CGPU_MAX_TILES, LIBDEFLATE_USUAL_LEVEL,      pack_cgpu,
        add_cgpu,       finish_cgpu,    .free_library = free_encoder};
    static const container_class *const classes[CONTAINER_COUNT] = {
        [FWY_CONTAINER_BGZF] = &bgzf,
        [FWY_CONTAINER_GDEFLATE] = &gdeflate,
        [FWY_CONTAINER_CGPU] = &cgpu,
        [FWY_CONTAINER_ZSTD] = &zstd_writer,
        [FWY_CONTAINER_GZIP] = &gzip_writer,
        [FWY_CONTAINER_LZ4] = &lz4_writer,
        [FWY_CONTAINER_SNAPPY] = &snappy_writer,
        [FWY_CONTAINER_XZ] = &xz_writer,
        [FWY_CONTAINER_BZIP2] = &bzip2_writer,
    };
    return (size_t)container < CONTAINER_COUNT ? classes[container] : NULL;
}
