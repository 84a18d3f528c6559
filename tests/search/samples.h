/* Random sequences for the tests of search. */
#ifndef FALLWAY_TESTS_SEARCH_SAMPLES_H
#define FALLWAY_TESTS_SEARCH_SAMPLES_H

#include <stdio.h>

#include "support/support.h"

/* Each letter as often as it is found in 100 of a protein. */
#define USUAL_PROTEIN                                    \
    "AAAAAAAACCDDDDDEEEEEEFFFFGGGGGGGHHIIIIIKKKKKKLLLLL" \
    "LLLLMMNNNNNPPPPPQQQQRRRRRSSSSSSSTTTTTTVVVVVVVWYYYA"
#define USUAL_DNA "ACGT"

/* FASTA text, which is written to `file`. */
typedef struct fasta_text {
    FILE *file;
    char *data;
    size_t size;
} fasta_text;

void fasta_begin(fasta_text *self);

/* Ends the text, which is then the caller's to free, and opens it. */
fwy_sequences *fasta_finish(fasta_text *self);

void write_random(FILE *file, rng *random, const char *alphabet, size_t length);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `hit` */
#define FOR_EACH_HIT(hit, buffer)                                                  \
    for (const fwy_search_hit *hit = first_hit(buffer); hit < end_of_hits(buffer); \
         (hit) = fwy_search_hit_next(hit))
/* NOLINTEND(bugprone-macro-parentheses) */

const fwy_search_hit *first_hit(fwy_buffer *hits);
const fwy_search_hit *end_of_hits(fwy_buffer *hits);

#endif
