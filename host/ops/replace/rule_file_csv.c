/* CSV as spreadsheets save it: RFC 4180, with commas or semicolons. Which of those a file uses is
 * found by reading it both ways, and only one may give two columns throughout. */
#include "base/error.h"
#include "ops/replace/rule_file.h"
#include "support/text.h"
#include "support/util.h"

typedef struct csv_reader {
    rule_cursor cursor;
    uint8_t separator;
    uint32_t row_line;
    size_t spaced_rows; /* that have a space after the separator, as people type them */
} csv_reader;

typedef struct csv_field {
    const uint8_t *data;
    size_t size;
    bool is_quoted;
} csv_field;

static bool is_next(const rule_cursor *cursor, uint8_t byte)
{
    return cursor->at < cursor->size && cursor->data[cursor->at] == byte;
}

static bool is_at_field_end(const csv_reader *self)
{
    const rule_cursor *const cursor = &self->cursor;
    return cursor->at == cursor->size || is_next(cursor, self->separator) ||
           is_line_end(cursor->data[cursor->at]);
}

static fwy_status read_quoted(csv_reader *self, bytes *text, csv_field *field)
{
    rule_cursor *const cursor = &self->cursor;
    *field = (csv_field){text->data + text->size, 0, true};
    for (cursor->at++;; field->size++) {
        if (cursor->at == cursor->size)
            return fail(FWY_BAD_INPUT, "a quote is never closed");
        const uint8_t byte = rule_cursor_take(cursor);
        if (byte == '"' && !is_next(cursor, '"'))
            break;
        cursor->at += byte == '"';
        text->data[text->size++] = byte;
    }
    return is_at_field_end(self)
               ? FWY_OK
               : fail(FWY_BAD_INPUT, "text follows a closing quote; write \"\" for a quote within "
                                     "a quoted field");
}

static fwy_status read_field(csv_reader *self, bytes *text, csv_field *field)
{
    rule_cursor *const cursor = &self->cursor;
    if (is_next(cursor, '"'))
        return read_quoted(self, text, field);
    *field = (csv_field){cursor->data + cursor->at};
    for (; !is_at_field_end(self); cursor->at++)
        field->size++;
    if (text_starts_with(field->data, field->size, " \""))
        return fail(FWY_BAD_INPUT, "a space comes before an opening quote; remove it");
    return FWY_OK;
}

static bool is_spaces(csv_field field)
{
    while (field.size > 0 && field.data[field.size - 1] == ' ')
        field.size--;
    return field.size == 0 && !field.is_quoted;
}

static bool begins_with_space(csv_field field)
{
    return !field.is_quoted && !is_spaces(field) && field.data[0] == ' ';
}

typedef struct csv_row {
    csv_field fields[2];
    size_t count;
    size_t filled; /* the number of the last field that is not empty */
} csv_row;

static fwy_status read_row(csv_reader *self, bytes *text, csv_row *row)
{
    rule_cursor *const cursor = &self->cursor;
    *row = (csv_row){0};
    self->row_line = cursor->line;
    cursor->at += text_bom_size(cursor->data + cursor->at, cursor->size - cursor->at);
    do {
        csv_field field;
        TRY(read_field(self, text, &field));
        if (row->count < COUNT_OF(row->fields))
            row->fields[row->count] = field;
        row->count++;
        row->filled = field.size > 0 ? row->count : row->filled;
    } while (cursor->at < cursor->size && rule_cursor_take(cursor) == self->separator);
    return FWY_OK;
}

static fwy_rule rule_of(const csv_row *row)
{
    const csv_field *const fields = row->fields;
    return (fwy_rule){fields[0].data, fields[0].size, fields[1].data, fields[1].size};
}

static fwy_status add_row(csv_reader *self, const csv_row *row, rule_list *list)
{
    if (row->count < 2)
        return fail(FWY_BAD_INPUT, "no %s between the pattern and its replacement",
                    self->separator == ';' ? "semicolon" : "comma");
    if (row->filled > 2)
        return fail(
            FWY_BAD_INPUT,
            "more than two columns; remove the others, or put quotes round a field that holds '%c'",
            self->separator);
    const csv_field *const fields = row->fields;
    self->spaced_rows += begins_with_space(fields[1]) && !begins_with_space(fields[0]);
    const fwy_rule rule = rule_of(row);
    return rule_list_add_line(list, &rule, self->row_line);
}

static fwy_status read_rows(csv_reader *self, bool awaits_header, rule_list *list)
{
    list->rules.size = list->lines.size = list->text.size = 0;
    while (self->cursor.at < self->cursor.size) {
        csv_row row;
        TRY(read_row(self, &list->text, &row));
        if (row.filled == 0 || (row.count == 1 && is_spaces(row.fields[0])))
            continue;
        const fwy_rule rule = rule_of(&row);
        TRY(awaits_header ? rule_header_check(&rule) : add_row(self, &row, list));
        awaits_header = false;
    }
    return FWY_OK;
}

/* Takes Excel's first line "sep=;", and returns the separator that it names, or 0. */
static uint8_t take_declaration(rule_cursor *cursor)
{
    const uint8_t *const line = cursor->data + cursor->at;
    const size_t size = cursor->size - cursor->at;
    const size_t length = strlen("sep=;");
    if (size <= length || strncasecmp((const char *)line, "sep=", length - 1) != 0 ||
        !is_line_end(line[length]))
        return 0;
    cursor->at += length;
    return line[length - 1];
}

/* Leaves in *chosen the reader that succeeded, or else the one that got further. */
static fwy_status choose_separator(bool has_header, rule_list *list, csv_reader *chosen)
{
    csv_reader commas = {chosen->cursor, ','};
    csv_reader semicolons = {chosen->cursor, ';'};
    const fwy_status with_semicolons = read_rows(&semicolons, has_header, list);
    const fwy_status with_commas = read_rows(&commas, has_header, list);
    if (with_commas == FWY_NO_MEMORY || with_semicolons == FWY_NO_MEMORY)
        return fail_no_memory();
    if (with_commas == FWY_OK && with_semicolons == FWY_OK && rule_list_count(list) > 0)
        return fail(FWY_BAD_INPUT, "the columns could be parted by commas or by semicolons; add a "
                                   "first line that says sep=, or sep=;");
    const bool prefers_commas = with_commas == FWY_OK || (with_semicolons != FWY_OK &&
                                                          commas.row_line >= semicolons.row_line);
    chosen->separator = prefers_commas ? ',' : ';';
    return FWY_OK;
}

fwy_status rules_read_csv(rule_cursor *cursor, const fwy_rules_options *options, rule_list *list)
{
    const bool has_header = options->flags & FWY_RULES_HEADER;
    const uint8_t declared = take_declaration(cursor);
    csv_reader reader = {*cursor, declared};
    fwy_status status = declared ? FWY_OK : choose_separator(has_header, list, &reader);
    if (status == FWY_OK)
        status = read_rows(&reader, has_header, list);
    cursor->line = reader.row_line;
    TRY(status);
    cursor->line = 0;
    if (reader.spaced_rows > 0 && 2 * reader.spaced_rows >= rule_list_count(list))
        return fail(FWY_BAD_INPUT,
                    "a space follows the '%c' between the columns: remove it, or put "
                    "quotes round each replacement that is meant to begin with one",
                    reader.separator);
    return FWY_OK;
}
