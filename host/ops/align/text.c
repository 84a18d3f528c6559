#include "ops/align/text.h"

#include <math.h>
#include <strings.h>

#include "support/text.h"

#define MAX_LINE_SIZE (2 * GIB)

static fwy_status read_more(line_reader *self)
{
    const size_t kept = self->rest.size;
    if (kept < self->buffer.size)
        bytes_drop_front(&self->buffer, self->buffer.size - kept);
    TRY(file_append_piece(self->file, &self->buffer));
    if (self->buffer.size == kept)
        self->file = NULL;
    self->rest = (text){(const char *)self->buffer.data, self->buffer.size};
    return FWY_OK;
}

/* Finds the first LF, CR or NUL, or the end. It reads two bytes further if it can, which shows
 * whether the ending is CRLF and whether the file goes on after it. */
static fwy_status find_ending(line_reader *self, size_t *ending)
{
    for (size_t place = 0;;) {
        const uint8_t *const data = (const uint8_t *)self->rest.data;
        while (place < self->rest.size &&
               (data[place] > '\r' || (data[place] != '\n' && data[place] != '\r' && data[place])))
            place++;
        *ending = place;
        if (place + 2 < self->rest.size || !self->file)
            return FWY_OK;
        if (place > MAX_LINE_SIZE)
            return fail_at(self, "the line is longer than the limit of 2 GiB");
        TRY(read_more(self));
    }
}

static text skip(text whole, size_t size)
{
    return (text){whole.data + size, whole.size - size};
}

static text trim(text line)
{
    line = skip(line, text_bom_size(line.data, line.size));
    while (line.size > 0 && is_blank(line.data[0]))
        line = skip(line, 1);
    while (line.size > 0 && is_blank(line.data[line.size - 1]))
        line.size--;
    return line;
}

fwy_status next_line(line_reader *self)
{
    self->line = (text){"", 0};
    while (self->line.size == 0) {
        self->at_end = self->rest.size == 0 && !self->file;
        if (self->at_end)
            return FWY_OK;
        self->number++;
        size_t size;
        TRY(find_ending(self, &size));
        const text ending = skip(self->rest, size);
        if (ending.size > 0 && ending.data[0] == '\0')
            return fail_at(self, "a NUL byte: this is binary data or UTF-16, not plain text");
        const bool is_crlf = ending.size > 1 && memcmp(ending.data, "\r\n", 2) == 0;
        self->line = trim((text){self->rest.data, size});
        self->rest = skip(ending, is_crlf ? 2 : ending.size > 0);
    }
    return FWY_OK;
}

fwy_status parse_file(const char *path, uint64_t reader_flags, text_parser *parser, void *result)
{
    SCOPED_HANDLE(fwy_reader) file = NULL;
    TRY(file_open(path, reader_flags, &file));
    line_reader reader = {.name = file_display_name(path), .file = file, .rest = {"", 0}};
    fwy_status status = next_line(&reader);
    if (status == FWY_OK)
        status = parser(&reader, result);
    bytes_free(&reader.buffer);
    return status;
}

fwy_status parse_memory(const void *data, size_t size, const char *name, text_parser *parser,
                        void *result)
{
    line_reader reader = {.name = name, .rest = {data, size}};
    TRY(next_line(&reader));
    return parser(&reader, result);
}

text take_field(text *line)
{
    while (line->size > 0 && is_blank(line->data[0]))
        *line = skip(*line, 1);
    text field = {line->data, 0};
    while (field.size < line->size && !is_blank(line->data[field.size]))
        field.size++;
    *line = skip(*line, field.size);
    return field;
}

bool text_is(text field, const char *word)
{
    return field.size == strlen(word) && strncasecmp(field.data, word, field.size) == 0;
}

bool text_to_number(text field, double *value)
{
    const bool is_negative = field.size > 0 && field.data[0] == '-';
    if (is_negative || (field.size > 0 && field.data[0] == '+'))
        field = skip(field, 1);
    double digits = 0;
    double scale = 1;
    bool has_point = false;
    for (size_t place = 0; place < field.size; place++) {
        const char character = field.data[place];
        if (character == '.' && !has_point) {
            has_point = true;
        } else if (character >= '0' && character <= '9') {
            digits = digits * 10 + (character - '0');
            scale *= has_point ? 10 : 1;
        } else {
            return false;
        }
    }
    *value = (is_negative ? -digits : digits) / scale;
    return field.size > has_point && isfinite(*value);
}
