/* What a reload has changed. */
#include <string.h>

#include "config/given.h"

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* What every backend is started with. */
static bool have_same_places(const settings *a, const settings *b)
{
    bool is_same = is_same_text(a->cache_dir, b->cache_dir) && a->cache_size == b->cache_size &&
                   a->plugin_folder_count == b->plugin_folder_count;
    for (size_t i = 0; is_same && i < a->plugin_folder_count; i++)
        is_same = is_same_text(a->plugin_folders[i], b->plugin_folders[i]);
    return is_same;
}

static bool have_same_plugin(const backend_settings *a, const backend_settings *b)
{
    bool is_same =
        is_same_text(a->plugin, b->plugin) && a->plugin_setting_count == b->plugin_setting_count;
    for (size_t i = 0; is_same && i < a->plugin_setting_count; i++)
        is_same = is_same_text(a->plugin_settings[i].key, b->plugin_settings[i].key) &&
                  is_same_text(a->plugin_settings[i].value, b->plugin_settings[i].value);
    return is_same;
}

static bool have_same_values(const backend_settings *a, const backend_settings *b)
{
    return a->isolated == b->isolated && a->is_required == b->is_required &&
           a->has_self_test == b->has_self_test && a->verify == b->verify &&
           a->min_vram == b->min_vram && a->max_vram == b->max_vram && a->timeout == b->timeout &&
           a->startup_timeout == b->startup_timeout && a->idle_timeout == b->idle_timeout &&
           a->restart_delay == b->restart_delay &&
           memcmp(a->min_work, b->min_work, sizeof a->min_work) == 0 &&
           a->other_device_count == b->other_device_count;
}

bool settings_agree_on(const settings *a, const backend_settings *under_a, const settings *b,
                       const backend_settings *under_b)
{
    return is_same_text(under_a->name, under_b->name) && have_same_places(a, b) &&
           have_same_plugin(under_a, under_b) && have_same_values(under_a, under_b);
}

bool settings_are_equal(const settings *a, const settings *b)
{
    bool is_same = is_same_text(a->file, b->file) && given_settings_are_equal(&a->given, &b->given);
    for (size_t i = 0; is_same && i < a->device_count; i++)
        is_same = settings_agree_on(a, &a->backends[i], b, &b->backends[i]);
    return is_same;
}
