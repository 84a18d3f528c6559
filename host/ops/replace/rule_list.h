/* Rules on their way to being prepared. */
#ifndef FALLWAY_OPS_REPLACE_RULE_LIST_H
#define FALLWAY_OPS_REPLACE_RULE_LIST_H

#include "base/bytes.h"

typedef struct rule_list {
    bytes rules;
    bytes text;  /* reserved once, so that the rules can point into it; they may also borrow */
    bytes lines; /* from a file: a uint32_t for each rule */
} rule_list;

static inline fwy_rule *rule_list_items(const rule_list *self)
{
    return (fwy_rule *)self->rules.data;
}

static inline size_t rule_list_count(const rule_list *self)
{
    return self->rules.size / sizeof(fwy_rule);
}

static inline uint32_t rule_list_line(const rule_list *self, size_t index)
{
    return ((const uint32_t *)self->lines.data)[index];
}

/* Moves a rule's strings into `text`, reading their escapes. Fails with `complaint`. */
fwy_status rule_list_unescape(rule_list *self, fwy_rule *rule, fwy_status complaint);

/* Adds a rule, or fails with `complaint` if it cannot be used. */
fwy_status rule_list_add(rule_list *self, const fwy_rule *rule, fwy_status complaint);

/* The same for a rule from a file. */
fwy_status rule_list_add_line(rule_list *self, const fwy_rule *rule, uint32_t line);

void rule_list_free(rule_list *self);

#endif
