#include "memory/blob.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "memory/segment.h"

fwy_status blob_create(uint64_t size, blob **created, void **data)
{
    TRY(segment_create(size, created));
    segment *const self = *created;
    if (self->kind == SEGMENT_HEAP)
        memset(self->data, 0, size);
    /* Mappings are still made in whole pages. */
    self->size = size;
    *data = self->data;
    return FWY_OK;
}

/* F_SEAL_WRITE would need our mapping gone first, and its pages faulted in again. */
void blob_seal(blob *self)
{
    if (self->kind != SEGMENT_SHARED)
        return;
    mprotect(self->data, self->size, PROT_READ);
    fcntl(self->file.fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE);
}

const void *blob_data(const blob *self)
{
    return self->data;
}

uint64_t blob_size(const blob *self)
{
    return self->size;
}

blob *blob_retain(blob *self)
{
    return segment_retain(self);
}

void blob_release(blob *self)
{
    segment_release(self);
}
