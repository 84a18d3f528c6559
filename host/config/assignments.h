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

#define FOR_EACH_ASSIGNMENT(each, list)                       \
    for (assignment *each = (assignment *)(list)->array.data; \
         each && (uint8_t *)each < (list)->array.data + (list)->array.size; each++)

/* `file` may be NULL. Free the list whatever the outcome. */
fwy_status assignments_gather(assignments *list, const char *file,
                              const fwy_engine_options *options);

/* The assignment that is in force, or NULL where the default is. */
const assignment *assignments_find(const assignments *list, const char *section, const char *key);

/* Checks that every section, key and backend exists, and reads every value. */
fwy_status assignments_check(assignments *list, const settings *plugin_folders);

void assignments_free(assignments *list);

#endif
