#ifndef FALLWAY_OPS_ALIGN_MATRIX_H
#define FALLWAY_OPS_ALIGN_MATRIX_H

#include <fallway.h>
#include <fallway/plugin/align.h>

struct fwy_matrix {
    fwy_align_scoring scoring; /* but for the kind and the gap costs */
    bool is_for_nucleotides;
};

typedef struct builtin_matrix {
    const char *name;
    const char *text; /* in NCBI's format */
} builtin_matrix;

extern const builtin_matrix builtin_matrices[];
extern const size_t builtin_matrix_count;

/* fwy_matrix_open, into the caller's memory. */
fwy_status matrix_load(const char *name, fwy_matrix *matrix);

#endif
