/* Reading the headers of a zstd frame, of its blocks and of their sections, for C and for kernels.
 */
#ifndef FALLWAY_SUPPORT_ZSTD_HEADERS_H
#define FALLWAY_SUPPORT_ZSTD_HEADERS_H

#include "support/zstd_format.h"

/* A kernel defines these: how a function is declared, and the address space of the frame. */
#ifndef FORMAT_FUNCTION
#define FORMAT_FUNCTION static inline
#endif
#ifndef FORMAT_MEMORY
#include <stdbool.h>
#define FORMAT_MEMORY
#endif

typedef FORMAT_MEMORY const unsigned char *zstd_bytes;

/* A little-endian number of up to 8 bytes. */
FORMAT_FUNCTION unsigned long zstd_number(zstd_bytes data, unsigned size)
{
    unsigned long value = 0;
    for (unsigned at = 0; at < size; at++)
        value |= (unsigned long)data[at] << 8 * at;
    return value;
}

typedef struct zstd_header {
    unsigned size;  /* 0 if it is not all there */
    unsigned flags; /* ZSTD_HAS_CHECKSUM and so on */
    unsigned dictionary;
    bool has_content_size;
    unsigned long content_size;
    unsigned long window_size;
} zstd_header;

/* `data` begins with the magic number, which is not checked. */
FORMAT_FUNCTION zstd_header zstd_header_of(zstd_bytes data, unsigned long size)
{
    zstd_header header = {0};
    if (size <= ZSTD_MAGIC_SIZE)
        return header;
    header.flags = data[ZSTD_MAGIC_SIZE];
    const bool is_single = header.flags & ZSTD_IS_SINGLE_SEGMENT;
    const unsigned dictionary_at = ZSTD_MAGIC_SIZE + (is_single ? 1 : 2);
    const unsigned dictionary_size = (1U << (header.flags & 3)) / 2;
    const unsigned content_at = dictionary_at + dictionary_size;
    const unsigned content_size = header.flags >> 6 ? 1U << (header.flags >> 6) : is_single;
    if (size < content_at + content_size)
        return header;

    const unsigned window = data[ZSTD_MAGIC_SIZE + 1];
    header.size = content_at + content_size;
    header.dictionary = (unsigned)zstd_number(data + dictionary_at, dictionary_size);
    header.has_content_size = content_size > 0;
    header.content_size =
        zstd_number(data + content_at, content_size) + (content_size == 2 ? 256 : 0);
    header.window_size = is_single ? header.content_size : (8UL + window % 8) << (7 + window / 8);
    return header;
}

/* The most bytes that a block of the frame may have, or yield. */
FORMAT_FUNCTION unsigned zstd_block_limit(zstd_header header)
{
    return header.window_size < ZSTD_MAX_BLOCK_SIZE ? (unsigned)header.window_size
                                                    : (unsigned)ZSTD_MAX_BLOCK_SIZE;
}

typedef struct zstd_block {
    bool is_last;
    unsigned type;
    unsigned size;        /* plain, but for a compressed block */
    unsigned stored_size; /* what follows the header */
} zstd_block;

FORMAT_FUNCTION zstd_block zstd_block_of(zstd_bytes header)
{
    const unsigned field = (unsigned)zstd_number(header, ZSTD_BLOCK_HEADER_SIZE);
    const unsigned type = field >> 1 & 3;
    const zstd_block block = {(field & 1) != 0, type, field >> 3,
                              type == ZSTD_RUN ? 1 : field >> 3};
    return block;
}

/* Where the parts of a compressed block are, counted from the end of its header. */
typedef struct zstd_sections {
    unsigned literals_type;
    unsigned literal_count;
    unsigned stream_count;
    unsigned tree_at;     /* it ends where the literals begin */
    unsigned literals_at; /* or their jump table */
    unsigned literals_end;

    unsigned sequence_count;
    unsigned modes;
    unsigned tables_at;
} zstd_sections;

