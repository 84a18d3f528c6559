/* The queue of literals and matches between Huffman decoding and the copying of bytes. */
#ifndef FALLWAY_CPU_TILES_TOKENS_H
#define FALLWAY_CPU_TILES_TOKENS_H

enum {
    QUEUE_TOKENS = 512,
    /* A token is its length above a 16-bit literal or distance. Only a literal has length 1. */
    TOKEN_SHIFT = 16,
};

#endif
