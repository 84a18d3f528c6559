/* Parses JSON with Jansson, within a limit on memory. */
#ifndef FALLWAY_OPS_TOKENIZE_JSON_PARSE_H
#define FALLWAY_OPS_TOKENIZE_JSON_PARSE_H

#include <fallway.h>
#include <jansson.h>

/* `name` is for messages, and `flags` are Jansson's. The caller releases *root. */
fwy_status parse_json(const char *name, const char *text, size_t size, size_t flags, json_t **root);

/* Jansson takes no NUL in a key, so parse_vocab_json reads each as this noncharacter, in keys and
 * values alike. */
#define JSON_NUL_STAND_IN "\ufdd0"

/* Parses a file that may have such keys, and says whether it had. */
fwy_status parse_vocab_json(const char *name, const char *text, size_t size, json_t **root,
                            bool *has_stand_ins);

/* Returns NULL if the member is missing or is JSON's null. */
static inline json_t *member(const json_t *object, const char *key)
{
    json_t *const value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static inline const char *string_of(const json_t *object, const char *key, const char *otherwise)
{
    const char *const value = json_string_value(member(object, key));
    return value ? value : otherwise;
}

static inline bool flag_of(const json_t *object, const char *key, bool otherwise)
{
    const json_t *const value = member(object, key);
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

static inline json_int_t integer_of(const json_t *object, const char *key, json_int_t otherwise)
{
    const json_t *const value = member(object, key);
    return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

#endif
