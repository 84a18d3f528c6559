#include "cache/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/scoped.h"
#include "support/util.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
/* Far deeper than any layout goes; it bounds the stack. */
#define MAX_PURGE_DEPTH 32

bool tree_is_private(const struct stat *status)
{
    return (status->st_uid == geteuid() || status->st_uid == 0) &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int keep_if_private(int folder)
{
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && tree_is_private(&status)))
        return folder;
    close(folder);
    return -1;
}

static int open_child(int parent, const char *name)
{
    return openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
}

static void make_folders(const char *folder)
{
    char path[PATH_MAX];
    COPY_TEXT(path, folder);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(folder, S_IRWXU);
}

int tree_open_root(const char *root, bool create)
{
    int folder = open(root, FOLDER_FLAGS);
    if (folder < 0 && errno == ENOENT && create) {
        make_folders(root);
        folder = open(root, FOLDER_FLAGS);
    }
    return keep_if_private(folder);
}

int tree_open(int root, const tree_path *path, tree_level depth, bool create)
{
    int folder = root;
    for (tree_level level = 0; level < depth && folder >= 0; level++) {
        if (create)
            mkdirat(folder, path->names[level], S_IRWXU);
        const int child = keep_if_private(open_child(folder, path->names[level]));
        if (folder != root)
            close(folder);
        folder = child;
    }
    return folder;
}

bool tree_parse_layout(const char *name, uint64_t *layout)
{
    if (strncmp(name, LAYOUT_PREFIX, strlen(LAYOUT_PREFIX)) != 0)
        return false;
    const char *const digits = name + strlen(LAYOUT_PREFIX);
    *layout = strtoull(digits, NULL, 10);
    return *digits && digits[strspn(digits, "0123456789")] == '\0';
}

/* ---- Listing a folder ----------------------------------------------------------------------- */

typedef struct folder_listing {
    struct dirent **items;
    int count; /* negative if the folder could not be read */
} folder_listing;

static int is_child(const struct dirent *item)
{
    return strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0;
}

static folder_listing list(int folder)
{
    folder_listing found = {0};
    found.count = scandirat(folder, ".", &found.items, is_child, versionsort);
    return found;
}

static void free_listing(const folder_listing *found)
{
    for (int index = 0; index < found->count; index++)
        free(found->items[index]);
    free(found->items);
}

/* ---- Purging -------------------------------------------------------------------------------- */

/* NOLINTNEXTLINE(misc-no-recursion): bounded by `depth` */
static void remove_tree(int parent, const char *name, int depth)
{
    const int folder = depth < MAX_PURGE_DEPTH ? open_child(parent, name) : -1;
    if (folder >= 0) {
        SCOPED(free_listing) const folder_listing found = list(folder);
        for (int index = 0; index < found.count; index++)
            remove_tree(folder, found.items[index]->d_name, depth + 1);
        close(folder);
    }
    unlinkat(parent, name, folder >= 0 ? AT_REMOVEDIR : 0);
}

void tree_purge(int version_folder, uint64_t layout)
{
    SCOPED(free_listing) const folder_listing found = list(version_folder);
    for (int index = 0; index < found.count; index++) {
        const char *const name = found.items[index]->d_name;
        uint64_t theirs;
        if (!tree_parse_layout(name, &theirs) || theirs < layout)
            remove_tree(version_folder, name, 0);
    }
}

/* ---- Walking -------------------------------------------------------------------------------- */

typedef struct tree_walker {
    const tree_walk *walk;
    tree_path path;
    uint64_t files_seen;
} tree_walker;

static bool fits_level(const tree_walker *self, tree_level level, const char *name)
{
    if (strlen(name) >= TREE_NAME_SIZE)
        return false;
    switch (level) {
    case LEVEL_VERSION:
        return !self->walk->version || strcmp(name, self->walk->version) == 0;
    case LEVEL_LAYOUT:
        return tree_parse_layout(name, &(uint64_t){0});
    case LEVEL_ENTRY:
        return strspn(name, "0123456789abcdef") == ENTRY_NAME_LENGTH;
    default:
        return true;
    }
}

static bool visit_file(tree_walker *self, int folder)
{
    const char *const name = self->path.names[LEVEL_ENTRY];
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return true;
    const tree_file file = {folder, &self->path, &status, name[ENTRY_NAME_LENGTH] != '\0'};
    self->files_seen++;
    return self->walk->visit(self->walk->context, &file);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by LEVEL_ENTRY */
static bool visit_folder(tree_walker *self, int folder, tree_level level)
{
    SCOPED(free_listing) const folder_listing found = list(folder);
    bool goes_on = found.count >= 0 || errno != ENOMEM;
    for (int index = 0; index < found.count && goes_on; index++) {
        const char *const name = found.items[index]->d_name;
        if (!fits_level(self, level, name))
            continue;
        COPY_TEXT(self->path.names[level], name);
        if (level == LEVEL_ENTRY) {
            goes_on = visit_file(self, folder);
            continue;
        }
        const int child = open_child(folder, name);
        if (child < 0)
            continue;
        const uint64_t seen_before = self->files_seen;
        goes_on = visit_folder(self, child, level + 1);
        close(child);
        const bool is_ours = level >= LEVEL_LAYOUT || self->files_seen > seen_before;
        if (self->walk->removes_empty_folders && is_ours)
            unlinkat(folder, name, AT_REMOVEDIR);
    }
    return goes_on;
}

bool tree_visit(int root, const tree_walk *walk)
{
    return visit_folder(&(tree_walker){.walk = walk}, root, LEVEL_SCOPE);
}
