/* Writing gzip, zstd, LZ4, Snappy, xz and bzip2. Each is cut into tiles in a way that its own tools
 * read, so that many threads can write it, and many can later read it. */
#include <bzlib.h>
#include <libdeflate.h>
#include <lz4hc.h>
#include <lzma.h>
#include <snappy-c.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "dispatch/buffer.h"
#include "io/decoders/lz4_frame.h"
#include "io/decoders/snappy_frame.h"
#include "ops/tiles/writer.h"

#define HIGHEST_DIGIT_LEVEL 9

static fwy_status append_tile(container_writer *self, call *call, packed_tile *tile, bool is_last,
                              fwy_buffer *output)
{
    (void)self;
    (void)is_last;
    return buffer_append(call, output, tile->data, tile->size);
}

static int digit_level(const tile_packer *packer, int least)
{
    return (int)max_u64(min_u64((uint64_t)packer->level, HIGHEST_DIGIT_LEVEL), (uint64_t)least);
}

/* ---- gzip: one member, whose tiles each end on a byte --------------------------------------- */

#define GZIP_HEADER "\x1f\x8b\x08\0\0\0\0\0\0\3"
#define DEFLATE_MEMORY_LEVEL 8
#define GZIP_STEP (64 * KIB)

static bool pack_gzip(tile_packer *packer, packed_tile *tile)
{
    z_stream stream = {tile->plain, .next_out = tile->data, .avail_out = (uInt)tile->room};
    if (deflateInit2(&stream, digit_level(packer, 0), Z_DEFLATED, -MAX_WBITS, DEFLATE_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    int result = Z_OK;
    for (bool is_last = false; result == Z_OK && !is_last && !packer_is_cancelled(packer);) {
        const size_t left = tile->plain_size - stream.total_in;
        is_last = left <= GZIP_STEP;
        stream.avail_in = (uInt)min_u64(left, GZIP_STEP);
        result = deflate(&stream, is_last ? Z_SYNC_FLUSH : Z_NO_FLUSH);
    }
    tile->size = result == Z_OK && stream.avail_out ? stream.total_out : 0;
    tile->check = libdeflate_crc32(0, tile->plain, tile->plain_size);
    deflateEnd(&stream);
    return !packer_is_cancelled(packer);
}

static fwy_status begin_gzip(container_writer *self, call *call, fwy_buffer *output)
{
    (void)self;
    return buffer_append(call, output, GZIP_HEADER, sizeof GZIP_HEADER - 1);
}

static fwy_status add_gzip(container_writer *self, call *call, packed_tile *tile, bool is_last,
                           fwy_buffer *output)
{
    self->crc = (uint32_t)crc32_combine(self->crc, tile->check, (z_off_t)tile->plain_size);
    return append_tile(self, call, tile, is_last, output);
}

static fwy_status finish_gzip(container_writer *self, call *call, fwy_buffer *output)
{
    uint8_t ending[2 + GZIP_TRAILER_SIZE] = {3, 0}; /* an empty final block */
    store_u32(ending + 2, self->crc);
    store_u32(ending + 2 + sizeof self->crc, (uint32_t)self->plain_size);
    return buffer_append(call, output, ending, sizeof ending);
}

const container_class gzip_writer = {MIB,      UINT64_MAX,  6,         pack_gzip,
                                     add_gzip, finish_gzip, begin_gzip};

/* ---- zstd: a frame for each tile, then a table of their sizes ------------------------------- */

/* From here on a tile takes long enough to be worth packing in steps, which costs a copy. */
#define ZSTD_SLOW_LEVEL 10

static bool pack_zstd(tile_packer *packer, packed_tile *tile)
{
    if (!packer->library && !(packer->library = ZSTD_createCCtx()))
        return false;
    ZSTD_CCtx_setParameter(packer->library, ZSTD_c_compressionLevel,
                           packer->level ? packer->level : ZSTD_minCLevel());
    ZSTD_CCtx_setParameter(packer->library, ZSTD_c_checksumFlag, true);
    ZSTD_CCtx_setPledgedSrcSize(packer->library, tile->plain_size);
    const size_t step = packer->level >= ZSTD_SLOW_LEVEL ? ZSTD_BLOCKSIZE_MAX : tile->plain_size;
    ZSTD_inBuffer plain = {tile->plain};
    ZSTD_outBuffer packed = {tile->data, tile->room};
    size_t unwritten;
    do {
        plain.size = min_u64(plain.pos + step, tile->plain_size);
        unwritten =
            ZSTD_compressStream2(packer->library, &packed, &plain,
                                 plain.size < tile->plain_size ? ZSTD_e_continue : ZSTD_e_end);
    } while (!ZSTD_isError(unwritten) && plain.size < tile->plain_size &&
             !packer_is_cancelled(packer));
    tile->size = packed.pos;
    return plain.pos == tile->plain_size && unwritten == 0;
}

static void free_zstd(void *context)
{
    ZSTD_freeCCtx(context);
}

static fwy_status add_zstd(container_writer *self, call *call, packed_tile *tile, bool is_last,
                           fwy_buffer *output)
{
    const uint32_t entry[] = {(uint32_t)tile->size, (uint32_t)tile->plain_size};
    TRY(spool_append(&self->table, entry, sizeof entry));
    return append_tile(self, call, tile, is_last, output);
}

static fwy_status finish_zstd(container_writer *self, call *call, fwy_buffer *output)
{
    const uint32_t head[] = {SEEK_TABLE_MAGIC,
                             (uint32_t)(self->tile_count * SEEK_ENTRY_SIZE + SEEK_FOOTER_SIZE)};
    uint8_t footer[SEEK_FOOTER_SIZE] = {0};
    store_u32(footer, (uint32_t)self->tile_count);
    store_u32(footer + SEEK_FOOTER_MAGIC_AT, SEEK_FOOTER_MAGIC);
    TRY(buffer_append(call, output, head, sizeof head));
    TRY(spool_drain(&self->table, call, output));
    return buffer_append(call, output, footer, sizeof footer);
}

const container_class zstd_writer = {
    MIB,      SEEK_MAX_FRAMES, ZSTD_CLEVEL_DEFAULT,       pack_zstd,
    add_zstd, finish_zstd,     .free_library = free_zstd, .takes_tile_size = true};

/* ---- LZ4: one frame of independent blocks --------------------------------------------------- */

static bool pack_lz4(tile_packer *packer, packed_tile *tile)
{
    const char *const plain = (const char *)tile->plain;
    char *const packed = (char *)tile->data + LZ4_FIELD_SIZE;
    const int plain_size = (int)tile->plain_size;
    int size = 0;
    if (packer->level >= LZ4HC_CLEVEL_MIN) {
        if (!packer->library && !(packer->library = malloc((size_t)LZ4_sizeofStateHC())))
            return false;
        size = LZ4_compress_HC_extStateHC(packer->library, plain, packed, plain_size,
                                          plain_size - 1, packer->level);
    } else if (packer->level > 0) {
        size = LZ4_compress_default(plain, packed, plain_size, plain_size - 1);
    }
    if (size == 0)
        memcpy(packed, plain, tile->plain_size);
    store_u32(tile->data, size ? (uint32_t)size : (uint32_t)plain_size | LZ4_BLOCK_IS_STORED);
    tile->size = LZ4_FIELD_SIZE + (size_t)(size ? size : plain_size);
    return true;
}

static fwy_status begin_lz4(container_writer *self, call *call, fwy_buffer *output)
{
    if (!(self->library = XXH32_createState()))
        return fail_no_memory();
    XXH32_reset(self->library, 0);
    unsigned code = LZ4_LEAST_BLOCK_CODE;
    while (lz4_block_size(code) < self->tile_size)
        code++;
    uint8_t header[LZ4_LEAST_HEADER_SIZE];
    store_u32(header, LZ4_FRAME_MAGIC);
    header[LZ4_FLAGS_AT] = LZ4_FORMAT_VERSION | LZ4_IS_INDEPENDENT | LZ4_HAS_CONTENT_CHECKSUM;
    header[LZ4_BLOCK_CODE_AT] = (uint8_t)(code << 4);
    header[sizeof header - 1] = lz4_header_checksum(header, sizeof header);
    return buffer_append(call, output, header, sizeof header);
}

static fwy_status add_lz4(container_writer *self, call *call, packed_tile *tile, bool is_last,
                          fwy_buffer *output)
{
    XXH32_update(self->library, tile->plain, tile->plain_size);
    return append_tile(self, call, tile, is_last, output);
}

static fwy_status finish_lz4(container_writer *self, call *call, fwy_buffer *output)
{
    const uint32_t ending[] = {0, XXH32_digest(self->library)};
    return buffer_append(call, output, ending, sizeof ending);
}

static void clear_lz4(container_writer *self)
{
    XXH32_freeState(self->library);
}

const container_class lz4_writer = {
    MIB,        UINT64_MAX, 1,         pack_lz4, add_lz4,
    finish_lz4, begin_lz4,  clear_lz4, free,     .takes_tile_size = true};

/* ---- Snappy --------------------------------------------------------------------------------- */

static bool pack_snappy(tile_packer *packer, packed_tile *tile)
{
    char *const packed = (char *)tile->data + SNAPPY_DATA_AT;
    size_t size = tile->room - SNAPPY_DATA_AT;
    const bool is_stored =
        packer->level == 0 ||
        snappy_compress((const char *)tile->plain, tile->plain_size, packed, &size) != SNAPPY_OK ||
        size >= tile->plain_size;
    if (is_stored)
        memcpy(packed, tile->plain, size = tile->plain_size);
    tile->size = SNAPPY_DATA_AT + size;
    store_u32(tile->data, (uint32_t)(tile->size - SNAPPY_HEADER_SIZE) << 8 |
                              (is_stored ? SNAPPY_CHUNK_STORED : SNAPPY_CHUNK_COMPRESSED));
    store_u32(tile->data + SNAPPY_HEADER_SIZE,
              snappy_mask(tile_crc(FWY_TILES_SNAPPY, tile->plain, tile->plain_size)));
    return true;
}

static fwy_status begin_snappy(container_writer *self, call *call, fwy_buffer *output)
{
    (void)self;
    return buffer_append(call, output, SNAPPY_SIGNATURE, sizeof SNAPPY_SIGNATURE - 1);
}

const container_class snappy_writer = {SNAPPY_MAX_PLAIN_SIZE, UINT64_MAX,  1,
                                       pack_snappy,           append_tile, .begin = begin_snappy};

/* ---- xz: one stream, whose blocks give their sizes ------------------------------------------ */

#define XZ_TILE_SIZE (8 * MIB)
#define XZ_STEP (16 * KIB) /* about 10 ms of work */

static bool pack_xz(tile_packer *packer, packed_tile *tile)
{
    lzma_options_lzma options;
    lzma_lzma_preset(&options, (uint32_t)digit_level(packer, 0));
    options.dict_size =
        (uint32_t)min_u64(options.dict_size, max_u64(tile->plain_size, LZMA_DICT_SIZE_MIN));
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN}};
    /* The header is given room for the largest sizes, and is written once they are known. */
    lzma_block block = {.check = LZMA_CHECK_CRC64,
                        .compressed_size = lzma_block_buffer_bound(tile->plain_size),
                        .uncompressed_size = tile->plain_size,
                        .filters = filters};
    SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    if (lzma_block_header_size(&block) != LZMA_OK || lzma_block_encoder(&stream, &block) != LZMA_OK)
        return false;
    stream.next_in = tile->plain;
    stream.next_out = tile->data + block.header_size;
    stream.avail_out = tile->room - block.header_size;
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && !packer_is_cancelled(packer)) {
        const uint64_t left = tile->plain_size - stream.total_in;
        stream.avail_in = min_u64(left, XZ_STEP);
        result = lzma_code(&stream, left > XZ_STEP ? LZMA_RUN : LZMA_FINISH);
    }
    if (result != LZMA_STREAM_END || lzma_block_header_encode(&block, tile->data) != LZMA_OK)
        return false;
    tile->size = block.header_size + stream.total_out;
    tile->check = (uint32_t)lzma_block_unpadded_size(&block);
    return true;
}

