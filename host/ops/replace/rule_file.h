/* Rule files as people keep them: TSV, CSV and a JSON object. */
#ifndef FALLWAY_OPS_REPLACE_RULE_FILE_H
#define FALLWAY_OPS_REPLACE_RULE_FILE_H

#include "ops/replace/rule_list.h"

typedef struct rule_file {
    const char *name; /* for messages, and to tell the format by */
    const uint8_t *data;
    size_t size;
    const fwy_rules_options *options;
} rule_file;

/* Fills a list that starts empty with one rule or more, which are within the limits. A failure
 * names the file, and the line if it has one. */
fwy_status rule_file_read(const rule_file *file, rule_list *list);

/* ---- For the readers of the formats --------------------------------------------------------- */

/* Where a reader has got to. A line ends with LF, CRLF or CR. */
typedef struct rule_cursor {
    const uint8_t *data;
    size_t size;
    size_t at;
    uint32_t line;
} rule_cursor;

static inline bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

/* Takes a byte, and counts the line if that ends one. */
static inline uint8_t rule_cursor_take(rule_cursor *self)
{
    const uint8_t byte = self->data[self->at++];
    self->line +=
        byte == '\n' || (byte == '\r' && (self->at == self->size || self->data[self->at] != '\n'));
    return byte;
}

/* Takes the two names of a header as if they were a rule. */
fwy_status rule_header_check(const fwy_rule *names);

/* Each has room for the whole file in the list's text. After a failure the cursor has the line to
 * blame, or 0. */
fwy_status rules_read_tsv(rule_cursor *cursor, const fwy_rules_options *options, rule_list *list);
fwy_status rules_read_csv(rule_cursor *cursor, const fwy_rules_options *options, rule_list *list);
fwy_status rules_read_json(rule_cursor *cursor, const fwy_rules_options *options, rule_list *list);

#endif
