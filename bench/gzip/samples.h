/* Plain gzip files of the shapes that people have, and of those that are hardest to split. */
#ifndef FALLWAY_BENCH_GZIP_SAMPLES_H
#define FALLWAY_BENCH_GZIP_SAMPLES_H

#include "support/bench.h"

typedef enum sample_kind {
    SAMPLE_TEXT,
    SAMPLE_FASTQ,
    SAMPLE_ONE_BLOCK, /* text, as `igzip -0` writes it */
    SAMPLE_FIXED,     /* text, with only the fixed codes */
    SAMPLE_MEMBERS,   /* text, in members of 4 KiB, as a web archive has */
    SAMPLE_FLUSHED,   /* text, flushed every 200 bytes, as a log is */
    SAMPLE_NESTED,    /* gzip inside gzip: stored blocks that are full of true-looking headers */
    SAMPLE_ZEROS,
    SAMPLE_KINDS
} sample_kind;

extern const char *const sample_names[SAMPLE_KINDS];

typedef struct gzip_sample {
    uint8_t *plain;
    size_t plain_size;
    fwy_buffer *file;
    fwy_input packed; /* the same bytes */
} gzip_sample;

/* Of about `size` plain bytes. */
gzip_sample sample_make(sample_kind kind, size_t size);
void sample_free(gzip_sample *self);

#endif