static fwy_status begin_xz(container_writer *self, call *call, fwy_buffer *output)
{
    uint8_t header[LZMA_STREAM_HEADER_SIZE];
    self->library = lzma_index_init(NULL);
    if (!self->library ||
        lzma_stream_header_encode(&(lzma_stream_flags){.check = LZMA_CHECK_CRC64}, header))
        return fail_no_memory();
    return buffer_append(call, output, header, sizeof header);
}

static fwy_status add_xz(container_writer *self, call *call, packed_tile *tile, bool is_last,
                         fwy_buffer *output)
{
    if (lzma_index_append(self->library, NULL, tile->check, tile->plain_size) != LZMA_OK)
        return fail_no_memory();
    return append_tile(self, call, tile, is_last, output);
}

static fwy_status finish_xz(container_writer *self, call *call, fwy_buffer *output)
{
    const lzma_stream_flags flags = {.backward_size = lzma_index_size(self->library),
                                     .check = LZMA_CHECK_CRC64};
    SCOPED(bytes_free) bytes ending = {0};
    TRY(bytes_reserve(&ending, flags.backward_size + LZMA_STREAM_HEADER_SIZE));
    if (lzma_index_buffer_encode(self->library, ending.data, &ending.size, ending.capacity) ||
        lzma_stream_footer_encode(&flags, ending.data + ending.size))
        return fail_no_memory();
    return buffer_append(call, output, ending.data, ending.size + LZMA_STREAM_HEADER_SIZE);
}

