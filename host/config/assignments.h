/* What the file, the environment and the caller said, in that order, each checked on its own. */
#ifndef FALLWAY_CONFIG_ASSIGNMENTS_H
#define FALLWAY_CONFIG_ASSIGNMENTS_H

#include "base/bytes.h"
#include "config/table.h"

typedef struct assignment {
    char *section; /* owns the memory of the other strings */
    char *key;     /* empty for a heading */
    char *value;   /* empty asks for the default */
    char *origin;
    bool is_override; /* not from the file */
    setting_id id;    /* SETTING_COUNT for a heading, and until the key has been checked */
    uint64_t number;
} assignment;

typedef struct assignments {
    bytes array;
} assignments;

static inline assignment *assignment_at(const assignments *list, size_t index)
{
    const bool exists = index < list->array.size / sizeof(assignment);
    return exists ? (assignment *)list->array.data + index : NULL;
}

static inline assignment *assignment_after(const assignments *list, const assignment *one)
{
    return assignment_at(list, (size_t)(one + 1 - (const assignment *)list->array.data));
}

#define FOR_EACH_ASSIGNMENT(each, list)                        \
    for (assignment * (each) = assignment_at(list, 0); (each); \
         (each) = assignment_after(list, each))

/* `file` may be NULL. Free the list whatever the outcome. */
fwy_status assignments_gather(assignments *list, const char *file,
                              const fwy_engine_options *options);

/* The assignment that is in force, or NULL where the default is. */
const assignment *assignments_find(const assignments *list, const char *section, const char *key);

/* Checks that every section, key and backend exists, and reads every value. */
fwy_status assignments_check(assignments *list, const settings *plugin_folders);

void assignments_free(assignments *list);

#endif
