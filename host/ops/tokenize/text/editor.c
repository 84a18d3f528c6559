#include "ops/tokenize/text/editor.h"

#include <string.h>

#include "base/error.h"

void text_store_free(text_store *self)
{
    bytes_free(&self->text);
    bytes_free(&self->origins);
}

text_editor editor_begin(text_view source, text_store *target)
{
    target->text.size = target->origins.size = 0;
    return (text_editor){source, target};
}

static inline void append(text_editor *self, bytes *array, const void *data, size_t size)
{
    if (array->capacity - array->size <= size) {
        /* The result is about as long as the source, so one allocation nearly always serves. */
        const size_t rest = self->source.size - self->done;
        self->lacks_memory |= bytes_reserve(array, size + rest + rest / 16 + 1) != FWY_OK;
    }
    if (self->lacks_memory || size == 0)
        return;
    memcpy(array->data + array->size, data, size);
    array->size += size;
}

void editor_put_view(text_editor *self, text_view text)
{
    append(self, &self->target->text, text.data, text.size);
    if (self->source.origins)
        append(self, &self->target->origins, text.origins, text.size * sizeof *text.origins);
}

void editor_drop(text_editor *self, size_t start, size_t end)
{
    editor_put_view(self, view_part(self->source, self->done, start));
    self->done = end;
    self->has_changed = true;
}

void editor_put(text_editor *self, const void *text, size_t size, size_t like)
{
    append(self, &self->target->text, text, size);
    for (size_t i = 0; self->source.origins && i < size; i++)
        append(self, &self->target->origins, &self->source.origins[like], sizeof(text_origin));
}

text_origin *editor_latest_origins(text_editor *self, size_t count)
{
    const bytes origins = self->target->origins;
    if (count == 0 || origins.size < count * sizeof(text_origin) || self->lacks_memory)
        return NULL;
    return (text_origin *)(origins.data + origins.size) - count;
}

fwy_status editor_end(text_editor *self, text_view *result)
{
    *result = self->source;
    if (!self->has_changed)
        return FWY_OK;
    editor_drop(self, self->source.size, self->source.size);
    if (self->lacks_memory)
        return fail_no_memory();
    result->data = self->target->text.data;
    result->size = self->target->text.size;
    if (result->origins)
        result->origins = (const text_origin *)self->target->origins.data;
    return FWY_OK;
}
