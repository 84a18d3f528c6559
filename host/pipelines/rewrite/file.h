/* One file on its way through the rules: read, decode, replace, compress. */
#ifndef FALLWAY_PIPELINES_REWRITE_FILE_H
#define FALLWAY_PIPELINES_REWRITE_FILE_H

#include "pipelines/rewrite/subcalls.h"
#include "support/util.h"

/* A file is judged by this much of it. */
#define FILE_HEAD_SIZE (256 * KIB)

typedef struct file_pass {
    const fwy_rules *rules;
    const fwy_rewrite_options *options;
    const char *path;
    const fwy_input *contents; /* if they are plain and have been read already; otherwise NULL */
    bool may_pass_over;        /* what is not text, rather than refuse it */
    fwy_buffer *output;        /* is appended to; NULL to search only */
    bool stops_at_match;
    uint64_t *counts; /* optional */

    /* Results. */
    uint64_t shown; /* the stored bytes that have counted as progress, in this pass or one before */
    fwy_matches matches;
    fwy_file_outcome outcome;
} file_pass;

fwy_status file_pass_run(file_pass *self, subcall *own);

/* Why a file that starts so is passed over in a folder, or FWY_FILE_NO_MATCH if it is not. */
fwy_file_outcome file_judge(const fwy_rewrite_options *options, fwy_input head);

/* Reads the options, and clears the results that they name. */
fwy_status rewrite_begin(const fwy_rules *rules, const fwy_rewrite_options *theirs,
                         fwy_rewrite_options *ours);

#endif
