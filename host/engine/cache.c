/* The cache as an operator sees it. Here, unlike in a load or a store, trouble is reported. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "cache/tree.h"
#include "dispatch/engine.h"

const char *fwy_cache_folder(const fwy_engine *engine)
{
    return engine ? engine_settings(engine)->cache_dir : NULL;
}

/* `failure` is where a visitor that stops the walk has put its status. */
static fwy_status walk_cache(const char *folder, const tree_walk *walk, const fwy_status *failure)
{
    if (!folder)
        return FWY_OK;
    const int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return errno == ENOENT ? FWY_OK : fail_errno("%s", folder);
    struct stat about;
    fwy_status status = FWY_OK;
    if (fstat(root, &about) != 0 || !tree_is_private(&about))
        status = fail(FWY_IO_ERROR, "%s: other users can write to it, so it is not used as a cache",
                      folder);
    else if (!tree_visit(root, walk))
        status = *failure != FWY_OK ? fail_within(*failure, "%s", folder) : fail_no_memory();
    close(root);
    return status;
}

typedef struct entry_visitor {
    fwy_cache_visit_fn *visit;
    void *context;
} entry_visitor;

static bool list_file(void *context, const tree_file *file)
{
    const entry_visitor *const callers = context;
    fwy_cache_entry entry = {
        .scope = file->path->names[LEVEL_SCOPE],
        .version = file->path->names[LEVEL_VERSION],
        .device = file->path->names[LEVEL_DEVICE],
        .name = file->path->names[LEVEL_ENTRY],
        .size = (uint64_t)file->status->st_size,
        .last_used = file->status->st_mtime,
    };
    tree_parse_layout(file->path->names[LEVEL_LAYOUT], &entry.layout);
    if (!file->is_unfinished)
        callers->visit(callers->context, &entry);
    return true;
}

fwy_status fwy_cache_list(const fwy_engine *engine, fwy_cache_visit_fn *visit, void *context)
{
    REQUIRE(engine && visit);
    const tree_walk walk = {.visit = list_file, .context = &(entry_visitor){visit, context}};
    return walk_cache(fwy_cache_folder(engine), &walk, &(fwy_status){FWY_OK});
}

static bool remove_file(void *context, const tree_file *file)
{
    const char(*const names)[TREE_NAME_SIZE] = file->path->names;
    if (unlinkat(file->folder, names[LEVEL_ENTRY], 0) == 0 || errno == ENOENT)
        return true;
    *(fwy_status *)context =
        fail_errno("cannot remove %s/%s/%s/%s/%s", names[LEVEL_SCOPE], names[LEVEL_VERSION],
                   names[LEVEL_LAYOUT], names[LEVEL_DEVICE], names[LEVEL_ENTRY]);
    return false;
}

fwy_status fwy_cache_clear(const fwy_engine *engine)
{
    REQUIRE(engine);
    fwy_status failure = FWY_OK;
    const tree_walk walk = {
        .removes_empty_folders = true, .visit = remove_file, .context = &failure};
    return walk_cache(fwy_cache_folder(engine), &walk, &failure);
}
