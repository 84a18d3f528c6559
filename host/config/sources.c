#include "config/sources.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static const char *made_absolute(const char *file, char path[2 * PATH_MAX])
{
    char folder[PATH_MAX];
    if (!file || !*file || *file == '/' || strcmp(file, "-") == 0 || !getcwd(folder, sizeof folder))
        return file;
    snprintf(path, (size_t)2 * PATH_MAX, "%s/%s", folder, file);
    return path;
}

static size_t room_for(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *put_text(char **end, const char *text)
{
    if (!text)
        return NULL;
    const char *const start = *end;
    *end = stpcpy(*end, text) + 1;
    return start;
}

fwy_status sources_copy(const fwy_engine_options *given, fwy_engine_options **copy)
{
    char path[2 * PATH_MAX];
    const char *const file = made_absolute(given->config_file, path);
    size_t size = room_for(file) + room_for(given->backends) + room_for(given->default_log_level);
    size_t count = 0;
    while (given->settings && given->settings[count])
        size += room_for(given->settings[count++]);
    fwy_engine_options *const self = *copy =
        calloc(1, sizeof *self + (count + 1) * sizeof(char *) + size);
    if (!self)
        return fail_no_memory();

    const char **const overrides = (const char **)(self + 1);
    char *end = (char *)(overrides + count + 1);
    for (size_t i = 0; i < count; i++)
        overrides[i] = put_text(&end, given->settings[i]);
    self->struct_size = sizeof *self;
    self->settings = overrides;
    self->config_file = put_text(&end, file);
    self->backends = put_text(&end, given->backends);
    self->default_log_level = put_text(&end, given->default_log_level);
    return FWY_OK;
}
