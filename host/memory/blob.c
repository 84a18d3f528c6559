#include "memory/blob.h"

#include <string.h>

#include "base/error.h"
#include "memory/segment.h"
#include "os/pages.h"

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

void blob_seal(blob *self)
{
    if (self->kind == SEGMENT_SHARED)
        pages_seal(self->file.fd, self->data, self->size);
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
