/* Decompressing and compressing. */
#ifndef FALLWAY_DECOMPRESS_H
#define FALLWAY_DECOMPRESS_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Decompress ----------------------------------------------------------------------------- */

/* Compressed files. Each is recognised by its first bytes. */
typedef enum fwy_container {
    FWY_CONTAINER_BGZF = 0,     /* blocked gzip: BAM, and what bgzip writes */
    FWY_CONTAINER_GDEFLATE = 1, /* a DirectStorage tile stream */
    FWY_CONTAINER_CGPU = 2,     /* crush's, bare or within a .crush file */
    FWY_CONTAINER_ZSTD = 3,     /* any frames; written in the seekable format */
    FWY_CONTAINER_GZIP = 4,
    FWY_CONTAINER_LZ4 = 5,    /* frames */
    FWY_CONTAINER_SNAPPY = 6, /* the framing format */
    FWY_CONTAINER_XZ = 7,
    FWY_CONTAINER_BZIP2 = 8,
    /* These two are only read. Their signatures are too weak to tell from text, so a reader does
     * not look for them. */
    FWY_CONTAINER_ZLIB = 9,
    FWY_CONTAINER_RAW_DEFLATE = 10
} fwy_container;

/* Such as "zstd"; NULL for any other number. */
FWY_API const char *fwy_container_name(fwy_container container);

enum {
    /* BGZF that lacks its end marker was cut between two tiles, which is bad input. This reads as
     * much as there is. */
    FWY_DECOMPRESS_ALLOW_NO_END_MARKER = 1,
    /* The input is DEFLATE with no wrapper, which has no signature and no checksum. */
    FWY_DECOMPRESS_RAW_DEFLATE = 2
};

typedef struct fwy_decompress_options {
    size_t struct_size;
    bool require_end_marker; /* the default, so it has no effect */
    uint64_t flags;          /* FWY_DECOMPRESS_* */
    uint64_t max_size;       /* if not 0, input that holds more bytes than this is bad input */
} fwy_decompress_options;

/* Decodes a whole container, or several joined end to end, checking every size and checksum. The
 * message of FWY_BAD_INPUT gives the place of the first damage, and the cause. */
FWY_API fwy_status fwy_decompress(fwy_engine *engine, fwy_input input,
                                  const fwy_decompress_options *options, fwy_buffer *output,
                                  const fwy_call *call);

FWY_API fwy_status fwy_decompress_stream_open(fwy_engine *engine,
                                              const fwy_decompress_options *options,
                                              fwy_stream **stream);

/* ---- Decompress: bare tiles ----------------------------------------------------------------- */

typedef enum fwy_tile_format {
    FWY_TILE_FORMAT_CRUSH_V1 = 0,
    FWY_TILE_FORMAT_CRUSH_V2 = 1,
    FWY_TILE_FORMAT_GDEFLATE = 2,
    FWY_TILE_FORMAT_DEFLATE = 3, /* RFC 1951, with no gzip or zlib wrapper */
    FWY_TILE_FORMAT_ZSTD = 8,    /* one frame, which needs no dictionary */
    FWY_TILE_FORMAT_LZ4 = 9,     /* a block, with no frame round it */
    FWY_TILE_FORMAT_SNAPPY = 10  /* the raw format, which begins with the plain size */
} fwy_tile_format;

/* Limits: 3 MiB compressed, and 1 MiB plain (GDeflate: 64 KiB). A tile of zstd, LZ4 or Snappy may
 * be 6 MiB compressed and 4 MiB plain. */
typedef struct fwy_tile {
    uint64_t offset; /* of the compressed bytes in the input, at any alignment */
    uint32_t size;
    uint32_t plain_size; /* exact */
    uint32_t crc;        /* of the plain bytes: gzip's CRC-32, or for Snappy CRC-32C */
    bool has_crc;
    bool is_stored;       /* the bytes are the plain ones, whatever the format */
    uint16_t sub_streams; /* crush v1: up to 255; 0 is the usual 32 */
} fwy_tile;

typedef enum fwy_tile_status {
    FWY_TILE_OK = 0,
    FWY_TILE_DAMAGED = 1, /* the cause is not known */
    FWY_TILE_TRUNCATED = 2,
    FWY_TILE_TRAILING = 3, /* it goes on after its last token */
    FWY_TILE_BAD_HEADER = 4,
    FWY_TILE_BAD_CODE = 5,
    FWY_TILE_BAD_SYMBOL = 6,
    FWY_TILE_BAD_DISTANCE = 7,
    FWY_TILE_TOO_LONG = 8, /* it yields more than plain_size */
    FWY_TILE_TOO_SHORT = 9,
    FWY_TILE_BAD_CRC = 10
} fwy_tile_status;

/* The cause in words, such as "its data is truncated"; NULL for any other number. */
FWY_API const char *fwy_tile_status_name(fwy_tile_status status);

typedef struct fwy_tiles_options {
    size_t struct_size;
    /* An optional result for each tile. With them, a damaged tile does not fail the call, and its
     * place in the output holds zeros. Without them, the first is bad input. */
    fwy_tile_status *statuses;
} fwy_tiles_options;

