/* Loading and storing entries. An entry is a header and then its data, in a file that is named by
 * a hash of its key and whose modification time is that of its last use. */
#include "cache/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "cache/evict.h"
#include "cache/tree.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/limits.h"
#include "support/scoped.h"
#include "support/util.h"

/* An entry is loaded with one read(), and Linux caps the size of that at about 2 GiB. */
#define MAX_ENTRY_SIZE GIB
#define REMEMBERED_PURGES 256

static const char plain_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

typedef struct entry_header {
    char magic[8];
    uint64_t size;
    uint64_t checksum;
} entry_header;

/* The checksum covers the name too, so an entry under another's name is damaged. */
static entry_header header_for(const char *name, const void *data, size_t size)
{
    const uint64_t seed = XXH3_64bits(name, ENTRY_NAME_LENGTH);
    return (entry_header){"FWYCACH", size, XXH3_64bits_withSeed(data, size, seed)};
}

/* ---- Finding an entry ----------------------------------------------------------------------- */

static void name_folder(char name[TREE_NAME_SIZE], const char *text)
{
    copy_text(name, TREE_NAME_SIZE, text && *text ? text : "any");
    for (char *each = name; *each; each++) {
        if (!strchr(plain_characters, *each) || (each == name && *each == '.'))
            *each = '_';
    }
}

static bool name_entry(const fwy_cache_key *key, tree_path *path)
{
    name_folder(path->names[LEVEL_SCOPE], key->scope);
    COPY_TEXT(path->names[LEVEL_VERSION], FALLWAY_VERSION);
    snprintf(path->names[LEVEL_LAYOUT], TREE_NAME_SIZE, LAYOUT_PREFIX "%" PRIu32, key->layout);
    name_folder(path->names[LEVEL_DEVICE], key->device);

    /* Two devices can share a folder's name, so the hash covers the device as it was given. */
    const uint64_t seed = key->device ? XXH3_64bits(key->device, strlen(key->device)) : 0;
    const XXH128_hash_t hash = XXH3_128bits_withSeed(key->key, key->key_size, seed);
    snprintf(path->names[LEVEL_ENTRY], TREE_NAME_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64,
             hash.low64);
    /* A scope whose name had to be changed could share a folder with another, and then purge its
     * entries. Such a scope is not cached. */
    return key->scope && strcmp(path->names[LEVEL_SCOPE], key->scope) == 0;
}

/* True once in a process for each place, scope and layout. It takes no lock, so a fork is safe. */
static bool is_first_use(const cache_place *place, const fwy_cache_key *key)
{
    static _Atomic uint64_t seen[REMEMBERED_PURGES];
    const uint64_t scope = XXH3_64bits_withSeed(key->scope, strlen(key->scope), key->layout);
    const uint64_t mark = XXH3_64bits_withSeed(place->folder, strlen(place->folder), scope) | 1;
    for (size_t index = 0; index < COUNT_OF(seen); index++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&seen[index], &found, mark))
            return true;
        if (found == mark)
            return false;
    }
    return true;
}

typedef struct entry_location {
    tree_path path;
    int root;
    int folder;
} entry_location;

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

/* Opens the folder of an entry. The first time, it also removes that scope's older layouts. */
static bool locate(const cache_place *place, const fwy_cache_key *key, bool create,
                   entry_location *at)
{
    if (!place->folder || !name_entry(key, &at->path))
        return false;
    at->root = tree_open_root(place->folder, create);
    if (at->root >= 0 && is_first_use(place, key)) {
        const int version_folder = tree_open(at->root, &at->path, LEVEL_LAYOUT, false);
        if (version_folder >= 0)
            tree_purge(version_folder, key->layout);
        close_if_open(version_folder);
    }
    at->folder = tree_open(at->root, &at->path, LEVEL_ENTRY, create);
    return at->folder >= 0;
}

static void close_location(const entry_location *at)
{
    close_if_open(at->folder);
    close_if_open(at->root);
}

/* The kernel's own stamps are too coarse to order entries that are used in quick succession. */
static void mark_used(int file)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    futimens(file, (struct timespec[]){now, now});
}

/* ---- Loading -------------------------------------------------------------------------------- */

static void *read_entry(int file, const char *name, size_t *size)
{
    struct stat status;
    entry_header header;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !tree_is_private(&status) ||
        read(file, &header, sizeof header) != sizeof header || header.size > MAX_ENTRY_SIZE ||
        sizeof header + header.size != (uint64_t)status.st_size)
        return NULL;
    void *const data = malloc(max_u64(header.size, 1));
    if (data && read(file, data, header.size) == (ssize_t)header.size) {
        const entry_header expected = header_for(name, data, header.size);
        if (memcmp(&header, &expected, sizeof header) == 0) {
            mark_used(file);
            *size = header.size;
            return data;
        }
    }
    free(data);
    return NULL;
}

void *cache_load(const cache_place *place, const fwy_cache_key *key, size_t *size)
{
    SCOPED(close_location) entry_location at = {.root = -1, .folder = -1};
    if (!locate(place, key, false, &at))
        return NULL;
    const char *const name = at.path.names[LEVEL_ENTRY];
    /* Without O_NONBLOCK, a pipe in the entry's place would hold the caller for ever. */
    const int file = openat(at.folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    void *const data = file >= 0 ? read_entry(file, name, size) : NULL;
    close_if_open(file);
    return data;
}

/* ---- Storing -------------------------------------------------------------------------------- */

/* Writing past the process's limit on file size would raise SIGXFSZ. */
static bool may_store(const cache_place *place, size_t size)
{
    return size <= MAX_ENTRY_SIZE &&
           sizeof(entry_header) + size <= min_u64(place->size_cap, limit_on_file_size());
}

/* The entry has no name until it is whole, so a killed writer leaves nothing. There is no
 * fsync: an entry that a crash cuts short fails its checksum. */
static bool write_entry(int folder, const char *name, const void *data, size_t size)
{
    char unfinished[TREE_NAME_SIZE];
    snprintf(unfinished, sizeof unfinished, "%s.%d-%" PRIx64, name, gettid(), clock_now());
    const int file = os_file_open_unnamed(folder, ".", S_IRUSR | S_IWUSR);
    const entry_header header = header_for(name, data, size);
    bool is_named = false;
    if (file >= 0 && os_file_write(file, &header, sizeof header) &&
        os_file_write(file, data, size)) {
        mark_used(file);
        is_named = os_file_can_link(file) ? os_file_link(file, folder, unfinished)
                                          : close(os_file_copy(file, folder, unfinished)) == 0;
    }
    close_if_open(file);
    if (is_named && renameat(folder, unfinished, folder, name) == 0)
        return true;
    unlinkat(folder, unfinished, 0);
    return false;
}

void cache_store(const cache_place *place, const fwy_cache_key *key, const void *data, size_t size)
{
    const bool stores = data && may_store(place, size);
    SCOPED(close_location) entry_location at = {.root = -1, .folder = -1};
    if (!locate(place, key, stores, &at))
        return;
    const char *const name = at.path.names[LEVEL_ENTRY];
    if (stores && write_entry(at.folder, name, data, size))
        cache_evict(at.root, place->size_cap);
    else /* The old entry is out of date, even if the new one was not stored. */
        unlinkat(at.folder, name, 0);
}
