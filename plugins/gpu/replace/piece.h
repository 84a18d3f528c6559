/*
 * What the GPU driver and the kernels agree on.
 *
 * A piece of text is done in two steps. Measuring marks the matches in a bitmap and sums how much
 * each block grows. Writing then gives each tile its place in the output, so no group ever waits
 * for another.
 *
 * Offsets count from the aligned vector in which the piece's context begins, and fit 31 bits.
 */
#ifndef FALLWAY_GPU_REPLACE_PIECE_H
#define FALLWAY_GPU_REPLACE_PIECE_H

#define VECTOR_BYTES 16U
#define WORD_BITS 32U    /* offsets in a word of a bitmap */
#define BLOCK_BYTES 256U /* each block has one sum */
#define TILE_BYTES 4096U /* each tile is written by one group */
#define BLOCK_WORDS (BLOCK_BYTES / WORD_BITS)
#define TILE_BLOCKS (TILE_BYTES / BLOCK_BYTES)
#define PIECE_GROUP (TILE_BYTES / WORD_BITS)

/* Comparisons that are charged at once against a piece's allowance. */
#define EFFORT_UNIT 256U
/* Segments whose steps are stored together. */
#define INTERLEAVED_SEGMENTS 8U
/* Exit tables that are joined into one. */
#define EXIT_FAN 32U

typedef struct replace_piece {
    unsigned context; /* where the text that may be looked at begins */
    unsigned begin;
    unsigned first; /* as in the job's parameters */
    unsigned stop;
    unsigned end;
    unsigned blocks; /* in whole tiles */

    unsigned longest_pattern;
    unsigned pattern_offset; /* these three are for a single rule */
    unsigned replacement_offset;
    unsigned replacement_length;

    unsigned segment; /* bytes that one thread runs the automaton over: a power of two */
    unsigned segments;
    unsigned exit_width; /* a power of two, from longest_pattern to segment */

    unsigned is_by_characters;
    unsigned starts_lines; /* whether matches must */
} replace_piece;

/* A piece's notes are these words, then one for each tile: where a match ends that runs into it. */
#define NOTE_MATCHES 0
#define NOTE_LAST_MATCH 1
#define NOTE_LAST_END 2
#define NOTE_EFFORT 3
#define NOTE_GAVE_UP 4 /* the direct search ran out of its allowance */
#define NOTE_TILES 6

#endif
