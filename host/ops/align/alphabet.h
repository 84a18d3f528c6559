/* Telling nucleotides from proteins, and what the letters of nucleotides stand for. */
#ifndef FALLWAY_OPS_ALIGN_ALPHABET_H
#define FALLWAY_OPS_ALIGN_ALPHABET_H

#include <fallway/plugin/align.h>

#define FEWEST_TELLING_LETTERS 16

#define STANDARD_BASES "ACGT"
#define STANDARD_AMINO_ACIDS "ACDEFGHIKLMNPQRSTVWY"

/* In that order: those of Swiss-Prot, as HMMER's null model has them. */
extern const double amino_acid_frequencies[sizeof STANDARD_AMINO_ACIDS - 1];

typedef struct alphabet_verdict {
    bool are_nucleotides;
    bool is_clear; /* they cannot be taken for the other kind */
} alphabet_verdict;

alphabet_verdict judge_alphabet(const uint8_t *letters, size_t count);

bool look_like_nucleotides(const uint8_t *letters, size_t count);

/* The same for every other sequence of `pair_count` pairs, from starts[0] on. Offsets past `size`
 * are ignored. Returns false if it finds no letters to judge by. */
bool judge_side_of_pairs(const uint8_t *letters, uint64_t size, const uint64_t *starts,
                         uint64_t pair_count, bool *are_nucleotides);

/* The bases that an IUPAC letter stands for: a bit each for T, C, A and G, from the lowest. It is 0
 * for any other letter. */
uint8_t bases_of_code(uint8_t code);

#endif
