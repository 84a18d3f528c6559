/* The static library's ../installed_folder.c. A program may be anywhere, so the worker and plugins
 * are looked for wherever the loader would look for the shared library. A folder that is merely
 * near the program could be anybody's. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "config/machine.h"

/* A relative folder would load code from the working directory. */
static bool is_installed_under(const char *folder, char *path)
{
    char worker[PATH_MAX];
    snprintf(worker, sizeof worker, "%s/fallway/fallway-worker", folder);
    if (*folder != '/' || access(worker, F_OK) != 0)
        return false;
    *strrchr(worker, '/') = '\0';
    return realpath(worker, path) != NULL;
}

fwy_status find_installed_folder(char *path)
{
    static const char anchor = 0;
    Dl_info symbol;
    struct link_map *object;
    Dl_serinfo size;
    if (!dladdr1(&anchor, &symbol, (void **)&object, RTLD_DL_LINKMAP) ||
        dlinfo(object, RTLD_DI_SERINFOSIZE, &size) != 0)
        return fail(FWY_IO_ERROR, "cannot load plugins in a program that was linked with -static");
    Dl_serinfo *const search = calloc(1, size.dls_size);
    if (!search)
        return fail_no_memory();
    search->dls_size = size.dls_size;
    search->dls_cnt = size.dls_cnt;
    const size_t count = dlinfo(object, RTLD_DI_SERINFO, search) == 0 ? size.dls_cnt : 0;
    const Dl_serpath *const folders = search->dls_serpath;
    bool is_found = false;
    for (size_t index = 0; index < count && !is_found; index++)
        is_found = is_installed_under(folders[index].dls_name, path);
    free(search);
    return is_found ? FWY_OK
                    : fail(FWY_IO_ERROR, "cannot find fallway/fallway-worker: add the folder that "
                                         "holds it to the program's run path or LD_LIBRARY_PATH");
}
