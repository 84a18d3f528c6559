/* The records of FASTA and FASTQ, one at a time. */
#ifndef FALLWAY_OPS_ALIGN_FASTA_H
#define FALLWAY_OPS_ALIGN_FASTA_H

#include "ops/align/sequences.h"

/* The members are those of fwy_sequences, but the letters are still in the file's order. */
typedef struct record_list {
    uint32_t count;
    bytes records;
    bytes ids;
    bytes letters;
    bytes qualities;
} record_list;

void record_list_free(record_list *self);

/* Moves a new reader to its first header, or its end. */
fwy_status find_first_record(line_reader *reader, bool *is_fastq);

/* Each takes the reader from a header to the line after that record. */
fwy_status parse_fasta_record(line_reader *reader, record_list *set);
fwy_status parse_fastq_record(line_reader *reader, record_list *set);

#endif
