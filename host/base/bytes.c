#include "base/bytes.h"

#include <stdlib.h>

#include "base/error.h"
#include "support/util.h"

fwy_status bytes_reserve(bytes *array, size_t extra)
{
    if (array->data && extra <= array->capacity - array->size)
        return FWY_OK;
    if (extra > PTRDIFF_MAX - array->size)
        return fail_no_memory();
    const size_t capacity = max_u64(array->size + extra, array->capacity * 3 / 2 + 64);
    uint8_t *const data = realloc(array->data, capacity);
    if (!data)
        return fail_no_memory();
    array->data = data;
    array->capacity = capacity;
    return FWY_OK;
}

fwy_status bytes_append(bytes *array, const void *data, size_t size)
{
    TRY(bytes_reserve(array, size));
    if (size > 0)
        memcpy(array->data + array->size, data, size);
    array->size += size;
    return FWY_OK;
}

void bytes_drop_front(bytes *array, size_t size)
{
    if (size == 0)
        return;
    array->size -= size;
    memmove(array->data, array->data + size, array->size);
}

void bytes_free(bytes *array)
{
    free(array->data);
    *array = (bytes){0};
}
