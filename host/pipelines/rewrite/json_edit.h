/* Putting new text into a JSON string, in the way that its writer would have. */
#ifndef FALLWAY_PIPELINES_REWRITE_JSON_EDIT_H
#define FALLWAY_PIPELINES_REWRITE_JSON_EDIT_H

#include "base/bytes.h"

typedef struct text_span {
    const uint8_t *data;
    size_t size;
} text_span;

/* `written` is the inside of a valid string, and `text` is json_record_read's decoding of it. This
 * puts back the lone surrogates, as three bytes each, so that they are not lost. */
void json_restore_surrogates(text_span written, uint8_t *text, size_t size);

/* Appends the inside of a string that holds `edited`. `text` is the decoding of `written`. */
fwy_status json_edit(text_span written, text_span text, text_span edited, bytes *out);

#endif
