/* The syntax of the ini file, with no knowledge of what its keys mean. */
#ifndef FALLWAY_CONFIG_INI_FILE_H
#define FALLWAY_CONFIG_INI_FILE_H

#include <fallway.h>

/* Gets each setting. `origin` is "FILE:LINE". */
typedef fwy_status ini_entry_fn(void *context, const char *section, const char *key,
                                const char *value, const char *origin);

fwy_status ini_file_read(const char *path, ini_entry_fn *on_entry, void *context);

/* Cuts the white space off both ends, in place. */
char *trim_space(char *text);

#endif
