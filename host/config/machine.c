#include "config/machine.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "config/values.h"
#include "support/util.h"

#define SYSTEM_CONFIG_FILE "/etc/fallway/fallway.ini"
#define CGROUP_ROOT "/sys/fs/cgroup"

const char *environment_value(const char *name)
{
    const char *const value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* The XDG base directory specification has relative values ignored. */
static bool user_path(const char *variable, const char *in_home, const char *tail, char *path)
{
    const char *const base = environment_value(variable);
    if (base && *base == '/')
        return snprintf(path, PATH_MAX, "%s/%s", base, tail) < PATH_MAX;
    const char *const home = environment_value("HOME");
    return home && *home == '/' &&
           snprintf(path, PATH_MAX, "%s/%s/%s", home, in_home, tail) < PATH_MAX;
}

/* A link to nothing, as the file or as its folder, means that settings were meant to be there. */
static fwy_status check_not_dangling(const char *file)
{
    char path[PATH_MAX];
    COPY_TEXT(path, file);
    for (int level = 0; level < 2; level++, *strrchr(path, '/') = '\0')
        if (access(path, F_OK) != 0 && faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            return fail(FWY_BAD_CONFIG, "%s is a dangling link: mend it or remove it", path);
    return FWY_OK;
}

fwy_status find_config_file(char *path)
{
    if (user_path("XDG_CONFIG_HOME", ".config", "fallway/fallway.ini", path)) {
        if (access(path, F_OK) == 0)
            return FWY_OK;
        TRY(check_not_dangling(path));
    }
    copy_text(path, PATH_MAX, access(SYSTEM_CONFIG_FILE, F_OK) == 0 ? SYSTEM_CONFIG_FILE : "");
    return check_not_dangling(SYSTEM_CONFIG_FILE);
}

bool find_cache_folder(char *path)
{
    return user_path("XDG_CACHE_HOME", ".cache", "fallway", path);
}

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

fwy_status expand_path(const char *text, char *path)
{
    for (const char *sign = strchr(text, '$'); sign; sign = strchr(sign + 1, '$'))
        if (isalpha((unsigned char)sign[1]) || (sign[1] && strchr("_{(", sign[1])))
            return fail(FWY_BAD_CONFIG,
                        "\"%s\" holds a variable, which is not expanded: write the path out, or "
                        "start it with ~/",
                        text);
    const char *home = "";
    if (text[0] == '~') {
        if (text[1] && text[1] != '/')
            return fail(FWY_BAD_CONFIG, "\"%s\": only ~/ is expanded, so write the path out", text);
        home = environment_value("HOME");
        if (!home)
            return fail(FWY_BAD_CONFIG, "\"%s\" needs $HOME, which is not set", text);
        text++;
    }
    if (snprintf(path, PATH_MAX, "%s%s", home, text) >= PATH_MAX)
        return fail(FWY_BAD_CONFIG, "a path is longer than %d bytes", PATH_MAX - 1);
    return FWY_OK;
}

/* `text` is left empty if the file cannot be read. */
static void read_kernel_file(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

/* Version 2 has "QUOTA PERIOD" in one file, version 1 has two files. No limit is "max" or -1. */
static uint64_t folder_cpu_limit(const char *folder)
{
    char text[64];
    char *rest;
    read_kernel_file(folder, "cpu.max", text, sizeof text);
    if (!*text)
        read_kernel_file(folder, "cpu.cfs_quota_us", text, sizeof text);
    const long long quota = strtoll(text, &rest, 10);
    if (quota <= 0)
        return UINT64_MAX;
    if (*rest != ' ') {
        read_kernel_file(folder, "cpu.cfs_period_us", text, sizeof text);
        rest = text;
    }
    const long long period = strtoll(rest, NULL, 10);
    return period > 0 ? divide_up((uint64_t)quota, (uint64_t)period) : UINT64_MAX;
}

uint64_t cgroup_cpu_limit(const char *root, const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", root, group);
    uint64_t limit = UINT64_MAX;
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder + strlen(root), '/')) {
        *end = '\0';
        limit = min_u64(limit, folder_cpu_limit(folder));
    }
    return limit;
}

static uint64_t own_cpu_limit(void)
{
    char text[2 * PATH_MAX];
    read_kernel_file("/proc/self", "cgroup", text, sizeof text);
    uint64_t limit = UINT64_MAX;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        /* A line is ID:CONTROLLERS:GROUP, with no controllers in version 2. */
        const char *const group = strstr(line, ":/");
        if (group && strstr(line, "::/"))
            limit = min_u64(limit, cgroup_cpu_limit(CGROUP_ROOT, group + 1));
        else if (group && (strstr(line, ":cpu,") || strstr(line, "cpu:/")))
            limit = min_u64(limit, cgroup_cpu_limit(CGROUP_ROOT "/cpu", group + 1));
    }
    return limit;
}

uint32_t allowed_threads(void)
{
    cpu_set_t mask[MAX_COUNT / CPU_SETSIZE];
    const int cpus =
        sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
    return (uint32_t)min_u64((uint64_t)cpus, own_cpu_limit());
}
