#include "cache/evict.h"

#include <stdlib.h>
#include <unistd.h>

#include "cache/tree.h"
#include "os/clock.h"

/* An unfinished file of this age was left by a writer that was killed. */
#define ABANDONED_AFTER_SECONDS 3600

typedef struct eviction_candidate {
    tree_path path;
    uint64_t size;
    uint64_t last_used;
} eviction_candidate;

/* This does not use `bytes`, since a failure there would overwrite the thread's error message. */
typedef struct cache_contents {
    eviction_candidate *entries;
    size_t count;
    size_t capacity;
    uint64_t total_size;
} cache_contents;

static bool count_file(void *context, const tree_file *file)
{
    cache_contents *const self = context;
    const struct timespec used = file->status->st_mtim;
    if (file->is_unfinished) {
        if (time(NULL) - used.tv_sec > ABANDONED_AFTER_SECONDS)
            unlinkat(file->folder, file->path->names[LEVEL_ENTRY], 0);
        return true;
    }
    if (self->count == self->capacity) {
        self->capacity = 2 * self->capacity + 1;
        eviction_candidate *const grown =
            reallocarray(self->entries, self->capacity, sizeof *grown);
        if (!grown)
            return false;
        self->entries = grown;
    }
    self->entries[self->count++] =
        (eviction_candidate){*file->path, (uint64_t)file->status->st_size,
                             (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec};
    self->total_size += (uint64_t)file->status->st_size;
    return true;
}

static int by_last_use(const void *left, const void *right)
{
    const uint64_t a = ((const eviction_candidate *)left)->last_used;
    const uint64_t b = ((const eviction_candidate *)right)->last_used;
    return (a > b) - (a < b);
}

static void remove_entry(int root, const tree_path *path)
{
    const int folder = tree_open(root, path, LEVEL_ENTRY, false);
    if (folder >= 0) {
        unlinkat(folder, path->names[LEVEL_ENTRY], 0);
        close(folder);
    }
}

void cache_evict(int root, uint64_t size_cap)
{
    cache_contents found = {0};
    const tree_walk walk = {.version = FALLWAY_VERSION, .visit = count_file, .context = &found};
    if (tree_visit(root, &walk) && found.total_size > size_cap) {
        qsort(found.entries, found.count, sizeof *found.entries, by_last_use);
        for (size_t index = 0; index < found.count && found.total_size > size_cap; index++) {
            remove_entry(root, &found.entries[index].path);
            found.total_size -= found.entries[index].size;
        }
    }
    free(found.entries);
}
