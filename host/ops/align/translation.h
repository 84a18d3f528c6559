/* Translating nucleotides in six frames. Frames 0 to 2 begin at the first three letters, and frames
 * 3 to 5 at the first three of the other strand. */
#ifndef FALLWAY_OPS_ALIGN_TRANSLATION_H
#define FALLWAY_OPS_ALIGN_TRANSLATION_H

#include "ops/align/text.h"

#define CODON_SIZE 3
#define FRAME_COUNT 6

/* A codon with ambiguous letters gives X, unless all that it may stand for agree. */
typedef struct codon_table {
    uint8_t bases[2][UINT8_MAX + 1]; /* for each strand, the set that a letter stands for */
    char amino_acids[16][16][16];    /* by the sets of a codon */
} codon_table;

/* `code` has the amino acids of TTT, TTC, TTA, TTG, TCT and so on, as NCBI writes them. */
void codon_table_fill(codon_table *self, const char *code);

static inline uint32_t frame_length(uint64_t bases, uint32_t frame)
{
    return (uint32_t)((bases - min_u64(bases, frame % CODON_SIZE)) / CODON_SIZE);
}

/* Writes `count` amino acids of a frame, from its place `first`. */
void translate(const codon_table *self, text bases, uint32_t frame, uint32_t first, uint32_t count,
               char *amino_acids);

#endif
