/* The files that a list of paths stands for, with the reason for each that is passed over. */
#ifndef FALLWAY_PIPELINES_REWRITE_WALK_H
#define FALLWAY_PIPELINES_REWRITE_WALK_H

#include <sys/stat.h>

#include "base/bytes.h"
#include "base/progress.h"

typedef struct walked_file {
    fwy_rewrite_entry entry; /* FWY_FILE_NO_MATCH, unless it is passed over; it owns the path */
    bool is_named;           /* among the paths */
    bool is_regular;
    dev_t device;
    ino_t inode;
    uint64_t size;
    struct timespec modified;
    fwy_output *staged;
    bool is_deferred; /* it has a match, but there was no descriptor to stage it with */
} walked_file;

/* Appends a walked_file to `files` for each. `spared` may be NULL. */
fwy_status walk_paths(const char *const *paths, const char *const *spared, progress *watch,
                      bytes *files);
void walk_free(bytes *files);

fwy_status walked_file_check_unchanged(const walked_file *self);

#endif
