#ifndef FALLWAY_OPS_ALIGN_MATRIX_H
#define FALLWAY_OPS_ALIGN_MATRIX_H

#include <fallway.h>
#include <fallway/plugin/align.h>

struct fwy_matrix {
    fwy_align_scoring scoring; /* scoring_prepare's copy has the kind and the gap costs too */
    bool is_for_nucleotides;
    bool is_degenerate; /* an ambiguous letter of the query matches what it stands for */
};

typedef struct builtin_matrix {
    const char *name;
    const char *text; /* in NCBI's format */
} builtin_matrix;

extern const builtin_matrix builtin_matrices[];
extern const size_t builtin_matrix_count;

/* fwy_matrix_open, into the caller's memory. */
fwy_status matrix_load(const char *name, fwy_matrix *matrix);

/* The same for fwy_matrix_open_uniform, with scores that are known to be sound. */
void matrix_make_uniform(int match, int mismatch, bool for_nucleotides, fwy_matrix *matrix);

#endif
