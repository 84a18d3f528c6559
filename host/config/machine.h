/* The defaults that come from the machine and the user. A privileged process ignores the
 * environment. Paths are written to arrays of PATH_MAX. */
#ifndef FALLWAY_CONFIG_MACHINE_H
#define FALLWAY_CONFIG_MACHINE_H

#include <fallway.h>
#include <limits.h>

/* NULL if it is unset or empty. */
const char *environment_value(const char *name);

/* Leaves `path` empty if there is none. */
fwy_status find_config_file(char *path);

/* Returns false if there is none. */
bool find_cache_folder(char *path);

/* The folder of the bundled plugins and the worker. */
fwy_status find_installed_folder(char *path);

/* Copies a path, with "~/" standing for the home folder. It refuses what else a shell would expand.
 */
fwy_status expand_path(const char *text, char *path);

#endif
