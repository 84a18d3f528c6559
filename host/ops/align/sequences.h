/* A set of sequences. Backends see it sorted by length, so that any stretch of it is work of much
 * the same size for every lane or thread. */
#ifndef FALLWAY_OPS_ALIGN_SEQUENCES_H
#define FALLWAY_OPS_ALIGN_SEQUENCES_H

#include "memory/blob.h"
#include "ops/align/alphabet.h"
#include "ops/align/text.h"

DEFINE_SCOPED_HANDLE(fwy_sequences)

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
    alphabet_verdict alphabet;
    bytes records;   /* in the file's order */
    bytes ids;       /* each followed by its description, and both ended by NUL */
    bytes qualities; /* no data unless from FASTQ */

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

static inline sequence_record *sequences_records(const fwy_sequences *self)
{
    return (sequence_record *)self->records.data;
}

/* Where the letters of the sequence at `place` are, within `sorted`. */
static inline uint64_t sequences_offset(const fwy_sequences *self, uint32_t place)
{
    return sequences_starts(self)[sequences_records(self)[place].rank];
}

static inline text sequences_letters(const fwy_sequences *self, uint32_t place)
{
    return (text){(const char *)blob_data(self->sorted) + sequences_offset(self, place),
                  sequences_records(self)[place].length};
}

/* Ranks the records by their lengths, and makes the blob. The caller writes each sequence's letters
 * at its offset from *sorted, and then seals the blob. */
fwy_status sequences_lay_out(fwy_sequences *self, uint8_t **sorted);

#endif
