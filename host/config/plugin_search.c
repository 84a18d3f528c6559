#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "config/settings.h"
#include "support/util.h"

/* Nobody else may be able to swap the file: neither it nor its folder is world-writable, and a
 * folder further up is so only if it is sticky, as /tmp is. */
static fwy_status check_protected(const char *file)
{
    char path[PATH_MAX];
    COPY_TEXT(path, file);
    for (int level = 0; *path; level++) {
        struct stat about;
        if (stat(path, &about) == 0 && (about.st_mode & S_IWOTH) &&
            (level < 2 || !(about.st_mode & S_ISVTX)))
            return fail(FWY_NO_BACKEND, "%s is not loaded, since anyone can write to %s", file,
                        path);
        *strrchr(path, '/') = '\0';
    }
    return FWY_OK;
}

static fwy_status check_safe_to_load(const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real)) {
        error_set_errno("%s", path);
        return FWY_NO_BACKEND;
    }
    TRY(check_protected(path));
    return strcmp(path, real) == 0 ? FWY_OK : check_protected(real);
}

fwy_status settings_find_plugin(const settings *self, const char *plugin, char *path,
                                size_t path_size)
{
    if (*plugin == '/') {
        if ((size_t)snprintf(path, path_size, "%s", plugin) >= path_size)
            return fail(FWY_NO_BACKEND, "the plugin's path is too long");
        return check_safe_to_load(path);
    }
    char searched[ERROR_MESSAGE_SIZE] = "";
    for (size_t i = 0; i < self->plugin_folder_count; i++) {
        const char *const folder = self->plugin_folders[i];
        if ((size_t)snprintf(path, path_size, "%s/%s.so", folder, plugin) < path_size &&
            access(path, F_OK) == 0)
            return check_safe_to_load(path);
        const size_t used = strlen(searched);
        snprintf(searched + used, sizeof searched - used, "%s%s", i ? " or " : "", folder);
    }
    *path = '\0';
    return fail(FWY_NO_BACKEND, "no %s.so in %s", plugin, searched);
}
