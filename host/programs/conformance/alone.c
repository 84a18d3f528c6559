#include "programs/conformance/alone.h"

#include <stdio.h>

#include "support/util.h"

#define MAX_SETTINGS 160
#define MAX_OWN_SETTINGS 32
#define OWN_SETTING_SIZE 1024
#define LIST_SEPARATORS ",; "

typedef struct setting_list {
    const char *items[MAX_SETTINGS + 1];
    size_t count;
    char own[MAX_OWN_SETTINGS][OWN_SETTING_SIZE];
    size_t own_count;
} setting_list;

/* One that finds no room keeps its leading dot, for which the engine refuses it. */
static void add_settings(setting_list *list, const char *backend, const char *const *settings)
{
    for (; settings && *settings && list->count < MAX_SETTINGS; settings++) {
        const char *setting = *settings;
        if (*setting == '.' && list->own_count < MAX_OWN_SETTINGS &&
            snprintf(list->own[list->own_count], OWN_SETTING_SIZE, "%s%s", backend, setting) <
                OWN_SETTING_SIZE)
            setting = list->own[list->own_count++];
        list->items[list->count++] = setting;
    }
}

fwy_status engine_open_alone(const char *backend, const char *const *first,
                             const char *const *second, fwy_engine **engine)
{
    return engine_open_alone_over("", backend, first, second, engine);
}

fwy_status engine_open_alone_over(const char *config_file, const char *backend,
                                  const char *const *first, const char *const *second,
                                  fwy_engine **engine)
{
    setting_list list = {0};
    add_settings(
        &list, backend,
        SETTINGS(".min_vram=0", ".min_work=0", ".restart_delay=0.001ms", "opencl.device_type=any"));
    add_settings(&list, backend, first);
    add_settings(&list, backend, second);
    const fwy_engine_options options = {.struct_size = sizeof options,
                                        .config_file = config_file,
                                        .backends = backend,
                                        .settings = list.items};
    return fwy_engine_open(&options, engine);
}

bool backend_starts(fwy_engine *engine, fwy_backend_info *info)
{
    *info = (fwy_backend_info){.struct_size = sizeof *info};
    if (fwy_engine_backend_info(engine, 0, true, info) != FWY_OK)
        COPY_TEXT(info->reason, fwy_error_message());
    return info->state == FWY_BACKEND_RUNNING;
}

bool is_listed(const char *name, const char *list)
{
    while (list && *(list += strspn(list, LIST_SEPARATORS))) {
        const size_t length = strcspn(list, LIST_SEPARATORS);
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
        list += length;
    }
    return false;
}

bool passes_filter(const char *name, const char *filter)
{
    if (!filter || !*filter)
        return true;
    while (*(filter += strspn(filter, ","))) {
        const size_t length = strcspn(filter, ",");
        if (memmem(name, strlen(name), filter, length))
            return true;
        filter += length;
    }
    return false;
}
