/* An engine with one backend, so that fallback cannot hide what that backend does. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_ALONE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_ALONE_H

#include <fallway.h>

/* A NULL-ended list of settings, written in place. */
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/*
 * Opens an engine that reads no ini file, has no size floors or VRAM minimum, restarts at once
 * after a failure, and takes OpenCL on a CPU. Then come the settings `first` and `second`, which
 * may be NULL. In them, a setting that begins with a dot, as ".isolation=none" does, is the
 * backend's.
 */
fwy_status engine_open_alone(const char *backend, const char *const *first,
                             const char *const *second, fwy_engine **engine);

/* The same over an ini file, as fwy_engine_options.config_file names it. */
fwy_status engine_open_alone_over(const char *config_file, const char *backend,
                                  const char *const *first, const char *const *second,
                                  fwy_engine **engine);

/* Starts the engine's first backend and describes it. If it cannot run, info->reason says why. */
bool backend_starts(fwy_engine *engine, fwy_backend_info *info);

/* Whether `name` is in a list separated by commas, semicolons or spaces. */
bool is_listed(const char *name, const char *list);

/* Whether `name` contains one of the filter's comma-separated parts. NULL lets all through. */
bool passes_filter(const char *name, const char *filter);

#endif
