/* Reading text by lines and fields, for the sequence, matrix and profile parsers. */
#ifndef FALLWAY_OPS_ALIGN_TEXT_H
#define FALLWAY_OPS_ALIGN_TEXT_H

#include "base/error.h"
#include "io/file.h"
#include "support/util.h"

/* With no NUL after it. */
typedef struct text {
    const char *data;
    size_t size;
} text;

/* For "%.*s" in a message. */
#define QUOTED(field) (int)((field).size < 40 ? (field).size : 40), (field).data

typedef struct line_reader {
    const char *name;
    uint64_t number; /* of the latest line, from 1 */
    text line;       /* without its ending or the blanks round it; valid until the next is read */
    bool at_end;     /* there was no further line */

    fwy_reader *file;      /* NULL once all is in `rest` */
    const fwy_call *watch; /* optional, for reading the file */
    text rest;             /* of the file's latest piece */
    uint64_t size_read;    /* of all pieces */
    const char *untrimmed; /* where the line began, or NULL if that was in an earlier piece */
    bytes joined;          /* holds such a line */
    bool may_skip_lf;      /* the piece before ended with a CR */
} line_reader;

typedef fwy_status text_parser(line_reader *reader, void *result);

/* Each starts the parser at the first line that is not blank. */
fwy_status parse_file(const char *path, text_parser *parser, void *result);
fwy_status parse_memory(const void *data, size_t size, const char *name, text_parser *parser,
                        void *result);

/* Moves to the next line that is not blank. */
fwy_status next_line(line_reader *self);

/* Bad input, with the file and the latest line named. */
#define fail_at(reader, ...) \
    (error_set(__VA_ARGS__), \
     fail_within(FWY_BAD_INPUT, "%s:%zu", (reader)->name, (size_t)max_u64((reader)->number, 1)))

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Takes the first field off `line`. It is empty if there is none. */
text take_field(text *line);

/* Ignoring case. */
bool text_is(text field, const char *word);

/* A whole decimal number, whatever the locale. */
bool text_to_number(text field, double *value);

#endif
