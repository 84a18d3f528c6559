/* Printing what `fallway align` finds. */
#ifndef FALLWAY_PROGRAMS_CLI_ALIGN_OUTPUT_H
#define FALLWAY_PROGRAMS_CLI_ALIGN_OUTPUT_H

#include "programs/cli/cli.h"

typedef enum align_format {
    ALIGN_TSV,
    ALIGN_SAM,
    ALIGN_PRETTY
} align_format;

typedef struct align_printer {
    align_format format;
    bool has_header;
    bool has_strands;
    bool has_alignments; /* rather than hits */
    bool has_rows;       /* TSV with the aligned letters */
    bool has_scores;     /* bare ones, of pairs */
    const fwy_sequences *queries;
    const fwy_profiles *profiles; /* in place of `queries` */
    const fwy_sequences *targets;
    FILE *file;

    /* The rest is private. */
    uint32_t next_query; /* the first with no line yet */
    char *scratch;
    size_t scratch_size;
} align_printer;

fwy_status align_print_begin(align_printer *self);

/* A fwy_sink_fn, with the printer as context. */
bool align_print(void *printer, const void *data, size_t size);

/* Call it whatever the outcome. */
void align_print_end(align_printer *self, fwy_status status);

#endif
