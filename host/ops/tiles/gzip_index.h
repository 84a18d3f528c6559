/*
 * The index of a plain gzip file: points from which it can be decoded. docs/gzip.md has the format.
 *
 * A *span* runs from one point to the next. The index is made while every checksum of the file is
 * checked, and it keeps a CRC of each span's stored bytes. A span that still has that CRC therefore
 * needs no trailer to vouch for it, and one that does not shows the index to be stale.
 */
#ifndef FALLWAY_OPS_TILES_GZIP_INDEX_H
#define FALLWAY_OPS_TILES_GZIP_INDEX_H

#include "base/bytes.h"
#include "ops/tiles/gzip_stream.h"

#define GZIP_INDEX_SUFFIX ".fwi"
#define GZIP_INDEX_SIGNATURE "FWYGZIDX"
#define GZIP_INDEX_VERSION 1

typedef struct gzip_index_header {
    char signature[8];
    uint32_t version;
    uint32_t table_crc;
    uint64_t span_count;
} gzip_index_header;

/* The table has one more of these than there are spans, which gives the ends of all three files. */
typedef struct gzip_index_point {
    uint64_t bit;
    uint64_t plain_offset;
    uint64_t state_offset; /* from the end of the table */
    uint32_t span_crc;     /* of every byte that holds a bit of the span */
    uint32_t reserved;
} gzip_index_point;

/* A point's state is stored as a gzip member, with only as much window as its member has had. */
typedef struct gzip_index_state {
    fwy_inflate_place place;
    uint8_t window[FWY_INFLATE_WINDOW_SIZE];
} gzip_index_state;

_Static_assert(sizeof(gzip_index_header) == 24 && sizeof(gzip_index_point) == 32 &&
                   offsetof(gzip_index_state, window) == 368,
               "these are stored");

/* An index that is open. Its table is in memory, and a state is read when it is needed. */
typedef struct gzip_index {
    int fd;
    size_t span_count;
    gzip_index_point points[];
} gzip_index;

/* Checks that the file is a whole index, but not whose. */
fwy_status gzip_index_open(const char *path, gzip_index **index);
void gzip_index_close(gzip_index *self);

/* The span that holds this plain byte. */
size_t gzip_index_find(const gzip_index *self, uint64_t plain_offset);

/* Starts `stream` at the start of a span. */
fwy_status gzip_index_resume(const gzip_index *self, size_t span, gzip_stream *stream);

#endif
