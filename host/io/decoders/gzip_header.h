/* The header of a gzip member (RFC 1952), and what makes it one of BGZF. */
#ifndef FALLWAY_IO_DECODERS_GZIP_HEADER_H
#define FALLWAY_IO_DECODERS_GZIP_HEADER_H

#include <fallway.h>

#define BGZF_LACKS_END_MARKER                                                                \
    "the BGZF end-of-file marker is missing, so the file is truncated; `fallway decompress " \
    "--no-strict` reads what is left"

#define GZIP_TRAILER_SIZE 8
#define BGZF_MAX_SIZE 65536 /* of a member, and of its plain bytes */

/* Sets *header_size, to 0 if the header is not all there. Returns what is wrong with it, or NULL.
 */
const char *gzip_read_header(const uint8_t *data, size_t size, size_t *header_size);

/* The size that a BGZF member starting here gives for itself; 0 if none starts here, or if that
 * takes more bytes to tell, which sets *wants_more. */
size_t bgzf_member_size(const uint8_t *data, size_t size, bool *wants_more);

/* Describes a whole member of that size as a tile of DEFLATE, with its offset within the member. */
fwy_status bgzf_member_tile(const uint8_t *data, size_t size, fwy_tile *tile);

#endif
