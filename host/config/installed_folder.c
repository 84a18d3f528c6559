/* The worker and plugins are beside the library. The static library has its own file for this. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "config/machine.h"

fwy_status find_installed_folder(char *path)
{
    static const char anchor = 0;
    Dl_info symbol;
    struct link_map *object;
    if (!dladdr1(&anchor, &symbol, (void **)&object, RTLD_DL_LINKMAP))
        return fail(FWY_IO_ERROR, "cannot tell where the library was loaded from");

    /* The loader made the origin absolute on loading, so a later chdir does no harm. A program
     * that has the library's code linked into it has no name here, and lives in bin/. */
    const bool is_program = !*object->l_name;
    char origin[PATH_MAX] = "/proc/self/exe";
    char real[PATH_MAX];
    if ((!is_program && dlinfo(object, RTLD_DI_ORIGIN, origin) != 0) || !realpath(origin, real))
        return fail_errno("%s", origin);
    for (int level = 0; is_program && level < 2 && strchr(real, '/'); level++)
        *strrchr(real, '/') = '\0';
    snprintf(path, PATH_MAX, "%s%s/fallway", real, is_program ? "/lib" : "");
    return FWY_OK;
}
