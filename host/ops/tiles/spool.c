#include "ops/tiles/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "dispatch/buffer.h"
#include "os/file.h"
#include "support/util.h"

#define MOST_IN_MEMORY (8 * MIB)

static const char *folder(void)
{
    const char *const chosen = secure_getenv("TMPDIR");
    return chosen && *chosen ? chosen : P_tmpdir;
}

static fwy_status fail_on_file(void)
{
    return fail_errno("a temporary file in %s ($TMPDIR names another folder)", folder());
}

static fwy_status open_file(spool *self)
{
    const int fd = os_file_open_unnamed(AT_FDCWD, folder(), S_IRUSR | S_IWUSR);
    if (fd >= 0)
        self->earlier = fdopen(fd, "w+");
    const fwy_status status = self->earlier ? FWY_OK : fail_on_file();
    if (status != FWY_OK && fd >= 0)
        close(fd);
    return status;
}

static fwy_status spill(spool *self)
{
    if (!self->earlier)
        TRY(open_file(self));
    if (fwrite(self->latest.data, 1, self->latest.size, self->earlier) != self->latest.size)
        return fail_on_file();
    self->latest.size = 0;
    return FWY_OK;
}

fwy_status spool_append(spool *self, const void *data, size_t size)
{
    if (self->may_use_file && self->latest.size + size > MOST_IN_MEMORY)
        TRY(spill(self));
    return bytes_append(&self->latest, data, size);
}

fwy_status spool_drain(spool *self, call *call, fwy_buffer *output)
{
    if (!self->earlier)
        return buffer_append(call, output, self->latest.data, self->latest.size);
    TRY(spill(self));
    if (fseek(self->earlier, 0, SEEK_SET) != 0)
        return fail_on_file();
    while (!feof(self->earlier)) {
        const size_t size = fread(self->latest.data, 1, self->latest.capacity, self->earlier);
        if (ferror(self->earlier))
            return fail_on_file();
        TRY(buffer_append(call, output, self->latest.data, size));
        TRY(call_advance(call, 0));
    }
    return FWY_OK;
}

void spool_clear(spool *self)
{
    bytes_free(&self->latest);
    if (self->earlier)
        fclose(self->earlier);
    self->earlier = NULL;
}
