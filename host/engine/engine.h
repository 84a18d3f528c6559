#ifndef FALLWAY_ENGINE_ENGINE_H
#define FALLWAY_ENGINE_ENGINE_H

#include "config/settings.h"

const settings *engine_settings(const fwy_engine *self);

/* Keeps the engine open until a matching fwy_engine_close. */
fwy_engine *engine_retain(fwy_engine *self);

#endif
