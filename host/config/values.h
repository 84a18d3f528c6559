/* Reading the values of settings as people write them, whatever the application's locale. */
#ifndef FALLWAY_CONFIG_VALUES_H
#define FALLWAY_CONFIG_VALUES_H

#include "config/settings.h"

#define MAX_COUNT 4096
#define MILLIONTHS 1000000

/* "4" */
fwy_status parse_count(const char *text, uint64_t *count);

/* "2G", "2 GiB", "2048M", "2e10". K, M, G and T, with or without "iB", are powers of 1024; kB, MB,
 * GB and TB are powers of 1000. */
fwy_status parse_size(const char *text, uint64_t *size);

/* "30s", "5 min", "250ms", or "never" for 0. A bare number is seconds. */
fwy_status parse_duration(const char *text, uint64_t *nanoseconds);

/* The same where 0 is at once, and so "never" is refused. */
fwy_status parse_delay(const char *text, uint64_t *nanoseconds);

/* "5%", "0.05" or "off". */
fwy_status parse_share(const char *text, uint64_t *millionths);

/* "on" for 1 or "off" for 0; also "yes", "true", "1" and their opposites. */
fwy_status parse_switch(const char *text, uint64_t *is_on);

/* One of `words`, which end with NULL. */
fwy_status parse_choice(const char *text, const char *const *words, uint64_t *index);

typedef struct name_list {
    char names[MAX_BACKENDS][BACKEND_NAME_SIZE];
    size_t count;
} name_list;

/* Backend names between commas or spaces, in lower case. A repeat is dropped. */
fwy_status parse_names(const char *text, name_list *list);

/* The place of `name`, or the list's count. */
size_t name_list_find(const name_list *list, const char *name);

/* Adds `name` unless it is there. */
fwy_status name_list_add(name_list *list, const char *name);

void make_lower_case(char *text);

#endif
