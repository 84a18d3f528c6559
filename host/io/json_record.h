/* One record of JSON Lines: checking it, and taking one string out of it, in one pass with no tree.
 * Records are read as Python writes them, so NaN, Infinity, numbers of any size and lone surrogates
 * are all allowed. */
#ifndef FALLWAY_IO_JSON_RECORD_H
#define FALLWAY_IO_JSON_RECORD_H

#include "base/error.h"

#define JSON_RECORD_MAX_DEPTH 1000

typedef struct json_field {
    /* Where the string lies in the record, between its quotes. */
    size_t start;
    size_t end;
    size_t text_size; /* once decoded */
    /* The record has the field more than once. This is the one that counts: the last. */
    bool is_repeated;
    /* After a failure: the byte of the record at which its syntax is wrong, from 1; otherwise 0. */
    size_t error_column;
} json_field;

/*
 * Finds the string that `name` names, and decodes it into `text`, which has room for `size` bytes.
 * "doc.body" is the key "doc.body" if there is one, and otherwise "body" within "doc". A lone
 * surrogate becomes U+FFFD. The message of a failure never quotes the record.
 */
fwy_status json_record_read(const uint8_t *record, size_t size, const char *name, uint8_t *text,
                            json_field *field);

/* Whether the line holds only white space, and so is no record. */
bool json_record_is_blank(const uint8_t *line, size_t size);

#endif
