/* Reading a FASTA or FASTQ file as one set of sequences after another, on many threads. */
#ifndef FALLWAY_OPS_ALIGN_SEQUENCE_READER_H
#define FALLWAY_OPS_ALIGN_SEQUENCE_READER_H

#include "dispatch/call.h"
#include "ops/align/sequences.h"

/* It starts as zero, and must not be moved once it is open. */
typedef struct sequence_reader {
    fwy_reader *file;

    /* The rest is private. */
    const call *call;
    fwy_call watch;
    line_reader lines;
    bool is_fastq;
    bytes parts; /* they keep their memory from one set to the next */
    size_t part_count;
    uint64_t weight;      /* of those parts */
    bool can_share_piece; /* what is left of it may hold parts for threads */
} sequence_reader;

/* `flags` are FWY_READER_*. The call need have no engine, and then one thread does the work. Close
 * the reader whatever the outcome. */
fwy_status sequence_reader_open(sequence_reader *self, const call *call, const char *path,
                                uint64_t flags);
void sequence_reader_close(sequence_reader *self);

/* Takes whole records until they fill about `size` bytes of memory, or the file ends. */
fwy_status sequence_reader_next(sequence_reader *self, uint64_t size, fwy_sequences **sequences);

/* About how much of the file has been taken: above 0, and 1 at the end or if that is not known. */
double sequence_reader_share(const sequence_reader *self);

static inline bool sequence_reader_is_at_end(const sequence_reader *self)
{
    return self->lines.at_end;
}

#endif
