#include "ops/align/text.h"

#include <math.h>
#include <strings.h>

#include "support/text.h"

#define MAX_LINE_SIZE (2 * GIB)

static fwy_status read_piece(line_reader *self)
{
    fwy_input piece;
    TRY(fwy_reader_next(self->file, &piece, self->watch));
    self->rest = (text){piece.data, piece.size};
    self->size_read += piece.size;
    if (piece.size == 0)
        self->file = NULL;
    return FWY_OK;
}

/* Finds the first LF, CR or NUL, or the end. */
static size_t find_ending(text rest)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    for (size_t place = 0; place < rest.size; place++) {
        for (; place + sizeof ones < rest.size; place += sizeof ones) {
            const uint64_t word = load_u64(rest.data + place);
            const uint64_t controls = (word - ones * ('\r' + 1)) & ~word & ones * 0x80;
            if (controls) {
                place += (size_t)__builtin_ctzll(controls) / 8;
                break;
            }
        }
        if (rest.data[place] == '\n' || rest.data[place] == '\r' || !rest.data[place])
            return place;
    }
    return rest.size;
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

static text take_to_ending(text *rest)
{
    const text line = {rest->data, find_ending(*rest)};
    *rest = skip(*rest, line.size);
    return line;
}

/* Gathers a line that goes on in the file's next pieces. */
static fwy_status join_line(line_reader *self, text *line)
{
    self->untrimmed = NULL;
    self->joined.size = 0;
    TRY(bytes_append(&self->joined, line->data, line->size));
    while (self->rest.size == 0 && self->file) {
        if (self->joined.size > MAX_LINE_SIZE)
            return fail_at(self, "the line is longer than the limit of 2 GiB");
        TRY(read_piece(self));
        const text more = take_to_ending(&self->rest);
        TRY(bytes_append(&self->joined, more.data, more.size));
    }
    *line = (text){(const char *)self->joined.data, self->joined.size};
    return FWY_OK;
}

static fwy_status skip_ending(line_reader *self)
{
    if (self->rest.size == 0)
        return FWY_OK;
    if (self->rest.data[0] == '\0')
        return fail_at(self, "a NUL byte: this is binary data or UTF-16, not plain text");
    self->may_skip_lf = self->rest.size == 1 && self->rest.data[0] == '\r';
    self->rest = skip(self->rest, 1 + text_starts_with(self->rest.data, self->rest.size, "\r\n"));
    return FWY_OK;
}

fwy_status next_line(line_reader *self)
{
    self->line = (text){"", 0};
    while (self->line.size == 0) {
        while (self->rest.size == 0 && self->file) {
            TRY(read_piece(self));
            if (self->may_skip_lf && text_starts_with(self->rest.data, self->rest.size, "\n"))
                self->rest = skip(self->rest, 1);
            self->may_skip_lf = false;
        }
        self->at_end = self->rest.size == 0;
        if (self->at_end)
            return FWY_OK;
        self->number++;
        self->untrimmed = self->rest.data;
        text line = take_to_ending(&self->rest);
        if (self->rest.size == 0 && self->file)
            TRY(join_line(self, &line));
        TRY(skip_ending(self));
        self->line = trim(line);
    }
    return FWY_OK;
}

fwy_status parse_file(const char *path, text_parser *parser, void *result)
{
    SCOPED_HANDLE(fwy_reader) file = NULL;
    TRY(file_open(path, 0, &file));
    line_reader reader = {.name = file_display_name(path), .file = file};
    fwy_status status = next_line(&reader);
    if (status == FWY_OK)
        status = parser(&reader, result);
    bytes_free(&reader.joined);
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
