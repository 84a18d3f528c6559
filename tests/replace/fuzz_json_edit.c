/* The input is a record with a field "t", a form feed, and new text for that field. The edited
 * record must be valid, and hold that text if it is UTF-8. */
#include <stdlib.h>

#include "io/json_record.h"
#include "pipelines/rewrite/json_edit.h"
#include "support/fuzz.h"
#include "support/spelling.h"
#include "support/util.h"

static bool is_utf8(text_span text)
{
    for (size_t at = 0; at < text.size;) {
        const uint32_t code = character_read(text.data, text.size, &at);
        if (IS_SURROGATE(code))
            return false;
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *const mark = memchr(data, '\f', size);
    SCOPED(bytes_free) bytes text = {0};
    json_field field;
    if (!mark || bytes_reserve(&text, size) != FWY_OK ||
        json_record_read(data, mark - data, "t", text.data, &field) != FWY_OK)
        return 0;
    const text_span written = {data + field.start, field.end - field.start};
    const text_span edited = {mark + 1, data + size - (mark + 1)};
    json_restore_surrogates(written, text.data, field.text_size);
    SCOPED(bytes_free) bytes record = {0};
    if (bytes_append(&record, data, field.start) != FWY_OK ||
        json_edit(written, (text_span){text.data, field.text_size}, edited, &record) != FWY_OK ||
        bytes_append(&record, data + field.end, mark - data - field.end) != FWY_OK ||
        bytes_reserve(&text, record.size) != FWY_OK ||
        json_record_read(record.data, record.size, "t", text.data, &field) != FWY_OK)
        abort();
    if (is_utf8(edited) &&
        (field.text_size != edited.size || memcmp(text.data, edited.data, edited.size) != 0))
        abort();
    return 0;
}
