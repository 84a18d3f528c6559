/* The numbers that define LZ4's blocks and Snappy's raw format, for C and for kernels. */
#ifndef FALLWAY_SUPPORT_LZ_FORMAT_H
#define FALLWAY_SUPPORT_LZ_FORMAT_H

/* A sequence is a token with two 4-bit lengths, the literals, and a 16-bit distance. */
enum {
    LZ4_LENGTH_BITS = 4,
    LZ4_LENGTH_GOES_ON = 15, /* bytes are added to it, after the token or the distance, */
    LZ4_BYTE_GOES_ON = 255,  /* up to the first that is not this */
    LZ4_DISTANCE_SIZE = 2,
    LZ4_MIN_MATCH = 4,
    /* How near the block's end a match may start, and end. */
    LZ4_MATCH_START_MARGIN = 12,
    LZ4_MATCH_END_MARGIN = 5,
};

/* An element is a tag, with its kind in the low two bits, and then literals or a distance. */
enum {
    SNAPPY_LITERALS = 0,
    SNAPPY_NEAR_COPY = 1, /* a 3-bit length and an 11-bit distance */
    SNAPPY_COPY = 2,      /* a 16-bit distance */
    SNAPPY_FAR_COPY = 3,  /* a 32-bit distance */
    SNAPPY_KIND_BITS = 2,
    SNAPPY_MIN_NEAR_COPY = 4,
    /* A tag for literals that has this value or more is followed by their count, in 1 to 4 bytes.
     */
    SNAPPY_LONG_LITERALS = 60,
    SNAPPY_MAX_SIZE_BYTES = 5, /* of the plain size, which comes first, 7 bits to a byte */
};

#endif
