/* The settings that the user gave: those of the ini file, then the environment, then the caller.
 * A later one overrides an earlier one. */
#ifndef FALLWAY_CONFIG_GIVEN_H
#define FALLWAY_CONFIG_GIVEN_H

#include "config/table.h"

typedef struct given_setting {
    char *section; /* owns the memory of the other strings */
    char *key;
    char *value; /* empty asks for the default */
    char *origin;
    bool is_override; /* not from the file */
    setting_id id;    /* SETTING_COUNT until the key has been checked */
    uint64_t number;
} given_setting;

#define FOR_EACH_GIVEN(each, list)                                     \
    for (given_setting * (each) = (given_setting *)(list)->array.data; \
         (each) && (uint8_t *)(each) < (list)->array.data + (list)->array.size; (each)++)

#define FLOOR_KEY_SIZE (sizeof "min_work." + BACKEND_NAME_SIZE)

/* `file` may be NULL. Free the list whatever the outcome. */
fwy_status given_settings_gather(given_settings *list, const char *file,
                                 const fwy_engine_options *options);

/* The setting that is in force, or NULL where the default is. */
const given_setting *given_settings_find(const given_settings *list, const char *section,
                                         const char *key);

/* The same for a key of the table. */
const given_setting *given_settings_get(const given_settings *list, const char *section,
                                        setting_id id);

/* These two can each be set in several sections. An override beats the file, and between equals the
 * narrower setting wins. */
const given_setting *given_settings_floor(const given_settings *list,
                                          const backend_settings *backend, fwy_operation operation);
const given_setting *given_settings_verify(const given_settings *list, const char *backend);

bool given_settings_are_equal(const given_settings *a, const given_settings *b);

/* Checks that every section, key and backend exists, and reads every value. */
fwy_status given_settings_check(given_settings *list, const settings *plugin_folders);

void given_settings_free(given_settings *list);

#endif