FORMAT_FUNCTION bool zstd_find_literals(zstd_bytes block, unsigned size, zstd_sections *found)
{
    const unsigned type = found->literals_type = block[0] & 3;
    const unsigned form = block[0] >> 2 & 3;
    const bool is_coded = type >= ZSTD_COMPRESSED;
    const unsigned header_size = is_coded ? 3 + form - (form != 0) : form % 2 ? 2 + form / 2 : 1;
    if (size <= header_size)
        return false;
    const unsigned long fields = zstd_number(block, header_size) >> (header_size == 1 ? 3 : 4);
    found->tree_at = found->literals_at = header_size;
    if (!is_coded) {
        found->literal_count = (unsigned)fields;
        found->literals_end = header_size + (type == ZSTD_RUN ? 1 : found->literal_count);
        return true;
    }

    const unsigned width = 4 * header_size - 2;
    found->literal_count = (unsigned)fields & ((1U << width) - 1);
    found->literals_end = header_size + (unsigned)(fields >> width);
    found->stream_count = form == 0 ? 1 : ZSTD_LITERAL_STREAMS;
    const unsigned tree = block[header_size];
    if (type == ZSTD_COMPRESSED)
        found->literals_at += 1 + (tree < ZSTD_DIRECT_WEIGHTS ? tree : (tree - 126) / 2);
    return found->literal_count >= (form == 0 ? 1 : ZSTD_FEWEST_SPLIT_LITERALS) &&
           found->literals_at + (form == 0 ? 0 : ZSTD_JUMP_TABLE_SIZE) < found->literals_end;
}

/* False if the headers are invalid, or reach past the block's `size` bytes. */
FORMAT_FUNCTION bool zstd_find_sections(zstd_bytes block, unsigned size, zstd_sections *found)
{
    if (size == 0 || !zstd_find_literals(block, size, found) || found->literals_end >= size)
        return false;
    const zstd_bytes header = block + found->literals_end;
    const unsigned count_size = header[0] < 128 ? 1 : header[0] < 255 ? 2 : 3;
    found->sequence_count = header[0];
    found->tables_at = found->literals_end + count_size + 1;
    if (header[0] == 0 || found->tables_at >= size)
        return header[0] == 0 && found->literals_end + 1 == size;
    if (count_size > 1)
        found->sequence_count =
            count_size == 2 ? (header[0] - 128U) << 8 | header[1]
                            : ZSTD_LONG_SEQUENCE_COUNT + (unsigned)zstd_number(header + 1, 2);
    found->modes = header[count_size];
    return found->sequence_count > 0 && found->modes % 4 == 0;
}

FORMAT_FUNCTION unsigned zstd_table_mode(unsigned modes, unsigned field)
{
    return modes >> (6 - 2 * field) & 3;
}

/* One of the bit streams of a block's literals, and which of them it holds. */
typedef struct zstd_literal_stream {
    unsigned at;
    unsigned size; /* 0 if the jump table is invalid */
    unsigned first;
    unsigned count;
} zstd_literal_stream;

FORMAT_FUNCTION zstd_literal_stream zstd_literal_stream_of(zstd_bytes block,
                                                           const zstd_sections *sections,
                                                           unsigned index)
{
    const zstd_bytes jumps = block + sections->literals_at;
    const unsigned share =
        (sections->literal_count + sections->stream_count - 1) / sections->stream_count;
    const bool is_last = index + 1 == sections->stream_count;
    zstd_literal_stream stream = {sections->literals_at + 2 * (sections->stream_count - 1), 0,
                                  index * share, share};
    for (unsigned before = 0; before < index; before++)
        stream.at += (unsigned)zstd_number(jumps + 2UL * before, 2);
    const unsigned end = is_last ? sections->literals_end
                                 : stream.at + (unsigned)zstd_number(jumps + 2UL * index, 2);
    if (stream.at < end && end <= sections->literals_end)
        stream.size = end - stream.at;
    if (is_last)
        stream.count = sections->literal_count - stream.first;
    return stream;
}

#endif
