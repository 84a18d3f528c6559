/* Printing what `fallway search` finds. */
#ifndef FALLWAY_PROGRAMS_CLI_SEARCH_OUTPUT_H
#define FALLWAY_PROGRAMS_CLI_SEARCH_OUTPUT_H

#include "programs/cli/cli.h"

#define SEARCH_MOST_COLUMNS 64

typedef struct search_printer {
    bool is_pretty; /* rather than a table */
    const fwy_sequences *queries;
    const fwy_matrix *matrix; /* for the marks between the rows of proteins */
    FILE *file;

    /* The rest is private. */
    size_t column_count;
    uint8_t columns[SEARCH_MOST_COLUMNS];
} search_printer;

/* `names` are BLAST's, between commas or blanks. */
fwy_status search_choose_columns(search_printer *self, const char *names);

void search_print_header(const search_printer *self);

/* A fwy_sink_fn, with the printer as context. */
bool search_print(void *printer, const void *data, size_t size);

#endif
