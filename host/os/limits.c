#include "os/limits.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/util.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define MOST_PROCESSORS 4096

uint64_t limit_on_file_size(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t limit_on_descriptors(void)
{
    return (uint64_t)sysconf(_SC_OPEN_MAX);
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

uint32_t limit_on_processors(void)
{
    cpu_set_t mask[MOST_PROCESSORS / CPU_SETSIZE];
    const int cpus =
        sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
    return (uint32_t)min_u64((uint64_t)cpus, own_cpu_limit());
}
