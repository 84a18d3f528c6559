/* Parses JSON with Jansson, within a limit on memory. */
#ifndef FALLWAY_OPS_TOKENIZE_JSON_PARSE_H
#define FALLWAY_OPS_TOKENIZE_JSON_PARSE_H

#include <fallway.h>
#include <jansson.h>

/* `name` is for messages, and `flags` are Jansson's. The caller releases *root. */
fwy_status parse_json(const char *name, const char *text, size_t size, size_t flags, json_t **root);

#endif
