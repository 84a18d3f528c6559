/*
 * The cache's folders: ROOT/SCOPE/LIBRARY-VERSION/layout-vN/DEVICE/ENTRY.
 *
 * Below the root, everything is reached one name at a time from an open folder, and no symbolic
 * link is followed, so nothing outside the cache is ever read or removed.
 */
#ifndef FALLWAY_CACHE_TREE_H
#define FALLWAY_CACHE_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef enum tree_level {
    LEVEL_SCOPE,
    LEVEL_VERSION,
    LEVEL_LAYOUT,
    LEVEL_DEVICE,
    LEVEL_ENTRY,
    LEVEL_COUNT
} tree_level;

#define LAYOUT_PREFIX "layout-v"
#define TREE_NAME_SIZE 128
/* An entry is named by a hash in hexadecimal. One that is being written has a suffix. */
#define ENTRY_NAME_LENGTH 32

typedef struct tree_path {
    char names[LEVEL_COUNT][TREE_NAME_SIZE];
} tree_path;

/* Whether no other user can write to it, root aside. */
bool tree_is_private(const struct stat *status);

/* These return a descriptor, or -1. A folder that is not private counts as missing. */
int tree_open_root(const char *root, bool create);
/* Opens the folder that the first `depth` names of `path` lead to. */
int tree_open(int root, const tree_path *path, tree_level depth, bool create);

/* Returns false if `name` is not a layout's folder. */
bool tree_parse_layout(const char *name, uint64_t *layout);

/* Removes all in a version's folder but the layouts from `layout` up. */
void tree_purge(int version_folder, uint64_t layout);

typedef struct tree_file {
    int folder;
    const tree_path *path;
    const struct stat *status;
    bool is_unfinished;
} tree_file;

typedef struct tree_walk {
    const char *version; /* NULL for every version */
    bool removes_empty_folders;
    bool (*visit)(void *context, const tree_file *file); /* false stops the walk */
    void *context;
} tree_walk;

/* Visits, in order of name, every file that is placed and named as an entry is, and no other: the
 * root may hold things that are not ours. Returns false if it stopped early. */
bool tree_visit(int root, const tree_walk *walk);

#endif
