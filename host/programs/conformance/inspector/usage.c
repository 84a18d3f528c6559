#include "programs/conformance/inspector/usage.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* This finds threads that were not joined too, by their stacks. */
static int64_t mapped_bytes(void)
{
    char line[128] = "";
    FILE *const file = fopen("/proc/self/statm", "re");
    const bool is_read = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    return is_read ? strtoll(line, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static int64_t open_descriptors(void)
{
    DIR *const folder = opendir("/proc/self/fd");
    int64_t count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

void usage_measure(const fwy_device_info *device, int64_t usage[RESOURCE_COUNT])
{
    const struct mallinfo2 heap = mallinfo2();
    usage[RESOURCE_HEAP] = (int64_t)(heap.uordblks + heap.hblkhd);
    /* A sanitizer keeps freed memory mapped, and looks for leaks itself. */
    usage[RESOURCE_MAPPINGS] = IS_SANITIZED ? 0 : mapped_bytes();
    usage[RESOURCE_DEVICE_MEMORY] = -(int64_t)device->free_memory;
    usage[RESOURCE_DESCRIPTORS] = open_descriptors();
}
