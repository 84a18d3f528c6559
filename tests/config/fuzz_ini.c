#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/settings.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("fallway.ini", MFD_CLOEXEC);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    settings loaded;
    const fwy_status status =
        settings_load(&(fwy_engine_options){sizeof(fwy_engine_options), path}, &loaded);
    if (status == FWY_OK ? loaded.backend_count == 0 : status != FWY_BAD_CONFIG)
        abort();
    if (status == FWY_OK)
        settings_free(&loaded);
    close(fd);
    return 0;
}