/* Decodes `count` tiles, which lie in any order within the input. The output is the plain tiles,
 * back to back in the order of `tiles`. */
FWY_API fwy_status fwy_decompress_tiles(fwy_engine *engine, fwy_tile_format format, fwy_input input,
                                        const fwy_tile *tiles, size_t count,
                                        const fwy_tiles_options *options, fwy_buffer *output,
                                        const fwy_call *call);

/* ---- Decompress: random access -------------------------------------------------------------- */

/* A container and the places of its tiles. Only those that are asked for are read and checked.
 * Plain gzip has no tiles, but can have an index. Seekable zstd has its frames. Other containers
 * have no tiles and a plain size of FWY_SIZE_UNKNOWN, and each range is decoded from the start. */
typedef struct fwy_archive fwy_archive;

#define FWY_SIZE_UNKNOWN UINT64_MAX

typedef struct fwy_archive_options {
    size_t struct_size;
    /* BGZF: the .gzi file. By default PATH.gzi if that exists; "" reads none. Without one, opening
     * reads through the whole container, though it decodes nothing.
     * Plain gzip: likewise PATH.fwi. Without one, the plain size is FWY_SIZE_UNKNOWN, and each
     * range is decoded from the start. An index that is stale is bad input. */
    const char *index_file;
} fwy_archive_options;

/* The file must be one that can seek, and stays open. */
FWY_API fwy_status fwy_archive_open(const char *path, const fwy_archive_options *options,
                                    fwy_archive **archive);

/* The memory is not copied, so it must outlive the archive. */
FWY_API fwy_status fwy_archive_open_memory(const void *data, size_t size,
                                           const fwy_archive_options *options,
                                           fwy_archive **archive);

FWY_API void fwy_archive_close(fwy_archive *archive);

FWY_API fwy_container fwy_archive_container(const fwy_archive *archive);
FWY_API fwy_tile_format fwy_archive_tile_format(const fwy_archive *archive);
FWY_API uint64_t fwy_archive_plain_size(const fwy_archive *archive);
FWY_API size_t fwy_archive_tile_count(const fwy_archive *archive);

/* Describes a tile as fwy_decompress_tiles takes it, with the container as input. `plain_offset`
 * is optional, and is where fwy_decompress_range finds the tile. One that disagrees with the index
 * is bad input, as is every tile of BGZF that lacks its end marker. */
FWY_API fwy_status fwy_archive_tile(const fwy_archive *archive, size_t index, fwy_tile *tile,
                                    uint64_t *plain_offset);

/* The plain bytes from `offset`: `length` of them, or as many as there are. An offset past the end
 * is bad input. Of the options it takes only FWY_DECOMPRESS_ALLOW_NO_END_MARKER. */
FWY_API fwy_status fwy_decompress_range(fwy_engine *engine, const fwy_archive *archive,
                                        uint64_t offset, uint64_t length,
                                        const fwy_decompress_options *options, fwy_buffer *output,
                                        const fwy_call *call);

typedef struct fwy_gzip_index_options {
    size_t struct_size;
    /* The most plain bytes between two points, from 64 KiB to 1 GiB; by default 16 MiB. */
    uint64_t spacing;
} fwy_gzip_index_options;

/* A stream that decompresses plain gzip. When it is finished, `index` gets the contents of a .fwi
 * file. The points may differ from run to run, and any backend can read from them. */
FWY_API fwy_status fwy_gzip_index_stream_open(fwy_engine *engine,
                                              const fwy_gzip_index_options *options,
                                              fwy_buffer *index, fwy_stream **stream);

/* ---- Compress ------------------------------------------------------------------------------- */

#define FWY_COMPRESS_STORE (-1)
#define FWY_COMPRESS_BEST 12
#define FWY_COMPRESS_BEST_ZSTD 22

typedef struct fwy_compress_options {
    size_t struct_size;
    fwy_container container; /* GDeflate holds at most 65,535 tiles: just under 4 GiB */
    /* 1 to FWY_COMPRESS_BEST (for zstd, FWY_COMPRESS_BEST_ZSTD), or FWY_COMPRESS_STORE; by default
     * that of the format's own tool. A format that lacks the level uses its nearest. */
    int level;
    /* BGZF, optional: another buffer, which gets the contents of a .gzi file. A stream fills it
     * when it is finished. */
    fwy_buffer *index;
    /* For a stream, optional: exactly how much input will come. */
    uint64_t plain_size;
    /* zstd and LZ4: the plain size of a frame or block, from 4 KiB to the default of 1 MiB. */
    size_t tile_size;
} fwy_compress_options;

/* Runs on the engine's threads, not on a backend. The result does not depend on their number. */
FWY_API fwy_status fwy_compress(fwy_engine *engine, fwy_input input,
                                const fwy_compress_options *options, fwy_buffer *output,
                                const fwy_call *call);

/* GDeflate and CGPU begin with totals, so their streams keep the tiles in an unnamed file in
 * $TMPDIR and give nothing until they are finished; but for CGPU with a `plain_size`. */
FWY_API fwy_status fwy_compress_stream_open(fwy_engine *engine, const fwy_compress_options *options,
                                            fwy_stream **stream);

#ifdef __cplusplus
}
#endif

#endif
