/* Rewrites a text from left to right. Nothing is copied until the first change, and a text with
 * none stays where it is. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_EDITOR_H
#define FALLWAY_OPS_TOKENIZE_TEXT_EDITOR_H

#include "base/bytes.h"

/* The part of the caller's text that a byte came from. */
typedef struct text_origin {
    uint32_t start;
    uint32_t end;
} text_origin;

/* A text may be handled in parts. The part after a cut starts with an anchor: a character that no
 * step changes, and that is not white space. See text_rules.h. */
typedef struct text_view {
    const uint8_t *data;
    size_t size;
    const text_origin *origins; /* one for each byte, or NULL if they are not wanted */
    bool is_continued;          /* it follows a cut */
    bool continues;             /* a cut follows it */
    bool follows_token;         /* an added token comes before it */
} text_view;

typedef struct text_store {
    bytes text;
    bytes origins;
} text_store;

void text_store_free(text_store *self);

typedef struct text_editor {
    text_view source;
    text_store *target;
    size_t done; /* the source before this has been copied or dropped */
    bool has_changed;
    bool lacks_memory;
} text_editor;

text_editor editor_begin(text_view source, text_store *target);

/* Keeps the source up to `start`, and drops it from there to `end`. */
void editor_drop(text_editor *self, size_t start, size_t end);

/* These follow editor_drop, and add text in its place. The first gives it the origin of the
 * source's byte number `like`. */
void editor_put(text_editor *self, const void *text, size_t size, size_t like);
void editor_put_view(text_editor *self, text_view text);

/* The origins of the last `count` bytes of the result so far, or NULL if there are none. */
text_origin *editor_latest_origins(text_editor *self, size_t count);

/* Where a place in the source that is not before the latest change will be in the result. */
static inline size_t editor_place(const text_editor *self, size_t place)
{
    return self->target->text.size + (place - self->done);
}

/* Keeps the rest of the source. *result is valid until the store is used again. */
fwy_status editor_end(text_editor *self, text_view *result);

static inline text_view view_part(text_view whole, size_t start, size_t end)
{
    whole.data += start;
    whole.size = end - start;
    whole.origins = whole.origins ? whole.origins + start : NULL;
    return whole;
}

#endif
