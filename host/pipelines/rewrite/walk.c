#include "pipelines/rewrite/walk.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>

#include "support/util.h"

typedef struct folder_walk {
    bytes spared; /* a struct stat for each */
    progress *watch;
    bytes *files;
} folder_walk;

static fwy_status fail_to_walk(const char *path)
{
    return errno == ENOMEM ? fail_no_memory() : fail_errno("%s", path);
}

static fwy_status add_file(bytes *files, const char *path, const struct stat *about, bool is_named,
                           fwy_file_outcome outcome)
{
    TRY(bytes_reserve(files, sizeof(walked_file)));
    const bool is_regular = S_ISREG(about->st_mode);
    const walked_file added = {
        {strdup(path), outcome}, is_named,      is_regular,
        about->st_dev,           about->st_ino, is_regular ? (uint64_t)about->st_size : 0,
        about->st_mtim};
    return added.entry.path ? bytes_append(files, &added, sizeof added) : fail_no_memory();
}

static bool is_repository(const char *path)
{
    static const char *const names[] = {".git", ".hg", ".svn"};
    const char *const slash = strrchr(path, '/');
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(slash ? slash + 1 : path, names[i]) == 0)
            return true;
    return false;
}

static fwy_file_outcome judge_entry(const folder_walk *self, const struct stat *about)
{
    if (S_ISLNK(about->st_mode) || (S_ISREG(about->st_mode) && about->st_nlink > 1))
        return FWY_FILE_LINK;
    const struct stat *const spared = (const struct stat *)self->spared.data;
    for (size_t i = 0; i < self->spared.size / sizeof *spared; i++)
        if (spared[i].st_dev == about->st_dev && spared[i].st_ino == about->st_ino)
            return FWY_FILE_SPARED;
    return S_ISREG(about->st_mode) ? FWY_FILE_NO_MATCH : FWY_FILE_SPECIAL;
}

static fwy_status visit_entry(const folder_walk *self, FTS *walk, FTSENT *entry)
{
    TRY(progress_check(self->watch));
    const int kind = entry->fts_info;
    if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
        errno = entry->fts_errno;
        return fail_to_walk(entry->fts_path);
    }
    if (kind == FTS_DP || kind == FTS_DC)
        return FWY_OK;
    if (is_repository(entry->fts_path)) {
        fts_set(walk, entry, FTS_SKIP);
        return add_file(self->files, entry->fts_path, entry->fts_statp, false, FWY_FILE_REPOSITORY);
    }
    return kind == FTS_D ? FWY_OK
                         : add_file(self->files, entry->fts_path, entry->fts_statp, false,
                                    judge_entry(self, entry->fts_statp));
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static fwy_status walk_folder(const folder_walk *self, const char *path)
{
    FTS *const walk = fts_open((char *const[]){(char *)path, NULL},
                               FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!walk)
        return fail_to_walk(path);
    fwy_status status = FWY_OK;
    while (status == FWY_OK) {
        errno = 0;
        FTSENT *const entry = fts_read(walk);
        if (!entry && errno == 0)
            break;
        status = entry ? visit_entry(self, walk, entry) : fail_to_walk(path);
    }
    fts_close(walk);
    return status;
}

/* Those that were named come first, since they are never passed over. */
static int by_identity(const void *left, const void *right)
{
    const walked_file *const a = *(walked_file *const *)left;
    const walked_file *const b = *(walked_file *const *)right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return a->is_named != b->is_named ? b->is_named - a->is_named : (a > b) - (a < b);
}

/* A file that was done twice could have its replacements replaced. */
static fwy_status drop_repeats(bytes *files)
{
    walked_file *const all = (walked_file *)files->data;
    const size_t count = files->size / sizeof *all;
    walked_file **const sorted = calloc(count + 1, sizeof(walked_file *));
    if (!sorted)
        return fail_no_memory();
    size_t candidates = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].is_regular && all[i].entry.outcome != FWY_FILE_LINK)
            sorted[candidates++] = &all[i];
    qsort(sorted, candidates, sizeof(walked_file *), by_identity);
    for (size_t i = 1; i < candidates; i++) {
        if (sorted[i]->device == sorted[i - 1]->device &&
            sorted[i]->inode == sorted[i - 1]->inode) {
            free((char *)sorted[i]->entry.path);
            sorted[i]->entry.path = NULL;
        }
    }
    free(sorted);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].entry.path)
            all[kept++] = all[i];
    files->size = kept * sizeof *all;
    return FWY_OK;
}

static void free_walk(folder_walk *self)
{
    bytes_free(&self->spared);
}

fwy_status walk_paths(const char *const *paths, const char *const *spared, progress *watch,
                      bytes *files)
{
    SCOPED(free_walk) folder_walk self = {.watch = watch, .files = files};
    struct stat about;
    for (; spared && *spared; spared++)
        if (stat(*spared, &about) == 0)
            TRY(bytes_append(&self.spared, &about, sizeof about));
    for (; *paths; paths++) {
        about = (struct stat){0};
        if (strcmp(*paths, "-") != 0 && stat(*paths, &about) != 0)
            return fail_to_walk(*paths);
        TRY(S_ISDIR(about.st_mode) ? walk_folder(&self, *paths)
                                   : add_file(files, *paths, &about, true, FWY_FILE_NO_MATCH));
    }
    return drop_repeats(files);
}

void walk_free(bytes *files)
{
    const walked_file *const all = (const walked_file *)files->data;
    for (size_t i = 0; i < files->size / sizeof *all; i++) {
        free((char *)all[i].entry.path);
        fwy_output_close(all[i].staged);
    }
    bytes_free(files);
}

fwy_status walked_file_check_unchanged(const walked_file *self)
{
    struct stat now;
    if (stat(self->entry.path, &now) != 0)
        return fail_to_walk(self->entry.path);
    if (now.st_ino != self->inode || (uint64_t)now.st_size != self->size ||
        now.st_mtim.tv_sec != self->modified.tv_sec ||
        now.st_mtim.tv_nsec != self->modified.tv_nsec)
        return fail(FWY_IO_ERROR, "%s has changed since it was read", self->entry.path);
    return FWY_OK;
}