static void clear_xz(container_writer *self)
{
    lzma_index_end(self->library, NULL);
}

const container_class xz_writer = {
    XZ_TILE_SIZE, UINT64_MAX, LZMA_PRESET_DEFAULT, pack_xz, add_xz, finish_xz, begin_xz, clear_xz};

/* ---- bzip2: a stream for each tile, as pbzip2 writes it ------------------------------------- */

/* Text of this size nearly always fits one block of the highest level. */
#define BZIP2_TILE_SIZE 880000
#define BZIP2_EMPTY "BZh9\x17rE8P\x90\0\0\0\0"

static bool pack_bzip2(tile_packer *packer, packed_tile *tile)
{
    unsigned size = (unsigned)tile->room;
    const int result =
        BZ2_bzBuffToBuffCompress((char *)tile->data, &size, (char *)tile->plain,
                                 (unsigned)tile->plain_size, digit_level(packer, 1), 0, 0);
    tile->size = result == BZ_OK ? size : 0;
    return result != BZ_MEM_ERROR;
}

static fwy_status finish_bzip2(container_writer *self, call *call, fwy_buffer *output)
{
    return buffer_append(call, output, BZIP2_EMPTY, self->tile_count ? 0 : sizeof BZIP2_EMPTY - 1);
}

const container_class bzip2_writer = {BZIP2_TILE_SIZE, UINT64_MAX,  HIGHEST_DIGIT_LEVEL,
                                      pack_bzip2,      append_tile, finish_bzip2};
