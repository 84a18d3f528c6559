#include "pipelines/corpus/inputs.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "os/clock.h"
#include "support/util.h"

static uint64_t time_of(const struct stat *about)
{
    return (uint64_t)about->st_mtim.tv_sec * SECOND + (uint64_t)about->st_mtim.tv_nsec;
}

/* `about` is NULL for a pipe. */
static fwy_status add_input(input_list *self, const char *path, const struct stat *about)
{
    TRY(bytes_reserve(&self->array, sizeof *self->files));
    self->files = (corpus_input *)self->array.data;
    const corpus_input added = {strdup(path), !about, about ? (uint64_t)about->st_size : 0,
                                self->total_size, about ? time_of(about) : 0};
    if (!added.path)
        return fail_no_memory();
    self->files[self->count++] = added;
    self->array.size += sizeof added;
    self->total_size += added.size;
    self->has_pipe |= added.is_pipe;
    return FWY_OK;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static fwy_status visit(input_list *self, FTS *walk, FTSENT *entry, const struct stat *excluded)
{
    const bool is_hidden = entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.';
    if (is_hidden || (entry->fts_info == FTS_D && is_same_file(entry->fts_statp, excluded))) {
        fts_set(walk, entry, FTS_SKIP);
        return FWY_OK;
    }
    switch (entry->fts_info) {
    case FTS_D:
    case FTS_DP:
        return FWY_OK;
    case FTS_F:
        return add_input(self, entry->fts_path, entry->fts_statp);
    case FTS_DC:
        return fail(FWY_BAD_INPUT, "%s: this link leads to a folder that holds it",
                    entry->fts_path);
    case FTS_DEFAULT:
        return fail(FWY_BAD_INPUT, "%s: a pipe or device is read only if it is named itself",
                    entry->fts_path);
    default:
        errno = entry->fts_info == FTS_SLNONE ? ENOENT : entry->fts_errno;
        return errno == ENOMEM ? fail_no_memory() : fail_errno("%s", entry->fts_path);
    }
}

static fwy_status add_folder(input_list *self, const char *path, const struct stat *excluded,
                             progress *watch)
{
    FTS *const walk =
        fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!walk)
        return fail_no_memory();
    const size_t before = self->count;
    fwy_status status = FWY_OK;
    for (FTSENT *entry; status == FWY_OK && (errno = 0, entry = fts_read(walk));)
        if ((status = progress_check(watch)) == FWY_OK)
            status = visit(self, walk, entry, excluded);
    if (status == FWY_OK && errno != 0)
        status = errno == ENOMEM ? fail_no_memory() : fail_errno("%s", path);
    fts_close(walk);
    if (status == FWY_OK && self->count == before)
        return fail(FWY_BAD_INPUT, "%s: the folder holds no file", path);
    return status;
}

fwy_status inputs_list(input_list *self, const char *const *paths, const char *excluded_folder,
                       progress *watch)
{
    *self = (input_list){0};
    struct stat excluded;
    if (!excluded_folder || stat(excluded_folder, &excluded) != 0)
        excluded = (struct stat){0};
    for (const char *const *path = paths; *path; path++) {
        struct stat about = {0};
        if (strcmp(*path, "-") != 0 && stat(*path, &about) != 0)
            return fail_errno("%s", *path);
        if (!S_ISDIR(about.st_mode))
            TRY(add_input(self, *path, S_ISREG(about.st_mode) ? &about : NULL));
        else if (is_same_file(&about, &excluded))
            return fail(FWY_BAD_ARGUMENT, "%s cannot be both an input and the output", *path);
        else
            TRY(add_folder(self, *path, &excluded, watch));
    }
    return FWY_OK;
}

void inputs_free(input_list *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->files[i].path);
    bytes_free(&self->array);
}

uint64_t inputs_stamp(const input_list *self)
{
    uint64_t stamp = 0;
    for (const corpus_input *each = self->files; each < self->files + self->count; each++) {
        /* A shell gives the same pipe another name from run to run. */
        const uint64_t name = each->is_pipe ? 0 : XXH3_64bits(each->path, strlen(each->path));
        const uint64_t facts[] = {stamp, name, each->size, each->modified};
        stamp = XXH3_64bits(facts, sizeof facts);
    }
    return stamp;
}

fwy_status inputs_check_unchanged(const input_list *self)
{
    for (const corpus_input *each = self->files; each < self->files + self->count; each++) {
        struct stat about;
        if (!each->is_pipe && (stat(each->path, &about) != 0 || time_of(&about) != each->modified ||
                               (uint64_t)about.st_size != each->size))
            return fail(FWY_IO_ERROR, "%s changed during the run", each->path);
    }
    return FWY_OK;
}
