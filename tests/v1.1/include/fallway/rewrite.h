/* Replacing in files: compressed ones, a field of JSON Lines, and whole folders in place. */
#ifndef FALLWAY_REWRITE_H
#define FALLWAY_REWRITE_H

#include <fallway/reader.h>
#include <fallway/replace.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Take any contents as the bytes that they are. Without this, compressed files and UTF-16 are
     * refused, as is binary data within compression. */
    FWY_REWRITE_RAW = 1,
    /* Decode a compressed file, and compress the result in the same format. */
    FWY_REWRITE_COMPRESSED = 2,
    /* Copy a record that has no string in `field`, which is otherwise bad input. */
    FWY_REWRITE_ALLOW_MISSING = 4,
    /* For fwy_rewrite_open: only count the matches. A path may then be a pipe, or "-". */
    FWY_REWRITE_DRY_RUN = 8
};

/* The longest line of JSON Lines. */
#define FWY_REWRITE_MAX_RECORD ((size_t)1 << 30)

typedef struct fwy_rewrite_options {
    size_t struct_size;
    uint64_t flags;        /* FWY_REWRITE_* */
    uint64_t reader_flags; /* FWY_READER_MAP and FWY_READER_ALLOW_NO_END_MARKER */
    /* If not NULL, the text is JSON Lines, and the rules apply to the decoded text of this string
     * in each record. "doc.body" is that key if there is one, and otherwise "body" within "doc".
     * The rest of each line stays as it was. Bytes of a result that are not UTF-8 become U+FFFD. */
    const char *field;
    /* Optional, and ended by NULL: files that are passed over in a folder, such as the rules. */
    const char *const *spared;
    /* Results for all the files together, each optional. */
    uint64_t *match_count;
    uint64_t *counts; /* fwy_rules_count elements */
} fwy_rewrite_options;

/* Puts the result for one file in `output`. "-" is standard input. With a sink, memory is bounded.
 */
FWY_API fwy_status fwy_replace_file(fwy_engine *engine, const fwy_rules *rules, const char *path,
                                    const fwy_rewrite_options *options, fwy_buffer *output,
                                    const fwy_call *call);

/* Changes to files in place, which are ready to be made. One thread at a time. */
typedef struct fwy_rewrite fwy_rewrite;

/*
 * Goes through the files and folders of `paths`, which ends with NULL, on all the engine's threads.
 * It counts the matches and stages each file that has one, as fwy_output does, but changes nothing.
 * So one bad file leaves all of them as they were. Staged files may take half of the process's
 * descriptors; any more are checked now, and staged during the commit.
 *
 * A path that is named is followed if it is a link, and is done or refused whatever it holds.
 * Within a folder, what is not plain text is passed over. A file is done once, however often it is
 * reached. It cannot be submitted.
 */
FWY_API fwy_status fwy_rewrite_open(fwy_engine *engine, const fwy_rules *rules,
                                    const char *const *paths, const fwy_rewrite_options *options,
                                    fwy_rewrite **rewrite, const fwy_call *call);

/* Later releases may add outcomes. */
typedef enum fwy_file_outcome {
    FWY_FILE_NO_MATCH = 0,
    FWY_FILE_MATCHED = 1,
    /* The rest are reasons for passing over. */
    FWY_FILE_LINK = 2,       /* a symbolic link, or a file with a second hard link */
    FWY_FILE_BINARY = 3,     /* a zero byte in its first 256 KiB, UTF-16, or an archive */
    FWY_FILE_COMPRESSED = 4, /* and FWY_REWRITE_COMPRESSED would decode it */
    FWY_FILE_REPOSITORY = 5, /* .git, .hg or .svn, with all that it holds */
    FWY_FILE_SPECIAL = 6,    /* a pipe, socket or device */
    FWY_FILE_NOT_JSON = 7,   /* there is a field, and it does not begin with an object */
    FWY_FILE_SPARED = 8
} fwy_file_outcome;

/* Later releases may add members. */
typedef struct fwy_rewrite_entry {
    const char *path;
    fwy_file_outcome outcome;
    uint64_t match_count;
} fwy_rewrite_entry;

/* Lends what was found of each file, in the order of the paths and then of names; NULL past the
 * last. */
FWY_API const fwy_rewrite_entry *fwy_rewrite_get(const fwy_rewrite *rewrite, size_t index);

/* Replaces each file that has a match, whole or not at all, and touches no other. It fails if one
 * has changed since it was read. Whatever the outcome, it cannot be called again. */
FWY_API fwy_status fwy_rewrite_commit(fwy_rewrite *rewrite, const fwy_call *call);

/* Discards what has not been committed. */
FWY_API void fwy_rewrite_close(fwy_rewrite *rewrite);

#ifdef __cplusplus
}
#endif

#endif
