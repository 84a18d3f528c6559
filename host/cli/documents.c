#include "cli/documents.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "common/util.h"

#define BATCH_SIZE (64 * MIB)
#define BATCH_DOCUMENTS MIB
#define MAX_LINE_SIZE GIB
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct reader {
    const char *name;
    const char *field;
    documents_fn *take;
    void *context;
    uint64_t line;

    /* The batch's documents, and after them the line that is being read. */
    char *text;
    size_t size;
    size_t capacity;
    uint64_t *offsets;
    size_t count;
} reader;

static fwy_status extend_line(reader *self, const char *data, size_t size)
{
    if (self->size - self->offsets[self->count] + size > MAX_LINE_SIZE)
        return cli_fail(FWY_BAD_INPUT, "%s:%" PRIu64 ": the line is longer than the limit of 1 GiB",
                        self->name, self->line);
    if (size >= self->capacity - self->size) {
        const size_t capacity = 2 * (self->size + size) + 1;
        char *const grown = realloc(self->text, capacity);
        if (!grown)
            return cli_fail_no_memory();
        self->text = grown;
        self->capacity = capacity;
    }
    memcpy(self->text + self->size, data, size);
    self->size += size;
    return FWY_OK;
}

/* The documents must not be followed by part of a line. */
static fwy_status hand_over(reader *self)
{
    const size_t count = self->count;
    const fwy_input text = fwy_from_memory(self->text, self->size);
    self->count = self->size = 0;
    return count > 0 ? cli_blame(self->name, self->take(self->context, text, self->offsets, count))
                     : FWY_OK;
}

/* Puts the field in the line's place; it cannot be longer. */
static fwy_status extract_field(const reader *self, char *line, size_t *size)
{
    json_error_t error;
    json_t *const record =
        json_loadb(line, *size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
    if (!record)
        return cli_fail(FWY_BAD_INPUT, "%s:%" PRIu64 ":%d: %s", self->name, self->line,
                        error.column, error.text);
    const json_t *const value = json_object_get(record, self->field);
    const bool is_string = json_is_string(value);
    if (is_string) {
        *size = json_string_length(value);
        memcpy(line, json_string_value(value), *size);
    }
    json_decref(record);
    if (!is_string)
        return cli_fail(FWY_BAD_INPUT, "%s:%" PRIu64 ": there is no string field \"%s\"",
                        self->name, self->line, self->field);
    return FWY_OK;
}

static bool is_blank(const char *line, size_t size)
{
    while (size > 0 && isspace((uint8_t)line[size - 1]))
        size--;
    return size == 0;
}

static fwy_status end_line(reader *self)
{
    const size_t start = self->offsets[self->count];
    char *const line = self->text + start;
    size_t size = self->size - start;
    const size_t mark_size = strlen(BYTE_ORDER_MARK);
    if (self->line == 1 && size >= mark_size && memcmp(line, BYTE_ORDER_MARK, mark_size) == 0) {
        size -= mark_size;
        memmove(line, line + mark_size, size);
    }
    size -= size > 0 && line[size - 1] == '\r';

    self->size = start;
    if (!self->field || !is_blank(line, size)) {
        if (self->field)
            CLI_TRY(extract_field(self, line, &size));
        self->size += size;
        self->offsets[++self->count] = self->size;
    }
    self->line++;
    return self->size >= BATCH_SIZE || self->count == BATCH_DOCUMENTS ? hand_over(self) : FWY_OK;
}

static fwy_status read_all(reader *self, cli_input *input)
{
    for (fwy_input piece = {.size = 1}; piece.size > 0;) {
        CLI_TRY(cli_input_next(input, &piece));
        for (size_t at = 0; at < piece.size;) {
            const char *const rest = (const char *)piece.data + at;
            const char *const newline = memchr(rest, '\n', piece.size - at);
            const size_t size = newline ? (size_t)(newline - rest) : piece.size - at;
            CLI_TRY(extend_line(self, rest, size));
            if (newline)
                CLI_TRY(end_line(self));
            at += size + 1;
        }
        /* Someone may be waiting for the answer before they send the next line. */
        if (input->size == 0 && self->size == self->offsets[self->count])
            CLI_TRY(hand_over(self));
    }
    if (self->size > self->offsets[self->count])
        CLI_TRY(end_line(self));
    return hand_over(self);
}

fwy_status documents_read(const char *path, const char *field, documents_fn *take, void *context)
{
    cli_input input;
    fwy_status status = cli_input_open_text(path, &input);
    reader self = {input.name, field, take, context, .line = 1};
    self.offsets = calloc(BATCH_DOCUMENTS + 1, sizeof *self.offsets);
    if (status == FWY_OK)
        status = self.offsets ? read_all(&self, &input) : cli_fail_no_memory();
    free(self.offsets);
    free(self.text);
    cli_input_close(&input);
    return status;
}
