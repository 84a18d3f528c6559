/* Where an engine's settings come from, kept so that they can be read again. */
#ifndef FALLWAY_CONFIG_SOURCES_H
#define FALLWAY_CONFIG_SOURCES_H

#include <fallway.h>

/* Copies the options and their strings into one block, for free(). A relative config_file is made
 * absolute, since a daemon leaves its working directory. Links in it are not followed, since a
 * deployment may point them elsewhere. */
fwy_status sources_copy(const fwy_engine_options *given, fwy_engine_options **copy);

#endif
