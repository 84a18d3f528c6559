/* The files that a list of paths stands for, in order. */
#ifndef FALLWAY_PIPELINES_CORPUS_INPUTS_H
#define FALLWAY_PIPELINES_CORPUS_INPUTS_H

#include "base/bytes.h"
#include "base/progress.h"

typedef struct corpus_input {
    char *path;
    bool is_pipe;      /* or anything else that cannot be read twice */
    uint64_t size;     /* as it is stored; 0 for a pipe */
    uint64_t start;    /* the sum of the sizes before it */
    uint64_t modified; /* in nanoseconds */
} corpus_input;

typedef struct input_list {
    bytes array;
    corpus_input *files; /* in `array` */
    size_t count;
    uint64_t total_size;
    bool has_pipe;
} input_list;

/* `excluded_folder` may be NULL. Free the list whatever the outcome. */
fwy_status inputs_list(input_list *self, const char *const *paths, const char *excluded_folder,
                       progress *watch);
void inputs_free(input_list *self);

/* A hash of the files' paths, sizes and times. */
uint64_t inputs_stamp(const input_list *self);

/* Fails if a file is no longer as it was listed. */
fwy_status inputs_check_unchanged(const input_list *self);

#endif
