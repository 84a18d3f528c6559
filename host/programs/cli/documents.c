#include "programs/cli/documents.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <setjmp.h>
#include <stdlib.h>

#include "support/text.h"
#include "support/util.h"

#define BATCH_SIZE (64 * MIB)
#define BATCH_DOCUMENTS MIB
#define MAX_LINE_SIZE GIB

typedef struct document_reader {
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
    uint64_t *lines;
    size_t count;
} document_reader;

static fwy_status extend_line(document_reader *self, const char *data, size_t size)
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

/* Passes the batch to the callback and empties it. No partial line may be in the buffer. */
static fwy_status hand_over(document_reader *self)
{
    const document_batch batch = {self->name, fwy_from_memory(self->text, self->size),
                                  self->offsets, self->lines, self->count};
    self->count = self->size = 0;
    return batch.count > 0 ? self->take(self->context, batch) : FWY_OK;
}

/* When malloc fails, Jansson blames the syntax or drops part of a string. So its allocator jumps
 * out of the parser instead. That leaks the record, but the command is about to exit. */
static jmp_buf out_of_memory;

static void *allocate_or_jump(size_t size)
{
    void *const memory = malloc(size);
    if (!memory)
        longjmp(out_of_memory, 1);
    return memory;
}

/* Jansson's own message quotes the record. */
static const char *describe(const json_error_t *error)
{
    switch (json_error_code(error)) {
    case json_error_invalid_utf8:
        return "is not UTF-8";
    case json_error_premature_end_of_input:
        return "is cut short; a record must be one object on one line";
    case json_error_end_of_input_expected:
        return "has more text after it; a record must be one object on one line";
    case json_error_numeric_overflow:
        return "has a number that is too large";
    default:
        return "is not valid JSON";
    }
}

static fwy_status parse_record(const document_reader *self, const char *line, size_t size,
                               json_t **record)
{
    if (setjmp(out_of_memory)) {
        json_set_alloc_funcs(malloc, free);
        return cli_fail_no_memory();
    }
    json_error_t error;
    json_set_alloc_funcs(allocate_or_jump, free);
    *record = json_loadb(line, size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
    json_set_alloc_funcs(malloc, free);
    if (!*record)
        return cli_fail(FWY_BAD_INPUT, "%s:%" PRIu64 ":%d: the record %s", self->name, self->line,
                        error.column, describe(&error));
    return FWY_OK;
}

/* Overwrites the line with the text of its field, which is never longer than the line. */
static fwy_status extract_field(const document_reader *self, char *line, size_t *size)
{
    json_t *record;
    CLI_TRY(parse_record(self, line, *size, &record));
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

/* `is_last` means that the file ended before any LF did. */
static fwy_status end_line(document_reader *self, bool is_last)
{
    const size_t start = self->offsets[self->count];
    char *const line = self->text + start;
    size_t size = self->size - start;
    const size_t mark_size = self->line == 1 ? text_bom_size(line, size) : 0;
    if (mark_size > 0) {
        size -= mark_size;
        memmove(line, line + mark_size, size);
    }
    if (self->line == 1 && !self->field && is_last && size > 0 && memchr(line, '\r', size - 1))
        return cli_fail(FWY_BAD_INPUT, "%s: its lines end with CR alone; save it with LF or CRLF",
                        self->name);
    size -= size > 0 && line[size - 1] == '\r';

    self->size = start;
    if (!self->field || !is_blank(line, size)) {
        if (self->field)
            CLI_TRY(extract_field(self, line, &size));
        self->size += size;
        self->lines[self->count] = self->line;
        self->offsets[++self->count] = self->size;
    }
    self->line++;
    return self->size >= BATCH_SIZE || self->count == BATCH_DOCUMENTS ? hand_over(self) : FWY_OK;
}

static fwy_status read_all(document_reader *self, cli_input *input)
{
    for (fwy_input piece = {.size = 1}; piece.size > 0;) {
        CLI_TRY(cli_input_next(input, &piece));
        for (size_t at = 0; at < piece.size;) {
            const char *const rest = (const char *)piece.data + at;
            const char *const newline = memchr(rest, '\n', piece.size - at);
            const size_t size = newline ? (size_t)(newline - rest) : piece.size - at;
            CLI_TRY(extend_line(self, rest, size));
            if (newline)
                CLI_TRY(end_line(self, false));
            at += size + 1;
        }
        /* Someone may be waiting for the answer before they send the next line. */
        if (input->size == 0 && self->size == self->offsets[self->count])
            CLI_TRY(hand_over(self));
    }
    if (self->size > self->offsets[self->count])
        CLI_TRY(end_line(self, true));
    return hand_over(self);
}

fwy_status documents_read(const char *path, const char *field, documents_fn *take, void *context)
{
    SCOPED(cli_input_close) cli_input input = {0};
    CLI_TRY(cli_input_open(path, CLI_INPUT_TEXT, &input));
    document_reader self = {input.name, field, take, context, .line = 1};
    self.offsets = calloc(BATCH_DOCUMENTS + 1, sizeof *self.offsets);
    self.lines = calloc(BATCH_DOCUMENTS, sizeof *self.lines);
    const fwy_status status =
        self.offsets && self.lines ? read_all(&self, &input) : cli_fail_no_memory();
    free(self.offsets);
    free(self.lines);
    free(self.text);
    return status;
}
