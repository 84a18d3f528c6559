/* A set of sequences. Backends see it sorted by length, so that any stretch of it is work of much
 * the same size for every lane or thread. */
#ifndef FALLWAY_OPS_ALIGN_SEQUENCES_H
#define FALLWAY_OPS_ALIGN_SEQUENCES_H

#include "memory/blob.h"
#include "ops/align/text.h"

#define MAX_SEQUENCE_LENGTH (UINT32_C(1) << 30)
#define MAX_SEQUENCE_COUNT (UINT32_C(1) << 31)

typedef struct sequence_record {
    uint64_t start; /* among the letters in the file's order, and among the qualities */
    uint64_t id;    /* within `ids` */
    uint32_t length;
    uint32_t rank; /* its place when sorted */
} sequence_record;

struct fwy_sequences {
    uint32_t count;
    bool are_nucleotides;
    bool is_alphabet_clear; /* they cannot be taken for the other kind */
    bytes records;          /* in the file's order */
    bytes ids;              /* each ended by NUL */
    bytes qualities;        /* no data unless from FASTQ */
    bytes unsorted;         /* the letters, until they are in `sorted` */

    blob *sorted;     /* count + 1 starts within the blob, then the letters, longest first */
    uint32_t *places; /* in the file, by rank */
};

static inline const uint64_t *sequences_starts(const fwy_sequences *self)
{
    return blob_data(self->sorted);
}

static inline uint32_t sequences_longest(const fwy_sequences *self)
{
    return self->count ? (uint32_t)(sequences_starts(self)[1] - sequences_starts(self)[0]) : 0;
}

static inline uint64_t sequences_letter_count(const fwy_sequences *self)
{
    return sequences_starts(self)[self->count] - sequences_starts(self)[0];
}

/* Reads FASTA or FASTQ into a zeroed fwy_sequences, as far as `unsorted`. */
text_parser parse_sequences;

bool look_like_nucleotides(const uint8_t *letters, size_t count);

/* The same for every other sequence of `pair_count` pairs, from starts[0] on. Offsets past `size`
 * are ignored. Returns false if it finds no letters to judge by. */
bool judge_side_of_pairs(const uint8_t *letters, uint64_t size, const uint64_t *starts,
                         uint64_t pair_count, bool *are_nucleotides);

#endif
