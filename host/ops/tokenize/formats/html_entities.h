/* A step that reads HTML's character references, such as &eacute; and &#233;. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_HTML_ENTITIES_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_HTML_ENTITIES_H

#include "ops/tokenize/text/steps.h"

/* By default it does what Python's html.unescape does. Under this flag it does what ftfy does: it
 * needs the semicolon, also knows names in capitals, and reads what was escaped several times. */
#define ENTITIES_AS_FTFY 1

extern const step_class step_html_entities;

#define LONGEST_ENTITY_NAME 32

/* Some names are there both with a semicolon and without. */
typedef struct html_entity {
    char name[LONGEST_ENTITY_NAME + 1];
    char text[7];
} html_entity;

/* html_entity_table.c */
extern const html_entity html_entities[]; /* sorted by name */
extern const size_t html_entity_count;
extern const uint16_t html_c1_characters[]; /* what the numbers from 0x80 to 0x9f stand for */

#endif
