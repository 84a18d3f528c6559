#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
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

/* The size that the file's headers give it, or 0 if it is not ELF. */
static uint64_t stated_size(int fd)
{
    ElfW(Ehdr) header = {0};
    if (pread(fd, &header, sizeof header, 0) < SELFMAG ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    ElfW(Phdr) segment;
    uint64_t size = max_u64(sizeof header, header.e_phoff + header.e_phnum * sizeof segment);
    size = max_u64(size, header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize);
    for (size_t i = 0; i < header.e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) ==
            sizeof segment)
            size = max_u64(size, segment.p_offset + segment.p_filesz);
    return size;
}

/* The loader maps a file that is cut short without a word, and then dies of SIGBUS. */
static fwy_status check_whole(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return fail(FWY_NO_BACKEND, "%s is not a file", path);
    FILE *const file = fopen(path, "re");
    if (!file) {
        error_set_errno("%s", path);
        return FWY_NO_BACKEND;
    }
    const uint64_t stated = stated_size(fileno(file));
    fclose(file);
    if (stated == 0)
        return fail(FWY_NO_BACKEND, "%s is %s", path,
                    about.st_size == 0 ? "empty" : "not a shared library");
    if ((uint64_t)about.st_size < stated)
        return fail(FWY_NO_BACKEND, "%s is cut short: it has %jd bytes of at least %" PRIu64, path,
                    (intmax_t)about.st_size, stated);
    return FWY_OK;
}

static fwy_status check_fit_to_load(const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real)) {
        error_set_errno("%s", path);
        return FWY_NO_BACKEND;
    }
    TRY(check_protected(path));
    if (strcmp(path, real) != 0)
        TRY(check_protected(real));
    return check_whole(path);
}

fwy_status settings_find_plugin(const settings *self, const char *plugin, char *path,
                                size_t path_size)
{
    if (*plugin == '/') {
        if ((size_t)snprintf(path, path_size, "%s", plugin) >= path_size)
            return fail(FWY_NO_BACKEND, "the plugin's path is too long");
        return check_fit_to_load(path);
    }
    char searched[ERROR_MESSAGE_SIZE] = "";
    for (size_t i = 0; i < self->plugin_folder_count; i++) {
        const char *const folder = self->plugin_folders[i];
        if ((size_t)snprintf(path, path_size, "%s/%s.so", folder, plugin) < path_size &&
            access(path, F_OK) == 0)
            return check_fit_to_load(path);
        const size_t used = strlen(searched);
        snprintf(searched + used, sizeof searched - used, "%s%s", i ? " or " : "", folder);
    }
    *path = '\0';
    return fail(FWY_NO_BACKEND, "no %s.so in %s", plugin, searched);
}
